"""Finding the few targets that cannot be measurements: typos, and codes such as -999."""

import re

import numpy as np
import pandas as pd

from evoensemble.data.screening.probes import is_numeric

FEWEST_INLIERS = 20
MOST_TYPOS = 5
MOST_TYPOS_SHARE = 0.002
"""Up to that many rows may be typos, or this share of the rows if it is more."""
MOST_CODES_SHARE = 0.3
LEAST_JUMP = 10.0
LEAST_JUMP_TO_CODE = 3.0
"""How many times as far from the median as any other value a typo must lie, and a code."""
CHANCE = 1e-4
"""How seldom a long tail may make a jump, for that jump to mark outliers."""
NINES = re.compile(r"-?9{2,}(?:\.9+|\.0)")
"""A float such as -999.0 or 99.99."""
LEAST_CORRELATION = 0.5


def find_outlying_targets(values: pd.DataFrame, target: np.ndarray) -> np.ndarray:
    """Which targets lie far beyond what the tail of the others, or a column, accounts for.

    Parameters
    ----------
    values : DataFrame of shape (rows, columns)
    target : ndarray of shape (rows,)
        Floats.

    Returns
    -------
    ndarray of shape (rows,), of booleans
    """
    is_outlying = _missing_codes(target)
    rest = np.flatnonzero(~is_outlying)
    is_typo = _typos(target[rest])
    if is_typo.any():
        is_outlying[rest] = is_typo & ~_is_explained(values.iloc[rest], target[rest], is_typo)
    return is_outlying


def _missing_codes(target: np.ndarray) -> np.ndarray:
    """Rows of nines, which stand for a missing value."""
    distinct = np.unique(target)
    ends = [*distinct[:MOST_TYPOS], *distinct[-MOST_TYPOS:]]
    nines = [value for value in ends if NINES.fullmatch(str(value))]
    inliers = target[~np.isin(target, nines)]
    if not nines or len(inliers) < max(FEWEST_INLIERS, (1 - MOST_CODES_SHARE) * len(target)):
        return np.zeros(len(target), bool)
    centre = np.median(inliers)
    reach = LEAST_JUMP_TO_CODE * np.abs(inliers - centre).max()
    are_prices = np.mean(np.floor(inliers) % 10 == 9) > 0.5  # such as 199 and 299, beside which 999 is no code
    codes = []
    for value in nines:
        is_only_negative = value < 0 <= inliers.min()
        is_far = reach > 0 and abs(value - centre) > reach
        if is_only_negative or (is_far and not are_prices):
            codes.append(value)
    return np.isin(target, codes)


def _typos(target: np.ndarray) -> np.ndarray:
    """Rows beyond a jump in the distances from the median.

    In a Pareto tail, the logarithms of successive distances differ by an exponential variable. Hill's estimator gives
    its scale from the distances below the jump, so the longer the tail, the larger the jump must be.
    """
    offsets = np.abs(target - np.median(target))
    offsets[target == 0] = 0  # nothing sold, or nothing claimed, is never a typo
    logs = np.log(np.sort(offsets[offsets > 0])[::-1])
    most = min(max(MOST_TYPOS, int(MOST_TYPOS_SHARE * len(target))), len(logs) - FEWEST_INLIERS - 1)
    jumps = -np.diff(logs[: max(0, most + 1)])
    for count in 1 + np.flatnonzero(jumps > np.log(LEAST_JUMP))[::-1]:
        tail = logs[count : count + FEWEST_INLIERS + 1]
        scale = np.mean(tail[:-1] - tail[-1])
        if jumps[count - 1] > -np.log(CHANCE) * scale:
            return offsets > np.exp((logs[count - 1] + logs[count]) / 2)
    return np.zeros(len(target), bool)


def _is_explained(values: pd.DataFrame, target: np.ndarray, is_typo: np.ndarray) -> np.ndarray:
    """(rows,) whether a column that the target follows is far out too, as a giant firm's staff is beside its sales."""
    is_explained = np.zeros(len(target), bool)
    ranks = pd.Series(target[~is_typo]).rank()
    for _, column in values.items():
        if not is_numeric(column):
            continue
        inliers = pd.Series(column.to_numpy()[~is_typo])
        centre = inliers.median()
        reach = 2 * (inliers - centre).abs().max()
        is_far = ((column - centre).abs() > reach).to_numpy()
        if not is_far.any():
            continue
        if inliers.nunique() == 1:  # a flag that these rows alone have
            is_explained |= is_far & (is_far.sum() > 1)
        elif abs(ranks.corr(inliers.rank())) >= LEAST_CORRELATION:
            is_explained |= is_far
    return is_explained
