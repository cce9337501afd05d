"""A labelled table, parsed but not yet split."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import pandas as pd

from evoensemble.data.cv import Splitter
from evoensemble.data.duplicates import group_copies
from evoensemble.data.io.table_file import TableFile
from evoensemble.data.parsing.cells import Column
from evoensemble.data.parsing.kinds import guess_by_values
from evoensemble.data.parsing.numerals import Numerals
from evoensemble.data.parsing.target_column import READERS, TargetColumn, detect, spellings
from evoensemble.data.parsing.weight_column import Tables, weighed
from evoensemble.data.schema import Schema, find_column, parse_column
from evoensemble.data.sources import Kind, Reading, Split, TableSource, TaskName
from evoensemble.data.targets import Classes, Numbers, Target
from evoensemble.utils.errors import UserError


@dataclass(frozen=True)
class Dataset:
    schema: Schema
    values: pd.DataFrame
    labels: np.ndarray
    """Positions in `classes` or, where there are none, float64 in the target's own units."""
    classes: tuple[str, ...]
    numbers: np.ndarray
    """Each row's position among the file's rows of data, from 0. Those of a test file follow on."""
    target: str = "class"
    groups: np.ndarray | None = None
    times: np.ndarray | None = None
    in_test_file: np.ndarray | None = None
    facts: dict[str, str] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    """What the user should know."""
    task: TaskName = "classification"
    choice: str = ""
    """Which task was taken and why, if the target left doubt."""
    summary: str = ""
    weights: np.ndarray | None = None
    """Positive, since rows of weight 0 are left out."""
    follows_protocol: bool = False
    """Whether it is a built-in set, whose rows and columns are used as in the published work on it."""

    def __len__(self) -> int:
        return len(self.labels)

    def take(self, positions: np.ndarray) -> Self:
        arrays: dict = {name: part[positions] for name, part in vars(self).items() if isinstance(part, np.ndarray)}
        return replace(self, values=self.values.iloc[positions], **arrays)

    @property
    def splitter(self) -> Splitter:
        return Splitter.for_labels(self.labels, self.groups, self.times)

    def with_copies_grouped(self) -> Self:
        """With `groups` that keep the copies of a row together."""
        if self.follows_protocol:
            return self
        return replace(self, groups=group_copies(self.values, self.labels, self.groups, self.times))

    def encoding(self) -> Target:
        """Of labels, as learnt from these rows."""
        return Classes(self.classes) if self.classes else Numbers.fit(self.labels)


def read_dataset(source: TableSource, split: Split | None = None) -> Dataset:
    split = split or Split()
    frame, extra, facts = _frames(source, split)
    return from_frame(frame, source.target, source, source.path, split, extra, facts, source.task, source.weight)


def detect_task(source: TableSource, split: Split) -> tuple[TaskName, str]:
    """As `read_dataset` would find it, from the target alone."""
    frame, extra, facts = _frames(source, split)
    tables = weighed(_tables(source.path, frame, split, extra), source.weight, source, facts.get("delimiter")).tables
    return detect(_column(source.target, source, tables))


def _frames(source: TableSource, split: Split) -> tuple[pd.DataFrame, pd.DataFrame | None, dict[str, str]]:
    file = TableFile(source.path, source, [str(name) for name in (source.target, source.weight) if name is not None])
    frame = file.read()
    return frame, TableFile(split.test_file, source, frame.columns).read() if split.test_file else None, file.facts


def _tables(source: str, frame: pd.DataFrame, split: Split, test_frame: pd.DataFrame | None) -> Tables:
    return [(source, frame)] + ([] if test_frame is None else [(str(split.test_file), test_frame)])


def _column(wanted: str | int, reading: Reading, tables: Tables) -> TargetColumn:
    source, frame = tables[0]
    name = find_column(wanted, frame.columns, source)
    kinds = {find_column(other, frame.columns, source): kind for other, kind in reading.types.items()}
    is_verbatim = name in frame.attrs.get("declared", ())
    files = [
        Numerals(table[find_column(name, table.columns, path)], reading, path, is_verbatim) for path, table in tables
    ]
    return TargetColumn(files, is_verbatim or kinds.get(name) == "category")


def from_frame(
    frame: pd.DataFrame,
    target: str | int,
    reading: Reading,
    source: str,
    split: Split,
    test_frame: pd.DataFrame | None = None,
    facts: dict[str, str] | None = None,
    task: TaskName | None = None,
    weight: str | int | None = None,
) -> Dataset:
    facts, tables = facts or {}, _tables(source, frame, split, test_frame)
    roles = {"target": target, "group": split.group, "time": split.time, "weight": weight}
    names = {role: find_column(name, frame.columns, source) for role, name in roles.items() if name is not None}
    if clash := [role for role, name in names.items() if role != "weight" and name == names.get("weight")]:
        raise UserError(f"{source}: {names['weight']!r} is both the weight and the {clash[0]}. Name another column.")
    table_rows, all_rows = len(frame), sum(len(table) for _, table in tables)
    counted = weighed(tables, weight, reading, facts.get("delimiter"))
    tables, frame = counted.tables, counted.tables[0][1]
    kinds = {find_column(name, frame.columns, source): kind for name, kind in reading.types.items()}
    no_features = [name for role, name in names.items() if role != "time"]
    if "time" in names:  # a kind that is given keeps the column in, even if it only counts the rows
        kinds.setdefault(names["time"], _time_kind(Numerals(frame[names["time"]], reading, source)))
    for_features = replace(reading, types={name: kind for name, kind in kinds.items() if name not in no_features})
    schema, values = Schema.infer(frame.drop(columns=no_features), for_features, source, facts.get("delimiter"))
    if test_frame is not None:
        values = pd.concat([values, schema.parse(tables[1][1], reading, str(split.test_file))])
    columns = {role: _column(name, reading, tables) for role, name in names.items()}
    numeric = (Numerals(frame[column.name], reading, source) for column in schema.used if column.kind == "number")
    task, choice = (task, "") if task else detect(columns["target"])
    found = READERS[task](columns["target"]._replace(neighbours=numeric, delimiter=facts.get("delimiter")))
    if not schema.used:
        raise UserError(f"{source} has no column to learn from beside the target. Check `delimiter` and `types`.")
    notes = [f"Column {column.name!r} is left out ({column.reason})." for column in schema.columns if column.reason]
    notes += schema.notes
    if len(values) < all_rows:
        notes.append(f"{all_rows - len(values)} of {all_rows} rows have a weight of 0 and are left out.")
    if len(found.kept) < len(values):
        notes.append(f"{len(values) - len(found.kept)} of {len(values)} rows have no label and are left out.")
    groups = group_codes(columns["group"].files, found.kept) if "group" in columns else None
    times = time_ranks(columns["time"].files, found.kept) if "time" in columns else None
    numbers = counted.numbers[found.kept]
    return Dataset(
        schema,
        values.iloc[found.kept],
        found.labels,
        found.classes,
        numbers,
        names["target"],
        groups,
        times,
        None if test_frame is None else numbers >= table_rows,
        facts,
        (*notes, *found.notes),
        task,
        choice,
        f"The target {names['target']} {found.summary}.",
        counted.weights_of(found.kept),
    )


def group_codes(files: list[Numerals], kept: np.ndarray) -> np.ndarray:
    """For the rows at the positions `kept`, from one column's cells in the table and in any test file."""
    return _ranks(spellings(files).iloc[kept], files[0], "group")


def time_ranks(files: list[Numerals], kept: np.ndarray) -> np.ndarray:
    """As `group_codes`, in the order of the dates, times of day or numbers."""
    cells = files[0]
    values, column = parse_column(cells, Column(cells.name, _time_kind(cells), "."))
    values = pd.concat([values, *(parse_column(other, column)[0] for other in files[1:])])
    return _ranks(values.iloc[kept], cells, "time")


def _time_kind(cells: Numerals) -> Kind:
    kind = guess_by_values(cells)[0]
    return kind if kind in ("number", "time") else "date"


def _ranks(values: pd.Series, cells: Numerals, role: str) -> np.ndarray:
    if values.isna().any():
        line = values.index[values.isna()][0]
        raise UserError(
            f"{cells.source}, line {line}: the {role} column {cells.name!r} is empty. Fill it in, or remove the row."
        )
    return pd.factorize(values, sort=True)[0]
