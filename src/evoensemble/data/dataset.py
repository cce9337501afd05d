"""A labelled table, parsed but not yet split."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import pandas as pd

from evoensemble.core.errors import UserError
from evoensemble.data import limits
from evoensemble.data.cells import Cells, Column
from evoensemble.data.files import TableFile
from evoensemble.data.kinds import kind_of
from evoensemble.data.labels import respelt, unified
from evoensemble.data.numerals import Numerals
from evoensemble.data.schema import Schema, find_column, parse_column
from evoensemble.data.sources import Reading, Split, TableSource

RARE = 5
"""A class with fewer rows may be absent from some part of a split."""


@dataclass(frozen=True)
class Dataset:
    schema: Schema
    values: pd.DataFrame
    labels: np.ndarray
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

    def __len__(self) -> int:
        return len(self.labels)

    def take(self, positions: np.ndarray) -> Self:
        arrays: dict = {name: own[positions] for name, own in vars(self).items() if isinstance(own, np.ndarray)}
        return replace(self, values=self.values.iloc[positions], **arrays)


def read_dataset(source: TableSource, split: Split | None = None) -> Dataset:
    split = split or Split()
    file = TableFile(source.path, source, [str(source.target)])
    frame = file.read()
    extra = TableFile(split.test_file, source, frame.columns).read() if split.test_file else None
    return from_frame(frame, source.target, source, source.path, split, extra, file.facts)


def from_frame(
    frame: pd.DataFrame,
    target: str | int,
    reading: Reading,
    source: str,
    split: Split,
    test_frame: pd.DataFrame | None = None,
    facts: dict[str, str] | None = None,
) -> Dataset:
    facts = facts or {}
    roles = {"target": target, "group": split.group, "time": split.time}
    names = {role: find_column(name, frame.columns, source) for role, name in roles.items() if name is not None}
    kinds = {find_column(name, frame.columns, source): kind for name, kind in reading.types.items()}
    for_features = replace(reading, types={name: kind for name, kind in kinds.items() if name not in names.values()})
    schema, values = Schema.infer(
        frame.drop(columns=list(names.values())), for_features, source, facts.get("delimiter")
    )
    tables, declared = [(source, frame)], frame.attrs.get("declared", ())
    if test_frame is not None:
        tables.append((str(split.test_file), test_frame))
        values = pd.concat([values, schema.parse(test_frame, reading, str(split.test_file))])
    cells = {
        role: [
            Numerals(table[find_column(name, table.columns, path)], reading, path, name in declared)
            for path, table in tables
        ]
        for role, name in names.items()
    }

    labels = _labels(cells["target"])
    kept = np.flatnonzero(labels.notna())
    is_declared = names["target"] in declared or kinds.get(names["target"]) == "category"
    classes = _classes(labels.dropna(), cells["target"][0], is_declared)
    if not schema.used:
        raise UserError(f"{source} has no column to learn from beside the target. Check `delimiter` and `types`.")
    codes = pd.Index(classes).get_indexer(labels.iloc[kept])
    notes = [f"Column {own.name!r} is left out ({own.reason})." for own in schema.columns if own.reason]
    notes += schema.notes
    if len(kept) < len(labels):
        notes.append(f"{len(labels) - len(kept)} of {len(labels)} rows have no label and are left out.")
    if rare := [f"{name!r} ({count})" for name, count in zip(classes, np.bincount(codes), strict=True) if count < RARE]:
        notes.append(
            f"Classes with too few rows to stratify are kept, but may be missing from a split: {', '.join(rare)}."
        )
    if len({name.casefold() for name in classes}) < len(classes) and names["target"] not in declared:
        notes.append("Some labels differ only in letter case. They count as different classes.")
    groups, times = (_ranks(cells[role], role, kept) if role in cells else None for role in ("group", "time"))
    in_test_file = None if test_frame is None else kept >= len(frame)
    return Dataset(
        schema,
        values.iloc[kept],
        codes,
        classes,
        kept,
        names["target"],
        groups,
        times,
        in_test_file,
        facts,
        tuple(notes),
    )


def _labels(files: list[Numerals]) -> pd.Series:
    """One column's texts in the table and then in any test file, with one spelling for each value."""
    first, *others = (cells.labels() for cells in files)
    first = first if files[0].is_verbatim else unified(first)
    return pd.concat([first, *(unified(respelt(labels, first.dropna().unique())) for labels in others)])


def _classes(labels: pd.Series, cells: Cells, is_declared: bool) -> tuple[str, ...]:
    """Sorted, by value if they are all numbers."""
    classes, place = labels.drop_duplicates().sort_values(), f"{cells.source}: the target {cells.name!r}"
    numbers = pd.to_numeric(classes.str.replace(",", "."), errors="coerce").to_numpy(float)
    is_numeric = len(classes) > 0 and not np.isnan(numbers).any()
    is_fine_grained = len(classes) > 20 and len(classes) > len(labels) / RARE
    if not is_declared and is_numeric and (is_fine_grained or (len(classes) > 10 and (numbers % 1).any())):
        raise UserError(
            f"{place} is continuous, with {len(classes)} different numbers, and only classes can be predicted. "
            "Group its values into classes or, if they are classes, set it to category in `types`."
        )
    limits.check("classes", len(classes), place)
    if len(classes) < 2:
        held = f"a single class, {classes.iloc[0]!r}" if len(classes) else "no labels"
        raise UserError(f"{place} has {held}. At least two classes are needed: check the target.")
    if not is_declared and len(classes) == len(labels) > 2:
        raise UserError(f"{place} is different in every row, so it is not a class. Check the target.")
    return tuple(classes.iloc[np.argsort(numbers, kind="stable")] if is_numeric else classes)


def _ranks(files: list[Numerals], role: str, kept: np.ndarray) -> np.ndarray:
    cells = files[0]
    if role == "group":
        values = _labels(files)
    else:
        kind = kind_of(cells)[0]
        values, column = parse_column(cells, Column(cells.name, kind if kind in ("number", "time") else "date", "."))
        values = pd.concat([values, *(parse_column(other, column)[0] for other in files[1:])])
    values = values.iloc[kept]
    if values.isna().any():
        line = values.index[values.isna()][0]
        raise UserError(
            f"{cells.source}, line {line}: the {role} column {cells.name!r} is empty. Fill it in, or remove the row."
        )
    return pd.factorize(values, sort=True)[0]
