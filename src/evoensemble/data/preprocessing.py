"""Imputation, scaling and encoding, fitted on training rows and stored as plain values."""

from dataclasses import asdict, dataclass, replace
from typing import Self, TypedDict

import numpy as np
import pandas as pd

from evoensemble.data.calendar import CALENDAR, calendar_parts, learnable_parts
from evoensemble.data.drift import Familiar, Tally
from evoensemble.data.outliers import tame_range
from evoensemble.data.parsing.cells import Column
from evoensemble.data.parsing.kinds import MOST_CATEGORIES
from evoensemble.data.parsing.labels import respelt
from evoensemble.data.schema import Schema
from evoensemble.data.trends import LinearFit
from evoensemble.storage.records import Content

FURTHEST = 1e6
"""Standard deviations. Beyond them, float32 sums could overflow."""
MARGIN = 1e-6
"""Days around the training dates, so that rounding cannot put the first or the last one outside."""
MOST_CLASSES = 8
"""Dates are judged by their effect on so many of the commonest classes."""


class ColumnStep(TypedDict, total=False):
    """The `levels` that get an input each, or `fill`, `centre`, `spread` and whether to `flag` gaps."""

    levels: list[str]
    fill: float
    centre: float
    spread: float
    flag: bool
    bounds: tuple[float, float]
    """For a column that had a wild value, and for a date without a trend. Its numbers are clipped to them first."""
    fills_beyond: bool
    """Whether a number beyond the `bounds` counts as `fill`, and not as the nearest bound."""
    calendar: list[str]
    """Of a date, the parts that follow it among the `columns`."""


@dataclass(frozen=True)
class Preprocessing:
    schema: Schema
    steps: dict[str, ColumnStep]
    familiar: dict[str, Familiar] | None = None
    """Models up to format 2 lack it."""
    rarer: dict[str, list[str]] | None = None
    """By column, the categories that get no input. Only a model whose members read `columns` keeps them."""
    standardises_columns: bool = False
    """Whether `columns` are standardised and rounded to float32, as the members of formats up to 4 learnt them."""

    @classmethod
    def fit(cls, schema: Schema, values: pd.DataFrame, scale: bool = True) -> Self:
        steps: dict[str, ColumnStep] = {}
        familiar, rarer = {}, {}
        for column in schema.used:
            name, series = column.name, values[column.name]
            if column.kind == "category":
                counts = series.fillna("").value_counts().sort_index().sort_values(ascending=False, kind="stable")
                steps[name] = {"levels": sorted(counts.index[:MOST_CATEGORIES])}
                rarer[name] = sorted(counts.index[MOST_CATEGORIES:])
                familiar[name] = Familiar.of_categories(series, steps[name]["levels"])
                continue
            numbers = series.to_numpy()
            gaps = np.isnan(numbers)
            bounds = tame_range(numbers[~gaps]) if scale else None
            numbers = numbers.clip(*bounds) if bounds else numbers
            fill = 0.0 if gaps.all() else float(np.median(numbers[~gaps]))
            filled = np.where(gaps, fill, numbers)
            centre, spread = (float(filled.mean()), float(filled.std()) if np.ptp(filled) else 1.0) if scale else (0, 1)
            steps[name] = {"fill": fill, "centre": centre, "spread": spread or 1.0, "flag": scale and bool(gaps.any())}
            if bounds:
                steps[name]["bounds"] = bounds
            if column.kind == "date":
                steps[name]["calendar"] = list(CALENDAR)
            familiar[name] = Familiar.of_numbers(numbers[~gaps], len(numbers))
        return cls(schema, steps, familiar, rarer)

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
            targets = [labels == label for label in np.argsort(-np.bincount(labels), kind="stable")[:MOST_CLASSES]]
        features = self.encode(values)
        steps = dict(self.steps)
        for name in dates:
            step = steps[name].copy()
            days = values[name].to_numpy()
            first, last = step.get("bounds", (float(np.nanmin(days)), float(np.nanmax(days))))
            inputs = np.column_stack([features, *_seasons(days, last - first)])
            fits = [LinearFit.of(inputs, target) for target in targets]
            place = self.names.index(name)
            has_trend = any(any(fit.end_slopes(place)) for fit in fits)
            step["calendar"] = learnable_parts(last - first, has_trend)
            if not has_trend:
                step["bounds"] = (first - MARGIN, last + MARGIN)
                step["fills_beyond"] = not any(fit.shifts_along(place) for fit in fits)
            steps[name] = step
        return replace(self, steps=steps)

    @property
    def names(self) -> list[str]:
        """Of the inputs."""
        names = []
        for name, step in self.steps.items():
            if "levels" in step:
                names += [f"{name} = {level or 'missing'}" for level in step["levels"]]
            else:
                names += [name, f"{name} missing"][: 1 + step["flag"]]
        return names

    def transform(self, values: pd.DataFrame) -> np.ndarray:
        """As `encode`, with a warning for each column in which these rows are unlike the training rows."""
        features = self.encode(values, tally := self.tally())
        tally.warn()
        return features

    def tally(self) -> Tally:
        return Tally(self.familiar or {name: _surmised(step) for name, step in self.steps.items()})

    def encode(self, values: pd.DataFrame, tally: Tally | None = None) -> np.ndarray:
        """(rows, inputs) float32. An unseen category sets none of its column's inputs."""
        features, at = np.zeros((len(values), len(self.names)), np.float32), 0
        for name, step in self.steps.items():
            series, levels = values[name], step.get("levels")
            if levels is not None:
                matched = respelt(series, levels)  # for an old model, only times, which workbooks once gave as text
                series = matched.where(series.str.contains(":"), series) if self.schema.is_old else matched
                codes = pd.Index(levels).get_indexer(series.fillna(""))
                features[codes >= 0, at + codes[codes >= 0]] = 1
                at += len(levels)
            else:
                numbers = _bounded(series.to_numpy(), step)
                gaps = np.isnan(numbers)
                features[:, at] = _scaled(np.where(gaps, step["fill"], numbers), step)
                if step["flag"]:
                    features[:, at + 1] = gaps
                at += 1 + step["flag"]
            if tally:
                tally.add(name, series, levels)
        return features

    def all_levels(self, name: str) -> list[str]:
        return self.steps[name]["levels"] + (self.rarer or {}).get(name, [])

    @property
    def levels(self) -> tuple[int, ...]:
        """For each of `columns`, a category's number of codes, and 0 for a number."""
        found = []
        for column in self.schema.used:
            found.append(len(self.all_levels(column.name)) if column.kind == "category" else 0)
            found += [CALENDAR[part].codes for part in self.steps[column.name].get("calendar", ())]
        return tuple(found)

    def columns(self, values: pd.DataFrame, tally: Tally | None = None) -> np.ndarray:
        """(rows, columns) float64, with nothing lost: codes, numbers with their missing values, and dates' parts."""
        parts = []
        for column in self.schema.used:
            series, step, levels = values[column.name], self.steps[column.name], None
            if column.kind == "category":
                places, distinct = pd.factorize(series, use_na_sentinel=False)  # each is matched only once
                names = respelt(pd.Series(distinct), levels := self.all_levels(column.name))
                parts.append(pd.Index(levels).get_indexer(names.fillna(""))[places])
                series = names.astype("category").take(places)
            else:
                numbers = _bounded(series.to_numpy(), step)
                parts.append(_scaled(numbers, step) if self.standardises_columns else numbers)
                if "calendar" in step:
                    parts += calendar_parts(series.to_numpy(), step["calendar"])
            if tally:
                tally.add(column.name, series, levels)
        return np.stack(parts, axis=1, dtype=np.float32 if self.standardises_columns else np.float64)

    def content(self) -> Content:
        schema = {name: value for name, value in asdict(self.schema).items() if name != "notes"}
        familiar = [(name, asdict(usual)) for name, usual in (self.familiar or {}).items()]
        return schema | {
            "steps": list(self.steps.items()),
            "familiar": familiar,
            "rarer": self.rarer and [*self.rarer.items()],
            "standardises_columns": self.standardises_columns,
        }

    @classmethod
    def from_content(cls, content: Content) -> Self:
        columns = tuple(Column(**column | {"name": _text(column["name"])}) for column in content["columns"])
        steps = {_text(name): step for name, step in content["steps"]}
        remembered = {name: content[name] for name in ("missing", "date_format", "is_old") if name in content}
        familiar = {name: Familiar(**usual) for name, usual in content.get("familiar", ())}
        # Up to format 4, every date had all its parts, and columns were standardised.
        for column in columns:
            if column.kind == "date":
                steps[column.name] = {"calendar": list(CALENDAR)} | steps[column.name]
        return cls(
            schema=Schema(columns, **remembered),
            steps=steps,
            familiar=familiar or None,
            rarer=dict(content.get("rarer") or ()),
            standardises_columns=content.get("standardises_columns", True),
        )


def _bounded(numbers: np.ndarray, step: ColumnStep) -> np.ndarray:
    if "bounds" not in step:
        return numbers
    low, high = step["bounds"]
    if step.get("fills_beyond"):
        return np.where((numbers < low) | (numbers > high), step["fill"], numbers)
    return numbers.clip(low, high)


def _seasons(days: np.ndarray, span: float) -> list[np.ndarray]:
    """An indicator (rows,) for each weekday and month, where the `span` is long enough to tell them from a trend."""
    names = [name for name in learnable_parts(span, has_trend=True) if CALENDAR[name].codes]
    parts = zip(names, calendar_parts(days, names), strict=True)
    return [codes == code for name, codes in parts for code in range(CALENDAR[name].codes)]


def _scaled(numbers: np.ndarray, step: ColumnStep) -> np.ndarray:
    return ((numbers - step["centre"]) / step["spread"]).clip(-FURTHEST, FURTHEST)


def _text(name: str | list[str]) -> str:
    """Older models stored a name of several levels as a list."""
    return name if isinstance(name, str) else str(tuple(name))


def _surmised(step: ColumnStep) -> Familiar:
    """As much as an older model's step tells of its training values."""
    if "levels" in step:
        return Familiar(float("" in step["levels"]), float(len(step["levels"]) == MOST_CATEGORIES))
    if step["spread"] == 1:  # unscaled, or constant
        return Familiar(float(step["flag"]))
    reach = 100 * step["spread"]
    return Familiar(float(step["flag"]), least=step["centre"] - reach, most=step["centre"] + reach)
