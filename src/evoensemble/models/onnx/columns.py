"""From the user's raw columns to what members read, as `Preprocessing` does it."""

import json
from functools import cached_property

import numpy as np

from evoensemble.data.parsing.cells import Column
from evoensemble.data.parsing.labels import number_in
from evoensemble.data.preprocessing import FURTHEST, Preprocessing
from evoensemble.data.schema import Schema
from evoensemble.models.onnx import text
from evoensemble.models.onnx.graph import Graph, Tensor, beside


class Columns:
    """The graph's inputs."""

    def __init__(self, graph: Graph, preprocessing: Preprocessing) -> None:
        self.preprocessing, schema = preprocessing, preprocessing.schema
        self.raw = {
            column.name: graph.input(column.name, np.float64, 1, "a number")
            if column.kind == "number"
            else graph.input(column.name, object, 1, text.FORMS[column.kind])
            for column in schema.used
        }
        graph.note("columns", json.dumps({column.name: _about(column, schema) for column in schema.used}))
        self.numbers, dates, times, booleans, self.categories = (
            [column for column in schema.used if column.kind == kind]
            for kind in ("number", "date", "time", "boolean", "category")
        )
        self.dates = {column.name: text.dates(self.raw[column.name], column, schema) for column in dates}
        self.parsed = {name: parts.days for name, parts in self.dates.items()}
        self.parsed |= {column.name: text.seconds(self.raw[column.name], column, schema) for column in times}
        self.parsed |= {column.name: text.booleans(self.raw[column.name], column, schema) for column in booleans}
        self.numeric = [column.name for column in self.numbers] + [*self.parsed]
        self._steps = [preprocessing.steps[name] for name in self.numeric]

    def encoded(self) -> Tensor:
        """As `Preprocessing.encode`."""
        parts, owners = [], []
        if self.numeric:
            is_missing = self._values.is_nan()
            filled = self._values.replaced(is_missing, [step["fill"] for step in self._steps])
            flagged = np.flatnonzero([step["flag"] for step in self._steps])
            parts += [self._scaled(filled), is_missing.take(flagged)]
            owners += self.numeric + [self.numeric[place] for place in flagged]
        for column in self.categories:
            levels = self.preprocessing.steps[column.name]["levels"]
            parts.append(self._codes(column, levels).equals(range(len(levels))))
            owners += [column.name] * len(levels)
        return self._in_order(parts, owners, np.float32)

    def unencoded(self) -> Tensor:
        """As `Preprocessing.columns`."""
        is_standardised = self.preprocessing.standardises_columns
        parts = [self._values] if self.numeric else []
        if is_standardised:
            parts = [self._scaled(values).replaced(values.is_nan(), np.nan) for values in parts]
        parts += [self._codes(column, self.preprocessing.all_levels(column.name)) for column in self.categories]
        owners = self.numeric + [column.name for column in self.categories]
        for name, dates in self.dates.items():
            calendar = self.preprocessing.steps[name]["calendar"]
            parts += [dates.calendar[part] for part in calendar]
            owners += [name] * len(calendar)
        return self._in_order(parts, owners, np.float32 if is_standardised else np.float64)

    @cached_property
    def _values(self) -> Tensor:
        """(rows, numeric columns) float64 within their bounds, with NaN for a missing value."""
        numbers = [self._numbers()] if self.numbers else []
        return self._bounded(beside([*numbers, *self.parsed.values()], np.float64))

    def _numbers(self) -> Tensor:
        numbers = beside([self.raw[column.name] for column in self.numbers], np.float64)
        for marker in map(number_in, self.preprocessing.schema.missing or ()):
            numbers = numbers if marker is None else numbers.replaced(numbers.equals(float(marker)), np.nan)
        return numbers

    def _bounded(self, values: Tensor) -> Tensor:
        """By comparisons, which leave NaN alone."""
        if not any("bounds" in step for step in self._steps):
            return values
        bounds = np.transpose([step.get("bounds", (-np.inf, np.inf)) for step in self._steps])
        fills_beyond = [step.get("fills_beyond", False) for step in self._steps]
        below, above = np.where(fills_beyond, [step["fill"] for step in self._steps], bounds)
        return values.replaced(values < bounds[0], below).replaced(values > bounds[1], above)

    def _scaled(self, values: Tensor) -> Tensor:
        centres, spreads = np.transpose([(step["centre"], step["spread"]) for step in self._steps])
        return ((values - centres) / spreads).clip(-FURTHEST, FURTHEST)

    def _codes(self, column: Column, levels: list[str]) -> Tensor:
        return text.codes(self.raw[column.name], levels, column, self.preprocessing.schema)

    def _in_order(self, parts: list[Tensor], owners: list[str], dtype: type) -> Tensor:
        places = {name: place for place, name in enumerate(self.raw)}
        return beside(parts, dtype).take(np.argsort([places[name] for name in owners], kind="stable"))


def _about(column: Column, schema: Schema) -> dict[str, str | bool | None]:
    """What a program needs to bring a column into the form that the file takes."""
    if column.kind != "date":
        return {"kind": column.kind}
    return {"kind": "date", "format": schema.date_format, "day_first": column.spelling != "month"}
