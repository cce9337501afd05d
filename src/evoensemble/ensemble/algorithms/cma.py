"""CMA-ES over the members' weights, kept sparse (Purucker and Beel, 2023)."""

from typing import Annotated

import numpy as np
from annotated_types import Ge

from evoensemble.ensemble.selection import Choice, Selection
from evoensemble.utils.cma import Strategy
from evoensemble.utils.settings import declare

FIRST_STEP = 0.2


@declare(has_sizes=False)
def cma(selection: Selection, *, rounds: Annotated[int, Ge(1)] = 50) -> Choice:
    """CMA-ES from the best member, for `rounds` teams a member. Weights are multiples of 1/`rounds`, so most are 0."""
    members = len(selection)
    best = np.eye(members)[selection.ranking[0]]
    if members == 1:
        return Choice(weights=best)
    teams, record = min(rounds * members, selection.budget), selection.scores(best)[0]
    population = int(min(teams / 8, 8 + 6 * np.log(members)))  # twice the usual, as a batch costs little more than one
    strategy = Strategy(best, FIRST_STEP, population, correlated=False)
    for _ in range(max(1, int(teams // max(4, population)))):
        vectors = strategy.ask(selection.rng)
        weights = sparse_weights(vectors, rounds)
        strategy.tell(vectors, scores := selection.scores(weights))
        if scores.max() > record:
            best, record = weights[scores.argmax()], scores.max()
    return Choice(weights=best)


def sparse_weights(vectors: np.ndarray, rounds: int) -> np.ndarray:
    """Their softmax, as whole numbers of `rounds` votes: what greedy selection could have given."""
    powers = np.exp(vectors - vectors.max(axis=1, keepdims=True))
    return np.maximum(np.rint(rounds * powers / powers.sum(axis=1, keepdims=True)), powers == 1)
