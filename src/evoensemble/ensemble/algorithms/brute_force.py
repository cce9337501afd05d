"""Exhaustive search over the subsets of a small pool."""

from itertools import combinations, islice
from typing import Annotated

import numpy as np
from annotated_types import Ge

from evoensemble.ensemble.selection.base import Choice, Selection
from evoensemble.utils.errors import UserError

LARGEST_POOL = 20
ENSEMBLES_PER_BATCH = 4096


def brute_force(selection: Selection, *, shortlist: Annotated[int, Ge(1)] | None = None) -> Choice:
    """The best ensemble of each size, exactly, among at most 20 members: all of them, or the `shortlist` best."""
    candidates = selection.shortlist(shortlist or len(selection))
    limit = largest_pool(selection.budget)
    if len(candidates) > limit:
        raise UserError(
            f"brute_force takes at most {limit} members here, and this pool has {len(candidates)}. "
            f"Give it `shortlist: {limit}` or fewer, or use greedy1."
        )
    sizes = range(1, len(candidates) + 1)
    return Choice(teams=np.array([_best_subset(selection, candidates, size) for size in sizes]))


def largest_pool(budget: float) -> int:
    """The most members whose subsets can all be scored within `budget`. A pool of n has 2ⁿ − 1."""
    return int(min(LARGEST_POOL, np.log2(budget + 1)))


def _best_subset(selection: Selection, candidates: np.ndarray, size: int) -> np.ndarray:
    """(members,) the weights of the best ensemble of `size` of the `candidates`."""
    subsets = combinations(candidates.tolist(), size)
    batch_winners = []
    while batch := list(islice(subsets, ENSEMBLES_PER_BATCH)):
        weights = np.zeros((len(batch), len(selection)), np.float32)
        np.put_along_axis(weights, np.array(batch), 1, axis=1)
        batch_winners.append(weights[selection.best(weights)])
    return batch_winners[selection.best(np.array(batch_winners))]
