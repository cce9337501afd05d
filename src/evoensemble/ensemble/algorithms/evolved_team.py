"""For searches that evolve whole ensembles, whose pool is therefore laid out as ensembles already."""

import numpy as np

from evoensemble.ensemble.selection.base import Choice, Selection


def evolved_team(selection: Selection, *, members: int | None = None) -> Choice:
    """The first members of a growing ensemble, as many as give the lowest loss; or team evolution's best team.

    Parameters
    ----------
    selection : Selection
    members : int, optional
        For team evolution, the size of the ensembles that the pool holds one after the other. Without it, the pool is
        one ensemble, in the order in which it grew.
    """
    if members is None:
        prefixes = np.tri(len(selection))  # row i holds the first i + 1 members
        best_size = 1 + int(selection.losses(prefixes).argmin())
        return Choice(order=np.arange(len(selection)), size=best_size)
    ensembles = np.repeat(np.eye(len(selection) // members), members, axis=1)
    return Choice(weights=ensembles[selection.best(ensembles)])
