"""Row weights, of shape (rows,). Only their ratios matter, and None stands for equal ones.

A row of weight 0 is dropped where it is read, so every weight here is positive.
"""

import numpy as np

LIGHTEST = 1e-12
"""The least weight, as a share of the heaviest. Anything less would vanish in float32's products."""


def relative(weights: np.ndarray | None) -> np.ndarray | None:
    """The weights with a mean of 1, or None if they are all equal.

    They are rounded to float32 on the way. Otherwise the last bit of a change of scale would steer evolution elsewhere.
    """
    if weights is None or not len(weights):
        return None
    shares = (weights / weights.max()).clip(min=LIGHTEST)
    rounded = shares.astype(np.float32).astype(np.float64)
    return rounded / rounded.mean() if np.ptp(rounded) else None


def part_of(weights: np.ndarray | None, positions: np.ndarray | slice) -> np.ndarray | None:
    """The weights of the rows at these `positions`."""
    return None if weights is None else weights[positions]


def or_ones(weights: np.ndarray | None, count: int) -> np.ndarray:
    """The weights of `count` rows as an array, even if they are equal."""
    return np.ones(count) if weights is None else weights


def class_balanced(labels: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The weights, scaled so that those of each class add up to 1."""
    class_totals = np.bincount(labels, weights)
    return weights / class_totals[labels]


def resampled(weights: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Draw as many rows as there are, by systematic resampling.

    Evenly spaced points with one random offset are laid over the cumulative weights. So each row is drawn as often as
    its share calls for, to within one.

    Returns
    -------
    ndarray of shape (rows,)
        Positions, in rising order.
    """
    points = (np.arange(len(weights)) + rng.random()) / len(weights)
    ends = weights.cumsum() / weights.sum()
    return ends[:-1].searchsorted(points, side="right")  # without the last end, which rounding may leave below 1
