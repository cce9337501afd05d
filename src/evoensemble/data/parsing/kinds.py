"""What kind of values a column holds, whether it is of use, and what the user should know about it."""

import re

import numpy as np
import pandas as pd

from evoensemble.data.outliers import inlier_range
from evoensemble.data.parsing.cells import Cells, Column
from evoensemble.data.parsing.dates import DATE, TIME, has_short_year
from evoensemble.data.parsing.numerals import Numerals
from evoensemble.data.parsing.values import Categories, Values, without_missing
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

NUMBER_CHARACTERS = r"(?i)(?:[\W\d]|e|inf|inity)*"
MAY_BE_OF_A_KIND = [re.compile(pattern) for pattern in (NUMBER_CHARACTERS, DATE, TIME)]
"""A text that matches none of these is a word, and no number, date or time."""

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
    present = [text for text in cells.texts(weakly=True) if text]
    if not present or isinstance(cells.series.dtype, pd.CategoricalDtype):
        return "category", []
    if _are_booleans(present):
        return "boolean", []
    if not any(pattern.fullmatch(text) for text in present for pattern in MAY_BE_OF_A_KIND):
        return "category", []
    texts = cells.distinct(weakly=True)
    is_number = cells.fits.any(axis=1)
    if is_number.all():
        return "number", []
    is_date = texts.str.fullmatch(DATE)
    if is_date.all():
        return "date", []
    if texts.str.fullmatch(TIME).all():
        return "time", []
    return "category", _check_strays(cells, is_number, "number") + _check_strays(cells, is_date, "date")


def _are_booleans(texts: list[str]) -> bool:
    """Whether the texts say true and false, in one way. A column of `t`, `f` and `n` holds codes."""
    if not all(text.lower() in BOOLEANS for text in texts):
        return False
    meanings = {BOOLEANS[text.lower()] for text in texts}
    initials = {text[0].lower() for text in texts}
    return len(meanings) == 2 and len(initials) <= 2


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


def reason_to_ignore(values: Values, column: Column) -> str:
    """Why a column with these parsed values is of no use as a feature, or an empty string if it may be."""
    if isinstance(values, Categories):
        return _reason_to_ignore_categories(values)
    if np.isnan(values).all():
        return "empty"
    if (values == values[0]).all():
        return "constant"
    may_count_rows = column.kind == "number" and len(values) >= FEWEST_ROWS_TO_JUDGE and values[0] % 1 == 0
    counts_rows = may_count_rows and values[1] - values[0] == 1 and (np.diff(values) == 1).all()
    return COUNTER if counts_rows else ""


def _reason_to_ignore_categories(values: Categories) -> str:
    distinct_count = len(set(values.names) - {None})
    if distinct_count == 0:
        return "empty"
    is_present = np.array([name is not None for name in values.names])[values.codes]
    if distinct_count == 1 and is_present.all():
        return "constant"
    if distinct_count >= FEWEST_ROWS_TO_JUDGE and distinct_count > is_present.sum() / 2:
        spaces = np.array([name.count(" ") if name else 0 for name in values.names])[values.codes]
        has_several_words = spaces[is_present].mean() >= 1
        return "free text" if has_several_words else "an identifier"
    return ""


def remarks(cells: Cells, values: Values, column: Column) -> list[str]:
    """Notes on values that were read, but perhaps not as they were meant."""
    if column.kind == "date" and not cells.typed and has_short_year(cells).any():
        return [
            f"Column {column.name!r} has two-digit years, and is read as {column.low} to {column.high}. If that is "
            "wrong, write them with four digits."
        ]
    if column.kind != "number" or isinstance(values, Categories):
        return []
    bounds = inlier_range(without_missing(values))
    if bounds is None:
        return []
    low, high = bounds
    first = np.argmax((values < low) | (values > high))
    line = cells.series.index[first]
    return [
        f"{cells.source}, line {line}, column {column.name!r}: {values[first]:g} is far beyond the "
        f"other values, which run from {low:g} to {high:g}. Mend it, or list it under `missing`."
    ]
