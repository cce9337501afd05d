"""Telling whole numbers that measure something, such as degrees, from whole numbers that name classes.

The columns change smoothly from one degree to the next, while class 17 is no more like class 18 than like any other.
"""

import numpy as np
import pandas as pd
from scipy.special import chdtrc, fdtrc

from evoensemble.data.screening.probes import input_matrix, shuffled_rows
from evoensemble.data.sources import TaskName

MOST_ROWS = 5000
DEGREE = 3
"""Of the polynomial in the target that counts as a smooth change."""
CHANCE = 1e-3
"""The level of the tests, before Bonferroni's correction for the number of inputs."""
MOSTLY_SMOOTH = 0.8
MOSTLY_ROUGH = 0.5
"""Between these two shares of smooth variance, the task is in doubt."""
LEAST_FILLED = 0.7
"""The share of the whole numbers in its range that a numeric target takes."""
LEAST_COUNT_AUTOCORRELATION = 0.6


def task_of_whole_numbers(target: np.ndarray, values: pd.DataFrame) -> TaskName | None:
    """The task that the table shows, or None if it shows both.

    Parameters
    ----------
    target : ndarray of shape (rows,)
        Whole numbers, of more than ten values.
    values : DataFrame of shape (rows, columns)
    """
    if not _is_contiguous(target):
        return "classification"
    rows = shuffled_rows(len(target))[:MOST_ROWS]
    _, codes, counts = np.unique(target[rows], return_inverse=True, return_counts=True)
    inputs = input_matrix(values.iloc[rows])
    inputs = inputs[:, inputs.any(axis=0)]
    rough_freedom = len(counts) - 1 - DEGREE
    if rough_freedom < 1 or len(rows) <= len(counts):
        return "classification"

    # An analysis of variance of each input: a polynomial in the target, the rest between its values, and noise.
    means = pd.DataFrame(inputs).groupby(codes).mean().to_numpy()
    between = counts @ np.square(means)
    powers = np.vander(np.linspace(-1, 1, len(counts))[codes], DEGREE + 1)
    orthogonal_powers, _ = np.linalg.qr(powers)
    smooth = np.square(orthogonal_powers.T @ inputs).sum(axis=0)
    tiny = np.finfo(float).eps * len(rows)
    rough = np.maximum(between - smooth, tiny)
    noise = np.maximum(np.square(inputs).sum(axis=0) - between, tiny) / (len(rows) - len(counts))
    level = CHANCE / max(1, inputs.shape[1])
    # `fdtrc` is the p-value of an F test.
    is_smooth = fdtrc(DEGREE, rough_freedom, (smooth / DEGREE) / (rough / rough_freedom)) < level
    is_rough = fdtrc(rough_freedom, len(rows) - len(counts), rough / rough_freedom / noise) < level

    if not is_smooth.any():
        if is_rough.any():
            return "classification"
        return "regression" if _has_smooth_histogram(counts) else "classification"
    smooth_part = smooth[is_smooth].sum()
    share = smooth_part / (smooth_part + (rough - rough_freedom * noise)[is_rough].sum())
    if share >= MOSTLY_SMOOTH:
        return "regression"
    return "classification" if share < MOSTLY_ROUGH else None


def _is_contiguous(target: np.ndarray) -> bool:
    """Whether few values are skipped, apart from the tails. Codes such as 101, 102, 201 and 202 skip most."""
    low, high = np.quantile(target, [0.05, 0.95])
    steps = np.diff(np.unique(target[(low <= target) & (target <= high)]))
    return not len(steps) or len(steps) * steps.min() >= LEAST_FILLED * steps.sum()


def _has_smooth_histogram(counts: np.ndarray) -> bool:
    """Whether some values are far more common than others, and neighbours are about as common as each other."""
    deviations = counts - counts.mean()
    if chdtrc(len(counts) - 1, deviations @ deviations / counts.mean()) > CHANCE:
        return False
    return bool(deviations[:-1] @ deviations[1:] >= LEAST_COUNT_AUTOCORRELATION * (deviations @ deviations))
