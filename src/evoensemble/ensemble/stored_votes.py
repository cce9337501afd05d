"""A team's votes on the test rows, as an outcome keeps them so that any metric can be taken later."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from evoensemble.metrics.base import Metric, Scorer
from evoensemble.metrics.batch import Teams
from evoensemble.metrics.votes import Vote


@dataclass(frozen=True)
class StoredVotes:
    votes: np.ndarray
    """(1, outputs, rows), summed. As probabilities of the same precision, confident ones would tie at 0 and 1."""
    vote: Vote
    weight: float
    row_weights: np.ndarray | None

    @classmethod
    def of(cls, team: Teams, row_weights: np.ndarray | None) -> Self:
        return cls(team.outputs, team.vote, float(team.weight), row_weights)

    def score(self, labels: np.ndarray, metric: Metric | str) -> float:
        """With higher better."""
        team = Teams.of_votes(self.votes, self.vote, self.weight)
        return float(Scorer(labels, metric, self.row_weights).scores(team)[0])
