"""The sampling error of a test score, by the delete-a-group jackknife: the score with each block of rows left out."""

import hashlib
import math
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from evoensemble.data.rows import Rows
from evoensemble.data.weights import part_of
from evoensemble.metrics.base import Metric, Scorer, as_metric
from evoensemble.metrics.batch import Ensembles
from evoensemble.utils.errors import UserError
from evoensemble.utils.seeds import stream

BLOCKS = 20
BLOCKS_IN_TIME = 10
"""Rows in time order get fewer and longer blocks, since neighbours in time are alike."""
DIGEST_LENGTH = 16


@dataclass(frozen=True)
class Jackknife:
    """What a result stores, so that the analysis can give its test score a confidence interval.

    Attributes
    ----------
    test_set : str
        A digest of the test rows. Results that share it share their blocks, so they can be compared in pairs.
    units : int
        The number of test groups, or else of test rows.
    scores : ndarray of shape (blocks,)
        In the metric's own direction and units. NaN where the rows that remain cannot be scored.
    """

    test_set: str
    units: int
    scores: np.ndarray


def blocks(rows: Rows) -> np.ndarray:
    """(rows,) block numbers, which depend on no seed. Groups stay whole, and a block in time is one stretch of it."""
    if rows.times is not None:
        ranks = rows.times.argsort(kind="stable").argsort()
        return ranks * BLOCKS_IN_TIME // len(rows)
    # Not stratified: the mix of classes is part of the sampling error.
    units, unit_of_row = np.unique(rows.row_ids if rows.groups is None else rows.groups, return_inverse=True)
    block_of_unit = stream(0, "jackknife").permutation(len(units)) % BLOCKS
    return block_of_unit[unit_of_row]


def jackknife(rows: Rows, metric: Metric | str, batches: Iterable[Ensembles]) -> Jackknife:
    """The jackknife of the mean score of all the ensembles in `batches`, which hold their votes on the test `rows`."""
    metric = as_metric(metric)
    block_of_row = blocks(rows)
    samples = [np.flatnonzero(block_of_row != block) for block in np.unique(block_of_row)]
    scores_by_batch = []
    for batch in batches:
        scores_by_batch.append([_scores_on(sample, batch, rows, metric) for sample in samples])
    scores = np.hstack(scores_by_batch)  # (blocks, ensembles)
    return Jackknife(
        test_set=hashlib.sha256(rows.row_ids.tobytes()).hexdigest()[:DIGEST_LENGTH],
        units=len(rows) if rows.groups is None else len(np.unique(rows.groups)),
        scores=metric.direction(rows.target.spread) * scores.mean(axis=1),
    )


def _scores_on(positions: np.ndarray, batch: Ensembles, rows: Rows, metric: Metric) -> np.ndarray:
    """(ensembles,) on the rows at these positions."""
    unknown = np.full(len(batch.members), math.nan)
    if not len(positions):
        return unknown
    scorer = Scorer(rows.labels[positions], metric, part_of(rows.weights, positions))
    try:
        return scorer.scores(replace(batch, outputs=batch.outputs.take(positions, axis=-1)))
    except UserError:  # the block held all of a class that the metric needs
        return unknown
