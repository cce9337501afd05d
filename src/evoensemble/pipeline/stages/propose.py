"""One round of a sweep: the settings of its configs or, at the end, the winner's."""

import warnings
from itertools import islice, product
from typing import Any

import numpy as np
import optuna
from optuna import distributions, samplers

from evoensemble.storage.formats import OUTCOME
from evoensemble.storage.job import Job
from evoensemble.storage.layout import SEARCH, ExpectedPool
from evoensemble.utils.files import write_json
from evoensemble.utils.seeds import stream

FEWEST_TO_LEARN_FROM = 2
"""TPE draws at random until it has this many results. Its own default, 10, is the whole of a small sweep."""
SEED_LIMIT = 2**31

Config = dict[str, Any]
Tried = list[tuple[Config, float]]
"""Configs with their scores, higher being better."""


def run(job: Job) -> None:
    settings = job.settings
    kind = settings["kind"]
    tried = _tried(job)
    if kind == "winner":
        best, _ = max(tried, key=lambda pair: pair[1])
        configs = {"winner": best}
    else:
        numbers = range(settings["first"], settings["first"] + settings["count"])
        if kind == "grid":
            proposed = _from_grid(settings["choices"], numbers)
        elif kind == "random":
            proposed = _at_random(settings["ranges"], numbers)
        else:
            proposed = _by_tpe(settings["ranges"], numbers, tried)
        # A grid may end before the round does.
        configs = {f"{kind}-{number:03d}": config for number, config in zip(numbers, proposed, strict=False)}
    write_json(job.outputs[0], {"configs": configs, "algorithm": settings["algorithm"], "record": job.record()})


def _tried(job: Job) -> Tried:
    """Each earlier config's settings, and its mean score on the search's own held-out rows."""
    settings = job.settings
    tried = []
    for pool in settings["earlier"]:
        trials = [ExpectedPool(*pool).trial(job.study / SEARCH, seed) for seed in settings["seeds"]]
        outcomes = [OUTCOME.load(trial.outcome(settings["algorithm"])) for trial in trials]
        score = settings["sign"] * np.mean([outcome["test_score"] for outcome in outcomes])
        tried.append((outcomes[0]["record"]["overrides"], float(score)))
    return tried


def _from_grid(choices: dict[str, list[Any]], numbers: range) -> list[Config]:
    points = islice(product(*choices.values()), numbers.start, numbers.stop)
    return [dict(zip(choices, values, strict=True)) for values in points]


def _at_random(ranges: dict[str, Any], numbers: range) -> list[Config]:
    """Each config has a seed of its own, so that it does not depend on the size of a round."""
    configs = []
    for number in numbers:
        sampler = samplers.RandomSampler(_seed("random", number))
        configs += _ask(sampler, ranges, tried=[], count=1)
    return configs


def _by_tpe(ranges: dict[str, Any], numbers: range, tried: Tried) -> list[Config]:
    """By Optuna's tree-structured Parzen estimator, whose "constant liar" keeps the configs of one round apart."""
    with warnings.catch_warnings(action="ignore"):  # these options are marked as experimental
        sampler = samplers.TPESampler(
            seed=_seed("bayesian", numbers.start),
            n_startup_trials=FEWEST_TO_LEARN_FROM,
            multivariate=True,
            constant_liar=True,
        )
    return _ask(sampler, ranges, tried=tried, count=len(numbers))


def _seed(kind: str, number: int) -> int:
    return int(stream(number, kind).integers(SEED_LIMIT))


def _ask(sampler: samplers.BaseSampler, ranges: dict[str, Any], tried: Tried, count: int) -> list[Config]:
    """From a study that is rebuilt in memory, so that no database is shared."""
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    with warnings.catch_warnings(action="ignore"):  # of a step that does not divide its range
        space = {key: _distribution(span) for key, span in ranges.items()}
    study = optuna.create_study(direction="maximize", sampler=sampler)
    study.add_trials(
        [optuna.trial.create_trial(params=config, distributions=space, value=score) for config, score in tried]
    )
    return [study.ask(space).params for _ in range(count)]


def _distribution(span: Any) -> distributions.BaseDistribution:
    if isinstance(span, list):
        return distributions.CategoricalDistribution(span)
    if isinstance(span["low"], int):
        return distributions.IntDistribution(span["low"], span["high"], log=span["log"], step=span["step"] or 1)
    return distributions.FloatDistribution(span["low"], span["high"], log=span["log"], step=span["step"])
