"""The target column: whether it holds classes or quantities, and each row's label."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd

from evoensemble.data.io import limits
from evoensemble.data.parsing.cells import Column
from evoensemble.data.parsing.kinds import remarks
from evoensemble.data.parsing.labels import respelt, unified
from evoensemble.data.parsing.numerals import Numerals, usual_mark
from evoensemble.data.sources import TaskName
from evoensemble.utils.errors import UserError, listed

RARE = 5
"""A class with fewer rows may be absent from some part of a split."""
FEW_CLASSES = 10
MANY_CLASSES = 20


class TargetColumn(NamedTuple):
    files: list[Numerals]
    """Its cells in the table, and then in any test file."""
    is_declared: bool = False
    """Whether the file or the user calls it a category."""
    neighbours: Iterable[Numerals] = ()
    """The table's numeric columns, which can settle a doubtful decimal mark."""
    delimiter: str | None = None

    @property
    def place(self) -> str:
        return f"{self.files[0].source}: the target {self.files[0].name!r}"


class Labelling(NamedTuple):
    labels: np.ndarray
    """Of the `kept` rows: positions in `classes`, or else float64 in the target's own units."""
    kept: np.ndarray
    classes: tuple[str, ...]
    notes: list[str]
    summary: str


def spellings(files: list[Numerals]) -> pd.Series:
    """One column's texts in the table and then in any test file, with one spelling for each value."""
    first, *others = (cells.labels() for cells in files)
    first = first if files[0].is_verbatim else unified(first)
    return pd.concat([first, *(unified(respelt(labels, first.dropna().unique())) for labels in others)])


def detect(
    column: TargetColumn, by_columns: Callable[[np.ndarray, np.ndarray], TaskName | None]
) -> tuple[TaskName, str]:
    """The task that a target calls for and, where it could be either, a sentence that says which was taken.

    Parameters
    ----------
    column : TargetColumn
    by_columns : callable
        Asked only about whole numbers that could be either. It gets the positions of the table's labelled rows and
        their numbers, and gives the task that the other columns show, or None if they leave doubt.
    """
    texts = spellings(column.files).dropna()
    is_number = np.concatenate([cells.rows_with(_numerals(cells))[cells.labels().notna()] for cells in column.files])
    words = {word for cells in column.files for word in _words(cells)}
    distinct, rows = texts[is_number].drop_duplicates(), is_number.sum()
    are_slips = len(words) <= max(2, len(distinct) / 50)
    if column.is_declared or len(distinct) <= 2 or not are_slips:
        return "classification", ""
    are_codes = (_plain(distinct) % 1 == 0).all()
    most = min(limits.LIMITS["classes"], max(MANY_CLASSES, rows / RARE)) if are_codes else FEW_CLASSES
    told = f"{column.place} has {len(distinct)} different numbers, and is taken as"
    task: TaskName | None = "classification"
    if len(distinct) > most or len(distinct) == len(texts):
        task = "regression"
    elif len(distinct) > FEW_CLASSES and not distinct.str.match(r"0\d").any():  # only a code starts with 0
        numbers = _plain(column.files[0].labels()).to_numpy()
        labelled = np.flatnonzero(np.isfinite(numbers))
        task = by_columns(labelled, numbers[labelled])
    if task is None and len(distinct) > MANY_CLASSES:
        raise UserError(
            f"{column.place} has {len(distinct)} different whole numbers. Some columns follow their order and others "
            "do not, so they may be a quantity or classes. Set `task` to regression or classification."
        )
    if task == "regression":
        return "regression", f"{told} a quantity (regression). If they are classes, set `task` to classification."
    return "classification", f"{told} classes (classification). If it is a quantity, set `task` to regression."


def _numerals(cells: Numerals) -> pd.Series:
    return cells.distinct(weakly=True)[cells.fits.any(axis=1)]


def _words(cells: Numerals) -> pd.Series:
    return cells.distinct(weakly=True).drop(_numerals(cells).index)


def _plain(texts: pd.Series) -> pd.Series:
    """NaN for all but bare numbers, such as a price or a percentage."""
    return pd.to_numeric(texts.str.replace(",", "."), errors="coerce").astype(float)


def _classes(column: TargetColumn) -> Labelling:
    """They are sorted, by value if they are all numbers."""
    labels = spellings(column.files)
    kept, names = np.flatnonzero(labels.notna()), labels.dropna().drop_duplicates().sort_values()
    limits.check("classes", len(names), column.place)
    if len(names) < 2:
        held = f"a single class, {names.iloc[0]!r}" if len(names) else "no labels"
        raise UserError(f"{column.place} has {held}. At least two classes are needed: check the target.")
    if not column.is_declared and len(names) == len(kept) > 2:
        raise UserError(f"{column.place} is different in every row, so it is not a class. Check the target.")
    numbers = _plain(names).to_numpy()
    classes = tuple(names if np.isnan(numbers).any() else names.iloc[np.argsort(numbers, kind="stable")])
    codes, notes = pd.Index(classes).get_indexer(labels.iloc[kept]), []
    counts = dict(zip(classes, np.bincount(codes), strict=True))
    if rare := [f"{name!r} ({count})" for name, count in counts.items() if count < RARE]:
        notes.append(
            f"Classes with too few rows to stratify are kept, but may be missing from a split: {', '.join(rare)}."
        )
    if len({name.casefold() for name in classes}) < len(classes) and not column.files[0].is_verbatim:
        notes.append("Some labels differ only in letter case. They count as different classes.")
    shown = listed([f"{name} ({count})" for name, count in counts.items()])
    return Labelling(codes, kept, classes, notes, f"has {len(classes)} classes: {shown}")


def _quantities(column: TargetColumn) -> Labelling:
    first, *others = column.files
    if len(words := _words(first)):
        first.refuse(words, "is not a number. Mend it, list it under `missing`, or set `task` to classification.")
    values, learnt = first.numbers(Column(first.name, "number", decimal_mark(column)))
    notes = remarks(first, values, learnt)
    values = pd.concat([values, *(cells.numbers(learnt)[0] for cells in others)])
    if values.nunique() < 2:
        held = f"is {values.max():g} in every row" if values.count() else "has no values"
        raise UserError(f"{column.place} {held}, so there is nothing to learn. Check the target.")
    summary = f"is a number from {values.min():.8g} to {values.max():.8g}, with the median {values.median():.8g}"
    return Labelling(values.dropna().to_numpy(np.float64), np.flatnonzero(values.notna()), (), notes, summary)


def decimal_mark(column: TargetColumn) -> str | None:
    cells = column.files[0]
    if cells.typed or cells.evidence() or not cells.distinct().str.contains("[.,]").any():
        return "."  # only a default, which the column's own evidence overrules
    mark = usual_mark([cells, *column.neighbours], column.delimiter)
    return mark or ("." if cells.distinct().str.match("-?[$£]").any() else None)


READERS: dict[TaskName, Callable[[TargetColumn], Labelling]] = {"classification": _classes, "regression": _quantities}
