"""Dynamic weighting: votes in which each row has weights of its own."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from evoensemble.ensemble.combiners.vote import Combiner, SummedVotes, cast_ballots, is_hard
from evoensemble.metrics.votes import Vote
from evoensemble.utils.compiled import kernel


class DynamicCombiner(Combiner, ABC):
    """The base of combiners whose weights depend on a row's features. A subclass supplies `shares`."""

    reads_rows = True

    @abstractmethod
    def shares(self, features: np.ndarray) -> np.ndarray:
        """(members, rows) the members' weights on each row of `features` (rows, features), in any scale."""

    def at(self, features: np.ndarray) -> "RowWeightedVote":
        return RowWeightedVote(self.weights, self.ballots, shares=self.shares(features))

    def votes(self, outputs: np.ndarray, vote: Vote) -> SummedVotes:
        raise TypeError(f"A {self.kind} needs the rows' features. Call `at(features)` first.")


@dataclass(frozen=True, kw_only=True)
class RowWeightedVote(Combiner):
    """A vote on particular rows, for which the weights have already been worked out.

    Attributes
    ----------
    shares : ndarray of shape (members, rows)
        In any scale. Each row's are scaled to have the same sum as `weights`.
    """

    shares: np.ndarray

    def votes(self, outputs: np.ndarray, vote: Vote) -> SummedVotes:
        shares = np.ascontiguousarray(self.shares, np.float32)
        if is_hard(vote, self.ballots):
            votes = _sum_hard_votes(np.ascontiguousarray(outputs), shares)
            vote = "share"
        else:
            ballots, vote = cast_ballots(outputs, vote, self.ballots)
            votes = np.einsum("mr,mcr->cr", shares, ballots)
        # Scaling after the sum, and not before it, keeps ties between whole numbers of votes exact.
        total_weight = float(self.weights.sum())
        scales = (total_weight / self.shares.sum(axis=0)).astype(np.float32)
        return votes * scales, vote, total_weight


@kernel
def _sum_hard_votes(outputs: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """(classes, rows) sums of `shares` (members, rows). Each goes to the first class with the largest output."""
    members, classes, rows = outputs.shape
    votes = np.zeros((classes, rows), np.float32)
    largest = np.empty(rows, np.float32)
    labels = np.empty(rows, np.int32)
    for member in range(members):
        largest[:] = -np.inf
        labels[:] = 0
        for label in range(classes):
            for row in range(rows):  # innermost and without a branch, so that it vectorises
                output = outputs[member, label, row]
                labels[row] = label if output > largest[row] else labels[row]
                largest[row] = max(output, largest[row])
        for row in range(rows):
            votes[labels[row], row] += shares[member, row]
    return votes
