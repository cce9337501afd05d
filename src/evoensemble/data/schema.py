"""Which columns a model reads, and as what."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from evoensemble.core.errors import UserError, suggest
from evoensemble.data.cells import Cells, Column, usual_mark
from evoensemble.data.sources import Kind, Reading

IDENTIFIER = re.compile(r"(?i:(^|[\W_])(id|uuid|guid)$|^id[\W_]|^(index|row|unnamed: 0)$)|[a-z]I[dD]$")
FEWEST_ROWS_TO_JUDGE, MOST_CATEGORIES = 20, 50


def find_column(wanted: str | int, names: Iterable[str], source: str) -> str:
    """The name as it stands, or else in another letter case or spacing."""
    names, wanted = list(names), str(wanted)
    folded = [name for name in names if name.casefold().split() == wanted.casefold().split()]
    if wanted in names or len(folded) == 1:
        return wanted if wanted in names else folded[0]
    if names[:2] == ["1", "2"]:
        raise UserError(f"{source} has no column {wanted!r}. It has no header, so its columns are 1 to {len(names)}.")
    raise UserError(f"{source} has no column {wanted!r}. {suggest(wanted, names[:200])}")


@dataclass(frozen=True)
class Schema:
    columns: tuple[Column, ...]

    @property
    def used(self) -> list[Column]:
        return [column for column in self.columns if column.kind != "ignore"]

    @classmethod
    def infer(
        cls, frame: pd.DataFrame, reading: Reading, source: str, delimiter: str | None = None
    ) -> tuple[Self, pd.DataFrame]:
        """The schema, and the parsed values of the columns that it uses."""
        given = {find_column(name, frame.columns, source): kind for name, kind in reading.types.items()}
        cells = {name: Cells(frame[name], reading, source) for name in frame.columns}
        kinds = {name: given.get(name) or _unless_identifier(own) or own.guess() for name, own in cells.items()}
        mark = usual_mark((cells[name] for name, kind in kinds.items() if kind == "number"), delimiter)
        columns, values = [], {}
        for name, kind in kinds.items():
            column = Column(name, kind, mark if kind == "number" else None)
            if kind == "ignore":
                column = replace(column, reason="as asked" if name in given else "an identifier")
            else:
                parsed, column = cells[name].parse(column)
                if name not in given and (reason := _uselessness(parsed, column)):
                    column = Column(name, "ignore", reason=reason)
                else:
                    values[name] = parsed
            columns.append(column)
        return cls(tuple(columns)), pd.DataFrame(values, index=frame.index)

    def parse(self, frame: pd.DataFrame, reading: Reading, source: str) -> pd.DataFrame:
        """Other rows' values. Columns are matched by name, and further ones are passed over."""
        names = set(frame.columns)
        found = {
            own.name: own.name if own.name in names else find_column(own.name, frame.columns, source)
            for own in self.used
        }
        cells = {name: Cells(frame[own], reading, source) for name, own in found.items()}
        numeric = [own for own in self.used if own.kind == "number"]
        mark = usual_mark((cells[own.name] for own in numeric), None, {own.spelling for own in numeric} == {","})
        columns = [replace(own, spelling=mark) if own.kind == "number" else own for own in self.used]
        values = {own.name: cells[own.name].parse(own)[0] for own in columns}
        return pd.DataFrame(values, index=frame.index)


def _unless_identifier(cells: Cells) -> Kind | None:
    """By its name, if its values are varied and none is a fraction, as those of a refractive `index` are."""
    if not IDENTIFIER.search(cells.name):
        return None
    texts = cells.distinct()[1]
    is_varied = len(texts) > min(MOST_CATEGORIES, len(cells.series) / 2)
    return "ignore" if is_varied and not texts.str.fullmatch(r"-?\d+[.,]\d*[1-9]\d*").any() else None


def _uselessness(values: pd.Series, column: Column) -> str:
    distinct = values.nunique()
    if distinct == 0 or (distinct == 1 and values.notna().all()):
        return "constant" if distinct else "empty"
    if len(values) < FEWEST_ROWS_TO_JUDGE:
        return ""
    if column.kind == "number" and values.iloc[0] % 1 == 0 and (np.diff(values) == 1).all():
        return "an identifier: it counts the rows"
    if column.kind == "category" and distinct > max(values.count() / 2, FEWEST_ROWS_TO_JUDGE - 1):
        return "free text" if values.str.count(" ").mean() >= 1 else "an identifier"
    return ""
