"""The accuracy of a team with each member added in turn, which is greedy selection's inner loop.

As a team grows, its lead on most rows becomes more than any one member could overturn, and those rows need no work.
"""

import numpy as np

from evoensemble.utils.compiled import kernel
from evoensemble.utils.fastmath import F, use_wide_vectors

ROUNDING = 1e-5
"""More than float32 can lose in one addition, relatively."""


class Additions:
    def __init__(self, outputs: np.ndarray, labels: np.ndarray, row_weights: np.ndarray) -> None:
        """`outputs` is (members, classes, rows)."""
        self.by_row, self.labels, self.row_weights = np.ascontiguousarray(outputs.T), labels, row_weights
        high, low = outputs.max(axis=1), outputs.min(axis=1)
        self.swings = (high - low + ROUNDING * np.maximum(high, -low)).max(axis=0)

    def accuracies(self, votes: np.ndarray) -> np.ndarray:
        """(members,) of the team whose `votes` are (classes, rows), with each one added."""
        return _sum_hits(self.by_row, self.swings, votes, self.labels, self.row_weights).round(12)


@kernel
def _sum_hits(
    by_row: np.ndarray, swings: np.ndarray, votes: np.ndarray, labels: np.ndarray, row_weights: np.ndarray
) -> np.ndarray:
    """`by_row` is (rows, classes, members). Ties go to the first class."""
    use_wide_vectors()
    rows, classes, members = by_row.shape
    settled, totals = 0.0, np.zeros(members)
    own, right = np.empty(members, np.float32), np.empty(members, np.float32)
    for row in range(rows):
        label, weight, rival = labels[row], row_weights[row], F(-np.inf)
        for c in range(classes):
            rival = max(rival, votes[c, row]) if c != label else rival
        mine = votes[label, row]
        if abs(mine - rival) > swings[row] + ROUNDING * (abs(mine) + abs(rival)):
            settled += weight * (mine > rival)
            continue
        for m in range(members):
            own[m], right[m] = mine + by_row[row, label, m], F(1)
        for c in range(classes):
            theirs, added = votes[c, row], by_row[row, c]
            if c < label:
                for m in range(members):
                    right[m] *= F(own[m] > theirs + added[m])
            elif c > label:
                for m in range(members):
                    right[m] *= F(own[m] >= theirs + added[m])
        for m in range(members):
            totals[m] += weight * right[m]
    return totals + settled
