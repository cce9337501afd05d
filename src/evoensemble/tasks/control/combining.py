"""Combining policies, and their baseline."""

from typing import cast

import numpy as np

from evoensemble.core.members import Members
from evoensemble.core.records import Description, Outcome, Survey
from evoensemble.ensembling.combining import Algorithm
from evoensemble.ensembling.pool import Pool
from evoensemble.ensembling.testing import assess
from evoensemble.members.neat.members import NeatMembers
from evoensemble.storage.job import Job
from evoensemble.tasks.control.arena import Arena, episode_seeds, make, random_play
from evoensemble.tasks.control.selection import EpisodeSelection, EpisodeTest


def outcome(job: Job, pool: Pool, algorithm: Algorithm) -> Outcome:
    members, arena = cast(NeatMembers, pool.members), Arena.from_content(pool.description["arena"])
    selection = EpisodeSelection(members, arena, job.seed)
    return assess(algorithm.choose(selection), selection, EpisodeTest(members, arena, job.seed))


def survey(job: Job, pool: Pool, snapshots: dict[int, Members]) -> Survey:
    """Episodes are too costly to play for every snapshot. The history holds the training curves."""
    return {"snapshots": [], "members": {}, "diversity": {}}


def baseline(job: Job, description: Description) -> Outcome:
    """Random actions, on the test episodes."""
    source, totals = Arena.from_content(description["arena"]).source, []
    for seed in episode_seeds(job.seed, "test", source.test_episodes):
        with make(source) as env:
            totals.append(sum(reward for _, reward in random_play(env, seed)))
    return {"size": 1, "test_score": float(np.mean(totals))}
