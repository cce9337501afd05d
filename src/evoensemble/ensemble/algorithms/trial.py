"""Choosing among policies in the environment where they are used (Cully, Clune, Tarapore and Mouret, 2015)."""

from typing import Annotated

import numpy as np
from annotated_types import Ge

from evoensemble.ensemble.combiners.trial import Trial
from evoensemble.ensemble.selection.base import Choice, Selection
from evoensemble.utils.settings import EPISODES, declare


@declare(has_sizes=False, needs=(EPISODES,))
def trial(
    selection: Selection, *, members: Annotated[int, Ge(1)] | None = None, episodes: Annotated[int, Ge(1)] = 1
) -> Choice:
    """In each new environment, every member plays trial episodes and the best one acts alone.

    Until then, the best on the selection episodes acts.

    Parameters
    ----------
    selection : Selection
    members : int, optional
        Keep only this many of the best members. By default, all.
    episodes : int, default=1
        The trial episodes of each.
    """
    weights = np.zeros(len(selection))
    weights[selection.ranking[:members]] = 1
    return Choice(weights=weights, combiner=Trial(weights, chosen=int(selection.ranking[0]), episodes=episodes))
