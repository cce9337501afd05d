"""Greedy 1 and EVEN, beside plain NumPy."""

from collections.abc import Iterator

import numpy as np

from benchmarks.subjects import LARGE, grown, training_rows
from benchmarks.timing import Ratio, seconds
from evoensemble.ensemble.algorithms.even import even
from evoensemble.ensemble.algorithms.greedy1 import greedy1
from evoensemble.ensemble.selection.table import TableSelection
from evoensemble.members.sklearn.agents import heterogeneous_classifiers
from evoensemble.members.sklearn.fitting import predict_all
from evoensemble.members.sklearn.members import Predictions

VALIDATION_ROWS = 805


def plain_greedy1(outputs: np.ndarray, labels: np.ndarray) -> None:
    team = []
    left = list(range(len(outputs)))
    while left:
        scores = [(outputs[[*team, member]].sum(axis=0).argmax(axis=0) == labels).mean() for member in left]
        team.append(left.pop(int(np.argmax(scores))))


def plain_even(votes: np.ndarray, labels: np.ndarray) -> None:
    """The same numbers of children and the same operators. Breeding is vectorised; only scoring goes one at a time."""
    rng = np.random.default_rng(0)
    flat = np.ascontiguousarray(votes.transpose(0, 2, 1)).reshape(len(votes), -1)

    def scores(genes: np.ndarray) -> list[float]:
        return [
            ((weights @ flat).reshape(len(labels), -1).argmax(axis=1) == labels).mean()
            for weights in genes.astype(np.float32)
        ]

    genes = rng.random((128, len(votes)))
    fitness = np.array(scores(genes))
    for _ in range(1000):
        mothers, fathers = genes[rng.integers(128, size=(2, 2, 64)).min(axis=0)]
        children = np.where(rng.random(mothers.shape) < 0.5, mothers, fathers)
        children = (children + (rng.random(children.shape) < 0.1) * rng.normal(0, 0.2, children.shape)).clip(0, 1)
        genes, fitness = np.concatenate([children, genes]), np.concatenate([scores(children), fitness])
        order = np.argsort(-fitness)[:128]
        genes, fitness = genes[order], fitness[order]


def measure() -> Iterator[Ratio]:
    rows = training_rows(LARGE)
    members = grown(LARGE).members
    outputs = members.outputs(rows.features)
    ours = seconds(lambda: greedy1(TableSelection(members, outputs, rows.labels, "accuracy")))
    yield Ratio(
        f"Greedy 1 over 100 members on {LARGE}",
        "a new vote for each candidate",
        ours,
        seconds(lambda: plain_greedy1(outputs, rows.labels), 1),
        50,
    )

    held = np.random.default_rng(0).permutation(len(rows)) < VALIDATION_ROWS
    train = rows.take(held == 0)
    validation = rows.take(held)
    learners = heterogeneous_classifiers(len(train), np.random.default_rng(0))
    agents = Predictions.of(predict_all(learners, train, validation.features, 0, 1), np.arange(len(validation)))

    def view() -> TableSelection:
        return TableSelection(agents, agents.probabilities, validation.labels, "accuracy")

    peer = seconds(lambda: plain_even(view().outputs, validation.labels), 1)
    yield Ratio(
        f"EVEN, 128 × 1000, on {LARGE}", "scoring one individual at a time", seconds(lambda: even(view())), peer, 20
    )
