"""The constituent ensemble evaluation of Horn et al."""

import numpy as np

from evoensemble.search.generation import Generation
from evoensemble.search.sampling import TeamSettings
from evoensemble.utils.settings import declare


@declare(reads=(TeamSettings,))
def ensemble(generation: Generation) -> np.ndarray:
    """The average accuracy, loss or reward of the ensembles that a genome is in: ACEA, ACEL or ACER."""
    return generation.ensemble_fitness()
