"""A gate for policies, evolved on episodes from the best fixed weights."""

from typing import cast

import numpy as np

from evoensemble.compute.cma import Strategy
from evoensemble.ensembling.gate import Gate
from evoensemble.ensembling.selection import Choice, Practice, Selection

POPULATION, AJAR = 12, 0.05
"""`AJAR` is the weight that a gate starts with for a member whom the fixed team leaves out."""


def evolved_gate(selection: Selection, members: int) -> Choice:
    shortlist = _complementary(-selection.errors(), members)
    teams = np.eye(len(selection))[shortlist].cumsum(axis=0)
    fixed = teams[selection.best(teams)]
    evolved = _evolve(selection, shortlist, np.maximum(fixed[shortlist] / fixed.sum(), AJAR))
    if selection.score_of(evolved) > selection.scores(fixed)[0]:
        return Choice(weights=evolved.weights, combiner=evolved)
    return Choice(weights=fixed)


def _complementary(values: np.ndarray, count: int) -> np.ndarray:
    """From `values` (members, cases): the best member, and then those that do most where the others fall short."""
    chosen, best = list[int](), np.full(values.shape[1], -np.inf)
    for _ in range(min(count, len(values))):
        gains = np.maximum(values, best).mean(axis=1)
        gains[chosen] = -np.inf
        chosen.append(int(gains.argmax()))
        best = np.maximum(best, values[chosen[-1]])
    return np.array(chosen)


def _evolve(selection: Selection, shortlist: np.ndarray, start: np.ndarray) -> Gate:
    practice = cast(Practice, selection)
    inputs, episodes = practice.inputs, max(1, practice.episodes // 10)

    def gate_of(vector: np.ndarray) -> Gate:
        weights, slopes = np.zeros(len(selection)), np.zeros((len(selection), inputs))
        weights[shortlist] = start * np.exp(vector[: len(start)].clip(-10, 10))
        slopes[shortlist] = vector[len(start) :].reshape(-1, inputs) / np.sqrt(inputs)
        return Gate(weights / weights.sum(), slopes=slopes)

    strategy = Strategy(np.zeros(len(start) * (inputs + 1)), 0.5, POPULATION)
    for _ in range(max(1, int(selection.budget * practice.episodes / (POPULATION * episodes)))):
        vectors = strategy.ask(selection.rng)
        strategy.tell(vectors, practice.practise(list(map(gate_of, vectors)), episodes))
        strategy.hold_step(0.1, 1.0)
    return gate_of(strategy.mean)
