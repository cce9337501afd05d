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
    """Put each member in the species of the nearest representative.

    While the budget lasts, the first member that is far from all representatives becomes one.

    Parameters
    ----------
    size : int
        The number of members.
    distances_from : callable
        Gives the distances from one member to all, of shape (size,).
    threshold : float
        The least distance that counts as far.
    budget : int
        The most species.
    existing : sequence of ndarray of shape (size,)
        The members' distances from each representative so far.

    Returns
    -------
    ndarray of shape (size,)
        The index of each member's species. The existing ones come first.
    """
    distances = list(existing) or [distances_from(0)]
    nearest = np.min(distances, axis=0)
    while len(distances) < budget:
        is_far = (nearest >= threshold) & (nearest > 0)  # even a threshold of 0 keeps identical members together
        if not is_far.any():
            break
        distances.append(distances_from(int(is_far.argmax())))
        nearest = np.minimum(nearest, distances[-1])
    return np.argmin(distances, axis=0)
