"""The accuracy of weighted hard votes, which is EVEN's inner loop.

A row is right if its label outweighs each rival class. Most rows have only one or two rivals that any member votes for.
"""

import numpy as np

from evoensemble.utils.compiled import kernel
from evoensemble.utils.fastmath import F


class HardVotes:
    def __init__(self, votes: np.ndarray, labels: np.ndarray, row_weights: np.ndarray) -> None:
        """`votes` is (members, classes, rows), one-hot."""
        rows, rivals = np.nonzero(votes.any(axis=0).T & (np.arange(votes.shape[1]) != labels[:, None]))
        self.sides = np.ascontiguousarray((votes[:, labels[rows], rows] - votes[:, rivals, rows]).T)
        self.wins_ties = labels[rows] < rivals
        self.starts, self.row_weights = rows.searchsorted(np.arange(len(labels) + 1)), row_weights

    def accuracies(self, weights: np.ndarray) -> np.ndarray:
        """(teams,) from float32 `weights` (teams, members)."""
        return _sum_winners(self.sides @ weights.T, self.wins_ties, self.starts, self.row_weights).round(12)


@kernel
def _sum_winners(margins: np.ndarray, wins_ties: np.ndarray, starts: np.ndarray, row_weights: np.ndarray) -> np.ndarray:
    """`margins` is (rivalries, teams): a label's lead over one rival, with each row's together."""
    totals, right = np.zeros(margins.shape[1]), np.empty(margins.shape[1], np.float32)
    for row in range(len(row_weights)):
        right[:] = 1
        for rivalry in range(starts[row], starts[row + 1]):
            least = F(-1e-30) if wins_ties[rivalry] else F(0)
            for team in range(len(right)):
                right[team] *= F(margins[rivalry, team] > least)
        weight = row_weights[row]
        for team in range(len(right)):
            totals[team] += weight * right[team]
    return totals
