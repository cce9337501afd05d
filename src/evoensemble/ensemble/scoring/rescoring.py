"""An ensemble's votes on the test rows, which a result stores so that it can be scored again by any metric."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from evoensemble.metrics.base import Metric, Scorer
from evoensemble.metrics.batch import Ensembles
from evoensemble.metrics.votes import Vote


@dataclass(frozen=True)
class StoredVotes:
    """Summed votes, and not probabilities: in float32, confident probabilities would tie at 0 and 1.

    Attributes
    ----------
    votes : ndarray of shape (1, classes, rows)
    vote : str
        How they become probabilities or a number: see `metrics.votes`.
    weight : float
        The members' total weight.
    row_weights : ndarray of shape (rows,), or None
    """

    votes: np.ndarray
    vote: Vote
    weight: float
    row_weights: np.ndarray | None

    @classmethod
    def of(cls, batch: Ensembles, row_weights: np.ndarray | None) -> Self:
        """From a `batch` of one ensemble, whose votes are already summed."""
        return cls(votes=batch.outputs, vote=batch.vote, weight=float(batch.weight), row_weights=row_weights)

    def score(self, labels: np.ndarray, metric: Metric | str) -> float:
        """The score against `labels` (rows,), higher being better."""
        batch = Ensembles.of_votes(self.votes, self.vote, self.weight)
        return float(Scorer(labels, metric, self.row_weights).scores(batch)[0])
