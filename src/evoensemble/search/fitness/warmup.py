"""The report's warm-up."""

import numpy as np

from evoensemble.search.generation import Generation


def warmup(generation: Generation) -> np.ndarray:
    """A blend that moves in a straight line from a genome's own fitness towards its teams'."""
    settings = generation.settings
    first, last = settings.warmup_first_weight, settings.warmup_last_weight
    weight = first
    if last != first:
        length = settings.warmup_generations or generation.last
        weight += (last - first) * min(1.0, (generation.number - 1) / max(1, length - 1))
    return (1 - weight) * generation.own_fitness() + weight * generation.ensemble_fitness()
