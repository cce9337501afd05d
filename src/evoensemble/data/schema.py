"""Which columns a model reads, and how."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, Self

import pandas as pd

from evoensemble.data.frames import as_frame
from evoensemble.data.parsing import dates, kinds
from evoensemble.data.parsing.cells import Column
from evoensemble.data.parsing.labels import unified, without_zero_fraction
from evoensemble.data.parsing.numerals import Numerals, usual_mark
from evoensemble.data.sources import Reading
from evoensemble.utils.errors import UserError, suggest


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
    missing: list[str] | None = None
    date_format: str | None = None
    """These two are as the training table was read."""
    is_old: bool = True
    """Models up to format 2 judge each file afresh, drop percent signs, and match categories by their text."""
    notes: tuple[str, ...] = ()
    """What the user should know about the training table, beside the columns that are left out. It is not stored."""

    @property
    def used(self) -> list[Column]:
        return [column for column in self.columns if column.kind != "ignore"]

    @property
    def left_out(self) -> list[str]:
        """The names of the columns that are not used, though their values vary."""
        unused = [column for column in self.columns if column.kind == "ignore"]
        return [column.name for column in unused if column.reason not in ("constant", "empty")]

    def with_column(self, changed: Column) -> Self:
        """With `changed` in place of the column of its name."""
        return replace(self, columns=tuple(changed if old.name == changed.name else old for old in self.columns))

    @classmethod
    def infer(
        cls, frame: pd.DataFrame, reading: Reading, source: str, delimiter: str | None = None
    ) -> tuple[Self, pd.DataFrame]:
        """The schema, and the parsed values of the columns that it uses."""
        given = {find_column(name, frame.columns, source): kind for name, kind in reading.types.items()}
        declared = set(frame.attrs.get("declared", ()))
        index = set(frame.attrs.get("index", ())) - set(given)
        given |= dict.fromkeys(index, "ignore")
        cells = {
            str(name): Numerals(series, reading, source, name in declared) for name, series in _bare(frame).items()
        }
        guesses = {name: (given[name], []) if name in given else kinds.guess(cells[name]) for name in cells}
        mark = usual_mark((cells[name] for name, (kind, _) in guesses.items() if kind == "number"), delimiter)
        columns, values, notes = [], {}, []
        for name, (kind, doubts) in guesses.items():
            column = Column(name, kind, mark if kind == "number" else None, is_verbatim=name in declared)
            notes += doubts
            if name in index:
                column = replace(column, reason="the table's index")
            elif kind == "ignore":
                column = replace(column, reason="as asked" if name in given else "an identifier")
            else:
                parsed, column = parse_column(cells[name], column)
                if name not in given and (reason := kinds.uselessness(parsed, column)):
                    column = Column(name, "ignore", reason=reason)
                else:
                    values[name] = parsed
                    notes += kinds.remarks(cells[name], parsed, column)
            columns.append(column)
        schema = cls(tuple(columns), reading.missing, reading.date_format, is_old=False, notes=tuple(notes))
        return schema, pd.DataFrame(values, index=frame.index)

    def named(self, rows: Any) -> pd.DataFrame:
        """An array or any library's frame, with its columns named for `parse`."""
        if self.is_old and isinstance(rows, pd.DataFrame) and pd.api.types.is_integer_dtype(rows.columns):
            rows = rows.set_axis(range(rows.shape[1]), axis=1)  # such columns went by position
        return as_frame(rows, [column.name for column in self.columns])

    def parse(self, frame: pd.DataFrame, reading: Reading, source: str) -> pd.DataFrame:
        """Other rows' values, read as the training rows were unless `reading` says otherwise.

        Columns are matched by name, and further ones are passed over.
        """
        missing = self.missing if reading.missing is None else reading.missing
        reading = replace(reading, missing=missing, date_format=reading.date_format or self.date_format)
        frame, columns, cells = _bare(frame), self.used, {}
        for column in columns:
            name = column.name if column.name in frame.columns else find_column(column.name, frame.columns, source)
            cells[column.name] = Numerals(frame[name], reading, source, column.is_verbatim, self.is_old)
        if self.is_old:
            numeric = [column for column in columns if column.kind == "number"]
            on_commas = {column.spelling for column in numeric} == {","}
            mark = usual_mark((cells[column.name] for column in numeric), None, on_commas)
            columns = [replace(column, spelling=mark) if column.kind == "number" else column for column in columns]
        values = {column.name: parse_column(cells[column.name], column)[0] for column in columns}
        return pd.DataFrame(values, index=frame.index)


def parse_column(cells: Numerals, column: Column) -> tuple[pd.Series, Column]:
    """Floats, or text for a category; and the column with all that has been learnt of it."""
    if column.kind == "category":
        texts = cells.distinct() if column.is_verbatim else cells.distinct().str.casefold()
        return cells.spread(texts if column.is_verbatim or cells.is_old else unified(texts)), column
    if column.kind == "date":
        return dates.days(cells, column)
    if column.kind == "time":
        return dates.seconds(cells), column
    if column.kind == "number" or cells.typed in ("number", "boolean"):
        return cells.numbers(column)
    words = without_zero_fraction(cells.distinct(weakly=True).str.lower())
    return cells.checked(words.map(kinds.BOOLEANS | {"1": 1.0, "0": 0.0}), "is not true or false"), column


def _bare(frame: pd.DataFrame) -> pd.DataFrame:
    """Without its `attrs`, which pandas would copy at every step."""
    frame = frame.copy(deep=False)
    frame.attrs = {}
    return frame
