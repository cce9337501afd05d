"""The result of team evolution."""

import numpy as np

from evoensemble.ensembling.selection import Choice, Selection


def evolved_team(selection: Selection, *, members: int) -> Choice:
    """The best of the teams that the pool holds one after the other, each of that many `members`."""
    teams = np.repeat(np.eye(len(selection) // members), members, axis=1)
    return Choice(weights=teams[selection.best(teams)])
