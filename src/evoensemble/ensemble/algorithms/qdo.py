"""Quality-diversity optimisation of ensembles (QDO-ES: Purucker et al., 2023).

An ensemble is a vector of whole votes. Two descriptors say how diverse it is: the mean correlation of its members'
errors, and their mean similarity. An archive keeps the best ensemble in each cell of a grid over the two, and children
are bred from these elites. The result is the best ensemble in the archive.
"""

from typing import Annotated

import numpy as np
from annotated_types import Ge

from evoensemble.ensemble.selection.base import Choice, Selection
from evoensemble.utils.settings import declare

BINS = 7
"""Along each of the two descriptors."""
MAX_CHILDREN = 40
"""In one generation."""
MAX_PAIRS_SHARE = 0.25
"""The most of the budget that goes to the random pairs which the archive starts with."""
MIN_GENERATIONS = 8
BEST_PARENT_RATE = 0.5
"""The chance that a child's first parent is the best elite, and not a random one."""
CROSSOVER_RATE = 0.5
MUTATION_RATE = 0.5
"""For children of crossover. The others are always mutated."""
MIN_NORM = 1e-12
"""It gives a member whose errors do not vary a correlation of 0."""


@declare(has_sizes=False)
def qdo(selection: Selection, *, rounds: Annotated[int, Ge(1)] = 50) -> Choice:
    """Evolve `rounds` ensembles per member, in an archive over their members' similarity and error correlation."""
    members = len(selection)
    evaluations = int(min(rounds * members, selection.budget))
    similarities = _similarities(selection)

    pairs = _random_pairs(members, max_count=int(MAX_PAIRS_SHARE * evaluations), rng=selection.rng)
    ensembles = np.vstack([np.eye(members), pairs])
    scores = selection.scores(ensembles)
    descriptors = _descriptors(ensembles, similarities)
    all_descriptors = descriptors
    seen = {ensemble.tobytes() for ensemble in ensembles}

    batch_size = max(1, min(MAX_CHILDREN, evaluations // MIN_GENERATIONS))
    for _ in range((evaluations - len(pairs)) // batch_size):  # single members do not count against the budget
        elites = _elites(scores, descriptors, all_descriptors)
        ensembles = ensembles[elites]
        scores = scores[elites]
        descriptors = descriptors[elites]

        bred = _children(ensembles, 2 * batch_size, selection.rng)  # twice as many, since some will not be new
        children = _unseen(bred, seen)[:batch_size]
        if not len(children):
            continue
        seen.update(child.tobytes() for child in children)
        child_descriptors = _descriptors(children, similarities)
        ensembles = np.vstack([ensembles, children])
        scores = np.append(scores, selection.scores(children))
        descriptors = np.vstack([descriptors, child_descriptors])
        all_descriptors = np.vstack([all_descriptors, child_descriptors])
    return Choice(weights=ensembles[selection.best(ensembles)])


def _similarities(selection: Selection) -> np.ndarray:
    """(2, members, members) the correlation of two members' errors, and 1 less their relative distance."""
    distances = selection.distances()
    errors = selection.errors()
    centred = errors - errors.mean(axis=1, keepdims=True)
    normalised = centred / np.maximum(np.linalg.norm(centred, axis=1, keepdims=True), MIN_NORM)
    return np.stack([normalised @ normalised.T, 1 - distances / (distances.max() or 1)])


def _random_pairs(members: int, *, max_count: int, rng: np.random.Generator) -> np.ndarray:
    """(pairs, members) ensembles of two: every other member of a shuffled ring, with the one before it."""
    each_alone = np.eye(members)
    ring = rng.permutation(members)
    neighbours = each_alone[ring] + each_alone[np.roll(ring, 1)]
    return neighbours[::2][:max_count]


def _descriptors(ensembles: np.ndarray, similarities: np.ndarray) -> np.ndarray:
    """(ensembles, 2) the means of `similarities` over each ensemble's pairs of members, or 1 for a single member."""
    is_present = (ensembles > 0).astype(np.float64)
    sizes = is_present.sum(axis=1)
    pair_counts = sizes * (sizes - 1)
    to_itself = similarities.diagonal(axis1=1, axis2=2)[:, None]
    to_the_others = is_present @ similarities - to_itself
    sums = (to_the_others * is_present).sum(axis=2)
    return np.where(pair_counts > 0, sums / np.maximum(pair_counts, 1), 1).T


def _elites(scores: np.ndarray, descriptors: np.ndarray, all_descriptors: np.ndarray) -> np.ndarray:
    """The position of the best ensemble in each cell, best first.

    The cells' boundaries slide: they are quantiles of `all_descriptors`, those of every ensemble that has been tried.
    """
    quantile_positions = len(all_descriptors) * np.arange(1, BINS) // BINS
    boundaries = np.sort(all_descriptors, axis=0)[quantile_positions]
    best_first = np.argsort(-scores, kind="stable")
    bins = (descriptors[best_first, None] > boundaries).sum(axis=1)
    cells = bins[:, 0] * BINS + bins[:, 1]
    _, first_in_cell = np.unique(cells, return_index=True)
    return best_first[np.sort(first_in_cell)]


def _children(elites: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """(count, members) by two-point crossover, and a mutation that gives one member one more vote."""
    members = elites.shape[1]
    random_elites = rng.integers(len(elites), size=count)
    is_from_the_best = rng.random(count) >= 1 - BEST_PARENT_RATE
    first_parents = elites[np.where(is_from_the_best, 0, random_elites)]
    second_parents = elites[rng.integers(len(elites), size=count)]

    cuts = np.sort(rng.integers(members + 1, size=(count, 2)))
    is_crossed = rng.random(count) < CROSSOVER_RATE
    is_between_cuts = (cuts[:, :1] <= np.arange(members)) & (np.arange(members) < cuts[:, 1:])
    children = np.where(is_between_cuts & is_crossed[:, None], second_parents, first_parents)

    is_empty = ~children.any(axis=1)
    is_mutated = ~is_crossed | (rng.random(count) < MUTATION_RATE) | is_empty
    children[np.arange(count), rng.integers(members, size=count)] += is_mutated
    return children


def _unseen(ensembles: np.ndarray, seen: set[bytes]) -> np.ndarray:
    """The distinct `ensembles` (ensembles, members) whose bytes are not in `seen`, in their order."""
    distinct = {ensemble.tobytes(): ensemble for ensemble in ensembles}
    return np.array([ensemble for key, ensemble in distinct.items() if key not in seen])
