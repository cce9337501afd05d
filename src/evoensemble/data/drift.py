"""Drift: warning when new rows are unlike the training rows.

The aim is to catch mistakes, such as a changed unit or a recoded category, and so only gross differences count.
"""

import warnings
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np
import pandas as pd
from scipy.special import bdtrc

from evoensemble.storage.records import Content

FAR_OUT_RANGES = 3
"""A number is far out if it lies this many times the training range beyond that range, or more for a long tail."""
LONGEST_TAIL = 100
"""The most by which a long tail multiplies that distance."""
NORMAL_RANGE_IN_IQRS = 4
"""About how many interquartile ranges a sample from a normal distribution spans."""
SIGNIFICANCE = 1e-3
"""No warning is given for what rows like the training rows would show more often than this."""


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
    """

    missing_share: float
    rare_share: float = 0.0
    least: float | None = None
    most: float | None = None

    @classmethod
    def of_categories(cls, values: pd.Series, levels: Sequence[str]) -> Self:
        """From a column's training `values`, and the categories that get an input."""
        present = values.dropna()
        rare_count = (~present.isin(levels)).sum()
        return cls(missing_share=float(values.isna().mean()), rare_share=float(rare_count / max(1, len(present))))

    @classmethod
    def of_numbers(cls, present: np.ndarray, rows: int) -> Self:
        """From the values that are `present` in a column of so many `rows`."""
        missing_share = 1 - len(present) / rows
        if not len(present) or not np.ptp(present):
            return cls(missing_share)
        lowest, lower_quartile, upper_quartile, highest = np.quantile(present, [0, 0.25, 0.75, 1]).tolist()
        value_range = highest - lowest
        interquartile_range = upper_quartile - lower_quartile
        tail = value_range / (NORMAL_RANGE_IN_IQRS * interquartile_range) if interquartile_range > 0 else LONGEST_TAIL
        reach = FAR_OUT_RANGES * value_range * min(max(1, tail), LONGEST_TAIL)
        return cls(missing_share, least=lowest - reach, most=highest + reach)

    def content(self) -> Content:
        return {"gaps": self.missing_share, "unseen": self.rare_share, "least": self.least, "most": self.most}

    @classmethod
    def from_content(cls, content: Content) -> Self:
        return cls(content["gaps"], content["unseen"], least=content["least"], most=content["most"])


@dataclass
class DriftMonitor:
    """Counts unexpected values over any number of chunks of rows, so that each column gets at most one warning."""

    profiles: Mapping[str, ColumnProfile]
    _rows: Counter[str] = field(default_factory=Counter)
    _present: Counter[str] = field(default_factory=Counter)
    _unexpected: Counter[str] = field(default_factory=Counter)
    _examples: dict[str, str | float] = field(default_factory=dict)

    def add(self, name: str, values: pd.Series, levels: Sequence[str] | None) -> None:
        """Count one chunk of a column. `levels` are its known categories, or None if it holds numbers."""
        unexpected = _far_out(values.to_numpy(), self.profiles[name]) if levels is None else _unseen(values, levels)
        self._rows[name] += len(values)
        self._present[name] += int(values.count())
        self._unexpected[name] += len(unexpected)
        if len(unexpected):
            self._examples.setdefault(name, unexpected[0])

    def warn(self) -> None:
        """Warn of each column that has drifted."""
        for name in self.profiles:
            if finding := self._finding(name):
                message = f"Column {name!r} is unlike the training rows: {finding}. Check it, or fit again."
                warnings.warn(message, stacklevel=3)

    def _finding(self, name: str) -> str | None:
        profile = self.profiles[name]
        present = self._present[name]
        unexpected = self._unexpected[name]
        if not present:
            chance_of_none = profile.missing_share ** self._rows[name]
            return "it is empty" if chance_of_none < SIGNIFICANCE else None
        if not unexpected:
            return None
        example = self._examples[name]
        if not isinstance(example, str):
            return f"{unexpected} of {present} values are far out of range"
        # Some new categories are normal. Their share must be nearer to 1 than to the expected share, and not by chance.
        is_most = 2 * unexpected > present * (1 + profile.rare_share)
        if is_most and bdtrc(unexpected - 1, present, profile.rare_share) < SIGNIFICANCE:  # a binomial test
            return f"{unexpected} of {present} values are unseen categories, such as {example!r}"
        return None


def _far_out(numbers: np.ndarray, profile: ColumnProfile) -> np.ndarray:
    if profile.least is None:
        return np.empty(0)
    return numbers[(numbers < profile.least) | (numbers > profile.most)]


def _unseen(values: pd.Series, levels: Sequence[str]) -> np.ndarray:
    unknown = set(values.dropna().unique().tolist()).difference(levels)
    return values[values.isin(unknown)].to_numpy() if unknown else np.empty(0)


Familiar = ColumnProfile
