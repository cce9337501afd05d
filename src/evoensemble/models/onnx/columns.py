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
    """Declares an input of shape (rows, 1) for each column that is used: float64 for a number, and else text.

    To keep the graph small, all numeric columns are treated together, and the results are put in order at the end.
    """

    def __init__(self, graph: Graph, preprocessing: Preprocessing) -> None:
        self.preprocessing = preprocessing
        schema = preprocessing.schema
        self.raw = {column.name: _declare(graph, column) for column in schema.used}
        graph.note("columns", json.dumps({column.name: _about(column, schema) for column in schema.used}))

        def of_kind(kind: str) -> list[Column]:
            return [column for column in schema.used if column.kind == kind]

        self._numbers = of_kind("number")
        self._categories = of_kind("category")
        self._dates = {column.name: text.dates(self.raw[column.name], column, schema) for column in of_kind("date")}
        self._parsed_texts = {name: dates.days for name, dates in self._dates.items()}
        for column in of_kind("time"):
            self._parsed_texts[column.name] = text.seconds(self.raw[column.name], column, schema)
        for column in of_kind("boolean"):
            self._parsed_texts[column.name] = text.booleans(self.raw[column.name], column, schema)
        self._numeric_names = [column.name for column in self._numbers] + list(self._parsed_texts)
        self._numeric_steps = [preprocessing.steps[name] for name in self._numeric_names]

    def encoded(self) -> Tensor:
        """(rows, inputs), as `Preprocessing.encode`."""
        parts = []
        sources = []
        if self._numeric_names:
            is_missing = self._numeric_values.is_nan()
            filled = self._numeric_values.replaced(is_missing, [step["fill"] for step in self._numeric_steps])
            flagged = np.flatnonzero([step["flag"] for step in self._numeric_steps])
            parts += [self._standardised(filled), is_missing.take(flagged)]
            sources += self._numeric_names + [self._numeric_names[position] for position in flagged]
        for column in self._categories:
            levels = self.preprocessing.steps[column.name]["levels"]
            parts.append(self._codes(column, levels).equals(range(len(levels))))
            sources += [column.name] * len(levels)
        return self._in_order(parts, sources, np.float32)

    def unencoded(self) -> Tensor:
        """(rows, columns), as `Preprocessing.columns`."""
        is_standardised = self.preprocessing.standardises_columns
        parts = []
        sources = list(self._numeric_names)
        if self._numeric_names:
            values = self._numeric_values
            parts.append(self._standardised(values).replaced(values.is_nan(), np.nan) if is_standardised else values)
        for column in self._categories:
            parts.append(self._codes(column, self.preprocessing.all_levels(column.name)))
            sources.append(column.name)
        for name, dates in self._dates.items():
            for part in self.preprocessing.steps[name]["calendar"]:
                parts.append(dates.calendar[part])
                sources.append(name)
        return self._in_order(parts, sources, np.float32 if is_standardised else np.float64)

    @cached_property
    def _numeric_values(self) -> Tensor:
        """(rows, numeric columns) float64 within their bounds, with NaN for a missing value."""
        numbers = [self._numbers_without_markers()] if self._numbers else []
        return self._bounded(beside([*numbers, *self._parsed_texts.values()], np.float64))

    def _numbers_without_markers(self) -> Tensor:
        """A number that the user lists as missing, such as -999, becomes NaN."""
        numbers = beside([self.raw[column.name] for column in self._numbers], np.float64)
        for marker in map(number_in, self.preprocessing.schema.missing or ()):
            if marker is not None:
                numbers = numbers.replaced(numbers.equals(float(marker)), np.nan)
        return numbers

    def _bounded(self, values: Tensor) -> Tensor:
        """It clips by comparisons, which leave NaN alone."""
        steps = self._numeric_steps
        if not any("bounds" in step for step in steps):
            return values
        lows, highs = np.transpose([step.get("bounds", (-np.inf, np.inf)) for step in steps])
        fills_beyond = [step.get("fills_beyond", False) for step in steps]
        fills = [step["fill"] for step in steps]
        bounded_below = values.replaced(values < lows, np.where(fills_beyond, fills, lows))
        return bounded_below.replaced(values > highs, np.where(fills_beyond, fills, highs))

    def _standardised(self, values: Tensor) -> Tensor:
        centres = np.array([step["centre"] for step in self._numeric_steps])
        spreads = np.array([step["spread"] for step in self._numeric_steps])
        return ((values - centres) / spreads).clip(-FURTHEST, FURTHEST)

    def _codes(self, column: Column, levels: list[str]) -> Tensor:
        return text.codes(self.raw[column.name], levels, column, self.preprocessing.schema)

    def _in_order(self, parts: list[Tensor], sources: list[str], dtype: type) -> Tensor:
        """The `parts` joined, in the order of the user's columns. `sources` names the column of each joined one."""
        positions = {name: position for position, name in enumerate(self.raw)}
        return beside(parts, dtype).take(np.argsort([positions[name] for name in sources], kind="stable"))


def _declare(graph: Graph, column: Column) -> Tensor:
    if column.kind == "number":
        return graph.input(column.name, np.float64, width=1, about="a number")
    return graph.input(column.name, object, width=1, about=text.FORMS[column.kind])


def _about(column: Column, schema: Schema) -> dict[str, str | bool | None]:
    """What a program needs to bring a column into the form that the file takes."""
    if column.kind != "date":
        return {"kind": column.kind}
    return {"kind": "date", "format": schema.date_format, "day_first": column.spelling != "month"}
