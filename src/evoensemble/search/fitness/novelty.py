"""Novelty search (Lehman and Stanley, 2011): fitness for behaving as no genome has lately.

The archive takes genomes at random, which Gomes et al. (2015) found better than taking the most novel. The blend with
own fitness is that of Cuccu and Gomez (2011). It is on by default, since novelty alone hardly learns a table.
"""

from typing import Annotated

import numpy as np
from annotated_types import Ge
from scipy.spatial.distance import cdist

from evoensemble.search.generation import Generation
from evoensemble.utils.settings import Chance, declare


@declare(reads=())
def novelty(
    generation: Generation,
    *,
    neighbours: Annotated[int, Ge(1)] = 15,
    fitness_weight: Chance = 0.5,
    archive_rate: Chance = 0.02,
    archive_size: Annotated[int, Ge(1)] = 500,
) -> np.ndarray:
    """The mean distance to the nearest behaviours in the population and an archive, blended with own fitness.

    Parameters
    ----------
    generation : Generation
    neighbours : int
        How many of the nearest behaviours count.
    fitness_weight : float
        The weight of own fitness, once it and novelty are each scaled to run from 0 to 1 within the generation. At 0
        this is pure novelty search, and the distances are returned as they are.
    archive_rate : float
        The chance that a genome's behaviour joins the archive.
    archive_size : int
        Beyond this many behaviours, the archive forgets the oldest.
    """
    behaviour = generation.behaviour
    archive = generation.memory.get("archive", behaviour[:0])
    distances = _mean_nearest_distance(behaviour, archive, neighbours)

    is_archived = generation.rng.random(len(generation)) < archive_rate
    generation.memory["archive"] = np.concatenate([archive, behaviour[is_archived]])[-archive_size:]

    if not fitness_weight:
        return distances
    return (1 - fitness_weight) * _from_0_to_1(distances) + fitness_weight * _from_0_to_1(generation.own_fitness())


def _mean_nearest_distance(behaviour: np.ndarray, archive: np.ndarray, neighbours: int) -> np.ndarray:
    """(genomes,) from each row of `behaviour` to its nearest others, there and in the `archive`."""
    distances = cdist(behaviour, np.concatenate([behaviour, archive]))
    nearest = np.sort(distances, axis=1)[:, 1 : neighbours + 1]  # the very nearest is the genome itself
    return nearest.mean(axis=1) if nearest.size else np.zeros(len(behaviour))


def _from_0_to_1(values: np.ndarray) -> np.ndarray:
    return (values - values.min()) / (np.ptp(values) or 1)
