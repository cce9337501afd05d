"""Training a `Gate`, which weights a few members anew for each row or observation.

On a table, the members are picked greedily and the gate's slopes are fitted by gradient descent, with a penalty that
cross-validation chooses. A reward has no gradient, so for a control task CMA-ES evolves the gate.
"""

from dataclasses import replace
from typing import Annotated, cast

import numpy as np
from annotated_types import Ge

from evoensemble.ensemble.combiners.dynamic import RowWeightedVote
from evoensemble.ensemble.combiners.gate import Gate
from evoensemble.ensemble.combiners.vote import Combiner
from evoensemble.ensemble.selection.base import Choice, FreshEpisodes, Selection
from evoensemble.ensemble.selection.table import TableSelection
from evoensemble.metrics.batch import row_weights
from evoensemble.metrics.votes import SUMMED
from evoensemble.utils.cma import Strategy
from evoensemble.utils.settings import declare

# On a table
TABLE_MEMBERS = 10
FOLDS = 4
MAX_ITERATIONS = 30
PENALTIES = (np.inf, 30.0, 3.0, 0.3)
"""Ridge penalties on the slopes, against a loss that is summed over the rows. The first gives a plain vote."""
SHARE_SMOOTHING = 0.02
"""Added to a share of hard votes, whose logarithm would otherwise have no bound."""

# For a control task
CONTROL_MEMBERS = 3
POPULATION = 12
INITIAL_STEP_SIZE = 0.5
MIN_STEP_SIZE = 0.1
MAX_STEP_SIZE = 1.0
MIN_INITIAL_WEIGHT = 0.05
"""What a gate starts with for a member that the best plain vote leaves out."""
MAX_LOG_WEIGHT_CHANGE = 10
EPISODES_DIVISOR = 10
"""A candidate gate plays so many times fewer episodes than a selection score takes."""


@declare(has_sizes=False)
def gate(selection: Selection, *, members: Annotated[int, Ge(2)] | None = None) -> Choice:
    """Weight a few `members` (10, or 3 policies) anew for each row or step, unless a plain vote is as good."""
    if isinstance(selection, TableSelection):
        return _gate_for_table(selection, members or TABLE_MEMBERS)
    return _gate_for_control(selection, members or CONTROL_MEMBERS)


# On a table


def _gate_for_table(table: TableSelection, picks: int) -> Choice:
    penalty, score = _cross_validate(table, picks)
    fitted = _fit_slopes(table, _greedy_vote(table, picks), penalty)
    combiner = fitted if fitted.slopes.any() else Combiner(fitted.weights, fitted.ballots)
    return Choice(weights=fitted.weights, combiner=combiner, score=score)


def _cross_validate(table: TableSelection, picks: int) -> tuple[float, float | None]:
    """The penalty with the lowest out-of-fold loss, and its out-of-fold score. Each fold picks its own members."""
    folds = table.partition(FOLDS)
    if folds.max() + 1 < FOLDS:  # too few rows or groups to tell whether a gate helps
        return PENALTIES[0], None

    shares_by_penalty = np.empty((len(PENALTIES), len(table), len(folds)))
    for fold in range(FOLDS):
        is_held_out = folds == fold
        train = table.on(np.flatnonzero(~is_held_out))
        plain = _greedy_vote(train, picks)
        for shares, penalty in zip(shares_by_penalty, PENALTIES, strict=True):
            shares[:, is_held_out] = _fit_slopes(train, plain, penalty).shares(table.features[is_held_out])

    losses = []
    for shares in shares_by_penalty:
        loss, _ = _loss_and_gradient(table, table.outputs, shares / shares.sum(axis=0), total_weight=picks)
        losses.append(loss)
    best = int(np.argmin(losses))

    weights = np.full(len(table), picks / len(table))  # only their sum matters
    out_of_fold = RowWeightedVote(weights, table.ballots, shares=shares_by_penalty[best])
    return PENALTIES[best], table.score_of(out_of_fold)


def _greedy_vote(table: TableSelection, picks: int) -> Gate:
    """A gate whose slopes are 0, over members that are picked by their loss, with replacement."""
    ensemble = table.greedy_ensemble()
    for _ in range(picks):
        ensemble.add(ensemble.best_addition(np.arange(len(table)), by_loss=True))
    weights = np.bincount(ensemble.order, minlength=len(table)).astype(np.float64)
    return Gate(weights, table.ballots, slopes=np.zeros((len(table), table.features.shape[1])))


def _fit_slopes(table: TableSelection, plain: Gate, penalty: float) -> Gate:
    """Minimise the penalised loss over the slopes, by L-BFGS. The `plain` gate's weights stay as they are."""
    if np.isinf(penalty):
        return plain
    from scipy.optimize import minimize  # slow to import, and checking a study's options loads this module

    used = np.flatnonzero(plain.weights)
    outputs = table.outputs[used]
    log_weights = np.log(plain.weights[used, None])
    features = table.features.astype(np.float64)

    def objective(flat_slopes: np.ndarray) -> tuple[float, np.ndarray]:
        logits = log_weights + flat_slopes.reshape(len(used), -1) @ features.T
        shares = np.exp(logits - logits.max(axis=0))
        shares /= shares.sum(axis=0)
        loss, share_gradient = _loss_and_gradient(table, outputs, shares, total_weight=plain.weights.sum())
        logit_gradient = shares * (share_gradient - (shares * share_gradient).sum(axis=0))  # through the softmax
        slope_gradient = (logit_gradient @ features).ravel()
        return loss + penalty / 2 * flat_slopes @ flat_slopes, slope_gradient + penalty * flat_slopes

    start = np.zeros(len(used) * features.shape[1])
    result = minimize(objective, start, jac=True, method="L-BFGS-B", options={"maxiter": MAX_ITERATIONS})
    slopes = plain.slopes.copy()
    slopes[used] = result.x.reshape(len(used), -1)
    return replace(plain, slopes=slopes)


def _loss_and_gradient(
    table: TableSelection, outputs: np.ndarray, shares: np.ndarray, total_weight: float
) -> tuple[float, np.ndarray]:
    """The loss, summed over the rows, and its gradient by `shares` (members, rows), which sum to 1 on each row."""
    scale = total_weight if table.vote in SUMMED else 1.0
    votes = scale * np.einsum("mr,mcr->cr", shares, outputs)
    losses, vote_gradient = _row_losses(table, votes)
    weights = len(table.labels) * row_weights(table.labels, table.scorer.metric.is_balanced, table.row_weights)
    return float(losses @ weights), scale * np.einsum("cr,mcr->mr", vote_gradient * weights, outputs)


def _row_losses(table: TableSelection, votes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(rows,) losses, and their gradient by `votes` (classes, rows)."""
    loss = table.scorer.metric.loss
    if not loss.is_classification:
        factor = 1 if loss.is_absolute else 2  # the loss is half the squared error, but `PENALTIES` suit the whole
        gradient, _ = loss.gradient_hessian(table.labels, votes)
        return factor * loss.pointwise(table.labels, votes), factor * gradient

    true_class = (table.labels, np.arange(len(table.labels)))
    if table.vote == "share":
        true_shares = votes[true_class] + SHARE_SMOOTHING
        gradient = np.zeros_like(votes)
        gradient[true_class] = -1 / true_shares
        return -np.log(true_shares), gradient

    log_probabilities = votes - np.logaddexp.reduce(votes, axis=0)
    gradient = np.exp(log_probabilities)
    gradient[true_class] -= 1
    return -log_probabilities[true_class], gradient


# For a control task


def _gate_for_control(selection: Selection, count: int) -> Choice:
    """An evolved gate over `count` members, unless the best plain vote of them does as well."""
    members = _complementary_members(-selection.errors(), count)
    prefixes = np.eye(len(selection))[members].cumsum(axis=0)
    plain_weights = prefixes[selection.best(prefixes)]

    initial_weights = np.maximum(plain_weights[members] / plain_weights.sum(), MIN_INITIAL_WEIGHT)
    evolved = _evolve_gate(selection, members, initial_weights)
    if selection.score_of(evolved) > selection.scores(plain_weights)[0]:
        return Choice(weights=evolved.weights, combiner=evolved)
    return Choice(weights=plain_weights)


def _complementary_members(rewards: np.ndarray, count: int) -> np.ndarray:
    """From `rewards` (members, episodes): the best member, and then those that do most where the others fall short."""
    chosen: list[int] = []
    best_rewards = np.full(rewards.shape[1], -np.inf)
    for _ in range(min(count, len(rewards))):
        oracle_means = np.maximum(rewards, best_rewards).mean(axis=1)  # if each episode went to its best member
        oracle_means[chosen] = -np.inf
        member = int(oracle_means.argmax())
        chosen.append(member)
        best_rewards = np.maximum(best_rewards, rewards[member])
    return np.array(chosen)


def _evolve_gate(selection: Selection, members: np.ndarray, initial_weights: np.ndarray) -> Gate:
    """Run CMA-ES on vectors that hold the change in the logarithm of each member's weight, and then the slopes."""
    task = cast(FreshEpisodes, selection)

    def gate_of(vector: np.ndarray) -> Gate:
        log_changes = vector[: len(members)].clip(-MAX_LOG_WEIGHT_CHANGE, MAX_LOG_WEIGHT_CHANGE)
        weights = np.zeros(len(selection))
        weights[members] = initial_weights * np.exp(log_changes)
        slopes = np.zeros((len(selection), task.inputs))
        # Scaled so that a step changes the gate as much, however long an observation is.
        slopes[members] = vector[len(members) :].reshape(-1, task.inputs) / np.sqrt(task.inputs)
        return Gate(weights / weights.sum(), slopes=slopes)

    episodes_per_gate = max(1, task.episodes // EPISODES_DIVISOR)
    episode_budget = selection.budget * task.episodes
    generations = max(1, int(episode_budget / (POPULATION * episodes_per_gate)))

    strategy = Strategy(np.zeros(len(members) * (task.inputs + 1)), INITIAL_STEP_SIZE, POPULATION)
    for _ in range(generations):
        vectors = strategy.ask(selection.rng)
        gates = [gate_of(vector) for vector in vectors]
        strategy.tell(vectors, task.practise(gates, episodes_per_gate))
        strategy.hold_step(MIN_STEP_SIZE, MAX_STEP_SIZE)
    return gate_of(strategy.mean)
