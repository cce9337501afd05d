"""Plain NEAT's fitness."""

import numpy as np

from evoensemble.core.parts import declare
from evoensemble.search.generation import Generation


@declare(reads=())
def control(generation: Generation) -> np.ndarray:
    """A genome's own accuracy, exp(−loss) or reward."""
    return generation.own_fitness()
