"""The groups and the order in time that a table shows, where the user names neither."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from evoensemble.data.parsing.cells import Column
from evoensemble.data.parsing.kinds import COUNTER, guess_time_kind
from evoensemble.data.parsing.numerals import Numerals
from evoensemble.data.schema import Schema, parse_column
from evoensemble.data.screening.groups import find_group, group_numbers
from evoensemble.data.screening.outlying_targets import find_outlying_targets
from evoensemble.data.screening.times import counts_time, find_time, is_named_as_time, time_numbers
from evoensemble.data.sources import Reading
from evoensemble.utils.errors import UserError

YEAR_AND_MONTH = r"\d{4}-\d\d"


@dataclass(frozen=True)
class Structure:
    """A table's groups and times. Its schema and values change with them: a group's code is no feature, a time is."""

    schema: Schema
    values: pd.DataFrame
    groups: np.ndarray | None = None
    times: np.ndarray | None = None
    notes: tuple[str, ...] = ()


def infer_structure(
    schema: Schema,
    values: pd.DataFrame,
    cells: pd.DataFrame,
    labels: np.ndarray,
    *,
    reading: Reading,
    roles: Collection[str],
    may_read: np.ndarray,
) -> Structure:
    """Find which rows belong together. This settles how rows are cut, so it comes before any cut.

    Parameters
    ----------
    schema : Schema
    values : DataFrame of shape (rows, columns)
        The features.
    cells : DataFrame of shape (rows, left-out columns)
        Unparsed. An identifier is likely to be among them.
    labels : ndarray of shape (rows,)
    reading : Reading
        A column that its `types` keep in is a feature, and never the group.
    roles : collection of "group" and "time"
        What to look for.
    may_read : ndarray of shape (rows,)
        Booleans, which leave out the rows of a test file.
    """
    rows = np.flatnonzero(may_read)
    if labels.dtype.kind == "f":  # one outlying target would drown all else
        rows = rows[~find_outlying_targets(values.iloc[rows], labels[rows])]
    left_out = [Numerals(column.set_axis(values.index), reading, "") for _, column in cells.items()]
    found = Structure(schema, values)
    if "group" in roles:
        kept = [name for name, kind in reading.types.items() if kind != "ignore"]
        found = _with_groups(found, left_out, labels, rows, kept)
    if "time" in roles:
        found = _with_times(found, left_out, labels, rows)
    return found


def _with_groups(
    table: Structure, left_out: list[Numerals], labels: np.ndarray, rows: np.ndarray, kept: Collection[str | int]
) -> Structure:
    names = [column.name for column in table.schema.used if column.kind in ("number", "category")]
    keys = table.values[[name for name in names if name not in kept]]
    keys = keys.assign(**{cells.name: _key(cells) for cells in left_out if cells.typed != "date"})
    keys = keys[[name for name in keys if not is_named_as_time(name)]]
    group = find_group(keys.iloc[rows], table.values.iloc[rows], labels[rows])
    if group is None:
        return table
    schema = table.schema
    if group.is_code and group.name in table.values and len(schema.used) > 1:
        schema = schema.with_column(Column(group.name, "ignore", reason="the group"))
    note = (
        f"Rows that share a value of {group.name!r} look like repeats of one case, so it is taken as the group: they "
        "stay on one side of every split. If new rows will share its values too, set `group` to none."
    )
    values = table.values[[column.name for column in schema.used]]
    return Structure(schema, values, groups=group_numbers(keys[group.name]), notes=(note,))


def _key(cells: Numerals) -> pd.Series:
    """As numbers where it holds them, since their order tells a measurement from an identifier."""
    texts = cells.labels()
    numbers = pd.to_numeric(texts, errors="coerce").astype(float)
    return numbers if numbers.nunique() == texts.nunique() else texts


def _with_times(table: Structure, left_out: list[Numerals], labels: np.ndarray, rows: np.ndarray) -> Structure:
    parsed = {column.name: (table.values[column.name], column) for column in table.schema.used}
    categories = [table.values[column.name] for column in table.schema.used if column.kind == "category"]
    named_as_time = [Numerals(texts, Reading(), "") for texts in categories if is_named_as_time(texts.name)]
    for cells in left_out + named_as_time:
        with suppress(UserError):  # text that holds no dates
            if cells.typed or is_named_as_time(cells.name) or cells.distinct().str.match(YEAR_AND_MONTH).all():
                parsed[cells.name] = parse_column(cells, Column(cells.name, guess_time_kind(cells), "."))
    moments = {
        name: numbers
        for name, (numbers, column) in parsed.items()
        if column.kind == "date" or (column.kind == "number" and counts_time(numbers))
    }
    if not moments:
        return table
    groups = None if table.groups is None else table.groups[rows]
    name = find_time(pd.DataFrame(moments).iloc[rows], table.values.iloc[rows], labels[rows], groups)
    if name is None:
        return table
    if any(column.name == name and column.reason == COUNTER for column in table.schema.columns):
        schema = table.schema.with_column(parsed[name][1])
        values = table.values.assign(**{name: moments[name]})[[column.name for column in schema.used]]
        table = replace(table, schema=schema, values=values)
    note = (
        f"Rows that are close in {name!r} have similar targets, so it is taken as the time: held-out rows are the "
        "latest. If new rows will not be later ones, set `time` to none."
    )
    return replace(table, times=time_numbers(moments[name]), notes=(*table.notes, note))
