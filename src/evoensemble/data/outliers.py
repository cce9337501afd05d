"""Finding the few numbers that are so far from the rest that scaling by them would flatten a column."""

import numpy as np

LEAST_JUMP = 300
"""An outlier lies at least this many times as far from the median as any other number."""
ROWS_PER_OUTLIER = 20
"""At most one number in so many is an outlier."""
FEWEST_INLIERS = 5
SAMPLE_SIZE = 200


def inlier_range(numbers: np.ndarray) -> tuple[float, float] | None:
    """The range of the numbers without their outliers.

    Outliers lie beyond a jump in the sorted distances from the median. The longer the tail of the rest, the larger
    that jump must be, so a column that is merely skewed has none.

    Parameters
    ----------
    numbers : ndarray of shape (rows,)
        Without NaN.

    Returns
    -------
    (low, high), or None if there are no outliers.
    """
    most_outliers = max(1, len(numbers) // ROWS_PER_OUTLIER)
    if len(numbers) <= FEWEST_INLIERS or _is_spread_out(numbers, most_outliers):
        return None
    ordered = np.sort(numbers)
    offsets = np.abs(ordered - ordered[len(ordered) // 2])
    distances = np.sort(offsets[offsets > 0], kind="stable")  # two sorted runs, which this kind merges at once
    sure_inliers = max(FEWEST_INLIERS, len(distances) - most_outliers)
    tail = distances[sure_inliers - 1 :]  # the last sure inlier, and each possible outlier
    if len(tail) < 2:
        return None
    typical_distance = distances[(sure_inliers - 1) // 2]
    tail_length = np.maximum(1, tail[:-1] / typical_distance)
    jumps = np.flatnonzero(tail[1:] / tail[:-1] > LEAST_JUMP * tail_length)
    if not len(jumps):
        return None
    inliers = ordered[offsets <= tail[jumps[0]]]
    return float(inliers[0]), float(inliers[-1])


def _is_spread_out(numbers: np.ndarray, most_outliers: int) -> bool:
    """Whether there is no room for a jump, which most columns show without being sorted.

    Wherever the median lies, all numbers up to `low` or all from `high` on are at least half their gap from it. If
    those are too many to be outliers, an outlier would have to lie `LEAST_JUMP` times as far.
    """
    sample = np.sort(numbers[:: max(1, len(numbers) // SAMPLE_SIZE)])
    low = sample[len(sample) // 8]
    high = sample[-1 - len(sample) // 8]
    if LEAST_JUMP * (high - low) / 2 <= np.ptp(numbers):
        return False
    return bool(min(np.count_nonzero(numbers <= low), np.count_nonzero(numbers >= high)) > most_outliers)
