"""The control: what a team of each size scores when nobody chooses it."""

import math
from itertools import combinations
from typing import Annotated

import numpy as np
from annotated_types import Ge

from evoensemble.ensemble.choosing import spaced_sizes
from evoensemble.ensemble.selection import Choice, Selection


def random(selection: Selection, *, teams: Annotated[int, Ge(1)] = 100) -> Choice:
    """The mean score of up to `teams` distinct random teams of each size."""
    members = len(selection)
    sizes = spaced_sizes(members, math.sqrt(selection.budget) / 3)
    affordable = max(1, int(min(teams, selection.budget / (10 * len(sizes)))))
    return Choice(samples=np.vstack([_distinct_teams(members, size, affordable, selection.rng) for size in sizes]))


def _distinct_teams(members: int, size: int, count: int, rng: np.random.Generator) -> np.ndarray:
    if math.comb(members, size) <= count:
        return np.array([np.bincount(team, minlength=members) > 0 for team in combinations(range(members), size)])
    found: dict[bytes, None] = {}
    while len(found) < count:
        drawn = rng.permuted(np.tile(np.arange(members) < size, (count, 1)), axis=1)
        found |= dict.fromkeys(drawn.view(f"V{members}").ravel().tolist())
    return np.frombuffer(b"".join(found), bool).reshape(-1, members)[:count]
