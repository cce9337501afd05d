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

BOOLEANS = {"true": 1.0, "false": 0.0, "yes": 1.0, "no": 0.0, "y": 1.0, "n": 0.0, "t": 1.0, "f": 0.0}
MOST_CATEGORIES = 50
FEWEST_ROWS_TO_JUDGE = 20
"""In a shorter table, any column may happen to count the rows or to differ in each."""
COUNTER = "an identifier: it counts the rows"

IDENTIFIER = re.compile(
    r"""
    (?i: (^|[\W_]) (id|uuid|guid) $         # id, patient_id
       | ^ id [\W_]                         # id_patient
       | ^ (index|row|unnamed:[ ]0) $       # a saved index
    )
    | [a-z] I[dD] $                         # patientID
    """,
    re.VERBOSE,
)
"""The name of a column that is likely to be an identifier."""
ROW_NUMBER_NAMES = ("index", "row")
BARE_NAMES = ("id", "uuid", "guid", *ROW_NUMBER_NAMES)
"""These identify the row itself, where a name such as `shop_id` points to something else."""
ROWS_PER_KEY = 3
MOST_DISTINCT_IF_REPEATED = 0.9
"""As a share of the rows. Above it, an identifier's repeats are too few to mention."""
FRACTION = r"-?\d+[.,]\d*[1-9]\d*"
ZERO_PADDED = r"0\d+"

MOST_CODES = 10
"""Up to so many different numbers may be codes, as in 1, 2, 3+."""
ROWS_PER_STRAY_AMONG_CODES = 50
ROWS_PER_STRAY_AMONG_NUMBERS = 4
"""A word that is at least so rare is a mistake, and not a category."""


def guess(cells: Numerals) -> tuple[Kind, list[str]]:
    """A column's kind, by its name and its values, and notes for the user."""
    if not IDENTIFIER.search(cells.name):
        return guess_by_values(cells)
    texts = cells.distinct()
    if texts.str.fullmatch(FRACTION).any():  # such as a refractive `index`
        return guess_by_values(cells)

    name = cells.name.lower()
    key_count = len(texts)
    row_count = cells.rows_with(texts).sum()
    has_many_keys = key_count > min(MOST_CATEGORIES, len(cells.series) / 2) or (name == "id" and key_count > 2)
    notes: list[str] = []
    if not has_many_keys:
        kind, notes = guess_by_values(cells)
    elif name not in BARE_NAMES and row_count >= ROWS_PER_KEY * key_count:
        kind = "category"  # such as shop_id: a key to something that many rows share
    else:
        kind = "ignore"
    if 2 < key_count < MOST_DISTINCT_IF_REPEATED * row_count and name not in ROW_NUMBER_NAMES:
        notes.append(repeats_note(cells.name))
    return kind, notes


def repeats_note(name: str) -> str:
    """The note on an identifier whose values repeat."""
    return (
        f"Column {name!r} looks like an identifier, and its values repeat. If rows that share one belong "
        "together, name it as the `group`, or else scores will be too high."
    )


def guess_time_kind(cells: Numerals) -> Kind:
    """How to read a column that is meant to order the rows in time."""
    kind, _ = guess_by_values(cells)
    return kind if kind in ("number", "time") else "date"


def guess_by_values(cells: Numerals) -> tuple[Kind, list[str]]:
    """As `guess`, by the values alone."""
    if cells.typed:
        return cells.typed, []
    if cells.plain:
        return "number", []
    texts = cells.distinct(weakly=True)
    if texts.empty or isinstance(cells.series.dtype, pd.CategoricalDtype):
        return "category", []
    if _are_booleans(texts):
        return "boolean", []
    is_number = cells.fits.any(axis=1)
    if is_number.all():
        return "number", []
    is_date = texts.str.fullmatch(DATE)
    if is_date.all():
        return "date", []
    if texts.str.fullmatch(TIME).all():
        return "time", []
    return "category", _check_strays(cells, is_number, "number") + _check_strays(cells, is_date, "date")


def _are_booleans(texts: pd.Series) -> bool:
    """Whether the texts say true and false, in one way. A column of `t`, `f` and `n` holds codes."""
    words = texts.str.lower()
    if not words.isin(BOOLEANS).all():
        return False
    return words.map(BOOLEANS).nunique() == 2 and words.str[0].nunique() <= 2


def _check_strays(cells: Cells, is_of_kind: pd.Series, kind: Kind) -> list[str]:
    """Refuse a word among numbers or dates. Where all of them may be codes, only give a note on it."""
    texts = cells.distinct(weakly=True)
    strays = texts[~is_of_kind]
    usual_rows = cells.rows_with(texts[is_of_kind]).sum()
    stray_rows = cells.rows_with(strays).sum()
    if usual_rows <= stray_rows:
        return []
    fault = cells.about(strays, f"is not a {kind}, unlike the rest")
    remedy = "Mend it, list it under `missing`, or set the column to category in `types`."
    is_rare = ROWS_PER_STRAY_AMONG_CODES * stray_rows <= usual_rows and not texts.str.fullmatch(ZERO_PADDED).any()
    is_among_numbers = is_of_kind.sum() > MOST_CODES and ROWS_PER_STRAY_AMONG_NUMBERS * stray_rows <= usual_rows
    if is_rare or is_among_numbers:
        raise UserError(f"{fault}. {remedy}")
    return [f"{fault}, so the column is read as categories. {remedy}"]


def uselessness(values: pd.Series, column: Column) -> str:
    """Why a column with these parsed values is of no use as a feature, or an empty string if it may be."""
    distinct_count = values.nunique()
    if distinct_count == 0:
        return "empty"
    if distinct_count == 1 and values.notna().all():
        return "constant"
    if len(values) < FEWEST_ROWS_TO_JUDGE:
        return ""
    if column.kind == "number" and values.iloc[0] % 1 == 0 and (np.diff(values) == 1).all():
        return COUNTER
    is_mostly_distinct = distinct_count >= FEWEST_ROWS_TO_JUDGE and distinct_count > values.count() / 2
    if column.kind == "category" and is_mostly_distinct:
        has_several_words = values.str.count(" ").mean() >= 1
        return "free text" if has_several_words else "an identifier"
    return ""


def remarks(cells: Cells, values: pd.Series, column: Column) -> list[str]:
    """Notes on values that were read, but perhaps not as they were meant."""
    if column.kind == "date" and not cells.typed and has_short_year(cells).any():
        return [
            f"Column {column.name!r} has two-digit years, and is read as {column.low} to {column.high}. If that is "
            "wrong, write them with four digits."
        ]
    if column.kind != "number":
        return []
    numbers = values.to_numpy()
    bounds = tame_range(numbers[~np.isnan(numbers)])
    if bounds is None:
        return []
    low, high = bounds
    outliers = values[(values < low) | (values > high)]
    return [
        f"{cells.source}, line {outliers.index[0]}, column {column.name!r}: {outliers.iloc[0]:g} is far beyond the "
        f"other values, which run from {low:g} to {high:g}. Mend it, or list it under `missing`."
    ]
