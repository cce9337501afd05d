"""The cost of a NEAT evolution at ten times the size, and on two threads."""

import time
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from benchmarks.timing import Cost, Ratio, cost, seconds
from evoensemble.data.rows import Rows
from evoensemble.data.targets import ClassificationTarget
from evoensemble.search.loop import evolve
from evoensemble.search.neat.search import NeatSearch
from evoensemble.tasks.tables.training import TableEvaluator
from evoensemble.utils.catalogue import HEURISTICS
from evoensemble.utils.plugins import Plugin
from evoensemble.utils.settings import Settings

FEATURES = 20
CLASSES = ("a", "b", "c")
TEN_TIMES = {"rows": 10_000, "population": 1000, "generations": 2000}


def evolution(rows: int = 1000, threads: int = 1, **given: Any) -> None:
    """On random rows, with the default settings unless others are `given`."""
    settings = Settings(**given)
    features = np.random.default_rng(0).standard_normal((rows, FEATURES), np.float32)
    labels = features[:, : len(CLASSES)].argmax(axis=1)
    task = TableEvaluator(Rows(features, labels, ClassificationTarget(CLASSES), np.arange(rows)), settings, 0, threads)
    evolve(NeatSearch(task, settings, 0), settings, Plugin(HEURISTICS["warmup"]))


def load_kernels() -> None:
    evolution(rows=10, generations=2)


def cost_of(**given: Any) -> Cost:
    return cost(partial(evolution, **given), warm_up=load_kernels)


def growth(what: str, small: Cost, large: Cost) -> str:
    times = f"{small.seconds:.2f} to {large.seconds:.2f} s ({large.seconds / small.seconds:.1f}×)"
    return f"Ten times the {what}: {times}, and {small.megabytes:.0f} to {large.megabytes:.0f} MB"


def measure() -> Iterator[Ratio | str]:
    usual = cost_of()
    for name, size in TEN_TIMES.items():
        yield growth(name, usual, cost_of(**{name: size}))
    fixed = [cost_of(generations=count, add_node_rate=0.0) for count in (200, 2000)]
    yield growth("generations, with networks that do not grow", *fixed)

    for sample in (None, 5000):
        spent, peak = cost_of(rows=10**6, generations=3, rows_per_generation=sample)
        yield f"A million rows, rows_per_generation {sample}: {spent / 3:.2f} s a generation, {peak:.0f} MB"

    load_kernels()
    times = [seconds(partial(evolution, 5000, threads), repeats=1, clock=time.perf_counter) for threads in (2, 1)]
    yield Ratio("An evolution on 5,000 rows with two threads", "one thread", *times)
