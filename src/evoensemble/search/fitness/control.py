"""Plain NEAT's fitness."""

import numpy as np

from evoensemble.search.generation import Generation


def control(generation: Generation) -> np.ndarray:
    """A genome's own accuracy, exp(−loss) or reward."""
    return generation.own_fitness()
