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
    """An estimated variance, with the degrees of freedom that Student's t needs."""

    value: float
    degrees_of_freedom: float


UNKNOWN = Variance(math.nan, math.nan)


class SplitFacts(NamedTuple):
    """What the statistics need to know of one seed's split."""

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
    most_test_sets: float = math.inf
    """How many different ones any number of seeds could have."""

    @property
    def shares_rows(self) -> bool:
        return len({split.test_set for split in self.splits}) == 1

    @property
    def overlap(self) -> float:
        """The ratio of test rows to the others, over all splits."""
        return sum(split.test_rows for split in self.splits) / sum(split.other_rows for split in self.splits)

    def test_sets(self, seeds: int) -> float:
        """How many different ones so many seeds have. Once a test set has been repeated, no new one follows."""
        so_far = len({split.test_set for split in self.splits})
        return so_far if so_far < len(self.splits) else max(so_far, min(seeds, self.most_test_sets))

    def tested_units(self, seeds: int) -> float:
        """About how many different rows or groups so many seeds test on."""
        units = list({split.test_set: split.test_units for split in self.splits}.values())
        test_sets_in_table = 1 + 1 / self.overlap
        return float(np.mean(units)) * min(self.test_sets(seeds), test_sets_in_table)


def variance_of_mean(sample: Sample, seeds: int | None = None) -> Variance:
    """Over the sample's own seeds, or as it would be over a larger number of `seeds` with the same spread.

    It is NaN where there are too few seeds or rows to tell.
    """
    if len(sample.values) < 2:
        return UNKNOWN
    seeds = max(seeds or 0, len(sample.values))
    if not sample.splits:
        return _between_seeds(sample.values, seeds)
    found = _on_shared_rows(sample, seeds) if sample.shares_rows else _on_repeated_splits(sample, seeds)
    if math.sqrt(found.value) < NEGLIGIBLE:
        # A 95% margin is about two standard errors.
        units = sample.tested_units(seeds)
        standard_error = RULE_OF_THREE / 2 * sample.span / units if math.isfinite(sample.span) else 0.0
        return Variance(standard_error**2, max(1, units - 1))
    return found


def variance_of_sum(parts: Iterable[Variance]) -> Variance:
    """Of independent terms, with Satterthwaite's degrees of freedom."""
    values, degrees_of_freedom = np.array(list(parts)).T
    total = float(values.sum())
    if not total > 0:  # or NaN
        return Variance(total, math.nan)
    return Variance(total, 1 / float(((values / total) ** 2 / degrees_of_freedom).sum()))


def _between_seeds(values: np.ndarray, seeds: int) -> Variance:
    return Variance(values.var(ddof=1) / seeds, seeds - 1)


def _on_shared_rows(sample: Sample, seeds: int) -> Variance:
    """The training rows are shared too. No seed shows their sampling error, so each counts as much as a test row."""
    if sample.left_out is None or len(sample.left_out) < 2:
        return UNKNOWN
    degrees_of_freedom = len(sample.left_out) - 1
    jackknife = degrees_of_freedom * sample.left_out.var()
    sampling = Variance(jackknife * (1 + sample.overlap), degrees_of_freedom)
    return variance_of_sum([_between_seeds(sample.values, seeds), sampling])


def _on_repeated_splits(sample: Sample, seeds: int) -> Variance:
    """Nadeau and Bengio (2003), over the different test sets: seeds that repeat one are no new evidence."""
    test_sets = [split.test_set for split in sample.splits]
    _, test_set_of_seed, repeats = np.unique(test_sets, return_inverse=True, return_counts=True)
    means = np.bincount(test_set_of_seed, sample.values) / repeats
    shares = repeats / repeats.sum()
    # With equal shares this is 1 / test sets. More seeds shrink it, but never the overlap.
    between_test_sets = shares @ shares * len(means) / sample.test_sets(seeds)
    overlap = sample.overlap
    if any(split.has_groups for split in sample.splits):
        overlap *= GROUP_CORRECTION
    degrees_of_freedom = min(sample.test_sets(seeds), max(2, sample.tested_units(seeds))) - 1
    return Variance((between_test_sets + overlap) * means.var(ddof=1), degrees_of_freedom)
