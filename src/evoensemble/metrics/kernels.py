"""Compiled sums over rows, for many ensembles at once. `batch` is their one caller.

They take a block of rows at a time, so that the members' outputs stay in the processor's cache while every ensemble
is scored. The inner loops run over rows and have no branches, so that they compile to vector instructions.

Throughout:

- `outputs` is (members, classes, rows) float32;
- `ensembles` is (ensembles, size) positions in it, and `members` is one of its rows;
- `base` is (classes, rows) votes that every ensemble starts from, or empty;
- `labels` is (rows,) float32, since comparing them with votes of the same type is quickest;
- `scratch` is (classes + SPARE_ROWS, BLOCK) float32: a block's summed votes, and then room to work in.
"""

import numpy as np

from evoensemble.utils.compiled import kernel
from evoensemble.utils.fastmath import F, exp, log, use_wide_vectors

BLOCK = 256
SPARE_ROWS = 3
WORST_LOSS = 36.043653
"""The loss of a row is capped where scikit-learn caps it, at a probability of float64's epsilon."""
WORST_ERROR = 1e30
"""What a network that has overflowed is wrong by."""
LOWEST_VOTE = -3e38
LEAST_PROBABILITY = 1e-30
"""It keeps a logarithm finite."""


@kernel(inline="always")
def _add_votes(
    outputs: np.ndarray, members: np.ndarray, base: np.ndarray, start: int, rows: int, out: np.ndarray
) -> None:
    """Fill the first rows of `out` with the members' summed votes, on that many `rows` from `start`."""
    size = len(members)
    for c in range(outputs.shape[1]):
        votes = out[c]
        first = outputs[members[0], c, start:]
        if len(base):
            earlier = base[c, start:]
            for i in range(rows):
                votes[i] = earlier[i] + first[i]
        else:
            for i in range(rows):
                votes[i] = first[i]
        for k in range(1, size - 2, 3):  # three at a time saves loads and stores
            one = outputs[members[k], c, start:]
            two = outputs[members[k + 1], c, start:]
            three = outputs[members[k + 2], c, start:]
            for i in range(rows):
                votes[i] += one[i] + two[i] + three[i]
        left_over = (size - 1) % 3
        for k in range(size - left_over, size):
            one = outputs[members[k], c, start:]
            for i in range(rows):
                votes[i] += one[i]


@kernel(inline="always")
def _decide(
    outputs: np.ndarray, members: np.ndarray, base: np.ndarray, start: int, rows: int, scratch: np.ndarray
) -> None:
    """Leave the top vote in row `classes` of `scratch`, and its class in the next. Ties go to the first class."""
    classes = outputs.shape[1]
    is_alone = len(members) == 1
    if not is_alone:  # a lone member's votes are read where they are, which saves a copy
        _add_votes(outputs, members, base, start, rows, scratch)
    top = scratch[classes]
    decision = scratch[classes + 1]
    zeros = scratch[classes + 2]
    for i in range(rows):
        top[i] = F(-np.inf)
        decision[i] = F(0)
        zeros[i] = F(0)
    for c in range(classes):
        votes = outputs[members[0], c, start:] if is_alone else scratch[c]
        earlier = base[c, start:] if is_alone and len(base) else zeros
        number = F(c)
        for i in range(rows):
            vote = earlier[i] + votes[i]
            best = top[i]
            # The classes come in rising order, so a new leader's number is the larger.
            decision[i] = max(decision[i], number * F(vote > best))
            top[i] = max(best, vote)


@kernel(_nrt=False)
def sum_hits(
    outputs: np.ndarray,
    ensembles: np.ndarray,
    base: np.ndarray,
    labels: np.ndarray,
    weights: np.ndarray,
    scratch: np.ndarray,
    first: int,
    last: int,
    out: np.ndarray,
) -> None:
    """Fill blocks `first` to `last` of `out` (blocks, ensembles) with the weight of the rows that each gets right."""
    use_wide_vectors()
    classes = outputs.shape[1]
    for block in range(first, last):
        start = block * BLOCK
        rows = min(BLOCK, len(labels) - start)
        truth = labels[start:]
        weight = weights[start:]
        decision = scratch[classes + 1]
        for e in range(len(ensembles)):
            _decide(outputs, ensembles[e], base, start, rows, scratch)
            total = 0.0
            for i in range(rows):
                total += weight[i] * (decision[i] == truth[i])
            out[block, e] = total


@kernel(_nrt=False)
def sum_losses(
    outputs: np.ndarray,
    ensembles: np.ndarray,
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
    """As `sum_hits`, for the cross-entropy of the votes times `scales` (ensembles,), or of their `softmax`."""
    use_wide_vectors()
    classes = outputs.shape[1]
    top = scratch[classes]
    own = scratch[classes + 1]  # the vote for each row's true class, and then the row's loss
    total = scratch[classes + 2]
    for block in range(first, last):
        start = block * BLOCK
        rows = min(BLOCK, len(labels) - start)
        truth = labels[start:]
        weight = weights[start:]
        for e in range(len(ensembles)):
            _add_votes(outputs, ensembles[e], base, start, rows, scratch)
            scale = F(scales[e])
            for i in range(rows):
                top[i] = F(LOWEST_VOTE)
                own[i] = F(0)
                total[i] = F(0)
            for c in range(classes):
                votes = scratch[c]
                number = F(c)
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
                    own[i] = -log(max(own[i] * scale, F(LEAST_PROBABILITY)))
            loss = 0.0
            for i in range(rows):
                loss += weight[i] * (own[i] if own[i] < F(WORST_LOSS) else F(WORST_LOSS))  # NaN is capped too
            out[block, e] = loss


@kernel(_nrt=False)
def count_decisions(
    outputs: np.ndarray,
    ensembles: np.ndarray,
    base: np.ndarray,
    labels: np.ndarray,
    counts: np.ndarray,
    scratch: np.ndarray,
    out: np.ndarray,
) -> None:
    """Add to `out` (ensembles, 2, classes) the rows for which each class was wrongly, and rightly, predicted."""
    classes = outputs.shape[1]
    decision = scratch[classes + 1]
    for start in range(0, len(labels), BLOCK):
        rows = min(BLOCK, len(labels) - start)
        for e in range(len(ensembles)):
            _decide(outputs, ensembles[e], base, start, rows, scratch)
            for i in range(rows):
                is_right = decision[i] == labels[start + i]
                out[e, int(is_right), int(decision[i])] += counts[start + i]


@kernel(_nrt=False)
def sum_errors(
    outputs: np.ndarray,
    ensembles: np.ndarray,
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
        truth = labels[start:]
        weight = weights[start:]
        votes = scratch[0]
        for e in range(len(ensembles)):
            _add_votes(outputs, ensembles[e], base, start, rows, scratch)
            scale = F(scales[e])
            loss = 0.0
            for i in range(rows):
                error = np.float64(abs(votes[i] * scale - truth[i]))
                error = error if error < WORST_ERROR else np.float64(WORST_ERROR)  # NaN is capped too
                loss += weight[i] * error * (error if squared else 1.0)
            out[block, e] = loss
