"""Weights that depend on the row or the observation."""

from dataclasses import replace
from typing import Annotated, cast

import numpy as np
from annotated_types import Ge

from evoensemble.ensemble.combiners.gate import Gate
from evoensemble.ensemble.combiners.per_row import AtRows
from evoensemble.ensemble.combiners.vote import Combiner
from evoensemble.ensemble.selection import Choice, Practice, Selection
from evoensemble.ensemble.table_selection import TableSelection
from evoensemble.metrics.batch import row_weights
from evoensemble.metrics.votes import SUMMED
from evoensemble.utils.cma import Strategy
from evoensemble.utils.settings import declare


@declare(has_sizes=False)
def gate(selection: Selection, *, members: Annotated[int, Ge(2)] | None = None) -> Choice:
    """Weigh a few `members` (10, or 3 policies) anew for each row or step. It stays a plain vote if that is as good."""
    if isinstance(selection, TableSelection):
        return fitted_gate(selection, members or 10)
    return evolved_gate(selection, members or 3)


FOLDS, ITERATIONS = 4, 30
PENALTIES = (np.inf, 30.0, 3.0, 0.3)
"""On the squared slopes, beside a loss that is summed over the rows. The first leaves the weights fixed."""
SLACK = 0.02
"""Added to a share of hard votes, whose log would otherwise have no bound."""


def fitted_gate(table: TableSelection, members: int) -> Choice:
    folds = table.partition(FOLDS)
    penalty, score = PENALTIES[0], None
    if folds.max() + 1 == FOLDS:
        shares = np.empty((len(PENALTIES), len(table), len(folds)))
        for held in (folds == fold for fold in range(FOLDS)):
            for place, gate in enumerate(_gates(table.on(np.flatnonzero(~held)), members, PENALTIES)):
                shares[place][:, held] = gate.shares(table.features[held])
        everyone = np.full(len(table), members / len(table))  # a team's weights sum to `members`
        best = int(np.argmin([_loss(table, table.outputs, one / one.sum(axis=0), members)[0] for one in shares]))
        penalty, score = PENALTIES[best], table.score_of(AtRows(everyone, table.ballots, shares=shares[best]))
    (gate,) = _gates(table, members, (penalty,))
    combiner = gate if gate.slopes.any() else Combiner(gate.weights, gate.ballots)
    return Choice(weights=gate.weights, combiner=combiner, score=score)


def _gates(table: TableSelection, members: int, penalties: tuple[float, ...]) -> list[Gate]:
    """One for each penalty, from the same `members` greedy picks."""
    team = table.new_team()
    for _ in range(members):
        team.add(team.best_addition(np.arange(len(table)), by_loss=True))
    weights = np.bincount(team.order, minlength=len(table)).astype(np.float64)
    fixed = Gate(weights, table.ballots, slopes=np.zeros((len(table), table.features.shape[1])))
    return [fixed if np.isinf(penalty) else _descend(table, fixed, penalty) for penalty in penalties]


def _descend(table: TableSelection, fixed: Gate, penalty: float) -> Gate:
    from scipy.optimize import minimize  # not at the top: checking options imports this module

    team, features = np.flatnonzero(fixed.weights), table.features.astype(np.float64)
    outputs, logs = table.outputs[team], np.log(fixed.weights[team, None])

    def objective(flat: np.ndarray) -> tuple[float, np.ndarray]:
        logits = logs + flat.reshape(len(team), -1) @ features.T
        shares = np.exp(logits - logits.max(axis=0))
        shares /= shares.sum(axis=0)
        loss, by_share = _loss(table, outputs, shares, fixed.weights.sum())
        by_logit = shares * (by_share - (shares * by_share).sum(axis=0))
        return loss + penalty / 2 * flat @ flat, (by_logit @ features).ravel() + penalty * flat

    start, slopes = np.zeros(len(team) * features.shape[1]), fixed.slopes.copy()
    found = minimize(objective, start, jac=True, method="L-BFGS-B", options={"maxiter": ITERATIONS})
    slopes[team] = found.x.reshape(len(team), -1)
    return replace(fixed, slopes=slopes)


def _loss(table: TableSelection, outputs: np.ndarray, shares: np.ndarray, total: float) -> tuple[float, np.ndarray]:
    """Summed over the rows, and its derivative by `shares` (members, rows), which sum to 1 on each row."""
    scale, rows, labels = total if table.vote in SUMMED else 1.0, np.arange(len(table.labels)), table.labels
    votes = scale * np.einsum("mr,mcr->cr", shares, outputs)
    loss = table.scorer.metric.loss
    if not loss.is_classification:
        unhalved = 1 if loss.is_absolute else 2  # the penalties are set against the whole squared error
        losses = unhalved * loss.pointwise(labels, votes)
        slopes = unhalved * loss.gradient_hessian(labels, votes)[0]
    elif table.vote == "share":
        losses, slopes = -np.log(votes[labels, rows] + SLACK), np.zeros_like(votes)
        slopes[labels, rows] = -1 / (votes[labels, rows] + SLACK)
    else:
        votes -= np.logaddexp.reduce(votes, axis=0)
        losses, slopes = -votes[labels, rows], np.exp(votes)
        slopes[labels, rows] -= 1
    weights = len(rows) * row_weights(labels, table.scorer.metric.is_balanced, table.row_weights)
    return float(losses @ weights), scale * np.einsum("cr,mcr->mr", slopes * weights, outputs)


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
