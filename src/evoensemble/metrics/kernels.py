"""Scoring teams, a block of rows at a time so that the members' outputs stay in the processor's cache.

Throughout, `outputs` is (members, classes, rows), `teams` is (teams, team size) positions in it, and `base` is
(classes, rows) votes that every team starts from, or empty. `scratch` is (classes + 3, BLOCK) float32.
"""

import numpy as np

from evoensemble.utils.compiled import kernel
from evoensemble.utils.fastmath import F, exp, log, use_wide_vectors

BLOCK = 256
WORST_LOSS = 36.043653
"""The loss of a row is capped where scikit-learn caps it, at a probability of float64's epsilon."""
WORST_ERROR = 1e30
"""What a network that has overflowed is wrong by."""


@kernel(inline="always")
def _add_votes(outputs: np.ndarray, team: np.ndarray, base: np.ndarray, start: int, rows: int, out: np.ndarray) -> None:
    size = len(team)
    for c in range(outputs.shape[1]):
        votes, first = out[c], outputs[team[0], c, start:]
        if len(base):
            earlier = base[c, start:]
            for i in range(rows):
                votes[i] = earlier[i] + first[i]
        else:
            for i in range(rows):
                votes[i] = first[i]
        for k in range(1, size - 2, 3):  # three at a time saves loads and stores
            one, two = outputs[team[k], c, start:], outputs[team[k + 1], c, start:]
            three = outputs[team[k + 2], c, start:]
            for i in range(rows):
                votes[i] += one[i] + two[i] + three[i]
        for k in range(size - (size - 1) % 3, size):
            one = outputs[team[k], c, start:]
            for i in range(rows):
                votes[i] += one[i]


@kernel(inline="always")
def _decide(
    outputs: np.ndarray, team: np.ndarray, base: np.ndarray, start: int, rows: int, scratch: np.ndarray
) -> None:
    """Leave the top vote in row `classes` of `scratch`, and its class in the next. Ties go to the first class."""
    classes, alone = outputs.shape[1], len(team) == 1
    if not alone:  # a lone member's votes are read where they are, which saves a copy
        _add_votes(outputs, team, base, start, rows, scratch)
    top, decision, zeros = scratch[classes], scratch[classes + 1], scratch[classes + 2]
    for i in range(rows):
        top[i], decision[i], zeros[i] = F(-np.inf), F(0), F(0)
    for c in range(classes):
        votes = outputs[team[0], c, start:] if alone else scratch[c]
        earlier, number = base[c, start:] if alone and len(base) else zeros, F(c)
        for i in range(rows):
            vote, best = earlier[i] + votes[i], top[i]
            decision[i] = max(decision[i], number * F(vote > best))
            top[i] = max(best, vote)


@kernel(_nrt=False)
def sum_hits(
    outputs: np.ndarray,
    teams: np.ndarray,
    base: np.ndarray,
    labels: np.ndarray,
    weights: np.ndarray,
    scratch: np.ndarray,
    first: int,
    last: int,
    out: np.ndarray,
) -> None:
    """Fill blocks `first` to `last` of `out` (blocks, teams) with the weight of the rows that each team gets right."""
    use_wide_vectors()
    classes = outputs.shape[1]
    for block in range(first, last):
        start = block * BLOCK
        rows = min(BLOCK, len(labels) - start)
        truth, weight, decision = labels[start:], weights[start:], scratch[classes + 1]
        for t in range(len(teams)):
            _decide(outputs, teams[t], base, start, rows, scratch)
            total = 0.0
            for i in range(rows):
                total += weight[i] * (decision[i] == truth[i])
            out[block, t] = total


@kernel(_nrt=False)
def sum_losses(
    outputs: np.ndarray,
    teams: np.ndarray,
    base: np.ndarray,
    labels: np.ndarray,
    weights: np.ndarray,
    scales: np.ndarray,
    softmax: bool,
    scratch: np.ndarray,
    first: int,
    last: int,
    out: np.ndarray,
) -> None:
    """The same for the weighted cross-entropy of the votes times `scales` (teams,), or of their softmax."""
    use_wide_vectors()
    classes = outputs.shape[1]
    top, own, total = scratch[classes], scratch[classes + 1], scratch[classes + 2]
    for block in range(first, last):
        start = block * BLOCK
        rows = min(BLOCK, len(labels) - start)
        truth, weight = labels[start:], weights[start:]
        for t in range(len(teams)):
            _add_votes(outputs, teams[t], base, start, rows, scratch)
            scale = F(scales[t])
            for i in range(rows):
                top[i], own[i], total[i] = F(-3e38), F(0), F(0)
            for c in range(classes):
                votes, number = scratch[c], F(c)
                for i in range(rows):
                    top[i] = max(top[i], votes[i])
                    own[i] += votes[i] * F(truth[i] == number)
            if softmax:
                for c in range(classes):
                    votes = scratch[c]
                    for i in range(rows):
                        total[i] += exp((votes[i] - top[i]) * scale)
                for i in range(rows):
                    own[i] = log(total[i]) + (top[i] - own[i]) * scale
            else:
                for i in range(rows):
                    own[i] = -log(max(own[i] * scale, F(1e-30)))
            loss = 0.0
            for i in range(rows):
                loss += weight[i] * (own[i] if own[i] < F(WORST_LOSS) else F(WORST_LOSS))
            out[block, t] = loss


@kernel(_nrt=False)
def count_decisions(
    outputs: np.ndarray,
    teams: np.ndarray,
    base: np.ndarray,
    labels: np.ndarray,
    counts: np.ndarray,
    scratch: np.ndarray,
    out: np.ndarray,
) -> None:
    """Add to `out` (teams, 2, classes) the rows for which each class was wrongly, and rightly, predicted."""
    classes = outputs.shape[1]
    decision = scratch[classes + 1]
    for start in range(0, len(labels), BLOCK):
        rows = min(BLOCK, len(labels) - start)
        for t in range(len(teams)):
            _decide(outputs, teams[t], base, start, rows, scratch)
            for i in range(rows):
                out[t, int(decision[i] == labels[start + i]), int(decision[i])] += counts[start + i]


@kernel(_nrt=False)
def sum_errors(
    outputs: np.ndarray,
    teams: np.ndarray,
    base: np.ndarray,
    labels: np.ndarray,
    weights: np.ndarray,
    scales: np.ndarray,
    squared: bool,
    scratch: np.ndarray,
    first: int,
    last: int,
    out: np.ndarray,
) -> None:
    """As `sum_losses`, for the weighted squared or absolute error of one output."""
    use_wide_vectors()
    for block in range(first, last):
        start = block * BLOCK
        rows = min(BLOCK, len(labels) - start)
        truth, weight, votes = labels[start:], weights[start:], scratch[0]
        for t in range(len(teams)):
            _add_votes(outputs, teams[t], base, start, rows, scratch)
            scale, loss = F(scales[t]), 0.0
            for i in range(rows):
                error = np.float64(abs(votes[i] * scale - truth[i]))
                error = error if error < WORST_ERROR else np.float64(WORST_ERROR)
                loss += weight[i] * error * (error if squared else 1.0)
            out[block, t] = loss
