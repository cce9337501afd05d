"""How the stages of a trial meet a control task. `rows.py` has the same functions for a table."""

from typing import Any, cast

import numpy as np

from evoensemble.core.members import Members
from evoensemble.core.plugins import Plugin, find
from evoensemble.ensembling.combining import Algorithm
from evoensemble.ensembling.pool import Pool
from evoensemble.ensembling.testing import assess
from evoensemble.members.neat.members import NeatMembers
from evoensemble.pipeline.job import Job
from evoensemble.tasks.control.arena import Arena, episode_seeds, make, random_play
from evoensemble.tasks.control.selection import EpisodeSelection, EpisodeTest


def task(job: Job, settings: Any, description: dict[str, Any]) -> Any:
    shaping = Plugin(job.settings["shaping"]["path"], job.settings["shaping"]["options"])
    return find("evoensemble.tasks.control.task:ControlTask")(
        Arena.from_content(description["arena"]), settings, shaping, job.seed
    )


def outcome(job: Job, pool: Pool, algorithm: Algorithm) -> dict[str, Any]:
    members, arena = cast(NeatMembers, pool.members), Arena.from_content(pool.description["arena"])
    selection = EpisodeSelection(members, arena, job.seed)
    ensemble = algorithm.choose(selection)
    found = assess(ensemble, selection, EpisodeTest(members, arena, job.seed))
    return found | ({"combiner": vars(ensemble.combiner), "details": ensemble.details} if ensemble.combiner else {})


def survey(job: Job, pool: Pool, snapshots: dict[int, Members]) -> dict[str, Any]:
    """Episodes are too costly to play for every snapshot. The history holds the training curves."""
    return {"snapshots": [], "members": {}, "diversity": {}}


def baseline(job: Job, description: dict[str, Any]) -> dict[str, Any]:
    """Random actions, on the test episodes."""
    source, totals = Arena.from_content(description["arena"]).source, []
    for seed in episode_seeds(job.seed, "test", source.test_episodes):
        with make(source) as env:
            totals.append(sum(reward for _, reward in random_play(env, seed)))
    return {"size": 1, "test_score": np.mean(totals)}
