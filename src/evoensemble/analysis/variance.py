"""The variance of a mean over seeds, from variation between seeds and from the sampling of the table's rows."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

NEGLIGIBLE = 1e-12
"""A difference of scores that is only rounding."""
RULE_OF_THREE = 3
"""n rows that all agree still leave room for about 3 in n that would not, at the 95% level."""
GROUPED_SHARE = 0.9
"""With more units than this for each row, the only groups are the copies of a few rows, which change nothing."""
GROUP_CORRECTION = 2
"""Two groups that resemble each other by chance each help to predict the other, which can double their variance."""


class Variance(NamedTuple):
    value: float
    degrees_of_freedom: float


UNKNOWN = Variance(math.nan, math.nan)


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
        return self.test_units < GROUPED_SHARE * self.test_rows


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


def variance_of_mean(sample: Sample) -> Variance:
    """It is NaN where there are too few seeds or rows to tell."""
    if len(sample.values) < 2:
        return UNKNOWN
    if not sample.splits:
        return _between_seeds(sample.values)
    found = _on_shared_rows(sample) if sample.shares_rows else _on_repeated_splits(sample)
    if math.sqrt(found.value) < NEGLIGIBLE:
        # A 95% margin is about two standard errors.
        standard_error = RULE_OF_THREE / 2 * sample.span / sample.tested_units if math.isfinite(sample.span) else 0.0
        return Variance(standard_error**2, max(1, sample.tested_units - 1))
    return found


def variance_of_sum(parts: Iterable[Variance]) -> Variance:
    """Of independent terms, with Satterthwaite's degrees of freedom."""
    values, degrees_of_freedom = np.array(list(parts)).T
    total = float(values.sum())
    if not total > 0:  # or NaN
        return Variance(total, math.nan)
    return Variance(total, 1 / float(((values / total) ** 2 / degrees_of_freedom).sum()))


def _between_seeds(values: np.ndarray) -> Variance:
    return Variance(values.var(ddof=1) / len(values), len(values) - 1)


def _on_shared_rows(sample: Sample) -> Variance:
    """The training rows are shared too. No seed shows their sampling error, so each counts as much as a test row."""
    if sample.left_out is None or len(sample.left_out) < 2:
        return UNKNOWN
    degrees_of_freedom = len(sample.left_out) - 1
    jackknife = degrees_of_freedom * sample.left_out.var()
    sampling = Variance(jackknife * (1 + sample.overlap), degrees_of_freedom)
    return variance_of_sum([_between_seeds(sample.values), sampling])


def _on_repeated_splits(sample: Sample) -> Variance:
    """Nadeau and Bengio (2003), over the different test sets: seeds that repeat one are no new evidence."""
    test_sets = [split.test_set for split in sample.splits]
    _, test_set_of_seed, seeds = np.unique(test_sets, return_inverse=True, return_counts=True)
    means = np.bincount(test_set_of_seed, sample.values) / seeds
    shares = seeds / seeds.sum()
    overlap = sample.overlap
    if any(split.has_groups for split in sample.splits):
        overlap *= GROUP_CORRECTION
    degrees_of_freedom = min(len(means), max(2, sample.tested_units)) - 1
    return Variance((shares @ shares + overlap) * means.var(ddof=1), degrees_of_freedom)
