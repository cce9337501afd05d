"""The report's constituent ensemble evaluation."""

import numpy as np

from evoensemble.search.generation import Generation
from evoensemble.search.sampling import TeamSettings
from evoensemble.utils.settings import declare


@declare(reads=(TeamSettings,))
def ensemble(generation: Generation) -> np.ndarray:
    """How well a genome's teams do: ACEA, ACEL or ACER."""
    return generation.ensemble_fitness()
