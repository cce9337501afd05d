"""The target column: whether it holds classes or a numeric target, and each row's label."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd

from evoensemble.data import limits
from evoensemble.data.parsing.cells import Column
from evoensemble.data.parsing.kinds import remarks
from evoensemble.data.parsing.labels import respelt, shorter_spellings, unified
from evoensemble.data.parsing.numerals import ANY_MARK, Numerals, usual_mark
from evoensemble.data.sources import TaskName
from evoensemble.utils.errors import UserError, listed

FEWEST_ROWS_PER_CLASS = 5
"""A class with fewer rows may be absent from some part of a split."""
FEW_CLASSES = 10
"""Up to so many different numbers are classes, even with fractions."""
MANY_CLASSES = 20
"""Up to so many different whole numbers are classes, unless the other columns show otherwise."""
FEW_STRAY_WORDS = 2
NUMBERS_PER_STRAY_WORD = 50
"""A few words among many different numbers are mistakes, and not classes."""
LEADING_ZERO = r"0\d"
DOLLARS_OR_POUNDS = "-?[$£]"
"""Amounts in these are written with a decimal point."""
CHOICES = {
    "classification": "classes (classification). If it is numeric, set `task` to regression.",
    "regression": "numeric (regression). If they are classes, set `task` to classification.",
}
"""How a message ends that says which task was taken."""


class TargetColumn(NamedTuple):
    """The target's cells, and what helps to read them."""

    files: list[Numerals]
    """Its cells in the table, and then in any test file."""
    is_declared: bool = False
    """Whether the file or the user calls it a category."""
    neighbours: Iterable[Numerals] = ()
    """The table's numeric columns, which can settle a doubtful decimal mark."""
    delimiter: str | None = None
    """The name of the table's delimiter, which can settle it too."""

    @property
    def place(self) -> str:
        """How a message on the target starts."""
        return f"{self.files[0].source}: the target {self.files[0].name!r}"


class Labelling(NamedTuple):
    """A target that has been read."""

    labels: np.ndarray
    """(kept,) positions in `classes`, or else float64 in the target's own units."""
    kept: np.ndarray
    """(kept,) the positions of the rows that have a label."""
    classes: tuple[str, ...]
    """Empty for a numeric target."""
    notes: list[str]
    summary: str
    """The end of a sentence that starts with the target's name."""


def spellings(files: list[Numerals]) -> pd.Series:
    """One column's texts in the table and then in any test file, with one spelling for each value."""
    table_cells, *test_cells = files
    labels = table_cells.labels()
    if not table_cells.is_verbatim and shorter_spellings(table_cells.distinct().tolist()):
        labels = unified(labels)
    test_labels = [unified(respelt(cells.labels(), labels.dropna().unique())) for cells in test_cells]
    return pd.concat([labels, *test_labels])


def decimal_mark(column: TargetColumn) -> str | None:
    """The mark to assume for the column's numbers, or None if the table leaves doubt."""
    cells = column.files[0]
    if cells.typed or cells.evidence() or not _has_marks(cells):
        return "."  # only a default, which the column's own evidence overrules
    mark = usual_mark([cells, *column.neighbours], column.delimiter)
    if mark is None and cells.distinct().str.match(DOLLARS_OR_POUNDS).any():
        return "."
    return mark


def _has_marks(cells: Numerals) -> bool:
    return bool(cells.plain.mark if cells.plain else cells.distinct().str.contains(ANY_MARK).any())


def detect(
    column: TargetColumn, by_columns: Callable[[np.ndarray, np.ndarray], TaskName | None]
) -> tuple[TaskName, str]:
    """Decide between classification and regression.

    Parameters
    ----------
    column : TargetColumn
    by_columns : callable
        Asked only about whole numbers that could be either. It gets the positions of the table's labelled rows and
        their numbers, and gives the task that the other columns show, or None if they leave doubt.

    Returns
    -------
    task : {"classification", "regression"}
    choice : str
        A sentence that says which was taken, or an empty one if the target could only be classes.
    """
    plain_values = [cells.plain.values for cells in column.files if cells.plain]
    if not column.is_declared and len(plain_values) == len(column.files):
        numbers = np.concatenate(plain_values)
        count = len(np.unique(numbers[~np.isnan(numbers)]))
        if count > limits.LIMITS["classes"]:  # which saves going through that many texts
            return "regression", _choice(column, count, "regression")
    if column.is_declared or sum(len(_numerals(cells)) for cells in column.files) <= 2:
        return "classification", ""

    texts = spellings(column.files).dropna()
    is_number = np.concatenate([cells.rows_with(_numerals(cells))[cells.labels().notna()] for cells in column.files])
    numerals = texts[is_number].drop_duplicates()
    words = {word for cells in column.files for word in _words(cells)}
    has_many_words = len(words) > max(FEW_STRAY_WORDS, len(numerals) / NUMBERS_PER_STRAY_WORD)
    if len(numerals) <= 2 or has_many_words:
        return "classification", ""

    task: TaskName | None = "classification"
    if len(numerals) > _most_classes(numerals, row_count=is_number.sum()) or len(numerals) == len(texts):
        task = "regression"
    elif len(numerals) > FEW_CLASSES and not numerals.str.match(LEADING_ZERO).any():  # only a code starts with 0
        numbers = _bare_numbers(column.files[0].labels()).to_numpy()
        labelled = np.flatnonzero(np.isfinite(numbers))
        task = by_columns(labelled, numbers[labelled])
    if task is None and len(numerals) > MANY_CLASSES:
        raise UserError(
            f"{column.place} has {len(numerals)} different whole numbers. Some columns follow their order and others "
            "do not, so they may be a numeric target or classes. Set `task` to regression or classification."
        )
    task = task or "classification"
    return task, _choice(column, len(numerals), task)


def _choice(column: TargetColumn, count: int, task: TaskName) -> str:
    return f"{column.place} has {count} different numbers, and is taken as {CHOICES[task]}"


def _most_classes(numerals: pd.Series, row_count: int) -> float:
    """How many different numbers could still be classes."""
    are_whole = (_bare_numbers(numerals) % 1 == 0).all()
    if not are_whole:
        return FEW_CLASSES
    return min(limits.LIMITS["classes"], max(MANY_CLASSES, row_count / FEWEST_ROWS_PER_CLASS))


def _numerals(cells: Numerals) -> pd.Series:
    """The distinct texts that are numbers."""
    return cells.distinct(weakly=True)[cells.fits.any(axis=1)]


def _words(cells: Numerals) -> pd.Series:
    """The distinct texts that are not."""
    return cells.distinct(weakly=True).drop(_numerals(cells).index)


def _bare_numbers(texts: pd.Series) -> pd.Series:
    """The texts as floats. Any that is more than a number, such as a price or a percentage, is NaN."""
    return pd.to_numeric(texts.str.replace(",", "."), errors="coerce").astype(float)


def _read_classes(column: TargetColumn) -> Labelling:
    places, names = pd.factorize(spellings(column.files))
    kept = np.flatnonzero(places >= 0)
    classes = _sorted_classes(pd.Series(names))
    limits.check("classes", len(classes), column.place)
    if len(classes) < 2:
        content = f"a single class, {classes[0]!r}" if classes else "no labels"
        raise UserError(f"{column.place} has {content}. At least two classes are needed: check the target.")
    if not column.is_declared and len(classes) > 2 and len(classes) == len(kept):
        raise UserError(f"{column.place} is different in every row, so it is not a class. Check the target.")
    codes = pd.Index(classes).get_indexer(names)[places[kept]]
    counts = dict(zip(classes, np.bincount(codes), strict=True))

    notes = []
    rare = [f"{name!r} ({count})" for name, count in counts.items() if count < FEWEST_ROWS_PER_CLASS]
    if rare:
        notes.append(
            f"Classes with too few rows to stratify are kept, but may be missing from a split: {', '.join(rare)}."
        )
    if len({name.casefold() for name in classes}) < len(classes) and not column.files[0].is_verbatim:
        notes.append("Some labels differ only in letter case. They count as different classes.")
    shown = listed([f"{name} ({count})" for name, count in counts.items()])
    summary = f"has {len(classes)} classes: {shown}"
    return Labelling(labels=codes, kept=kept, classes=classes, notes=notes, summary=summary)


def _sorted_classes(names: pd.Series) -> tuple[str, ...]:
    """By value if they are all numbers, and otherwise as text."""
    names = names.sort_values()
    numbers = _bare_numbers(names).to_numpy()
    if np.isnan(numbers).any():
        return tuple(names)
    return tuple(names.iloc[np.argsort(numbers, kind="stable")])


def _read_numeric_target(column: TargetColumn) -> Labelling:
    table_cells, *test_cells = column.files
    if not table_cells.plain and len(words := _words(table_cells)):
        table_cells.refuse(words, "is not a number. Mend it, list it under `missing`, or set `task` to classification.")
    table_values, fitted = table_cells.numbers(Column(table_cells.name, "number", spelling=decimal_mark(column)))
    notes = remarks(table_cells, table_values.to_numpy(), fitted)
    test_values = [cells.numbers(fitted)[0] for cells in test_cells]
    values = pd.concat([table_values, *test_values])
    if not values.min() < values.max():
        content = f"is {values.max():g} in every row" if values.count() else "has no values"
        raise UserError(f"{column.place} {content}, so there is nothing to learn. Check the target.")
    return Labelling(
        labels=values.dropna().to_numpy(np.float64),
        kept=np.flatnonzero(values.notna()),
        classes=(),
        notes=notes,
        summary=f"is a number from {values.min():.8g} to {values.max():.8g}, with the median {values.median():.8g}",
    )


READERS: dict[TaskName, Callable[[TargetColumn], Labelling]] = {
    "classification": _read_classes,
    "regression": _read_numeric_target,
}
"""How each task reads its target."""
