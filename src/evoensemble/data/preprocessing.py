"""Imputation, scaling and encoding, fitted on training rows and stored as plain values.

Parsed rows are given to members in one of two forms:

- `encode` gives *inputs* for networks: standardised numbers, flags for missing values and one-hot categories.
- `columns` gives *columns* for members that encode for themselves: numbers, category codes and the parts of dates.
"""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self, TypeAlias, TypedDict

import numpy as np
import pandas as pd

from evoensemble.data.calendar import CALENDAR, YEAR_DAYS, calendar_parts, learnable_parts
from evoensemble.data.drift import ColumnProfile, DriftMonitor, tells_the_time
from evoensemble.data.outliers import inlier_range
from evoensemble.data.parsing.kinds import MOST_CATEGORIES
from evoensemble.data.parsing.labels import KnownLabels
from evoensemble.data.parsing.values import Categories, Values
from evoensemble.data.schema import Schema
from evoensemble.data.trends import SHIFTED, LinearFit
from evoensemble.storage.records import Content

FURTHEST = 1e6
"""Standardised numbers are clipped to this many standard deviations. Beyond them, float32 sums could overflow."""
MARGIN_DAYS = 1e-6
"""Around the training dates, so that rounding cannot put the first or the last one outside."""
MOST_CLASSES = 8
"""Dates are judged by their effect on so many of the commonest classes."""
MISSING_LEVEL = ""
"""The category that stands for a missing value."""

ParsedRows: TypeAlias = pd.DataFrame | dict[str, Values]
"""What a schema gives, from `parse` or from `parse_to_arrays`."""


class ColumnStep(TypedDict, total=False):
    """How one column is encoded. A category has only `levels`, and every other kind of column has none."""

    levels: list[str]
    """The categories that get an input each."""
    fill: float
    """What is imputed for a missing value."""
    centre: float
    spread: float
    """What standardises it."""
    flag: bool
    """Whether a second input says that the value is missing."""
    bounds: tuple[float, float]
    """Values are first clipped to them. Only a column that had an outlier, and a date without a trend, have them."""
    fills_beyond: bool
    """Whether a value beyond the `bounds` counts as `fill`, and not as the nearest bound."""
    calendar: list[str]
    """For a date, the parts that follow it among the `columns`."""


@dataclass(frozen=True)
class Preprocessing:
    """From a table's parsed values to the arrays that members read.

    Attributes
    ----------
    schema : Schema
        Which columns are read, and how their cells are parsed.
    steps : dict
        For each column that is used, its `ColumnStep`.
    profiles : dict
        For each of those, what new rows are compared with to detect drift.
    rare_levels : dict
        By column, the categories that get no input. A saved model keeps them only if its members read `columns`.
    standardises_columns : bool
        Whether `columns` are standardised and rounded to float32.
    """

    schema: Schema
    steps: dict[str, ColumnStep]
    profiles: dict[str, ColumnProfile]
    rare_levels: dict[str, list[str]] = field(default_factory=dict)
    standardises_columns: bool = False

    @classmethod
    def fit(cls, schema: Schema, values: pd.DataFrame, scale: bool = True, times: np.ndarray | None = None) -> Self:
        """Fit on the training rows' parsed `values`. Without `scale`, numbers are imputed and otherwise left alone.

        The rows' `times` (rows,) show which columns tell the time, so that their moving on is not taken for drift.
        """
        steps: dict[str, ColumnStep] = {}
        profiles = {}
        rare_levels = {}
        for column in schema.used:
            name = column.name
            if column.kind == "category":
                common, rare_levels[name] = _common_and_rare(values[name])
                steps[name] = {"levels": common}
                profiles[name] = ColumnProfile.of_categories(values[name], common)
            else:
                steps[name], profiles[name] = _fit_numbers(values[name].to_numpy(), scale)
            if column.kind == "date":
                steps[name]["calendar"] = list(CALENDAR)
            if column.kind == "date" or tells_the_time(values[name], times):
                profiles[name] = profiles[name].as_time()
        return cls(schema, steps, profiles, rare_levels)

    def with_dates_judged(self, values: pd.DataFrame, labels: np.ndarray, outputs: int) -> Self:
        """Settle how dates beyond the training range are read, which is where nearly all new dates lie.

        A date with a trend stays as it is. One along which the target only shifts counts as the nearest training date,
        and one with no sign of any effect as the median date, about which a model has learnt the least noise.

        Parameters
        ----------
        values : DataFrame
            The training rows.
        labels : ndarray of shape (rows,)
            Encoded.
        outputs : int
            The number of classes, or 1 for a numeric target.
        """
        dates = [column.name for column in self.schema.used if column.kind == "date" and values[column.name].count()]
        if not dates:
            return self
        targets = [labels]
        if outputs > 1:
            commonest = np.argsort(-np.bincount(labels), kind="stable")[:MOST_CLASSES]
            targets = [labels == label for label in commonest]
        features = self.encode(values)
        judged = {name: self._judged_date(name, values[name].to_numpy(), features, targets) for name in dates}
        return replace(self, steps=self.steps | judged)

    def _judged_date(self, name: str, days: np.ndarray, features: np.ndarray, targets: list[np.ndarray]) -> ColumnStep:
        step = self.steps[name].copy()
        first, last = step.get("bounds", (float(np.nanmin(days)), float(np.nanmax(days))))
        inputs = np.column_stack([features, *_seasons(days, span=last - first)])
        fits = [LinearFit.of(inputs, target) for target in targets]
        position = self.names.index(name)
        has_trend = any(any(fit.end_slopes(position)) for fit in fits)
        has_moved = any(fit.moves_in_a_period(position, YEAR_DAYS / step["spread"]) for fit in fits)
        step["calendar"] = learnable_parts(last - first, has_trend or has_moved)
        if not has_trend:
            step["bounds"] = (first - MARGIN_DAYS, last + MARGIN_DAYS)
            has_effect = any(fit.shifts_along(position) for fit in fits)
            step["fills_beyond"] = not has_effect and not _mix_shifts(features[:, position], features)
        return step

    @property
    def names(self) -> list[str]:
        """The name of each input that `encode` gives."""
        return [input_name for name in self.steps for input_name in self.input_names(name)]

    @property
    def column_names(self) -> list[str]:
        """The name of each of the `columns`, among which a date is followed by its parts."""
        names = []
        for name, step in self.steps.items():
            names += [name, *(f"{name}: {part}" for part in step.get("calendar", ()))]
        return names

    def input_names(self, name: str) -> list[str]:
        """Those of the `names` that come from one column."""
        step = self.steps[name]
        if "levels" in step:
            return [f"{name} = {level or 'missing'}" for level in step["levels"]]
        return [name, f"{name} missing"] if step["flag"] else [name]

    def all_levels(self, name: str) -> list[str]:
        """A column's categories, in the order of their codes."""
        return self.steps[name]["levels"] + self.rare_levels.get(name, [])

    @cached_property
    def levels(self) -> tuple[int, ...]:
        """For each of the `columns`, a category's number of codes, and 0 for a number."""
        return tuple(count for name in self.steps for count in self.code_counts(name))

    def code_counts(self, name: str) -> list[int]:
        """Those of the `levels` that come from one of the user's columns."""
        step = self.steps[name]
        if "levels" in step:
            return [len(self.all_levels(name))]
        return [0, *(CALENDAR[part].codes for part in step.get("calendar", ()))]

    def drift_monitor(self) -> DriftMonitor:
        """One that has seen no rows yet."""
        return DriftMonitor(self.profiles)

    def transform(self, values: pd.DataFrame) -> np.ndarray:
        """As `encode`, with a warning for each column in which these rows are unlike the training rows."""
        monitor = self.drift_monitor()
        features = self.encode(values, monitor)
        monitor.warn()
        return features

    def encode(self, values: ParsedRows, monitor: DriftMonitor | None = None) -> np.ndarray:
        """The inputs for networks. An unseen category sets none of its column's inputs.

        Parameters
        ----------
        values : ParsedRows
        monitor : DriftMonitor, optional
            It is shown every column.

        Returns
        -------
        ndarray of shape (rows, inputs), float32
        """
        columns = self._as_arrays(values)
        features = np.zeros((_row_count(columns), len(self.names)), np.float32)
        start = 0
        for name, column in columns.items():
            step = self.steps[name]
            if isinstance(column, Categories):
                known = self._common_levels[name]
                column = _spelt_as(known, column, times_only=not self.schema.parsing.unifies_categories)
                codes = _codes(column, known)
                is_known = codes >= 0
                features[is_known, start + codes[is_known]] = 1
                start += len(step["levels"])
                if monitor:
                    monitor.add_categories(name, column, known.positions)
            else:
                numbers = _bounded(column, step)
                is_missing = np.isnan(numbers)
                features[:, start] = _standardised(np.where(is_missing, step["fill"], numbers), step)
                start += 1
                if step["flag"]:
                    features[:, start] = is_missing
                    start += 1
                if monitor:
                    monitor.add_numbers(name, column)
        return features

    def columns(self, values: ParsedRows, monitor: DriftMonitor | None = None) -> np.ndarray:
        """The columns with nothing lost: category codes, numbers with NaN where they are missing, and dates' parts.

        The parameters are those of `encode`. An unseen category has the code -1.

        Returns
        -------
        ndarray of shape (rows, columns), float64 unless `standardises_columns`
        """
        parts = []
        for name, column in self._as_arrays(values).items():
            step = self.steps[name]
            if isinstance(column, Categories):
                known = self._all_levels[name]
                column = _spelt_as(known, column)
                parts.append(_codes(column, known))
                if monitor:
                    monitor.add_categories(name, column, known.positions)
            else:
                numbers = _bounded(column, step)
                parts.append(_standardised(numbers, step) if self.standardises_columns else numbers)
                if "calendar" in step:
                    parts += calendar_parts(column, step["calendar"])
                if monitor:
                    monitor.add_numbers(name, column)
        return np.array(parts, np.float32 if self.standardises_columns else np.float64).T.copy()

    def _as_arrays(self, values: ParsedRows) -> dict[str, Values]:
        """The columns that are used, in their order."""
        if not isinstance(values, pd.DataFrame):
            return {name: values[name] for name in self.steps}
        return {
            name: Categories.of(values[name]) if "levels" in step else values[name].to_numpy()
            for name, step in self.steps.items()
        }

    @cached_property
    def _common_levels(self) -> dict[str, KnownLabels]:
        return {name: KnownLabels(step["levels"]) for name, step in self.steps.items() if "levels" in step}

    @cached_property
    def _all_levels(self) -> dict[str, KnownLabels]:
        return {name: KnownLabels(self.all_levels(name)) for name, step in self.steps.items() if "levels" in step}

    def content(self) -> Content:
        """As plain values. Whatever goes by column is a list of pairs, since a column may have any name."""
        return self.schema.content() | {
            "steps": list(self.steps.items()),
            "familiar": [(name, profile.content()) for name, profile in self.profiles.items()],
            "rarer": list(self.rare_levels.items()),
            "standardises_columns": self.standardises_columns,
        }

    @classmethod
    def from_content(cls, content: Content) -> Self:
        return cls(
            schema=Schema.from_content(content),
            steps=dict(content["steps"]),
            profiles={name: ColumnProfile.from_content(profile) for name, profile in content["familiar"]},
            rare_levels=dict(content["rarer"] or ()),
            standardises_columns=content["standardises_columns"],
        )


def _common_and_rare(categories: pd.Series) -> tuple[list[str], list[str]]:
    """The categories that get an input, and the rest. Of equally common ones, the first in the alphabet wins."""
    counts = categories.fillna(MISSING_LEVEL).value_counts()
    commonest_first = counts.sort_index().sort_values(ascending=False, kind="stable").index
    return sorted(commonest_first[:MOST_CATEGORIES]), sorted(commonest_first[MOST_CATEGORIES:])


def _fit_numbers(numbers: np.ndarray, scale: bool) -> tuple[ColumnStep, ColumnProfile]:
    is_missing = np.isnan(numbers)
    bounds = inlier_range(numbers[~is_missing]) if scale else None
    if bounds:
        numbers = numbers.clip(*bounds)
    present = numbers[~is_missing]
    fill = float(np.median(present)) if len(present) else 0.0
    step = ColumnStep(fill=fill, centre=0, spread=1, flag=False)
    if scale:
        filled = np.where(is_missing, fill, numbers)
        spread = float(filled.std()) if np.ptp(filled) else 0.0  # rounding can give a constant a tiny one
        step["centre"] = float(filled.mean())
        step["spread"] = spread or 1.0
        step["flag"] = bool(is_missing.any())
    if bounds:
        step["bounds"] = bounds
    return step, ColumnProfile.of_numbers(present, rows=len(numbers))


def _mix_shifts(days: np.ndarray, features: np.ndarray) -> bool:
    """Whether some category grows more or less common with time, so that a model may take the date as a sign of it."""
    indicators = features[:, np.isin(features, (0, 1)).all(axis=0)]
    deviations = (days - days.mean()) @ (indicators - indicators.mean(axis=0))
    standard_errors = np.sqrt(len(days)) * days.std() * indicators.std(axis=0)
    return bool((np.abs(deviations) > SHIFTED * standard_errors).any())


def _seasons(days: np.ndarray, span: float) -> list[np.ndarray]:
    """An indicator (rows,) for each weekday and month, where the `span` is long enough to tell them from a trend."""
    names = [name for name in learnable_parts(span, has_trend=True) if CALENDAR[name].codes]
    parts = zip(names, calendar_parts(days, names), strict=True)
    return [codes == code for name, codes in parts for code in range(CALENDAR[name].codes)]


def _row_count(columns: dict[str, Values]) -> int:
    column = next(iter(columns.values()))
    return len(column.codes if isinstance(column, Categories) else column)


def _spelt_as(known: KnownLabels, categories: Categories, times_only: bool = False) -> Categories:
    """In the `known` spellings. Even an old model matches times, since their text depends on the kind of file."""
    names = [
        known.spelling_of(name) if name is not None and (":" in name or not times_only) else name
        for name in categories.names
    ]
    return Categories(categories.codes, names)


def _codes(categories: Categories, known: KnownLabels) -> np.ndarray:
    """(rows,) positions among the `known` levels, or -1."""
    positions = [known.positions.get(name or MISSING_LEVEL, -1) for name in categories.names]
    return np.array(positions)[categories.codes]


def _bounded(numbers: np.ndarray, step: ColumnStep) -> np.ndarray:
    if "bounds" not in step:
        return numbers
    low, high = step["bounds"]
    if step.get("fills_beyond"):
        return np.where((numbers < low) | (numbers > high), step["fill"], numbers)
    return numbers.clip(low, high)


def _standardised(numbers: np.ndarray, step: ColumnStep) -> np.ndarray:
    return ((numbers - step["centre"]) / step["spread"]).clip(-FURTHEST, FURTHEST)
