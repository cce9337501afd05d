"""A fitness heuristic. In a study: `fitness: ["examples.negative_correlation:negative_correlation"]`."""

import numpy as np

from evoensemble import Generation


def negative_correlation(generation: Generation, *, pull: float = 0.2) -> np.ndarray:
    """Own fitness, plus a reward for being right on the rows that most of the population gets wrong."""
    right = generation.outputs.argmax(axis=1) == generation.labels  # (genomes, rows)
    rarity = 1 - right.mean(axis=0)
    return generation.own_fitness() + pull * (right * rarity).mean(axis=1)
