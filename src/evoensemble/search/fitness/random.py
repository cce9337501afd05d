"""No selection."""

import numpy as np

from evoensemble.search.generation import Generation
from evoensemble.utils.settings import declare


@declare(reads=())
def random(generation: Generation) -> np.ndarray:
    """Chance alone decides which genomes breed: a control for what evolution adds."""
    return generation.rng.random(len(generation))
