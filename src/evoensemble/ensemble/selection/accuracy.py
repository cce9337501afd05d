"""Two compiled short cuts to the accuracy of many ensembles, for the inner loops of EVEN and of greedy selection.

Both give what the argmax of the summed votes would: a tie between classes goes to the first. Their innermost loops run
over ensembles, and multiply by 0 or 1 where they might branch, so that they vectorise.
"""

import numpy as np

from evoensemble.metrics.base import SCORE_DECIMALS
from evoensemble.utils.compiled import kernel
from evoensemble.utils.fastmath import F, use_wide_vectors

ROUNDING_ERROR = 1e-5
"""More than float32 can lose in one addition, relatively."""
JUST_BELOW_ZERO = -1e-30


class HardVoteAccuracy:
    """The accuracy of weighted hard votes.

    A row is right if its label outweighs each rival: each other class that some member votes for. Most rows have only
    one or two rivals, so there are far fewer such contests than classes times rows.

    Parameters
    ----------
    votes : float32 ndarray of shape (members, classes, rows)
        One-hot.
    labels : ndarray of shape (rows,)
    row_weights : ndarray of shape (rows,)
        They sum to 1.
    """

    def __init__(self, votes: np.ndarray, labels: np.ndarray, row_weights: np.ndarray) -> None:
        is_wrong_class = np.arange(votes.shape[1]) != labels[:, None]
        rows, rivals = np.nonzero(votes.any(axis=0).T & is_wrong_class)  # each (contests,), sorted by row
        # (contests, members): 1 for a vote for the label, -1 for one for the rival, and else 0.
        self._sides = np.ascontiguousarray((votes[:, labels[rows], rows] - votes[:, rivals, rows]).T)
        self._label_wins_ties = labels[rows] < rivals
        self._first_contests = rows.searchsorted(np.arange(len(labels) + 1))
        self._row_weights = row_weights

    def accuracies(self, weights: np.ndarray) -> np.ndarray:
        """(ensembles,) from float32 `weights` (ensembles, members)."""
        margins = self._sides @ weights.T
        totals = _sum_rows_won(margins, self._label_wins_ties, self._first_contests, self._row_weights)
        return totals.round(SCORE_DECIMALS)


@kernel
def _sum_rows_won(
    margins: np.ndarray, label_wins_ties: np.ndarray, first_contests: np.ndarray, row_weights: np.ndarray
) -> np.ndarray:
    """(ensembles,) the weight of the rows whose label wins all its contests, from `margins` (contests, ensembles)."""
    ensembles = margins.shape[1]
    totals = np.zeros(ensembles)
    is_right = np.empty(ensembles, np.float32)
    for row in range(len(row_weights)):
        is_right[:] = 1
        for contest in range(first_contests[row], first_contests[row + 1]):
            to_beat = F(JUST_BELOW_ZERO) if label_wins_ties[contest] else F(0)
            for ensemble in range(ensembles):
                is_right[ensemble] *= F(margins[contest, ensemble] > to_beat)
        weight = row_weights[row]
        for ensemble in range(ensembles):
            totals[ensemble] += weight * is_right[ensemble]
    return totals


class AdditionAccuracy:
    """The accuracy of one ensemble with each member of the pool added to it in turn.

    As an ensemble grows, its margin on most rows becomes more than any one member could overturn. Those rows are
    settled, and need no work.

    Parameters
    ----------
    outputs : float32 ndarray of shape (members, classes, rows)
    labels : ndarray of shape (rows,)
    row_weights : ndarray of shape (rows,)
        They sum to 1.
    """

    def __init__(self, outputs: np.ndarray, labels: np.ndarray, row_weights: np.ndarray) -> None:
        self._outputs_by_row = np.ascontiguousarray(outputs.T)
        self._labels = labels
        self._row_weights = row_weights
        highest = outputs.max(axis=1)
        lowest = outputs.min(axis=1)
        # (rows,) the most that one member can change the margin between two classes.
        self._swings = (highest - lowest + ROUNDING_ERROR * np.maximum(highest, -lowest)).max(axis=0)

    def accuracies(self, votes: np.ndarray) -> np.ndarray:
        """(members,) for the ensemble whose summed `votes` are (classes, rows)."""
        totals = _sum_hits(self._outputs_by_row, self._swings, votes, self._labels, self._row_weights)
        return totals.round(SCORE_DECIMALS)


@kernel
def _sum_hits(
    outputs_by_row: np.ndarray, swings: np.ndarray, votes: np.ndarray, labels: np.ndarray, row_weights: np.ndarray
) -> np.ndarray:
    """(members,) the weight of the rows that are right with each one added."""
    use_wide_vectors()
    rows, classes, members = outputs_by_row.shape
    settled_total = 0.0
    totals = np.zeros(members)
    new_label_votes = np.empty(members, np.float32)
    is_right = np.empty(members, np.float32)
    for row in range(rows):
        label = labels[row]
        weight = row_weights[row]
        label_votes = votes[label, row]
        strongest_rival = F(-np.inf)
        for rival in range(classes):
            strongest_rival = max(strongest_rival, votes[rival, row]) if rival != label else strongest_rival

        rounding = ROUNDING_ERROR * (abs(label_votes) + abs(strongest_rival))
        if abs(label_votes - strongest_rival) > swings[row] + rounding:
            settled_total += weight * (label_votes > strongest_rival)
            continue

        for member in range(members):
            new_label_votes[member] = label_votes + outputs_by_row[row, label, member]
            is_right[member] = F(1)
        for rival in range(classes):
            rival_votes = votes[rival, row]
            added = outputs_by_row[row, rival]
            if rival < label:  # the rival wins a tie
                for member in range(members):
                    is_right[member] *= F(new_label_votes[member] > rival_votes + added[member])
            elif rival > label:
                for member in range(members):
                    is_right[member] *= F(new_label_votes[member] >= rival_votes + added[member])
        for member in range(members):
            totals[member] += weight * is_right[member]
    return totals + settled_total
