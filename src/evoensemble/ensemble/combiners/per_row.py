"""Votes in which each row has weights of its own."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from evoensemble.ensemble.combiners.vote import Combiner, cast_ballots, is_hard
from evoensemble.metrics.votes import Vote
from evoensemble.utils.compiled import kernel


@dataclass(frozen=True, kw_only=True)
class AtRows(Combiner):
    shares: np.ndarray
    """(members, rows), in any scale. A row's weights are these, brought to the sum of `weights`."""

    def votes(self, outputs: np.ndarray, vote: Vote) -> tuple[np.ndarray, Vote, float]:
        total, shares = float(self.weights.sum()), np.ascontiguousarray(self.shares, np.float32)
        if is_hard(vote, self.ballots):
            votes, vote = _count_labels(np.ascontiguousarray(outputs), shares), "share"
        else:
            outputs, vote = cast_ballots(outputs, vote, self.ballots)
            votes = np.einsum("mr,mcr->cr", shares, outputs)
        return votes * (total / self.shares.sum(axis=0)).astype(np.float32), vote, total  # last, to keep ties exact


@kernel
def _count_labels(outputs: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """(classes, rows): each member's share goes to its largest output, and to the first of equals."""
    members, classes, rows = outputs.shape
    votes, best, labels = np.zeros((classes, rows), np.float32), np.empty(rows, np.float32), np.empty(rows, np.int32)
    for member in range(members):
        best[:], labels[:] = -np.inf, 0
        for label in range(classes):
            for row in range(rows):
                value = outputs[member, label, row]
                labels[row], best[row] = label if value > best[row] else labels[row], max(value, best[row])
        for row in range(rows):
            votes[labels[row], row] += shares[member, row]
    return votes


class ByRow(Combiner, ABC):
    reads_rows = True

    @abstractmethod
    def shares(self, features: np.ndarray) -> np.ndarray:
        """(members, rows)"""

    def at(self, features: np.ndarray) -> AtRows:
        return AtRows(self.weights, self.ballots, shares=self.shares(features))

    def votes(self, outputs: np.ndarray, vote: Vote) -> tuple[np.ndarray, Vote, float]:
        raise TypeError(f"A {self.kind} votes only `at` some rows.")
