"""How much a test score owes to the luck of its rows: the score again, with each block of them left out."""

import hashlib
import math
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from evoensemble.data.rows import Rows
from evoensemble.data.weights import part_of
from evoensemble.metrics.base import Metric, Scorer, as_metric
from evoensemble.metrics.batch import Teams
from evoensemble.utils.errors import UserError
from evoensemble.utils.seeds import stream

BLOCKS = 20
BLOCKS_IN_TIME = 10
"""Fewer and longer, since rows that are close in time are alike."""


@dataclass(frozen=True)
class Jackknife:
    test_set: str
    """A digest of the test rows. Outcomes that share it share their blocks."""
    units: int
    """The number of test groups, or else of test rows."""
    scores: np.ndarray
    """(blocks,) in the metric's own direction, and NaN where the rows that remain cannot be scored."""


def blocks(rows: Rows) -> np.ndarray:
    """(rows,) block numbers. Groups stay whole, and a block in time is one stretch of it."""
    if rows.times is not None:
        return rows.times.argsort(kind="stable").argsort() * BLOCKS_IN_TIME // len(rows)
    # Not stratified: the mix of classes is part of the luck.
    names, unit = np.unique(rows.numbers if rows.groups is None else rows.groups, return_inverse=True)
    return stream(0, "jackknife").permutation(len(names))[unit] % BLOCKS


def jackknife(rows: Rows, metric: Metric | str, batches: Iterable[Teams]) -> Jackknife:
    """Of the mean score of the teams in `batches`."""
    metric = as_metric(metric)
    block = blocks(rows)
    kept = [np.flatnonzero(block != number) for number in np.unique(block)]
    scores = np.hstack([[_scores(teams, rows, metric, positions) for positions in kept] for teams in batches])
    return Jackknife(
        hashlib.sha256(rows.numbers.tobytes()).hexdigest()[:16],
        len(rows) if rows.groups is None else len(np.unique(rows.groups)),
        metric.direction(rows.target.spread) * scores.mean(axis=1),
    )


def _scores(teams: Teams, rows: Rows, metric: Metric, positions: np.ndarray) -> np.ndarray:
    unknown = np.full(len(teams.members), math.nan)
    if not len(positions):
        return unknown
    scorer = Scorer(rows.labels[positions], metric, part_of(rows.weights, positions))
    try:
        return scorer.scores(replace(teams, outputs=teams.outputs.take(positions, -1)))
    except UserError:  # the block held all of a class that the metric needs
        return unknown
