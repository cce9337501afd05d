"""Ensemble selection with replacement (Caruana, Niculescu-Mizil, Crew and Ksikes, 2004)."""

from typing import Annotated, Literal

import numpy as np
from annotated_types import Ge

from evoensemble.ensemble.selection import Choice, Selection


def caruana(
    selection: Selection,
    *,
    rounds: Annotated[int, Ge(1)] = 50,
    criterion: Literal["metric", "loss"] = "metric",
    start: Annotated[int, Ge(0)] = 0,
) -> Choice:
    """From the `start` best members, add whichever most improves the `criterion`, with replacement, for `rounds`."""
    rounds = int(min(rounds, selection.budget**0.5))
    candidates = np.sort(selection.ranking[: int(min(len(selection), selection.budget / rounds))])
    ranking = selection.losses(np.eye(len(selection))).argsort() if criterion == "loss" else selection.ranking
    team = selection.new_team()
    for member in ranking[: min(start, rounds)]:
        team.add(int(member))
    while len(team.order) < rounds:
        team.add(team.best_addition(candidates, by_loss=criterion == "loss"))
    return Choice(order=np.array(team.order))
