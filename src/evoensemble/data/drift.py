"""Drift: warning when new rows are unlike the training rows.

Two kinds of difference count. A few values can show a *mistake*, such as a changed unit or a recoded category. It
takes a batch of rows to show a *shift*: that some set of values, or the missing ones, make up another share of the
column than in training. A shift must be both large and statistically significant.

For a shift, a column's values are counted in bins: about its deciles, or its commonest categories and the rest. The
set that is tested is the one whose share moved most. For numbers it is a range, so the distance is Kuiper's, and for
categories it is any subset, so the distance is the total variation.
"""

import math
import warnings
import zlib
from collections.abc import Container, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
from scipy.special import bdtrc, rel_entr

from evoensemble.data.parsing.values import Categories, without_missing
from evoensemble.storage.records import Content
from evoensemble.utils.errors import listed

FAR_OUT_RANGES = 3
"""A number is far out if it lies this many times the training range beyond that range, or more for a long tail."""
LONGEST_TAIL = 100
"""The most by which a long tail multiplies that distance."""
NORMAL_RANGE_IN_IQRS = 4
"""About how many interquartile ranges a sample from a normal distribution spans."""
SIGNIFICANCE = 1e-3
"""No warning is given for what rows like the training rows would show more often than this."""
FEWEST_ROWS_FOR_A_SHIFT = 50
LEAST_SHIFT = 0.15
"""In the share of a set of values. The mean of a normal distribution has then moved by 0.4 standard deviations."""
LEAST_SHIFT_IN_MISSING = 0.1
TESTS_PER_COLUMN = 2
"""One of its distribution, and one of its share of missing values."""
DECILES = np.arange(1, 10) / 10
CATEGORY_BINS = 12
"""So many of the commonest categories get a bin each."""
MANY_NUMBERS = 2000
"""From so many on, a pass over the numbers for each edge is quicker than a search for each number."""
DRIFT_WARNING = "Column .* is unlike the training rows"
"""The pattern of the warnings, for a filter."""


@dataclass(frozen=True)
class Histogram:
    """How a column's training values are distributed. It holds no value of any row.

    Attributes
    ----------
    counts : list of int
        The number of values in each bin. There is one more bin than there are `edges` or `checksums`.
    edges : list of float
        For numbers, what divides the bins.
    checksums : list of int
        For categories, that of each one that has a bin of its own. The last bin holds all others.
    mean : float or None
        For numbers.
    """

    counts: list[int]
    edges: list[float] = field(default_factory=list)
    checksums: list[int] = field(default_factory=list)
    mean: float | None = None

    @classmethod
    def of_numbers(cls, present: np.ndarray) -> Self:
        """From at least two distinct numbers. Edges lie between values, so that no rounding moves ties across one."""
        distinct, counts = np.unique(present, return_counts=True)
        shares_below_gaps = counts.cumsum()[:-1] / len(present)
        gaps = np.unique([np.abs(shares_below_gaps - decile).argmin() for decile in DECILES])
        edges = [_short_number_between(float(distinct[gap]), float(distinct[gap + 1])) for gap in gaps]
        return cls(_counts_between(edges, present).tolist(), edges=edges, mean=float(present.mean()))

    @classmethod
    def of_categories(cls, present: pd.Series) -> Self:
        """From a column's categories, without its missing values."""
        commonest = present.value_counts().iloc[:CATEGORY_BINS]
        other_count = len(present) - int(commonest.sum())
        return cls([*commonest.tolist(), other_count], checksums=[_checksum(name) for name in commonest.index])

    def bin_of(self, category: str) -> int:
        """The position of its bin."""
        return self._bins_by_checksum.get(_checksum(category), len(self.checksums))

    @cached_property
    def _bins_by_checksum(self) -> dict[int, int]:
        return {checksum: position for position, checksum in enumerate(self.checksums)}


@dataclass(frozen=True)
class ColumnProfile:
    """What one column's training values lead us to expect.

    Attributes
    ----------
    missing_share : float
        The share of rows that have no value.
    rare_share : float
        Of the other rows, the share whose category is too rare to have an input.
    least, most : float or None
        A number beyond them is far out of range. They are None for a category or a constant.
    rows : int
        The number of training rows. With 0, it is unknown, and no shift in the missing values is looked for.
    histogram : Histogram or None
        With None, no shift in the distribution is looked for.
    """

    missing_share: float
    rare_share: float = 0.0
    least: float | None = None
    most: float | None = None
    rows: int = 0
    histogram: Histogram | None = None

    @classmethod
    def of_categories(cls, values: pd.Series, levels: Sequence[str]) -> Self:
        """From a column's training `values`, and the categories that get an input."""
        present = values.dropna()
        rare_count = (~present.isin(levels)).sum()
        return cls(
            missing_share=float(values.isna().mean()),
            rare_share=float(rare_count / max(1, len(present))),
            rows=len(values),
            histogram=Histogram.of_categories(present) if len(present) else None,
        )

    @classmethod
    def of_numbers(cls, present: np.ndarray, rows: int) -> Self:
        """From the values that are `present` in a column of so many `rows`."""
        missing_share = 1 - len(present) / rows
        if not len(present) or not np.ptp(present):
            return cls(missing_share, rows=rows)
        lowest, lower_quartile, upper_quartile, highest = np.quantile(present, [0, 0.25, 0.75, 1]).tolist()
        value_range = highest - lowest
        interquartile_range = upper_quartile - lower_quartile
        tail = value_range / (NORMAL_RANGE_IN_IQRS * interquartile_range) if interquartile_range > 0 else LONGEST_TAIL
        reach = FAR_OUT_RANGES * value_range * min(max(1, tail), LONGEST_TAIL)
        histogram = Histogram.of_numbers(present)
        return cls(missing_share, least=lowest - reach, most=highest + reach, rows=rows, histogram=histogram)

    def as_time(self) -> Self:
        """For a column that tells the time, whose values are bound to move on."""
        return replace(self, histogram=None)

    def content(self) -> Content:
        return {
            "gaps": self.missing_share,
            "unseen": self.rare_share,
            "least": self.least,
            "most": self.most,
            "rows": self.rows,
            "histogram": asdict(self.histogram) if self.histogram else None,
        }

    @classmethod
    def from_content(cls, content: Content) -> Self:
        return cls(
            missing_share=content["gaps"],
            rare_share=content["unseen"],
            least=content["least"],
            most=content["most"],
            rows=content["rows"],
            histogram=Histogram(**content["histogram"]) if content["histogram"] else None,
        )


def tells_the_time(values: pd.Series, times: np.ndarray | None) -> bool:
    """Whether a column never goes back as the rows' `times` (rows,) advance, as a year or a month's name does."""
    if times is None:
        return False
    is_present = values.notna().to_numpy()
    values = values[is_present]
    times = times[is_present]
    if values.dtype.kind == "f":
        in_time_order = values.to_numpy()[np.lexsort((values, times))]
    else:  # categories are numbered as they first appear
        in_time_order, _ = pd.factorize(values.iloc[times.argsort(kind="stable")])
    return bool((np.diff(in_time_order) >= 0).all())


class DriftMonitor:
    """Counts values over any number of chunks of rows, so that each column gets at most one warning.

    Parameters
    ----------
    profiles : mapping of str to ColumnProfile
        By column.
    """

    def __init__(self, profiles: Mapping[str, ColumnProfile]) -> None:
        self._columns = {name: _ColumnMonitor(profile) for name, profile in profiles.items()}

    def add_numbers(self, name: str, numbers: np.ndarray) -> None:
        """Count one chunk (rows,) of a column of numbers."""
        self._columns[name].add_numbers(numbers)

    def add_categories(self, name: str, values: Categories, known: Container[str]) -> None:
        """Count one chunk of a column of categories, of which the `known` ones are the training rows'."""
        self._columns[name].add_categories(values, known)

    def warn(self) -> None:
        """Warn of each column that has drifted."""
        for name, column in self._columns.items():
            level = SIGNIFICANCE / (TESTS_PER_COLUMN * len(self._columns))  # Bonferroni's correction
            if findings := "; ".join(column.findings(level)):
                message = f"Column {name!r} is unlike the training rows: {findings}. Check it, or fit again."
                warnings.warn(message, stacklevel=3)


class _ColumnMonitor:
    """The counts of one column's new values. They take no more memory for more rows."""

    def __init__(self, profile: ColumnProfile) -> None:
        self.profile = profile
        self.rows = 0
        self.present = 0
        self.far_out = 0
        self.unseen = 0
        self.first_unseen: str | None = None
        self.total = 0.0
        self.counts = np.zeros(len(profile.histogram.counts) if profile.histogram else 0, int)
        self.category_of_bin: dict[int, str] = {}

    def add_numbers(self, numbers: np.ndarray) -> None:
        profile = self.profile
        present = without_missing(numbers)
        self.rows += len(numbers)
        self.present += len(present)
        if profile.least is not None:
            self.far_out += int(np.count_nonzero((present < profile.least) | (present > profile.most)))
        if profile.histogram:
            self.counts += _counts_between(profile.histogram.edges, present)
            self.total += float(present.sum())

    def add_categories(self, values: Categories, known: Container[str]) -> None:
        histogram = self.profile.histogram
        self.rows += len(values.codes)
        counts = np.bincount(values.codes + 1, minlength=len(values.names))[1:]  # without the code -1
        for name, count in zip(values.names[:-1], counts.tolist(), strict=True):
            if name is None:
                continue
            self.present += count
            if name not in known:
                self.unseen += count
                self.first_unseen = self.first_unseen or name
            if histogram:
                position = histogram.bin_of(name)
                self.counts[position] += count
                self.category_of_bin[position] = name

    def findings(self, level: float) -> list[str]:
        """What is unlike the training rows. `level` is the significance level of each test for a shift."""
        if not self.present:
            chance_of_none = self.profile.missing_share**self.rows
            if chance_of_none < SIGNIFICANCE:
                return ["it is empty"]
        # Mostly unseen categories are a shift too, which need not be said twice.
        findings = [self._far_out(), self._mostly_unseen() or self._shift(level), self._shift_in_missing(level)]
        return [finding for finding in findings if finding]

    def _far_out(self) -> str | None:
        return f"{self.far_out} of {self.present} values are far out of range" if self.far_out else None

    def _mostly_unseen(self) -> str | None:
        """Some new categories are normal. Their share must be nearer to 1 than to the expected, and not by chance."""
        rare_share = self.profile.rare_share
        is_most = 2 * self.unseen > self.present * (1 + rare_share)
        if is_most and bdtrc(self.unseen - 1, self.present, rare_share) < SIGNIFICANCE:  # a binomial test
            return f"{self.unseen} of {self.present} values are unseen categories, such as {self.first_unseen!r}"
        return None

    def _shift_in_missing(self, level: float) -> str | None:
        if self.rows < FEWEST_ROWS_FOR_A_SHIFT or not self.profile.rows:
            return None
        before = self.profile.missing_share
        now = 1 - self.present / self.rows
        if abs(now - before) < LEAST_SHIFT_IN_MISSING or _p_value(before, self.profile.rows, now, self.rows) > level:
            return None
        return f"{now:.0%} of its values are missing, against {before:.0%} in training"

    def _shift(self, level: float) -> str | None:
        histogram = self.profile.histogram
        if histogram is None or self.present < FEWEST_ROWS_FOR_A_SHIFT:
            return None
        training_count = sum(histogram.counts)
        training_shares = np.divide(histogram.counts, training_count)
        changes = self.counts / self.present - training_shares
        if histogram.edges:
            bins = _range_that_moved_most(changes)
            candidate_sets = math.comb(len(changes), 2)
        else:
            bins = np.flatnonzero(changes > 0)
            candidate_sets = 2 ** (len(changes) - 1)

        before = sum(histogram.counts[position] for position in bins) / training_count
        now = self.counts[bins].sum() / self.present
        p_value = candidate_sets * _p_value(before, training_count, now, self.present)  # for picking the set that moved
        if abs(now - before) < LEAST_SHIFT or p_value > level:
            return None
        shares = f"{now:.0%} of its values are {self._described(bins, histogram)}, against {before:.0%} in training"
        if histogram.mean is None:
            return shares
        return f"{shares}, and its mean is {self.total / self.present:.5g}, against {histogram.mean:.5g}"

    def _described(self, bins: np.ndarray, histogram: Histogram) -> str:
        """The values in these `bins`, in words."""
        last_bin = len(histogram.counts) - 1
        if not histogram.edges:
            names = [repr(self.category_of_bin[position]) for position in bins if position != last_bin]
            if last_bin in bins:
                names.append("rare or new categories")
            return names[0] if len(names) == 1 else f"{listed(names[:-1])} or {names[-1]}"
        lower = histogram.edges[bins[0] - 1]
        if bins[-1] == last_bin:
            return f"above {lower:.8g}"
        return f"between {lower:.8g} and {histogram.edges[bins[-1]]:.8g}"


def _range_that_moved_most(changes: np.ndarray) -> np.ndarray:
    """The adjacent bins whose `changes` (bins,) in share add up to most, either way.

    The first bin is never among them. The changes add up to 0, so the bins above a range from it moved just as far.
    """
    running_sums = changes.cumsum()
    start, end = sorted([running_sums.argmin(), running_sums.argmax()])
    return np.arange(start + 1, end + 1)


def _p_value(share: float, count: int, other_share: float, other_count: int) -> float:
    """About the most that the chance can be of two samples' shares differing so much.

    It is Chernoff's bound on the likelihood ratio test (the G-test). Unlike the chi-squared approximation, it stays
    cautious where a sample is expected to hold only a few of the values.
    """
    pooled = (share * count + other_share * other_count) / (count + other_count)

    def divergence(observed: float) -> float:
        return rel_entr(observed, pooled) + rel_entr(1 - observed, 1 - pooled)

    return 2 * math.exp(-count * divergence(share) - other_count * divergence(other_share))


def _counts_between(edges: list[float], numbers: np.ndarray) -> np.ndarray:
    """(edges + 1,) how many of the `numbers` lie in each bin."""
    if len(numbers) < MANY_NUMBERS:
        return np.bincount(np.array(edges).searchsorted(numbers), minlength=len(edges) + 1)
    counts_above = [np.count_nonzero(numbers > edge) for edge in edges]
    return -np.diff([len(numbers), *counts_above, 0])


def _short_number_between(low: float, high: float) -> float:
    """One of few digits, near the middle, which keeps model files and messages short."""
    gap = high - low
    decimals = math.ceil(math.log10(2) - math.log10(gap))  # rounding then moves it by at most a quarter of the gap
    return round(low + gap / 2, decimals)


def _checksum(category: str) -> int:
    """An EVEN estimator keeps no cell of the training rows, so a category is known by this."""
    return zlib.crc32(category.encode(errors="replace"))
