"""Residual fitness, for control."""

import numpy as np

from evoensemble.search.generation import Generation
from evoensemble.utils.settings import EPISODES, declare


@declare(reads=(), needs=(EPISODES,), search="specialists")
def excess(generation: Generation) -> np.ndarray:
    """How far a policy beats the ensemble's best member in each context. It implies `search: specialists`."""
    return generation.gains()
