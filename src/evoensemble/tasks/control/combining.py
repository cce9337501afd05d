"""Combining policies, and their baseline."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import cast

import numpy as np

from evoensemble.ensemble.combining import Algorithm
from evoensemble.ensemble.pool import Pool
from evoensemble.ensemble.testing import assess
from evoensemble.members.base import Members
from evoensemble.members.neat.members import NeatMembers
from evoensemble.models.policy import Policy
from evoensemble.storage.job import Job
from evoensemble.storage.records import Description, Outcome, Survey
from evoensemble.tasks.control.environment_spec import Arena, episode_seeds, random_play
from evoensemble.tasks.control.environments import make
from evoensemble.tasks.control.selection import EpisodeSelection, EpisodeTest
from evoensemble.tasks.control.source import GymSource
from evoensemble.utils.errors import UserError


def outcome(job: Job, pool: Pool, algorithm: Algorithm) -> Outcome:
    arena = replace(Arena.from_content(pool.description["arena"]), source=GymSource(**job.settings["gym"]))
    playing = cast(NeatMembers, pool.members), arena, job.seed, job.threads
    selection, test = EpisodeSelection(*playing), EpisodeTest(*playing)
    ensemble = algorithm.choose(selection)
    found = assess(ensemble, selection, test)
    if ensemble.combiner:
        found["worst_tenth"] = worst_tenth(test.rewards(ensemble.combiner))
    found["selection_steps"], found["model"] = selection.steps, Description(arena=arena.content())
    return found


def worst_tenth(rewards: np.ndarray) -> float:
    return float(np.sort(rewards)[: math.ceil(len(rewards) / 10)].mean())


def survey(job: Job, pool: Pool, snapshots: dict[int, Members]) -> Survey:
    """Episodes are too costly to play for every snapshot. The history holds the training curves."""
    return {"snapshots": [], "members": {}, "diversity": {}}


def baseline(job: Job, description: Description) -> Outcome:
    """Random actions, on the test episodes."""
    source, totals = GymSource(**job.settings["gym"]).for_test(), []
    for seed in episode_seeds(job.seed, "test", source.test_episodes):
        with make(source) as env:
            totals.append(sum(reward for _, reward in random_play(env, seed)))
    scores = Outcome(test_score=float(np.mean(totals)), worst_tenth=worst_tenth(np.array(totals)))
    return scores | {"size": 1, "steps": 0, "selection_steps": 0}


def policy_of(networks_for: Callable[[int], NeatMembers], source: GymSource, algorithm: Algorithm) -> Policy:
    """From networks that were evolved elsewhere, on raw observations, for a number of discrete actions or for 0."""
    arena = Arena.survey(source, 0)
    arena = replace(arena, centre=np.zeros_like(arena.centre), spread=np.ones_like(arena.spread))
    members, shape = networks_for(arena.outputs * (arena.bounds is None)), (len(arena.centre), arena.outputs)
    if members.shape != shape:
        raise UserError(
            f"These networks have {members.shape[0]} inputs and {members.shape[1]} outputs, and {source.gym} needs "
            f"{shape[0]} and {shape[1]}. Check `gym` and `observe`."
        )
    if not (combiner := algorithm.choose(EpisodeSelection(members, arena, 0)).combiner):
        raise UserError(f"ensembling: {algorithm.label} gives no one team. Choose another algorithm.")
    chosen, combiner = combiner.narrowed(members)
    return Policy(cast(NeatMembers, chosen), combiner, arena)
