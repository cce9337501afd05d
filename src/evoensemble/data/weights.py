"""Row weights. Only their ratios matter, and None stands for equal ones.

A row of weight 0 is dropped where it is read, so every weight here is positive.
"""

import numpy as np

LIGHTEST = 1e-12
"""Beside the heaviest row. Anything less would vanish in float32's products."""


def relative(weights: np.ndarray | None) -> np.ndarray | None:
    """With a mean of 1. They are rounded, or the last bit of a change of scale would steer evolution elsewhere."""
    if weights is None or not len(weights):
        return None
    rounded = (weights / weights.max()).clip(LIGHTEST).astype(np.float32).astype(np.float64)
    return rounded / rounded.mean() if np.ptp(rounded) else None


def part_of(weights: np.ndarray | None, positions: np.ndarray | slice) -> np.ndarray | None:
    return None if weights is None else weights[positions]


def or_ones(weights: np.ndarray | None, count: int) -> np.ndarray:
    return np.ones(count) if weights is None else weights


def evened(labels: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """So that each class weighs 1 in all."""
    return weights / np.bincount(labels, weights)[labels]


def resampled(weights: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """As many positions as rows, in rising order. Each row comes as often as its share calls for, to within one."""
    steps = (np.arange(len(weights)) + rng.random()) / len(weights)
    return (weights.cumsum() / weights.sum())[:-1].searchsorted(steps, side="right")
