"""A labelled table, parsed but not yet split."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import pandas as pd

from evoensemble.data.cv import Splitter
from evoensemble.data.duplicates import group_copies
from evoensemble.data.io.table_file import TableFile
from evoensemble.data.parsing.cells import Column
from evoensemble.data.parsing.kinds import guess_time_kind, repeats_note
from evoensemble.data.parsing.numerals import Numerals
from evoensemble.data.parsing.target_column import READERS, Labelling, TargetColumn, detect, spellings
from evoensemble.data.parsing.weight_column import Tables, weighed
from evoensemble.data.schema import Schema, find_column, parse_column
from evoensemble.data.screening.ordered_target import task_of_whole_numbers
from evoensemble.data.screening.structure import infer_structure
from evoensemble.data.screening.summary_rows import find_summary_rows
from evoensemble.data.sources import NO_COLUMN, Kind, Reading, Split, TableSource, TaskName
from evoensemble.data.targets import Classes, Numbers, Target
from evoensemble.utils.errors import UserError, listed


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
    typed_columns: frozenset[str] = frozenset()
    """Those whose kind the user gave. They stay in, whatever they look like."""
    is_screened: bool = False
    """Whether it has been checked for wild targets, and for columns that restate the target."""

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

    def with_inferred_structure(self, cells: pd.DataFrame, reading: Reading, roles: Collection[str]) -> Self:
        """With the `groups` and `times` that the table shows, unless it has either already. See `infer_structure`."""
        if self.follows_protocol or self.groups is not None or self.times is not None:
            return self
        may_read = np.ones(len(self), bool) if self.in_test_file is None else ~self.in_test_file
        found = infer_structure(
            self.schema, self.values, cells, self.labels, reading=reading, roles=roles, may_read=may_read
        )
        is_settled = found.groups is not None or "group" not in roles
        needless = [repeats_note(column.name) for column in self.schema.columns] if is_settled else []
        notes = (*(note for note in self.notes if note not in needless), *found.notes)
        return replace(
            self, schema=found.schema, values=found.values, groups=found.groups, times=found.times, notes=notes
        )

    def encoding(self) -> Target:
        """Of labels, as learnt from these rows."""
        return Classes(self.classes) if self.classes else Numbers.fit(self.labels)


def read_dataset(source: TableSource, split: Split | None = None) -> Dataset:
    split = split or Split()
    frame, extra, facts = _frames(source, split)
    return from_frame(
        frame,
        target=source.target,
        reading=source,
        source=source.path,
        split=split,
        test_frame=extra,
        facts=facts,
        task=source.task,
        weight=source.weight,
    )


def detect_task(source: TableSource, split: Split) -> tuple[TaskName, str]:
    """As `read_dataset` would find it. The other columns are only parsed if the target leaves doubt."""
    frame, extra, facts = _frames(source, split)
    tables = _tables(source.path, frame, split, extra)
    layout = _Layout.of(tables, source, facts, target=source.target, split=split, weight=source.weight)
    return layout.detect(weighed(tables, source.weight, source, layout.delimiter).tables)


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
    *,
    follows_protocol: bool = False,
) -> Dataset:
    """Parse a table's cells. With `follows_protocol`, no row is taken for a total, and no group or time inferred."""
    facts = facts or {}
    tables = _tables(source, frame, split, test_frame)
    layout = _Layout.of(tables, reading, facts, target=target, split=split, weight=weight)
    counted = weighed(tables, weight, reading, layout.delimiter)
    task, choice = (task, "") if task else layout.detect(counted.tables)
    found = READERS[task](layout.target_column(counted.tables))
    row_notes = _row_notes(sum(len(table) for _, table in tables), len(counted.numbers), len(found.kept))
    if task == "regression" and not follows_protocol:
        is_summary, summary_notes = _summary_rows(counted.tables, found)
        if is_summary.any():
            row_notes += summary_notes
            counted = counted.without(is_summary)
            found = READERS[task](layout.target_column(counted.tables))

    schema, values = layout.features(counted.tables)
    if not schema.used:
        raise UserError(f"{source} has no column to learn from beside the target. Check `delimiter` and `types`.")
    files = {role: _column(name, reading, counted.tables).files for role, name in layout.names.items()}
    numbers = counted.numbers[found.kept]
    dataset = Dataset(
        schema=schema,
        values=values.iloc[found.kept],
        labels=found.labels,
        classes=found.classes,
        numbers=numbers,
        target=layout.names["target"],
        groups=group_codes(files["group"], found.kept) if "group" in files else None,
        times=time_ranks(files["time"], found.kept) if "time" in files else None,
        in_test_file=None if test_frame is None else numbers >= len(frame),
        facts=facts,
        notes=(*schema.notes, *row_notes, *found.notes),
        task=task,
        choice=choice,
        summary=f"The target {layout.names['target']} {found.summary}.",
        weights=counted.weights_of(found.kept),
        follows_protocol=follows_protocol,
        typed_columns=frozenset(map(str, layout.reading.types)),
    )
    # A test file need not have the columns that are left out.
    cells = pd.concat([table.reindex(columns=schema.left_out) for _, table in counted.tables]).iloc[found.kept]
    roles = [role for role in ("group", "time") if getattr(split, role) is None]
    dataset = dataset.with_inferred_structure(cells, layout.reading, roles)
    left_out = [column for column in dataset.schema.columns if column.reason]
    column_notes = [f"Column {column.name!r} is left out ({column.reason})." for column in left_out]
    return replace(dataset, notes=(*column_notes, *dataset.notes))


@dataclass(frozen=True)
class _Layout:
    """Which column plays which role, and how the others are read."""

    names: dict[str, str]
    """By role: target, group, time and weight."""
    reading: Reading
    """Its `types` name columns as the table does."""
    delimiter: str | None

    @classmethod
    def of(
        cls,
        tables: Tables,
        reading: Reading,
        facts: dict[str, str],
        *,
        target: str | int,
        split: Split,
        weight: str | int | None,
    ) -> Self:
        source, frame = tables[0]
        roles = {"target": target, "group": split.group, "time": split.time, "weight": weight}
        if NO_COLUMN not in frame.columns:
            roles |= {role: None for role in ("group", "time") if roles[role] == NO_COLUMN}
        names = {role: find_column(name, frame.columns, source) for role, name in roles.items() if name is not None}
        if clash := [role for role, name in names.items() if role != "weight" and name == names.get("weight")]:
            raise UserError(
                f"{source}: {names['weight']!r} is both the weight and the {clash[0]}. Name another column."
            )
        kinds: dict[str | int, Kind] = {
            find_column(name, frame.columns, source): kind for name, kind in reading.types.items()
        }
        return cls(names, replace(reading, types=kinds), facts.get("delimiter"))

    def features(self, tables: Tables) -> tuple[Schema, pd.DataFrame]:
        """As the first table shows them, with the values of all."""
        (source, frame), *others = tables
        no_features = [name for role, name in self.names.items() if role != "time"]
        kinds = dict(self.reading.types)
        if time := self.names.get("time"):  # a kind that is given keeps a column in, even if it counts the rows
            kinds.setdefault(time, guess_time_kind(Numerals(frame[time], self.reading, source)))
        reading = replace(self.reading, types={name: kind for name, kind in kinds.items() if name not in no_features})
        schema, values = Schema.infer(frame.drop(columns=no_features), reading, source, self.delimiter)
        return schema, pd.concat([values, *(schema.parse(table, reading, path) for path, table in others)])

    def target_column(self, tables: Tables) -> TargetColumn:
        source, frame = tables[0]
        may_be_numbers = [name for name in frame if self.reading.types.get(name, "number") == "number"]
        cells = (Numerals(frame[name], self.reading, source) for name in may_be_numbers)
        neighbours = (
            column for column in cells if not column.typed and (column.plain or column.fits.any(axis=1).all())
        )
        column = _column(self.names["target"], self.reading, tables)
        return column._replace(neighbours=neighbours, delimiter=self.delimiter)

    def detect(self, tables: Tables) -> tuple[TaskName, str]:
        def by_columns(rows: np.ndarray, target: np.ndarray) -> TaskName | None:
            return task_of_whole_numbers(target, self.features(tables[:1])[1].iloc[rows])

        return detect(self.target_column(tables), by_columns)


def _row_notes(rows: int, weighted: int, labelled: int) -> list[str]:
    notes = []
    if weighted < rows:
        notes.append(f"{rows - weighted} of {rows} rows have a weight of 0 and are left out.")
    if labelled < weighted:
        notes.append(f"{weighted - labelled} of {weighted} rows have no label and are left out.")
    return notes


def _summary_rows(tables: Tables, found: Labelling) -> tuple[np.ndarray, list[str]]:
    """Booleans for the rows of all the tables, and a note for each table that has such rows."""
    target = np.full(sum(len(table) for _, table in tables), np.nan)
    target[found.kept] = found.labels
    is_summary = np.zeros(len(target), bool)
    notes = []
    start = 0
    for path, table in tables:
        labelled = np.flatnonzero(~np.isnan(target[start : start + len(table)]))
        rows = labelled[find_summary_rows(table.iloc[labelled], target[start + labelled])]
        if len(rows):
            notes.append(summary_note(path, "line", table.index[rows]))
        is_summary[start + rows] = True
        start += len(table)
    return is_summary, notes


def summary_note(source: str, unit: str, places: Iterable[int]) -> str:
    shown = listed([str(place) for place in places])
    return f"{source}, {unit} {shown}: a total or an average of other rows is no case to learn from, and is left out."


def group_codes(files: list[Numerals], kept: np.ndarray) -> np.ndarray:
    """For the rows at the positions `kept`, from one column's cells in the table and in any test file."""
    return _ranks(spellings(files).iloc[kept], files[0], "group")


def time_ranks(files: list[Numerals], kept: np.ndarray) -> np.ndarray:
    """As `group_codes`, in the order of the dates, times of day or numbers."""
    cells = files[0]
    values, column = parse_column(cells, Column(cells.name, guess_time_kind(cells), "."))
    values = pd.concat([values, *(parse_column(other, column)[0] for other in files[1:])])
    return _ranks(values.iloc[kept], cells, "time")


def _ranks(values: pd.Series, cells: Numerals, role: str) -> np.ndarray:
    if values.isna().any():
        line = values.index[values.isna()][0]
        raise UserError(
            f"{cells.source}, line {line}: the {role} column {cells.name!r} is empty. Fill it in, or remove the row."
        )
    return pd.factorize(values, sort=True)[0]
