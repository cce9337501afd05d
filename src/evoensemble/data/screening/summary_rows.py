"""Finding the totals, subtotals and averages that a spreadsheet keeps among its rows.

A word alone proves nothing, since `Average` may be a rating and `Total` a company. The target must add up too.
"""

import numpy as np
import pandas as pd

from evoensemble.data.parsing.plain_numbers import has_letters

SUMMARY_WORD = (
    r"(?i)\b(?:(?:sub)?totals?|sum|average|avg|mean|median|overall|totaal|totale|(?:zwischen)?summe|gesamt)\b"
)
TOTAL_ALONE = r"(?i)\W*(?:grand |sub-? ?)?(?:totals?|sum)\W*"
TOLERANCE = 1e-3
"""Relative. A total may have been worked out before its parts were rounded."""
EXACT = 1e-9
MOST_OF_THEM = 0.8
"""The share of the rows with one summary word that must add up, for all of them to be summaries."""
MOST_MARKED = 0.4
"""Each summary has at least two parts, so a word in a greater share of the rows is a category."""
FEWEST_PARTS = 3
FEWEST_PARTS_OF_TOTAL = 8
LEAST_EXCESS = 1.5
"""How many times its largest part a sum must be, where nothing else marks it as one."""


def find_summary_rows(cells: pd.DataFrame, target: np.ndarray) -> np.ndarray:
    """Which rows sum up others.

    Parameters
    ----------
    cells : DataFrame of shape (rows, columns)
        The table before its columns are parsed, in the order of the file.
    target : ndarray of shape (rows,)
        Floats.

    Returns
    -------
    ndarray of shape (rows,), of booleans
    """
    if len(target) < FEWEST_PARTS:
        return np.zeros(len(target), bool)
    is_summary = _labelled(cells, target)
    rest = np.flatnonzero(~is_summary)
    is_summary[rest] = _subtotals(target[rest])
    rest = np.flatnonzero(~is_summary)
    is_summary[rest] = _grand_total(target[rest])
    return is_summary


def _labelled(cells: pd.DataFrame, target: np.ndarray) -> np.ndarray:
    """(rows,) whether each is marked by a word such as `Total`, and has a target to match."""
    texts = [column.astype("str") for _, column in cells.items() if column.dtype.kind in "OUT"]
    marks = [(column, _has_summary_word(column)) for column in texts if has_letters(column)]
    marks = [(column, is_marked) for column, is_marked in marks if 0 < is_marked.mean() < MOST_MARKED]
    is_summary = np.zeros(len(target), bool)
    for column, is_marked in marks:
        fits = _sums_up(target, is_marked, [text for text in texts if text is not column])
        is_far_above = np.abs(target) > LEAST_EXCESS * np.abs(target[~is_marked]).max()
        is_lone_total = column.str.fullmatch(TOTAL_ALONE).to_numpy(bool) & (is_marked.sum() <= FEWEST_PARTS)
        fits |= is_lone_total & is_far_above  # a total that was not kept up to date
        shares = pd.Series(fits[is_marked]).groupby(column.to_numpy()[is_marked]).transform("mean")
        is_summary[is_marked] |= shares.to_numpy() >= MOST_OF_THEM
    return is_summary


def _has_summary_word(column: pd.Series) -> np.ndarray:
    """(rows,) booleans. Each distinct text is searched once."""
    codes, texts = pd.factorize(column, use_na_sentinel=False)
    return texts.str.contains(SUMMARY_WORD)[codes]


def _sums_up(target: np.ndarray, is_marked: np.ndarray, categories: list[pd.Series]) -> np.ndarray:
    """(rows,) whether each is the sum, mean or median of unmarked rows: all, those next to it, or its category."""
    parts = pd.Series(np.where(is_marked, np.nan, target))
    follows_mark = np.r_[False, is_marked[:-1]]
    blocks = [
        np.zeros(len(target), int),  # the whole table
        np.cumsum(~is_marked & follows_mark),  # a summary with the rows above it
        np.cumsum(is_marked & ~follows_mark),  # a summary with the rows below it
        *(pd.factorize(column)[0] for column in categories),
    ]
    fits = np.zeros(len(target), bool)
    for block in blocks:
        grouped = parts.groupby(block)
        has_parts = grouped.transform("count").to_numpy() > 0
        for statistic in "sum", "mean", "median":
            fits |= has_parts & np.isclose(target, grouped.transform(statistic), rtol=TOLERANCE, atol=0)
    return fits


def _subtotals(target: np.ndarray) -> np.ndarray:
    """(rows,) whether each is exactly the sum of the rows since the last such row. One alone could be chance."""
    is_subtotal = np.zeros(len(target), bool)
    start = 0
    while len(target) - start > FEWEST_PARTS:
        rest = target[start:]
        parts = rest[:-1]
        is_sum = np.isclose(rest[1:], parts.cumsum(), rtol=EXACT, atol=0)
        is_sum &= np.cumsum(parts != 0) >= FEWEST_PARTS
        is_sum &= np.abs(rest[1:]) >= LEAST_EXCESS * np.maximum.accumulate(np.abs(parts))
        if not is_sum.any():
            break
        start += int(np.argmax(is_sum)) + 2
        is_subtotal[start - 1] = True
    covers_table = is_subtotal.sum() >= 2 and start > len(target) / 2
    return is_subtotal & covers_table


def _grand_total(target: np.ndarray) -> np.ndarray:
    """(rows,) whether each is the sum of all the others, wherever it stands."""
    is_total = np.zeros(len(target), bool)
    if np.count_nonzero(target) > FEWEST_PARTS_OF_TOTAL:
        largest = np.argmax(np.abs(target))
        parts = np.delete(target, largest)
        is_sum = np.isclose(target[largest], parts.sum(), rtol=TOLERANCE, atol=0)
        is_total[largest] = is_sum and abs(target[largest]) >= 2 * LEAST_EXCESS * np.abs(parts).max()
    return is_total
