"""A labelled table that is parsed but not yet split, and how one is made from a file or a frame."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from evoensemble.data.cv import Splitter
from evoensemble.data.duplicates import group_copies
from evoensemble.data.io.table_file import TableFile
from evoensemble.data.parsing.cells import Column
from evoensemble.data.parsing.kinds import guess_time_kind, repeats_note
from evoensemble.data.parsing.numerals import Numerals
from evoensemble.data.parsing.target_column import READERS, Labelling, TargetColumn, detect, spellings
from evoensemble.data.schema import Schema, find_column, parse_column
from evoensemble.data.screening.ordered_target import task_of_whole_numbers
from evoensemble.data.screening.structure import infer_structure
from evoensemble.data.screening.summary_rows import find_summary_rows
from evoensemble.data.sources import NO_COLUMN, Kind, Reading, Split, TableSource, TaskName
from evoensemble.data.targets import ClassificationTarget, RegressionTarget, Target
from evoensemble.data.weight_column import Tables, count_rows, read_weights
from evoensemble.utils.errors import UserError, listed


@dataclass(frozen=True)
class Dataset:
    """The rows of a table that have a label, with those of any test file after them.

    Attributes
    ----------
    schema : Schema
        How the columns were read, and which are left out.
    values : DataFrame of shape (rows, columns)
        The features: text for a category, and floats for every other kind.
    labels : ndarray of shape (rows,)
        Positions in `classes` or, for a numeric target, float64 in its own units.
    classes : tuple of str
        Empty for a numeric target.
    row_ids : ndarray of shape (rows,)
        Each row's position among the file's rows of data, from 0. Those of a test file follow on.
    target : str
        The name of the target column.
    groups : ndarray of shape (rows,), optional
        Integers. The rows that share one stay on one side of every split.
    times : ndarray of shape (rows,), optional
        Ranks in time.
    in_test_file : ndarray of shape (rows,), optional
        Booleans, if there is a test file.
    facts : dict of str to str
        How the file was understood.
    notes : tuple of str
        What the user should know.
    task : {"classification", "regression"}
    choice : str
        A sentence on which task was taken, if the target left doubt.
    summary : str
        A sentence on the target.
    weights : ndarray of shape (rows,), optional
        Positive, since rows of weight 0 are left out.
    follows_protocol : bool
        Whether it is a built-in set, whose rows and columns are used as in the published work on it.
    typed_columns : frozenset of str
        Those whose kind the user gave. They stay in, whatever they look like.
    is_screened : bool
        Whether it has been checked for outlying targets, and for columns that restate the target.
    """

    schema: Schema
    values: pd.DataFrame
    labels: np.ndarray
    classes: tuple[str, ...]
    row_ids: np.ndarray
    target: str = "class"
    groups: np.ndarray | None = None
    times: np.ndarray | None = None
    in_test_file: np.ndarray | None = None
    facts: dict[str, str] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    task: TaskName = "classification"
    choice: str = ""
    summary: str = ""
    weights: np.ndarray | None = None
    follows_protocol: bool = False
    typed_columns: frozenset[str] = frozenset()
    is_screened: bool = False

    def __len__(self) -> int:
        return len(self.labels)

    def take(self, positions: np.ndarray) -> Self:
        """The rows at these positions."""
        arrays: dict[str, Any] = {
            name: array[positions] for name, array in vars(self).items() if isinstance(array, np.ndarray)
        }
        return replace(self, values=self.values.iloc[positions], **arrays)

    @property
    def splitter(self) -> Splitter:
        """What cuts these rows, with their classes, groups and times."""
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
        notes = self.notes
        is_group_settled = found.groups is not None or "group" not in roles
        if is_group_settled:
            advice_to_name_group = {repeats_note(column.name) for column in self.schema.columns}
            notes = tuple(note for note in notes if note not in advice_to_name_group)
        return replace(
            self,
            schema=found.schema,
            values=found.values,
            groups=found.groups,
            times=found.times,
            notes=notes + found.notes,
        )

    def encoding(self) -> Target:
        """The encoding of the target, fitted on these rows."""
        return ClassificationTarget(self.classes) if self.classes else RegressionTarget.fit(self.labels)


def read_dataset(source: TableSource, split: Split | None = None) -> Dataset:
    """Read and parse a table's file, and the test file that `split` may name."""
    split = split or Split()
    frame, test_frame, facts = _read_files(source, split)
    return from_frame(
        frame,
        target=source.target,
        reading=source,
        source=source.path,
        split=split,
        test_frame=test_frame,
        facts=facts,
        task=source.task,
        weight=source.weight,
    )


def detect_task(source: TableSource, split: Split) -> tuple[TaskName, str]:
    """The `task` and `choice` that `read_dataset` would find. Features are parsed only to settle a doubt."""
    frame, test_frame, facts = _read_files(source, split)
    tables = _tables(source.path, frame, split, test_frame)
    layout = _Layout.of(tables, source, facts, target=source.target, split=split, weight=source.weight)
    rows = read_weights(tables, source.weight, source, layout.delimiter)
    return layout.detect_task(rows.tables)


def _read_files(source: TableSource, split: Split) -> tuple[pd.DataFrame, pd.DataFrame | None, dict[str, str]]:
    """The table's cells, those of any test file, and how the table's file was understood."""
    known_names = [str(name) for name in (source.target, source.weight) if name is not None]
    file = TableFile(source.path, source, known_names)
    frame = file.read()
    test_frame = TableFile(split.test_file, source, known_names=frame.columns).read() if split.test_file else None
    return frame, test_frame, file.facts


def _tables(source: str, frame: pd.DataFrame, split: Split, test_frame: pd.DataFrame | None) -> Tables:
    if test_frame is None:
        return [(source, frame)]
    return [(source, frame), (str(split.test_file), test_frame)]


def from_frame(
    frame: pd.DataFrame,
    target: str | int,
    reading: Reading,
    source: str,
    split: Split,
    test_frame: pd.DataFrame | None = None,
    *,
    facts: dict[str, str] | None = None,
    task: TaskName | None = None,
    weight: str | int | None = None,
    follows_protocol: bool = False,
) -> Dataset:
    """Parse a table's cells: first the weights, then the target, and then the other columns.

    Parameters
    ----------
    frame : DataFrame of shape (rows, columns)
        Cells, as `TableFile` gives them. Messages name a row by its index.
    target : str or int
        The name of the target column.
    reading : Reading
    source : str
        What messages call the table.
    split : Split
        It may name the group and time columns. If it does not, they are inferred.
    test_frame : DataFrame, optional
        The cells of `split.test_file`. They are read as `frame` is.
    facts : dict of str to str, optional
        How the file was understood.
    task : {"classification", "regression"}, optional
        By default, it is detected.
    weight : str or int, optional
        The name of a column of weights.
    follows_protocol : bool, default=False
        For a built-in set: no row is taken for a total, and no group or time is inferred.
    """
    facts = facts or {}
    tables = _tables(source, frame, split, test_frame)
    layout = _Layout.of(tables, reading, facts, target=target, split=split, weight=weight)
    rows = read_weights(tables, weight, reading, layout.delimiter)

    choice = ""
    if not task:
        task, choice = layout.detect_task(rows.tables)
    read_target = READERS[task]
    labelling = read_target(layout.target_column(rows.tables))
    row_notes = _row_notes(total=count_rows(tables), weighted=len(rows.row_ids), labelled=len(labelling.kept))
    is_numeric_target = not labelling.classes
    if is_numeric_target and not follows_protocol:
        is_summary, summary_notes = _summary_rows(rows.tables, labelling)
        if is_summary.any():
            row_notes += summary_notes
            rows = rows.without(is_summary)
            labelling = read_target(layout.target_column(rows.tables))

    schema, values = layout.features(rows.tables)
    if not schema.used:
        raise UserError(f"{source} has no column to train on beside the target. Check `delimiter` and `types`.")
    cells_by_role = {role: layout.cells(role, rows.tables) for role in layout.names}
    kept = labelling.kept
    row_ids = rows.row_ids[kept]
    dataset = Dataset(
        schema=schema,
        values=values.iloc[kept],
        labels=labelling.labels,
        classes=labelling.classes,
        row_ids=row_ids,
        target=layout.names["target"],
        groups=group_codes(cells_by_role["group"], kept) if "group" in cells_by_role else None,
        times=time_ranks(cells_by_role["time"], kept) if "time" in cells_by_role else None,
        in_test_file=None if test_frame is None else row_ids >= len(frame),
        facts=facts,
        notes=(*schema.notes, *row_notes, *labelling.notes),
        task=task,
        choice=choice,
        summary=f"The target {layout.names['target']} {labelling.summary}.",
        weights=rows.weights_of(kept),
        follows_protocol=follows_protocol,
        typed_columns=frozenset(map(str, layout.reading.types)),
    )

    # A test file need not have the columns that are left out.
    left_out_cells = pd.concat([table.reindex(columns=schema.left_out) for _, table in rows.tables])
    roles_to_infer = [role for role in ("group", "time") if getattr(split, role) is None]
    dataset = dataset.with_inferred_structure(left_out_cells.iloc[kept], layout.reading, roles_to_infer)
    return replace(dataset, notes=(*_column_notes(dataset.schema), *dataset.notes))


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
        """Look the user's names up in the table."""
        source, frame = tables[0]
        wanted = {"target": target, "group": split.group, "time": split.time, "weight": weight}
        for role in "group", "time":
            if wanted[role] == NO_COLUMN and NO_COLUMN not in frame.columns:
                wanted[role] = None
        names = {role: find_column(name, frame.columns, source) for role, name in wanted.items() if name is not None}
        for role, name in names.items():
            if role != "weight" and name == names.get("weight"):
                raise UserError(f"{source}: {name!r} is both the weight and the {role}. Name another column.")
        kinds: dict[str | int, Kind] = {
            find_column(name, frame.columns, source): kind for name, kind in reading.types.items()
        }
        return cls(names, replace(reading, types=kinds), facts.get("delimiter"))

    def cells(self, role: str, tables: Tables) -> list[Numerals]:
        """The column of this role, in each of the tables."""
        name = self.names[role]
        _, frame = tables[0]
        is_verbatim = name in frame.attrs.get("declared", ())
        return [
            Numerals(table[find_column(name, table.columns, path)], self.reading, path, is_verbatim)
            for path, table in tables
        ]

    def features(self, tables: Tables) -> tuple[Schema, pd.DataFrame]:
        """The schema that the first table shows, and the values of all of them."""
        source, frame = tables[0]
        kinds = dict(self.reading.types)
        time_name = self.names.get("time")
        if time_name:  # a kind that is given keeps a column in, even if it counts the rows
            kinds.setdefault(time_name, guess_time_kind(Numerals(frame[time_name], self.reading, source)))
        not_features = [name for role, name in self.names.items() if role != "time"]
        reading = replace(self.reading, types={name: kind for name, kind in kinds.items() if name not in not_features})
        schema, values = Schema.infer(frame.drop(columns=not_features), reading, source, self.delimiter)
        test_values = [schema.parse(table, reading, path) for path, table in tables[1:]]
        return schema, pd.concat([values, *test_values])

    def target_column(self, tables: Tables) -> TargetColumn:
        source, frame = tables[0]
        files = self.cells("target", tables)
        is_declared = files[0].is_verbatim or self.reading.types.get(self.names["target"]) == "category"
        # These are generators, since the other columns are only parsed if the target's decimal mark is in doubt.
        may_be_numbers = [name for name in frame if self.reading.types.get(name, "number") == "number"]
        columns = (Numerals(frame[name], self.reading, source) for name in may_be_numbers)
        neighbours = (cells for cells in columns if _holds_numbers_as_text(cells))
        return TargetColumn(files, is_declared=is_declared, neighbours=neighbours, delimiter=self.delimiter)

    def detect_task(self, tables: Tables) -> tuple[TaskName, str]:
        def by_columns(rows: np.ndarray, target: np.ndarray) -> TaskName | None:
            _, values = self.features(tables[:1])
            return task_of_whole_numbers(target, values.iloc[rows])

        return detect(self.target_column(tables), by_columns)


def _holds_numbers_as_text(cells: Numerals) -> bool:
    return not cells.typed and bool(cells.plain or cells.fits.any(axis=1).all())


def _column_notes(schema: Schema) -> list[str]:
    return [f"Column {column.name!r} is left out ({column.reason})." for column in schema.columns if column.reason]


def _row_notes(total: int, weighted: int, labelled: int) -> list[str]:
    """From the number of all rows, of those that have some weight, and of those that have a label too."""
    notes = []
    if weighted < total:
        notes.append(f"{total - weighted} of {total} rows have a weight of 0 and are left out.")
    if labelled < weighted:
        notes.append(f"{weighted - labelled} of {weighted} rows have no label and are left out.")
    return notes


def _summary_rows(tables: Tables, labelling: Labelling) -> tuple[np.ndarray, list[str]]:
    """Which rows of all the tables are totals or averages, and a note for each table that has such rows."""
    target = np.full(count_rows(tables), np.nan)
    target[labelling.kept] = labelling.labels
    is_summary = np.zeros(len(target), bool)
    notes = []
    start = 0
    for path, table in tables:
        table_target = target[start : start + len(table)]
        labelled = np.flatnonzero(~np.isnan(table_target))
        rows = labelled[find_summary_rows(table.iloc[labelled], table_target[labelled])]
        if len(rows):
            notes.append(summary_note(path, "line", table.index[rows]))
        is_summary[start + rows] = True
        start += len(table)
    return is_summary, notes


def summary_note(source: str, unit: str, places: Iterable[int]) -> str:
    """The note on rows of totals. `unit` says what the `places` count, such as "line"."""
    shown = listed([str(place) for place in places])
    return f"{source}, {unit} {shown}: a total or an average of other rows is left out."


def group_codes(files: list[Numerals], kept: np.ndarray) -> np.ndarray:
    """Number the groups that a column names.

    Parameters
    ----------
    files : list of Numerals
        The column's cells in the table, and then in any test file.
    kept : ndarray of shape (rows,)
        The positions of the rows that are used. None of them may be empty.

    Returns
    -------
    ndarray of shape (rows,), of integers from 0
    """
    return _ranks(spellings(files).iloc[kept], files[0], role="group")


def time_ranks(files: list[Numerals], kept: np.ndarray) -> np.ndarray:
    """As `group_codes`, in the order of the column's dates, times of day or numbers."""
    table_cells, *test_cells = files
    values, column = parse_column(table_cells, Column(table_cells.name, guess_time_kind(table_cells), spelling="."))
    test_values = [parse_column(cells, column)[0] for cells in test_cells]
    return _ranks(pd.concat([values, *test_values]).iloc[kept], table_cells, role="time")


def _ranks(values: pd.Series, cells: Numerals, role: str) -> np.ndarray:
    if values.isna().any():
        line = values.index[values.isna()][0]
        raise UserError(
            f"{cells.source}, line {line}: the {role} column {cells.name!r} is empty. Fill it in, or remove the row."
        )
    ranks, _ = pd.factorize(values, sort=True)
    return ranks
