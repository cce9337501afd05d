"""A default fit on two threads beside one, in wall time. It needs two idle cores."""

import time
import warnings
from collections.abc import Iterator
from functools import partial

import numpy as np

from benchmarks.tables import public_table
from benchmarks.timing import Ratio, seconds
from evoensemble import EvolvedEnsembleClassifier
from evoensemble.utils.parallel import share

ROWS = 14_000
PRODUCTS = 400

wall_seconds = partial(seconds, repeats=1, clock=time.perf_counter)


def multiply(first: int, last: int) -> None:
    square = np.ones((400, 400), np.float32)
    for _ in range(first, last):
        square @ square


def measure() -> Iterator[Ratio]:
    name, table = public_table("adult")
    table = table[:ROWS]
    target = table.pop("target")
    models = [EvolvedEnsembleClassifier(n_jobs=threads, random_state=0) for threads in (2, 1)]
    with warnings.catch_warnings(action="ignore"):
        EvolvedEnsembleClassifier(effort=0.05, random_state=0).fit(table[:300], target[:300])  # loads the kernels
        times = [wall_seconds(partial(model.fit, table, target)) for model in models]
    np.testing.assert_array_equal(*(model.predict_proba(table) for model in models))
    yield Ratio(f"A default fit of {ROWS:,} rows of {name} on two threads", "one thread", *times, target=1.7)

    # What two threads can give on this machine at all, where two cores may be one core's two halves.
    times = [wall_seconds(partial(share, multiply, PRODUCTS, threads)) for threads in (2, 1)]
    yield Ratio("Independent matrix products on two threads", "one thread", *times)
