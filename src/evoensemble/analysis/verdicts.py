"""What a confidence interval says of a difference, and how many seeds would settle one that it leaves open."""

import math
from collections.abc import Callable, Sequence
from enum import StrEnum

from evoensemble.analysis.statistics import ALPHA, Estimate, projected
from evoensemble.analysis.variance import Sample

MOST_SEEDS = 1000
SEED_COUNTS = (*range(3, 10), *range(10, 20, 2), *range(20, 100, 10), *range(100, MOST_SEEDS + 1, 100))
"""The possible answers to "how many seeds?". They are round, since the spread of a few seeds is only a rough guide."""
FEWEST_TO_RULE_OUT = 5
"""Fewer seeds say too little of their spread to conclude that no number of them would do."""


class Verdict(StrEnum):
    """What is known of the first of two variants, against the second."""

    BETTER = "better"
    WORSE = "worse"
    EQUIVALENT = "equivalent"
    """The whole confidence interval lies within the margin."""
    INCONCLUSIVE = "inconclusive"
    """A difference that matters is neither shown nor ruled out."""
    IDENTICAL = "the same on every seed"
    FEW_SEEDS = "too few seeds to tell"
    FEW_ROWS = "too few test rows to tell"


def verdict_on(advantage: Estimate, *, margin: float, alpha: float = ALPHA) -> Verdict:
    """Judge the `advantage` of one variant over another, which is positive where the first is better.

    Parameters
    ----------
    advantage : Estimate
    margin : float
        The largest difference that does not matter.
    alpha : float
        The level that its p-value must be below.
    """
    if advantage.p < alpha:
        return Verdict.BETTER if advantage.mean > 0 else Verdict.WORSE
    return Verdict.EQUIVALENT if is_within(advantage, margin) else Verdict.INCONCLUSIVE


def is_within(difference: Estimate, margin: float) -> bool:
    """Whether the whole confidence interval lies within ± `margin`."""
    return -margin <= difference.low and difference.high <= margin


def seeds_to_settle(samples: Sequence[Sample], is_settled: Callable[[Estimate], bool]) -> float:
    """About how many seeds in all would settle a question, if the mean and the spread stayed as they are.

    Parameters
    ----------
    samples : sequence of Sample
        One for each data set. The question is about the mean of their means.
    is_settled : callable
        Whether an estimate of that mean answers the question.

    Returns
    -------
    float
        Infinite if `MOST_SEEDS` would not, as is usual on a small table, where every seed reuses the same rows. NaN if
        there are too few seeds to say.
    """
    seeds_so_far = min(len(sample.values) for sample in samples)
    if seeds_so_far < 2:
        return math.nan
    for seeds in SEED_COUNTS:
        if seeds > seeds_so_far and is_settled(projected(samples, seeds)):
            return seeds
    return math.inf if seeds_so_far >= FEWEST_TO_RULE_OUT else math.nan
