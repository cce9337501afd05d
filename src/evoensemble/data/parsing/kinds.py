"""What kind of values a column holds, whether it is of use, and what the user should know about it."""

import re

import numpy as np
import pandas as pd

from evoensemble.data.outliers import tame_range
from evoensemble.data.parsing.cells import Cells, Column
from evoensemble.data.parsing.dates import DATE, TIME, has_short_year
from evoensemble.data.parsing.numerals import Numerals
from evoensemble.data.sources import Kind
from evoensemble.utils.errors import UserError

BARE_NAMES = ("id", "uuid", "guid", "index", "row")
ROWS_PER_KEY = 3
BOOLEANS = {"true": 1.0, "false": 0.0, "yes": 1.0, "no": 0.0, "y": 1.0, "n": 0.0, "t": 1.0, "f": 0.0}
IDENTIFIER = re.compile(r"(?i:(^|[\W_])(id|uuid|guid)$|^id[\W_]|^(index|row|unnamed: 0)$)|[a-z]I[dD]$")
FEWEST_ROWS_TO_JUDGE = 20
MOST_CATEGORIES = 50
MOST_CODES = 10
COUNTER = "an identifier: it counts the rows"


def guess(cells: Numerals) -> tuple[Kind, list[str]]:
    """The kind, by the column's name and values, and notes for the user."""
    if not IDENTIFIER.search(cells.name) or cells.distinct().str.fullmatch(r"-?\d+[.,]\d*[1-9]\d*").any():
        return guess_by_values(cells)  # a refractive `index` has fractions
    count, rows = len(cells.distinct()), cells.rows_with(cells.distinct()).sum()
    is_varied = count > min(MOST_CATEGORIES, len(cells.series) / 2) or (cells.name.lower() == "id" and count > 2)
    kind, notes = ("ignore", []) if is_varied else guess_by_values(cells)
    if is_varied and cells.name.lower() not in BARE_NAMES and rows >= ROWS_PER_KEY * count:
        kind = "category"  # such as shop_id: a key to something that many rows share
    if 2 < count < 0.9 * rows and cells.name.lower() not in ("index", "row"):
        notes.append(repeats_note(cells.name))
    return kind, notes


def repeats_note(name: str) -> str:
    return (
        f"Column {name!r} looks like an identifier, and its values repeat. If rows that share one belong "
        "together, name it as the `group`, or else scores will be too high."
    )


def guess_time_kind(cells: Numerals) -> Kind:
    """How to read a column that is meant to order the rows in time."""
    kind = guess_by_values(cells)[0]
    return kind if kind in ("number", "time") else "date"


def guess_by_values(cells: Numerals) -> tuple[Kind, list[str]]:
    """As `guess`, by the values alone."""
    if cells.typed:
        return cells.typed, []
    if cells.plain:
        return "number", []
    texts = cells.distinct(weakly=True)
    if not len(texts) or isinstance(cells.series.dtype, pd.CategoricalDtype):
        return "category", []
    words = texts.str.lower()
    if words.isin(BOOLEANS).all() and words.map(BOOLEANS).nunique() == 2 >= words.str[0].nunique():
        return "boolean", []
    if (numeric := cells.fits.any(axis=1)).all():
        return "number", []
    if (dated := texts.str.fullmatch(DATE)).all():
        return "date", []
    if texts.str.fullmatch(TIME).all():
        return "time", []
    return "category", _strays(cells, numeric, "number") + _strays(cells, dated, "date")


def _strays(cells: Cells, fits: pd.Series, kind: Kind) -> list[str]:
    """A word among numbers or dates is refused, or only named where all of them may be codes, as in 1, 2, 3+."""
    texts = cells.distinct(weakly=True)
    usual, strays = cells.rows_with(texts[fits]).sum(), cells.rows_with(texts[~fits]).sum()
    if usual <= strays:
        return []
    fault = cells.about(texts[~fits], f"is not a {kind}, unlike the rest")
    remedy = "Mend it, list it under `missing`, or set the column to category in `types`."
    is_slip = 50 * strays <= usual and not texts.str.fullmatch(r"0\d+").any()
    if is_slip or (fits.sum() > MOST_CODES and 4 * strays <= usual):
        raise UserError(f"{fault}. {remedy}")
    return [f"{fault}, so the column is read as categories. {remedy}"]


def uselessness(values: pd.Series, column: Column) -> str:
    distinct = values.nunique()
    if distinct == 0 or (distinct == 1 and values.notna().all()):
        return "constant" if distinct else "empty"
    if len(values) < FEWEST_ROWS_TO_JUDGE:
        return ""
    if column.kind == "number" and values.iloc[0] % 1 == 0 and (np.diff(values) == 1).all():
        return COUNTER
    if column.kind == "category" and distinct > max(values.count() / 2, FEWEST_ROWS_TO_JUDGE - 1):
        return "free text" if values.str.count(" ").mean() >= 1 else "an identifier"
    return ""


def remarks(cells: Cells, values: pd.Series, column: Column) -> list[str]:
    """On values that were read, but perhaps not as they were meant."""
    if column.kind == "date" and not cells.typed and has_short_year(cells).any():
        return [
            f"Column {column.name!r} has two-digit years, and is read as {column.low} to {column.high}. If that is "
            "wrong, write them with four digits."
        ]
    numbers = values.to_numpy()
    if column.kind == "number" and (bounds := tame_range(numbers[~np.isnan(numbers)])):
        wild = values[(values < bounds[0]) | (values > bounds[1])]
        return [
            f"{cells.source}, line {wild.index[0]}, column {column.name!r}: {wild.iloc[0]:g} is far beyond the other "
            f"values, which run from {bounds[0]:g} to {bounds[1]:g}. Mend it, or list it under `missing`."
        ]
    return []
