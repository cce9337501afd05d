"""Grouping by distance, for evolution and for the round robin."""

from collections.abc import Callable, Sequence

import numpy as np


def speciate(
    size: int,
    distances_from: Callable[[int], np.ndarray],
    threshold: float,
    budget: int,
    existing: Sequence[np.ndarray] = (),
) -> np.ndarray:
    """(size,) the species of each member: that of the nearest representative.

    `existing` holds the members' distances from the representatives so far. While the budget lasts, the first member
    at `threshold` or more from all representatives becomes one.
    """
    rows = list(existing) or [distances_from(0)]
    nearest = np.min(rows, axis=0)
    while len(rows) < budget and (far := (nearest >= threshold) & (nearest > 0)).any():
        rows.append(distances_from(int(far.argmax())))
        nearest = np.minimum(nearest, rows[-1])
    return np.argmin(rows, axis=0)
