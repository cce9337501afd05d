"""Votes in which each row has weights of its own."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from evoensemble.core.members import Vote
from evoensemble.ensembling.voting import Combiner, cast_ballots


@dataclass(frozen=True, kw_only=True)
class AtRows(Combiner):
    shares: np.ndarray
    """(members, rows), in any scale. A row's weights are these, brought to the sum of `weights`."""

    def votes(self, outputs: np.ndarray, vote: Vote) -> tuple[np.ndarray, Vote, float]:
        (outputs, vote), total = cast_ballots(outputs, vote, self.ballots), float(self.weights.sum())
        votes, shares = np.zeros(outputs.shape[1:], np.float32), self.shares.astype(np.float32)
        for member in np.flatnonzero(self.weights):
            votes += shares[member] * outputs[member]
        return votes * (total / self.shares.sum(axis=0)).astype(np.float32), vote, total  # last, to keep ties exact


class ByRow(Combiner, ABC):
    reads_rows = True

    @abstractmethod
    def shares(self, features: np.ndarray) -> np.ndarray:
        """(members, rows)"""

    def at(self, features: np.ndarray) -> AtRows:
        return AtRows(self.weights, self.ballots, shares=self.shares(features))

    def votes(self, outputs: np.ndarray, vote: Vote) -> tuple[np.ndarray, Vote, float]:
        raise TypeError(f"A {self.kind} votes only `at` some rows.")
