"""The jobs `ensemble`, `baseline` and `survey`, for a control task."""

import math
from dataclasses import replace
from itertools import cycle
from typing import cast

import numpy as np

from evoensemble.ensemble.pool import Pool
from evoensemble.ensemble.scoring.outcome import score_ensemble
from evoensemble.ensemble.selection.run import Algorithm
from evoensemble.members.base import Members
from evoensemble.members.neat.members import NeatMembers
from evoensemble.storage.job import Job
from evoensemble.storage.records import Description, Outcome, Survey
from evoensemble.tasks.control.environment_spec import EnvironmentSpec
from evoensemble.tasks.control.environments import episode_seeds, make, random_play
from evoensemble.tasks.control.selection import EpisodeSelection, EpisodeTester
from evoensemble.tasks.control.settings import GymSource


def outcome(job: Job, pool: Pool, algorithm: Algorithm) -> Outcome:
    """Choose an ensemble on the selection episodes, and score it on the test episodes."""
    # The pool knows only what evolution depends on. The job's source has the settings of selection and test too.
    spec = replace(EnvironmentSpec.from_description(pool.description), source=GymSource(**job.settings["gym"]))
    members = cast(NeatMembers, pool.members)
    selection = EpisodeSelection(members, spec, seed=job.seed, threads=job.threads)
    test = EpisodeTester(members, spec, seed=job.seed, threads=job.threads)

    ensemble = algorithm.choose(selection)
    result = score_ensemble(ensemble, selection, test)
    if ensemble.combiner:
        result["worst_tenth"] = _worst_tenth(test.rewards(ensemble.combiner))
        if spec.source.vary or spec.source.test_vary:
            result["context_scores"] = test.by_context(ensemble.combiner)
        if spec.source.test_vary:
            as_trained = replace(spec, source=replace(spec.source, test_vary=[], test_kwargs={}))
            trained = EpisodeTester(members, as_trained, seed=job.seed, threads=job.threads)
            result["trained_context_scores"] = trained.by_context(ensemble.combiner)
            result["trained_score"] = float(result["trained_context_scores"].mean())
    result["selection_steps"] = selection.steps + test.trial_steps
    result["model"] = spec.description()
    return result


def baseline(job: Job, description: Description) -> Outcome:
    """Score random actions on the test episodes."""
    source = GymSource(**job.settings["gym"]).for_test()
    totals = []
    seeds = episode_seeds(job.seed, "test", source.shared_evenly(source.test_episodes))
    for seed, context in zip(seeds, cycle(source.contexts)):
        with make(context) as env:  # a new one each time, as some remember earlier episodes
            totals.append(sum(random_play(env, seed).rewards))
    return Outcome(
        test_score=float(np.mean(totals)),
        worst_tenth=_worst_tenth(np.array(totals)),
        size=1,
        steps=0,
        selection_steps=0,
    )


def survey(job: Job, pool: Pool, snapshots: dict[int, Members]) -> Survey:
    """Nothing: episodes are too costly to play for every snapshot, and the history holds the training curves."""
    return {"snapshots": [], "members": {}, "diversity": {}}


def _worst_tenth(rewards: np.ndarray) -> float:
    """The mean of the lowest tenth of `rewards` (episodes,)."""
    count = math.ceil(len(rewards) / 10)
    return float(np.sort(rewards)[:count].mean())
