"""Every team there is."""

from itertools import combinations, islice
from typing import Annotated

import numpy as np
from annotated_types import Ge

from evoensemble.ensemble.selection import Choice, Selection
from evoensemble.utils.errors import UserError

LARGEST_POOL = 20
TEAMS_AT_ONCE = 4096


def brute_force(selection: Selection, *, shortlist: Annotated[int, Ge(1)] | None = None) -> Choice:
    """The best team of each size, exactly, among at most 20 members: all of them, or the `shortlist` best."""
    members = np.sort(selection.ranking[:shortlist])
    if len(members) > (limit := largest_pool(selection.budget)):
        raise UserError(
            f"brute_force takes at most {limit} members here, and this pool has {len(members)}. "
            f"Give it `shortlist: {limit}` or fewer, or use greedy1."
        )
    best = []
    for size in range(1, len(members) + 1):
        teams, winners = combinations(members.tolist(), size), []
        while batch := list(islice(teams, TEAMS_AT_ONCE)):
            weights = np.zeros((len(batch), len(selection)), np.float32)
            np.put_along_axis(weights, np.array(batch), 1, axis=1)
            winners.append(weights[selection.best(weights)])
        best.append(winners[selection.best(np.array(winners))])
    return Choice(teams=np.array(best))


def largest_pool(budget: float) -> int:
    return int(min(LARGEST_POOL, np.log2(budget + 1)))
