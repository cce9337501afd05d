"""From the user's raw columns to what members read, as `Preprocessing` does it."""

from functools import cached_property

import numpy as np

from evoensemble.data.parsing.cells import Column
from evoensemble.data.parsing.labels import number_in
from evoensemble.data.preprocessing import FURTHEST, Preprocessing
from evoensemble.models.onnx import text
from evoensemble.models.onnx.graph import Graph, Tensor, beside, search_sorted

DIGITS = 7
"""As many as a float32 holds."""
DECADES = np.arange(-16, 16)


class Columns:
    """The graph's inputs."""

    def __init__(self, graph: Graph, preprocessing: Preprocessing) -> None:
        self.preprocessing, schema = preprocessing, preprocessing.schema
        self.raw = {
            column.name: graph.input(column.name, np.float32, 1, "a number")
            if column.kind == "number"
            else graph.input(column.name, object, 1, text.FORMS[column.kind])
            for column in schema.used
        }
        self.numbers, dates, times, booleans, self.categories = (
            [column for column in schema.used if column.kind == kind]
            for kind in ("number", "date", "time", "boolean", "category")
        )
        self.dates = {column.name: text.dates(self.raw[column.name], column, schema) for column in dates}
        self.parsed = {name: parts.days for name, parts in self.dates.items()}
        self.parsed |= {column.name: text.seconds(self.raw[column.name], column, schema) for column in times}
        self.parsed |= {column.name: text.booleans(self.raw[column.name], column, schema) for column in booleans}
        self.numeric = [column.name for column in self.numbers] + [*self.parsed]

    def encoded(self) -> Tensor:
        """As `Preprocessing.encode`."""
        parts, owners = [], []
        if self.numeric:
            gaps, steps = self._values.is_nan(), [self.preprocessing.steps[name] for name in self.numeric]
            flagged = np.flatnonzero([step["flag"] for step in steps])
            parts += [self._scaled(self._values.replaced(gaps, [step["fill"] for step in steps])), gaps.take(flagged)]
            owners += self.numeric + [self.numeric[place] for place in flagged]
        for column in self.categories:
            levels = self.preprocessing.steps[column.name]["levels"]
            parts.append(self._codes(column, levels).equals(range(len(levels))))
            owners += [column.name] * len(levels)
        return self._in_order(parts, owners)

    def unencoded(self) -> Tensor:
        """As `Preprocessing.columns`."""
        parts = [self._scaled(self._values).replaced(self._values.is_nan(), np.nan)] if self.numeric else []
        parts += [self._codes(column, self.preprocessing.all_levels(column.name)) for column in self.categories]
        owners = self.numeric + [column.name for column in self.categories]
        for name, dates in self.dates.items():
            parts += dates.calendar
            owners += [name] * len(dates.calendar)
        return self._in_order(parts, owners)

    @cached_property
    def _values(self) -> Tensor:
        """(rows, numeric columns) float64, with NaN for a gap."""
        numbers = [self._numbers()] if self.numbers else []
        return beside([*numbers, *self.parsed.values()], np.float64)

    def _numbers(self) -> Tensor:
        given = beside([self.raw[column.name] for column in self.numbers])
        numbers = given.astype(np.float64)
        if any(has_decimals := [_has_short_decimals(column) for column in self.numbers]):
            decimals = _rounded(numbers)
            numbers = numbers.replaced(decimals.astype(np.float32).equals(given) & has_decimals, decimals)
        for marker in map(number_in, self.preprocessing.schema.missing or ()):
            numbers = numbers if marker is None else numbers.replaced(given.equals(float(marker)), np.nan)
        return numbers

    def _scaled(self, values: Tensor) -> Tensor:
        steps = [self.preprocessing.steps[name] for name in self.numeric]
        if any("bounds" in step for step in steps):
            values = values.clip(*np.transpose([step.get("bounds", (-np.inf, np.inf)) for step in steps]))
        centres, spreads = np.transpose([(step["centre"], step["spread"]) for step in steps])
        return ((values - centres) / spreads).clip(-FURTHEST, FURTHEST)

    def _codes(self, column: Column, levels: list[str]) -> Tensor:
        return text.codes(self.raw[column.name], levels, column, self.preprocessing.schema)

    def _in_order(self, parts: list[Tensor], owners: list[str]) -> Tensor:
        places = {name: place for place, name in enumerate(self.raw)}
        return beside(parts).take(np.argsort([places[name] for name in owners], kind="stable"))


def _has_short_decimals(column: Column) -> bool:
    """Whether the training values were written like 0.15, as far as their least and greatest show."""
    ends = column.low or 0, column.high or 0
    return not column.is_whole and all(float(f"{end:.{DIGITS}g}") == end for end in ends)


def _rounded(numbers: Tensor) -> Tensor:
    """To `DIGITS` significant digits, which gives back the very float64 of a short decimal that came as a float32.

    A tree that saw 0.1 and 0.2 splits at 0.15, so the last bit of 0.15 decides its side.
    """
    decade, places = search_sorted(numbers.abs(), 10.0 ** DECADES[None]), DIGITS - 1 - DECADES
    up, down = (decade.look_up([float(10 ** max(0, int(n))) for n in powers]) for powers in (places, -places))
    return (numbers * up / down).round() * down / up
