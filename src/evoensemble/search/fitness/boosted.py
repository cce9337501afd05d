"""Fitness for the rows that the ensemble gets wrong."""

from typing import Annotated

import numpy as np
from annotated_types import Ge

from evoensemble.search.generation import Generation
from evoensemble.search.sampling import TeamSettings
from evoensemble.utils.settings import LABELLED_ROWS, declare


@declare(reads=(TeamSettings,), needs=(LABELLED_ROWS,))
def boosted(generation: Generation, *, boost: Annotated[float, Ge(0)] = 1.0) -> np.ndarray:
    """Own fitness, with a row counting 1 + `boost` times if the ensemble of the fittest genomes gets it wrong."""
    team_size = generation.teams.shape[1]
    fittest = np.argsort(-generation.own_fitness(), kind="stable")[:team_size]
    return generation.own_fitness(1 + boost * generation.mistakes(fittest))
