"""The variance of a mean over seeds, from the luck of the seeds and of the table's rows."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np


class Variance(NamedTuple):
    value: float
    freedom: float


class SplitFacts(NamedTuple):
    """Of one seed's split."""

    test_set: str
    """Equal for the seeds that have the same test rows."""
    test_units: int
    """The number of test groups, or else of test rows."""
    test_rows: int
    other_rows: int

    @property
    def has_groups(self) -> bool:
        return self.test_units < self.test_rows


@dataclass(frozen=True)
class Sample:
    """A score, or a difference of two, on each seed."""

    values: np.ndarray
    splits: Sequence[SplitFacts] = ()
    """For each value. There are none where seeds are independent, as in a control task."""
    left_out: np.ndarray | None = None
    """(blocks,) the mean of the values without each block of the test rows, if all seeds share them."""
    span: float = math.inf
    """The distance from the metric's worst score to its best."""

    @property
    def shares_rows(self) -> bool:
        return len({split.test_set for split in self.splits}) == 1

    @property
    def overlap(self) -> float:
        """The ratio of test rows to the others, over all splits."""
        return sum(split.test_rows for split in self.splits) / sum(split.other_rows for split in self.splits)

    @property
    def tested_units(self) -> float:
        """About how many different rows or groups were tested."""
        units = list({split.test_set: split.test_units for split in self.splits}.values())
        return min(sum(units), float(np.mean(units)) * (1 + 1 / self.overlap))


def variance(sample: Sample) -> Variance:
    """Of the mean of the values. It is NaN where there are too few seeds or rows to tell."""
    if len(sample.values) < 2:
        return Variance(math.nan, math.nan)
    if not sample.splits:
        return _of_seeds(sample.values)
    found = _on_shared_rows(sample) if sample.shares_rows else _on_resplits(sample)
    if math.sqrt(found.value) < 1e-12:  # n rows that all agree still leave room for 3 in n that would not
        error = 1.5 * sample.span / sample.tested_units if math.isfinite(sample.span) else 0.0
        return Variance(error**2, max(1, sample.tested_units - 1))
    return found


def total(parts: Iterable[Variance]) -> Variance:
    """Of a sum of independent terms, with Satterthwaite's degrees of freedom."""
    values, freedoms = np.array(list(parts)).T
    if not (value := float(values.sum())) > 0:
        return Variance(value, math.nan)
    return Variance(value, 1 / float(((values / value) ** 2 / freedoms).sum()))


def _of_seeds(values: np.ndarray) -> Variance:
    return Variance(values.var(ddof=1) / len(values), len(values) - 1)


def _on_shared_rows(sample: Sample) -> Variance:
    """The training rows are shared too. No seed shows their luck, so each counts as much as a test row."""
    if sample.left_out is None or len(sample.left_out) < 2:
        return Variance(math.nan, math.nan)
    freedom = len(sample.left_out) - 1
    return total([_of_seeds(sample.values), Variance(freedom * sample.left_out.var() * (1 + sample.overlap), freedom)])


def _on_resplits(sample: Sample) -> Variance:
    """Nadeau and Bengio (2003), over the different test sets: seeds that repeat one are no new evidence."""
    _, test_set, seeds = np.unique([split.test_set for split in sample.splits], return_inverse=True, return_counts=True)
    means, shares = np.bincount(test_set, sample.values) / seeds, seeds / seeds.sum()
    freedom = min(len(means), max(2, sample.tested_units)) - 1
    # Two groups that resemble each other by chance each help to predict the other, which can double their luck.
    overlap = sample.overlap * (2 if any(split.has_groups for split in sample.splits) else 1)
    return Variance((shares @ shares + overlap) * means.var(ddof=1), freedom)
