"""An ensembling algorithm. In a study: `ensembling: [{name: "examples.backward:backward", start: 15}]`."""

import numpy as np

from evoensemble import Choice, Selection


def backward(selection: Selection, *, start: int = 20) -> Choice:
    """Start from the `start` best members, and keep dropping the one that is missed least."""
    team = np.zeros(len(selection))
    team[selection.ranking[:start]] = 1
    teams = [team]
    while team.sum() > 1:
        smaller = team - np.eye(len(selection))[team > 0]  # a row for each member that could go
        team = smaller[selection.scores(smaller).argmax()]
        teams.append(team)
    return Choice(teams=np.array(teams))
