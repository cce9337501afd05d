"""Fitness for what a growing ensemble still gets wrong."""

import numpy as np

from evoensemble.search.generation import Generation
from evoensemble.utils.settings import LABELLED_ROWS, declare


@declare(reads=(), needs=(LABELLED_ROWS,), search="growing_team")
def residual(generation: Generation) -> np.ndarray:
    """How far a genome would lower the loss of an ensemble that grows. It implies `search: growing_team`."""
    return generation.gains()
