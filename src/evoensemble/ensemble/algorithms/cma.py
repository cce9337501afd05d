"""CMA-ES over the members' weights (Purucker and Beel, 2023).

Free weights overfit the selection rows. So a vector is turned into a few whole votes, as greedy selection would give
them, which leaves most members out.
"""

from typing import Annotated

import numpy as np
from annotated_types import Ge

from evoensemble.ensemble.selection.base import Choice, Selection
from evoensemble.utils.cma import SMALLEST_POPULATION, Strategy
from evoensemble.utils.settings import declare

INITIAL_STEP_SIZE = 0.2
MIN_GENERATIONS = 8


@declare(has_sizes=False)
def cma(selection: Selection, *, rounds: Annotated[int, Ge(1)] = 50) -> Choice:
    """CMA-ES from the best member, for `rounds` evaluations per member. Weights are multiples of 1/`rounds`."""
    members = len(selection)
    best_weights = np.eye(members)[selection.ranking[0]]
    if members == 1:
        return Choice(weights=best_weights)
    best_score = selection.scores(best_weights)[0]

    evaluations = min(rounds * members, selection.budget)
    # Twice the customary population, since scoring a batch costs little more than scoring one ensemble.
    customary_population = 4 + 3 * np.log(members)
    population = int(min(evaluations / MIN_GENERATIONS, 2 * customary_population))
    generations = max(1, int(evaluations // max(SMALLEST_POPULATION, population)))

    strategy = Strategy(best_weights, INITIAL_STEP_SIZE, population, correlated=False)
    for _ in range(generations):
        vectors = strategy.ask(selection.rng)
        weights = sparse_weights(vectors, rounds)
        scores = selection.scores(weights)
        strategy.tell(vectors, scores)
        if scores.max() > best_score:
            best_weights = weights[scores.argmax()]
            best_score = scores.max()
    return Choice(weights=best_weights)


def sparse_weights(vectors: np.ndarray, rounds: int) -> np.ndarray:
    """Share about `rounds` whole votes by the softmax of each of `vectors` (ensembles, members)."""
    powers = np.exp(vectors - vectors.max(axis=1, keepdims=True))
    votes = np.rint(rounds * powers / powers.sum(axis=1, keepdims=True))
    is_largest = powers == 1
    return np.maximum(votes, is_largest)  # in a large pool, every share may round to 0
