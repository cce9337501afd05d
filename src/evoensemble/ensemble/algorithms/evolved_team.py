"""The result of a search that evolves whole teams."""

import numpy as np

from evoensemble.ensemble.selection import Choice, Selection


def evolved_team(selection: Selection, *, members: int | None = None) -> Choice:
    """A growing team's first members, as many as have the lowest loss; or the best team of team evolution."""
    if members is None:
        losses = selection.losses(np.tri(len(selection)))
        return Choice(order=np.arange(len(selection)), size=1 + int(losses.argmin()))
    teams = np.repeat(np.eye(len(selection) // members), members, axis=1)  # the pool holds one after the other
    return Choice(weights=teams[selection.best(teams)])
