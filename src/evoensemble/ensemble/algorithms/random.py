"""A baseline: what an ensemble of each size scores when its members are drawn at random."""

import math
from itertools import combinations
from typing import Annotated

import numpy as np
from annotated_types import Ge

from evoensemble.ensemble.selection.base import Choice, Selection, spaced_sizes

BUDGET_DIVISOR = 10
"""Every sample is scored on the test episodes too, so only a small part of a finite budget is used."""
SIZES_DIVISOR = 3
"""About the root of `BUDGET_DIVISOR`: the saving is shared between fewer sizes, and fewer samples of each."""


def random(selection: Selection, *, teams: Annotated[int, Ge(1)] = 100) -> Choice:
    """The mean score of up to `teams` distinct random ensembles of each size."""
    members = len(selection)
    sizes = spaced_sizes(members, math.sqrt(selection.budget) / SIZES_DIVISOR)
    affordable = selection.budget / (BUDGET_DIVISOR * len(sizes))
    count = max(1, int(min(teams, affordable)))
    samples = [_distinct_subsets(members, size=size, count=count, rng=selection.rng) for size in sizes]
    return Choice(samples=np.vstack(samples))


def _distinct_subsets(members: int, *, size: int, count: int, rng: np.random.Generator) -> np.ndarray:
    """(subsets, members) masks of `count` different subsets of one `size`, or of all if there are no more."""
    if math.comb(members, size) <= count:
        subsets = combinations(range(members), size)
        return np.array([np.bincount(subset, minlength=members) > 0 for subset in subsets])

    unshuffled = np.tile(np.arange(members) < size, (count, 1))
    found: dict[bytes, None] = {}  # a set that keeps its order
    while len(found) < count:
        masks = rng.permuted(unshuffled, axis=1)
        masks_as_bytes = masks.view(f"V{members}").ravel().tolist()
        found |= dict.fromkeys(masks_as_bytes)
    return np.frombuffer(b"".join(found), bool).reshape(-1, members)[:count]
