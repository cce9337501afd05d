"""Which columns a model reads, and how their cells are parsed."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from evoensemble.data.frames import as_frame
from evoensemble.data.parsing import dates, kinds
from evoensemble.data.parsing.cells import USUAL_RULES, Column, ParsingRules
from evoensemble.data.parsing.labels import shorter_spellings, without_zero_fraction
from evoensemble.data.parsing.numerals import Numerals, usual_mark
from evoensemble.data.parsing.values import Categories, Values, as_array, frame_of
from evoensemble.data.sources import Kind, Reading
from evoensemble.storage.records import Content
from evoensemble.utils.errors import UserError, suggest

TRUTH_VALUES = kinds.BOOLEANS | {"1": 1.0, "0": 0.0}
MOST_SUGGESTED_FROM = 200
"""A misspelt name is compared with so many columns."""


def find_column(wanted: str | int, names: Iterable[str], source: str) -> str:
    """The one of `names` that is `wanted`: as it stands, or else in another letter case or spacing.

    `source` names the table in the `UserError` that is raised if there is none.
    """
    names = list(names)
    wanted = str(wanted)
    if wanted in names:
        return wanted
    alike = [name for name in names if name.casefold().split() == wanted.casefold().split()]
    if len(alike) == 1:
        return alike[0]
    if names[:2] == ["1", "2"]:
        raise UserError(f"{source} has no column {wanted!r}. It has no header, so its columns are 1 to {len(names)}.")
    raise UserError(f"{source} has no column {wanted!r}. {suggest(wanted, names[:MOST_SUGGESTED_FROM])}")


@dataclass(frozen=True)
class Schema:
    """What the training table showed of its columns, so that new rows are parsed in the same way.

    Attributes
    ----------
    columns : tuple of Column
        All but the target, in their order, with those that are left out.
    missing : list of str or None
        The user's markers of a missing value. None stands for the usual ones.
    date_format : str or None
        The user's format of dates.
    parsing : ParsingRules
    notes : tuple of str
        What the user should know about the training table. They are not stored.
    """

    columns: tuple[Column, ...]
    missing: list[str] | None = None
    date_format: str | None = None
    parsing: ParsingRules = USUAL_RULES
    notes: tuple[str, ...] = ()

    @property
    def used(self) -> list[Column]:
        """The columns that the model reads."""
        return [column for column in self.columns if column.kind != "ignore"]

    @property
    def left_out(self) -> list[str]:
        """The names of the columns that are not used, though their values vary."""
        unused = [column for column in self.columns if column.kind == "ignore"]
        return [column.name for column in unused if column.reason not in ("constant", "empty")]

    def with_column(self, changed: Column) -> Self:
        """With `changed` in place of the column of its name."""
        columns = tuple(changed if column.name == changed.name else column for column in self.columns)
        return replace(self, columns=columns)

    @classmethod
    def infer(
        cls, frame: pd.DataFrame, reading: Reading, source: str, delimiter: str | None = None
    ) -> tuple[Self, pd.DataFrame]:
        """Work out each column's kind, and parse it.

        Parameters
        ----------
        frame : DataFrame
            The training table's cells, without the target. Its `attrs` may list the columns that the file `declared`
            as categories, and those that are its `index`.
        reading : Reading
            What the user says about the table. Its `types` overrule the guesses.
        source : str
            Names the table in messages.
        delimiter : str, optional
            That of a text file, which is a hint at the decimal mark.

        Returns
        -------
        schema : Schema
        values : DataFrame
            The parsed values of the columns that are used.
        """
        given = {find_column(name, frame.columns, source): kind for name, kind in reading.types.items()}
        declared = set(frame.attrs.get("declared", ()))
        index_names = set(frame.attrs.get("index", ())) - set(given)
        given |= dict.fromkeys(index_names, "ignore")
        cells = {
            str(name): Numerals(series, reading, source, is_verbatim=name in declared)
            for name, series in _without_attrs(frame).items()
        }
        guesses: dict[str, tuple[Kind, list[str]]] = {
            name: (given[name], []) if name in given else kinds.guess(cells[name]) for name in cells
        }
        numeric_cells = (cells[name] for name, (kind, _) in guesses.items() if kind == "number")
        decimal_mark = usual_mark(numeric_cells, delimiter)

        columns = []
        values = {}
        notes = []
        for name, (kind, doubts) in guesses.items():
            notes += doubts
            column = Column(name, kind, decimal_mark if kind == "number" else None, is_verbatim=name in declared)
            if name in index_names:
                column = replace(column, reason="the table's index")
            elif kind == "ignore":
                column = replace(column, reason="as asked" if name in given else "an identifier")
            else:
                parsed, column = _parse_cells(cells[name], column)
                reason = None if name in given else kinds.reason_to_ignore(parsed, column)
                if reason:
                    column = Column(name, "ignore", reason=reason)
                else:
                    values[name] = parsed
                    notes += kinds.remarks(cells[name], parsed, column)
            columns.append(column)
        schema = cls(tuple(columns), missing=reading.missing, date_format=reading.date_format, notes=tuple(notes))
        return schema, frame_of(values, frame.index)

    def named(self, rows: Any) -> pd.DataFrame:
        """An array or any library's data frame, with its columns named for `parse`."""
        has_integer_names = isinstance(rows, pd.DataFrame) and pd.api.types.is_integer_dtype(rows.columns)
        if has_integer_names and not self.parsing.matches_integer_names:
            rows = rows.set_axis(range(rows.shape[1]), axis=1)
        return as_frame(rows, [column.name for column in self.columns])

    def parse(self, frame: pd.DataFrame, reading: Reading, source: str) -> pd.DataFrame:
        """Parse new rows as the training rows were parsed, unless `reading` says otherwise.

        Columns are matched by name, and further ones are passed over. `source` names the rows in messages.
        """
        return frame_of(self.parse_to_arrays(frame, reading, source), frame.index)

    def parse_to_arrays(self, frame: pd.DataFrame, reading: Reading, source: str) -> dict[str, Values]:
        """As `parse`, without the cost of a data frame."""
        reading = replace(
            reading,
            missing=self.missing if reading.missing is None else reading.missing,
            date_format=reading.date_format or self.date_format,
        )
        given = dict(_without_attrs(frame).items())
        columns = self.used
        cells = {}
        for column in columns:
            name = column.name if column.name in given else find_column(column.name, given, source)
            cells[column.name] = Numerals(given[name], reading, source, column.is_verbatim, rules=self.parsing)
        if not self.parsing.keeps_decimal_mark:
            columns = _with_mark_shown_by(cells, columns)
        return {column.name: _parse_cells(cells[column.name], column)[0] for column in columns}

    def content(self) -> Content:
        """As plain values. Of the parsing rules, it lists only those that are turned off."""
        return {
            "columns": [asdict(column) for column in self.columns],
            "missing": self.missing,
            "date_format": self.date_format,
            "parsing": {rule: holds for rule, holds in asdict(self.parsing).items() if not holds},
        }

    @classmethod
    def from_content(cls, content: Content) -> Self:
        return cls(
            columns=tuple(Column(**column) for column in content["columns"]),
            missing=content["missing"],
            date_format=content["date_format"],
            parsing=ParsingRules(**content["parsing"]),
        )


def parse_column(cells: Numerals, column: Column) -> tuple[pd.Series, Column]:
    """Parse one column's cells.

    Returns
    -------
    values : Series
        Text for a category, and floats for every other kind. A date counts in days, and a time in seconds.
    column : Column
        With all that the cells have shown of it, such as its decimal mark.
    """
    values, column = _parse_cells(cells, column)
    return pd.Series(as_array(values), cells.series.index, name=cells.name), column


def _parse_cells(cells: Numerals, column: Column) -> tuple[Values, Column]:
    if column.kind == "category":
        return _categories(cells, column), column
    if column.kind == "date":
        days, column = dates.days(cells, column)
        return days.to_numpy(), column
    if column.kind == "time":
        return dates.seconds(cells).to_numpy(), column
    if column.kind == "number" or cells.typed in ("number", "boolean"):
        return cells.floats(column)
    return _booleans(cells), column


def _categories(cells: Numerals, column: Column) -> Categories:
    names = cells.texts()
    if not column.is_verbatim:
        names = [name and name.casefold() for name in names]
        if cells.rules.unifies_categories:
            spellings = shorter_spellings([name for name in names if name])
            names = [name and spellings.get(name, name) for name in names]
    return Categories(cells.codes, [*names, None])


def _booleans(cells: Numerals) -> np.ndarray:
    texts = cells.texts(weakly=True)
    truths = [TRUTH_VALUES.get(without_zero_fraction(text.lower())) if text else np.nan for text in texts]
    if None in truths:
        first_stray = cells.distinct(weakly=True).loc[[truths.index(None)]]
        cells.refuse(first_stray, "is not true or false. Mend it, or list it under `missing`.")
    return np.array([*truths, np.nan])[cells.codes]  # the last is for the code -1


def _with_mark_shown_by(cells: dict[str, Numerals], columns: list[Column]) -> list[Column]:
    """The `columns` with the decimal mark that these `cells` show. The training table's only settles a doubt."""
    numeric = [column for column in columns if column.kind == "number"]
    was_trained_on_commas = {column.spelling for column in numeric} == {","}
    mark = usual_mark((cells[column.name] for column in numeric), None, was_trained_on_commas)
    return [replace(column, spelling=mark) if column.kind == "number" else column for column in columns]


def _without_attrs(frame: pd.DataFrame) -> pd.DataFrame:
    """pandas would copy them at every step."""
    if not frame.attrs:
        return frame
    frame = frame.copy(deep=False)
    frame.attrs = {}
    return frame
