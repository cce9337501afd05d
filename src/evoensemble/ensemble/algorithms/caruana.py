"""Ensemble selection with replacement (Caruana, Niculescu-Mizil, Crew and Ksikes, 2004).

This is forward selection in which a member may be picked again. Its weight is the number of times that it was picked.
"""

from typing import Annotated, Literal

import numpy as np
from annotated_types import Ge

from evoensemble.ensemble.selection.base import Choice, Selection


def caruana(
    selection: Selection,
    *,
    rounds: Annotated[int, Ge(1)] = 50,
    criterion: Literal["metric", "loss"] = "metric",
    start: Annotated[int, Ge(0)] = 0,
) -> Choice:
    """From the `start` best members, add whichever most improves the `criterion`, with replacement, for `rounds`.

    Parameters
    ----------
    selection : Selection
    rounds : int, default=50
        The number of picks, those of `start` included.
    criterion : {"metric", "loss"}, default="metric"
        What a pick goes by: the score, or the metric's loss, which is smoother.
    start : int, default=0
        How many of the first picks are simply the best members, which guards against overfitting.
    """
    # Each round scores every candidate, so the budget is shared between the two.
    rounds = int(min(rounds, selection.budget**0.5))
    candidates = selection.shortlist(int(min(len(selection), selection.budget / rounds)))

    by_loss = criterion == "loss"
    each_alone = np.eye(len(selection))
    ranking = selection.losses(each_alone).argsort() if by_loss else selection.ranking

    ensemble = selection.greedy_ensemble()
    for member in ranking[: min(start, rounds)]:
        ensemble.add(int(member))
    while len(ensemble.order) < rounds:
        ensemble.add(ensemble.best_addition(candidates, by_loss=by_loss))
    return Choice(order=np.array(ensemble.order))
