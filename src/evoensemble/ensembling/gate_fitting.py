"""A gate for a table, fitted by gradient from the best fixed weights. Folds choose how far it may stray from them."""

from dataclasses import replace

import numpy as np

from evoensemble.core.members import NUMERIC, SUMMED
from evoensemble.ensembling.by_row import AtRows
from evoensemble.ensembling.gate import Gate
from evoensemble.ensembling.selection import Choice
from evoensemble.ensembling.table_selection import TableSelection
from evoensemble.ensembling.teams import row_weights
from evoensemble.ensembling.voting import Combiner

FOLDS, ITERATIONS = 4, 30
PENALTIES = (np.inf, 30.0, 3.0, 0.3)
"""On the squared slopes, beside a loss that is summed over the rows. The first leaves the weights fixed."""
SLACK = 0.02
"""Added to a share of hard votes, whose log would otherwise have no bound."""


def fitted_gate(table: TableSelection, members: int) -> Choice:
    folds = np.unique(table.groups, return_inverse=True)[1] % FOLDS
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
    if table.vote in NUMERIC:
        losses, slopes = (votes[0] - labels) ** 2, 2 * (votes - labels)
    elif table.vote == "share":
        losses, slopes = -np.log(votes[labels, rows] + SLACK), np.zeros_like(votes)
        slopes[labels, rows] = -1 / (votes[labels, rows] + SLACK)
    else:
        votes -= np.logaddexp.reduce(votes, axis=0)
        losses, slopes = -votes[labels, rows], np.exp(votes)
        slopes[labels, rows] -= 1
    weights = len(rows) * row_weights(labels, table.scorer.definition.is_balanced, table.row_weights)
    return float(losses @ weights), scale * np.einsum("cr,mcr->mr", slopes * weights, outputs)
