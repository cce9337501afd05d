"""Telling when new rows are unlike the training rows."""

import warnings
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np
import pandas as pd
from scipy.special import bdtrc

WIDTHS, LONGEST_TAIL = 3, 100
"""A number is far out if it lies this many widths beyond the training range, times the length of the column's tail."""
CHANCE = 1e-3
"""No warning is given for what the training rows would show more often than this."""


@dataclass(frozen=True)
class Familiar:
    """What one column's training values lead us to expect."""

    gaps: float
    unseen: float = 0.0
    """The shares of rows that are empty, and of the others whose category is too rare to have an input."""
    least: float | None = None
    most: float | None = None

    @classmethod
    def of_categories(cls, values: pd.Series, levels: Sequence[str]) -> Self:
        present = values.dropna()
        return cls(float(values.isna().mean()), float((~present.isin(levels)).sum() / max(1, len(present))))

    @classmethod
    def of_numbers(cls, present: np.ndarray, rows: int) -> Self:
        gaps = 1 - len(present) / rows
        if not len(present) or not np.ptp(present):
            return cls(gaps)
        low, lower, upper, high = np.quantile(present, [0, 0.25, 0.75, 1]).tolist()
        tail = (high - low) / (4 * (upper - lower)) if upper > lower else LONGEST_TAIL  # about 1 for a bell curve
        reach = WIDTHS * (high - low) * min(max(1, tail), LONGEST_TAIL)
        return cls(gaps, least=low - reach, most=high + reach)


@dataclass
class Tally:
    """Counts what is unfamiliar, over any number of chunks, so that each column gets one warning."""

    familiar: Mapping[str, Familiar]
    rows: Counter[str] = field(default_factory=Counter)
    present: Counter[str] = field(default_factory=Counter)
    strangers: Counter[str] = field(default_factory=Counter)
    examples: dict[str, str | float] = field(default_factory=dict)

    def add(self, name: str, values: pd.Series, levels: Sequence[str] | None) -> None:
        usual = self.familiar[name]
        if levels is not None:
            unknown = set(values.dropna().unique().tolist()).difference(levels)
            strangers = values[values.isin(unknown)].to_numpy() if unknown else np.empty(0)
        else:
            numbers = values.to_numpy()
            strangers = (
                numbers[:0] if usual.least is None else numbers[(numbers < usual.least) | (numbers > usual.most)]
            )
        self.rows[name] += len(values)
        self.present[name] += int(values.count())
        self.strangers[name] += len(strangers)
        if len(strangers):
            self.examples.setdefault(name, strangers[0])

    def warn(self) -> None:
        for name, usual in self.familiar.items():
            if finding := self._finding(name, usual):
                warnings.warn(
                    f"Column {name!r} is unlike the training rows: {finding}. Check it, or fit again.", stacklevel=3
                )

    def _finding(self, name: str, usual: Familiar) -> str:
        present, count, example = self.present[name], self.strangers[name], self.examples.get(name)
        if not present:
            return "it is empty" if usual.gaps ** self.rows[name] < CHANCE else ""
        if isinstance(example, str):
            is_odd = 2 * count > present * (1 + usual.unseen) and bdtrc(count - 1, present, usual.unseen) < CHANCE
            return f"{count} of {present} values are unseen categories, such as {example!r}" if is_odd else ""
        return f"{count} of {present} values are far out of range" if count else ""
