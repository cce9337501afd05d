"""Finding a column, such as the patient, whose rows are repeated looks at one case.

A shop's number repeats too, but its rows are separate cases and new rows will share it. What tells the two apart is
how alike the rows of one key are. That is measured as agreement: 1 if they are the same, and 0 if they differ as much
as any two rows. The column's name only settles how much agreement is asked for.
"""

import math
from typing import NamedTuple

import numpy as np
import pandas as pd

from evoensemble.data.parsing.kinds import IDENTIFIER
from evoensemble.data.parsing.values import has_fractions
from evoensemble.data.screening.probes import is_numeric, shuffled_rows, words_of

PEOPLE = {"patient", "subject", "participant", "person", "respondent", "volunteer", "donor", "speaker", "animal"}
SHARED_KEYS = {"shop", "store", "branch", "product", "item", "sku", "brand", "city", "region", "zip", "postcode"}

FEWEST_KEYS = 10
FEWEST_PAIRS = 20
FEWEST_REPEATS = 0.1
"""The share of the rows that must repeat an earlier row's key."""
LARGEST_GROUP = 0.25
"""As a share of the rows."""
FEW_ROWS_PER_KEY = 20
MOST_PAIRS = 2000
STANDARD_ERRORS = 3.5

# Levels of agreement.
SLIGHT = 0.25
PARTIAL = 0.5
CLOSE = 0.75
NEAR_COPIES = 0.9
IDENTICAL = 0.95


class Group(NamedTuple):
    """A column that may be the group. Its fields are in the order in which they decide between two such columns."""

    is_named: bool
    is_code: bool
    """Whether its values are mere names. A number such as an income can mark a person too, and is a useful feature."""
    agreement: float
    name: str


class Pairs(NamedTuple):
    """(pairs,) positions of rows, and of three partners for each."""

    rows: np.ndarray
    same_key: np.ndarray
    next_key: np.ndarray
    """A row of the key that is next in sorted order."""
    any_key: np.ndarray


def find_group(keys: pd.DataFrame, values: pd.DataFrame, labels: np.ndarray) -> Group | None:
    """The column of `keys` that marks repeated cases, if there is one.

    Parameters
    ----------
    keys : DataFrame of shape (rows, candidates)
        Text, or floats.
    values : DataFrame of shape (rows, columns)
        The features.
    labels : ndarray of shape (rows,)
        Integer classes, or floats.
    """
    candidates = [key for _, key in keys.items() if not _is_measurement(key)]
    if not candidates:
        return None
    order = shuffled_rows(len(labels))
    target = pd.Series(labels).rank().to_numpy() if labels.dtype.kind == "f" else labels
    found = [_as_group(key, order, values, target) for key in candidates]
    return max(filter(None, found), default=None)


def group_numbers(key: pd.Series) -> np.ndarray:
    """(rows,) integers. A row without a key is a group of its own."""
    codes = pd.factorize(key)[0]
    return np.where(codes < 0, len(codes) + np.arange(len(codes)), codes)


def _is_measurement(key: pd.Series) -> bool:
    return is_numeric(key) and has_fractions(key.to_numpy())


def _as_group(key: pd.Series, order: np.ndarray, values: pd.DataFrame, target: np.ndarray) -> Group | None:
    """The column `key` as a group, if the rows that share a value agree enough in their target and their features."""
    codes = pd.factorize(key, sort=True)[0]
    sizes = np.bincount(codes + 1)[1:]  # without the code -1
    if len(sizes) < FEWEST_KEYS or sizes.max() > LARGEST_GROUP * len(codes):
        return None
    if sizes.sum() - len(sizes) < max(FEWEST_PAIRS, FEWEST_REPEATS * len(codes)):
        return None
    pairs = _pairs(codes, sizes, order)
    target_agreement = 1 - _relative_distances(target, pairs)[0]
    if target_agreement < max(SLIGHT, STANDARD_ERRORS / np.sqrt(len(pairs.rows))):
        return None  # knowing one row of a key does not give the others away

    name = str(key.name)
    words = words_of(name)
    is_named = bool(IDENTIFIER.search(name) or words & PEOPLE)
    is_code = is_named or not is_numeric(key) or key.max() - key.min() < 2 * len(sizes)
    label_codes = pd.factorize(target)[0]
    has_one_label = 1 - _relative_distances(label_codes, pairs)[0] >= IDENTICAL
    if has_one_label and len(sizes) < 2 * (label_codes.max() + 1) and target.dtype.kind != "f":
        return None  # another name for the class
    has_few_rows = sizes.mean() <= FEW_ROWS_PER_KEY
    agreement = _row_agreement(values.drop(columns=name, errors="ignore"), pairs)

    # A person's name needs little evidence, and a key that new rows are likely to share needs much.
    if words & PEOPLE:
        needed = 0 if has_few_rows else SLIGHT
    elif words & SHARED_KEYS or not has_few_rows:
        needed = NEAR_COPIES
    elif has_one_label:
        needed = 0 if is_named else SLIGHT
    else:
        needed = PARTIAL if is_code and target_agreement >= CLOSE else CLOSE
    return Group(is_named, is_code, agreement, name) if agreement >= needed else None


def _pairs(codes: np.ndarray, sizes: np.ndarray, order: np.ndarray) -> Pairs:
    """Up to `MOST_PAIRS`, from each row's key in `codes`, each key's number of rows, and a random order of the rows."""
    has_key = codes >= 0
    if not has_key.all():
        order = order[has_key[order]]
    # NumPy sorts small integers several times as fast.
    by_key = np.argsort(codes.astype(np.min_scalar_type(len(sizes)))[order], kind="stable")
    has_next = np.ones(len(order), bool)
    has_next[sizes.cumsum() - 1] = False  # the last row of each key
    places = np.flatnonzero(has_next)
    places = places[:: math.ceil(len(places) / MOST_PAIRS)]
    rows = order[by_key[places]]
    steps = sizes[codes[rows]]
    in_next_key = np.where(places + steps < len(order), places + steps, places - steps)
    return Pairs(
        rows=rows,
        same_key=order[by_key[places + 1]],
        next_key=order[by_key[in_next_key]],
        any_key=order[::-1][: len(rows)],
    )


def _row_agreement(values: pd.DataFrame, pairs: Pairs) -> float:
    """The agreement of rows that share a key, averaged over the columns. It is 0 where chance could explain it."""
    columns = [
        column.rank().to_numpy() if is_numeric(column) else pd.factorize(column)[0] for _, column in values.items()
    ]
    # Exact copies agree under any column, and are kept together in any case.
    differs = np.zeros(len(pairs.rows), bool)
    for column in columns:
        differs |= _distances(column, pairs.rows, pairs.same_key) > 0
    if differs.sum() < FEWEST_PAIRS:
        return 0.0
    pairs = Pairs(*(rows[differs] for rows in pairs))
    same_key, next_key = np.mean([_relative_distances(column, pairs) for column in columns], axis=0)
    # Rows of one age are alike, but so are those of the next age. An identifier's neighbours are unrelated.
    agreement = 1 - same_key / min(1, next_key) if next_key else 0.0
    return agreement if agreement >= STANDARD_ERRORS / np.sqrt(differs.sum() * len(columns)) else 0.0


def _relative_distances(column: np.ndarray, pairs: Pairs) -> tuple[float, float]:
    """To a row of the same key and to one of the next key, as shares of the distance to any row."""
    means = []
    for partners in pairs.same_key, pairs.next_key, pairs.any_key:
        distances = _distances(column, pairs.rows, partners)
        distances = distances[~np.isnan(distances)]
        if not len(distances):
            return 1.0, 1.0
        means.append(distances.mean())
    same_key, next_key, any_key = means
    return (same_key / any_key, next_key / any_key) if any_key else (1.0, 1.0)


def _distances(column: np.ndarray, rows: np.ndarray, partners: np.ndarray) -> np.ndarray:
    """Floats are ranks, and integers are categories."""
    differences = column[rows] - column[partners]
    return np.square(differences) if column.dtype.kind == "f" else (differences != 0).astype(float)
