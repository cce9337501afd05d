"""Telling copies of a row from rows that are alike by chance.

A copy on the other side of a split is a leak. But in a table of a few categories, separate cases have the same values,
and so will new cases: holding all of them out together would test on combinations that the model should know.
"""

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

RARE_CHANCE = 0.1
"""A row is a copy if its values would meet again by chance less often than this."""
EXCESS_REPEATS = 3.0
"""In a table that repeats this many times as many rows as chance would, all that agree in their label are copies."""
FEW_VALUES = 20
"""A numeric column with no more different values than this is like a category."""
FEW_COMBINATIONS = 50
ROWS_PER_COMBINATION = 5
"""So few different rows, each so common, are a table of categories even if its columns restate each other."""
FEWEST_DIFFERENT_ROWS = 10
"""With fewer, there would be nothing to cut into folds."""


def group_copies(
    values: pd.DataFrame, labels: np.ndarray, groups: np.ndarray | None = None, times: np.ndarray | None = None
) -> np.ndarray | None:
    """`groups`, joined so that copies of a row share one.

    Parameters
    ----------
    values : DataFrame of shape (rows, columns)
        The columns that are learnt from, so that an identifier hides no copy.
    labels, groups, times : ndarray of shape (rows,)
        Rows of different times are not copies.

    Returns
    -------
    ndarray of shape (rows,), or None if there are neither groups nor copies.
    """
    values = values.reset_index(drop=True).set_axis(range(values.shape[1]), axis=1)
    if times is not None:
        values = values.assign(time=times)
    patterns = pd.factorize(pd.util.hash_pandas_object(values, index=False))[0]
    is_copy = _find_copies(values, patterns, labels)
    if not is_copy.any():
        return groups
    rows = np.arange(len(values))
    copies = np.where(is_copy, patterns, len(rows) + rows)
    if groups is None:
        return pd.factorize(copies)[0]
    joined = _join(groups, copies)
    # A row that turns up under many groups would chain them all into one, which no split could cut.
    largest_before = np.unique_counts(groups).counts.max()
    is_splittable = np.bincount(joined).max() <= max(len(rows) / 2, largest_before)
    return joined if is_splittable else groups


def _find_copies(values: pd.DataFrame, patterns: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """(rows,) booleans. `patterns` number the different rows."""
    repeats = np.bincount(patterns)[patterns]
    is_repeated = repeats > 1
    different_rows = patterns.max() + 1
    if not is_repeated.any() or _has_few_combinations(values, different_rows):
        return np.zeros(len(values), bool)
    frequencies = _frequencies(values, repeats)
    is_copy = is_repeated & (_chance_of_a_repeat(frequencies, len(values) - 1) < RARE_CHANCE)
    # Were the repeats copies, the table would hold only as many cases as it has different rows.
    if is_repeated.mean() > EXCESS_REPEATS * _chance_of_a_repeat(frequencies, different_rows).mean():
        labels_agree = pd.Series(labels).groupby(patterns).transform("nunique").to_numpy() == 1
        is_copy |= is_repeated & labels_agree
    return is_copy


def _has_few_combinations(values: pd.DataFrame, combinations: int) -> bool:
    if combinations < FEWEST_DIFFERENT_ROWS:
        return True
    are_few = combinations <= min(FEW_COMBINATIONS, len(values) / ROWS_PER_COMBINATION)
    return are_few and not any(_is_measurement(column) for _, column in values.items())


def _is_measurement(column: pd.Series) -> bool:
    return pd.api.types.is_numeric_dtype(column) and column.nunique() > FEW_VALUES


def _frequencies(values: pd.DataFrame, repeats: np.ndarray) -> np.ndarray:
    """(rows,) the probability of each row's values, if the columns were independent."""
    frequencies = np.ones(len(values))
    for _, column in values.items():
        codes = pd.factorize(column, use_na_sentinel=False)[0]
        counts = np.bincount(codes)[codes]
        if _is_measurement(column):
            counts = counts - repeats  # its own copies are no evidence that a measured value is common
        frequencies *= counts / len(values)
    return frequencies


def _chance_of_a_repeat(frequencies: np.ndarray, cases: int) -> np.ndarray:
    """That at least one of so many other cases has the same values, by Poisson's law."""
    return -np.expm1(-cases * frequencies)


def _join(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """(rows,) groups in which any two rows that share a `first` or a `second` group are together."""
    first_nodes = pd.factorize(first)[0]
    second_nodes = first_nodes.max() + 1 + pd.factorize(second)[0]
    nodes = second_nodes.max() + 1
    links = coo_array((np.ones(len(first)), (first_nodes, second_nodes)), shape=(nodes, nodes))
    _, component_of_node = connected_components(links, directed=False)
    return component_of_node[first_nodes].astype(np.int64)
