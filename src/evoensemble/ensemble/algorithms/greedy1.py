"""The report's Greedy 1."""

import math

import numpy as np

from evoensemble.ensemble.selection import Choice, Selection


def greedy1(selection: Selection) -> Choice:
    """Add the member that most improves the team, without replacement."""
    left = np.arange(len(selection))
    if len(left) ** 2 > 2 * selection.budget:
        left = np.sort(selection.ranking[: int(math.sqrt(2 * selection.budget))])
    team = selection.new_team()
    while len(left):
        team.add(team.best_addition(left))
        left = left[left != team.order[-1]]
    return Choice(order=np.array(team.order))
