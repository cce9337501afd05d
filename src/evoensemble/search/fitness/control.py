"""Plain NEAT's fitness."""

import numpy as np

from evoensemble.search.generation import Generation
from evoensemble.utils.settings import declare


@declare(reads=())
def control(generation: Generation) -> np.ndarray:
    """A genome's own accuracy, exp(−loss) or reward."""
    return generation.own_fitness()
