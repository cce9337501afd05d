"""NSGA-II's ranking (Deb et al., 2002), with behavioural diversity as a second objective (Mouret and Doncieux, 2012).

A heuristic only ranks: who survives and breeds is up to the search. In NSGA-II itself, the better half of parents and
children survives. NEAT does that with `species_budget: 1`, `survival_fraction: 0.5` and an `elitism` of half the
population.
"""

import numpy as np
from scipy.spatial.distance import cdist

from evoensemble.search.generation import Generation
from evoensemble.utils.settings import declare


@declare(reads=())
def nsga2(generation: Generation) -> np.ndarray:
    """Non-dominated rank, then crowding distance, over own fitness and the mean distance to others' behaviours."""
    own_fitness = generation.own_fitness()
    diversity = cdist(generation.behaviour, generation.behaviour).mean(axis=1)
    objectives = np.column_stack([own_fitness, diversity])

    fronts = pareto_fronts(objectives)
    crowding = np.empty(len(generation))
    for front in np.unique(fronts):
        crowding[fronts == front] = crowding_distances(objectives[fronts == front])

    # The last key counts first. Both ends of a front are infinitely far from crowded, and own fitness settles the
    # tie, so that the champion which a search keeps is the fittest genome, and not the oddest.
    best_first = np.lexsort([-own_fitness, -crowding, fronts])
    ranks = np.argsort(best_first)
    return 1 - ranks / len(generation)


def pareto_fronts(objectives: np.ndarray) -> np.ndarray:
    """(points,) the front of each row of `objectives` (points, objectives), which are better when higher.

    Front 0 is the points that no other dominates, front 1 those that only front 0 dominates, and so on.
    """
    is_nowhere_worse = np.all(objectives[:, None] >= objectives, axis=2)
    dominates: np.ndarray = is_nowhere_worse & ~is_nowhere_worse.T  # the row's point dominates the column's
    fronts = np.zeros(len(objectives), int)
    remaining = np.arange(len(objectives))
    while len(remaining):  # each pass peels off one front
        remaining = np.flatnonzero(dominates[remaining].any(axis=0))
        fronts[remaining] += 1
    return fronts


def crowding_distances(objectives: np.ndarray) -> np.ndarray:
    """(points,) for one front: the distance between a point's two neighbours, summed over the objectives.

    Each objective is scaled by its range, and the points at its ends get infinity.
    """
    distances = np.zeros(len(objectives))
    for values in objectives.T:
        order = np.argsort(values, kind="stable")
        ascending = values[order]
        distances[order[1:-1]] += (ascending[2:] - ascending[:-2]) / (np.ptp(values) or 1)
        distances[order[[0, -1]]] = np.inf
    return distances
