"""A vote whose probabilities are calibrated by temperature scaling (Guo et al., 2017), with a bias for each class."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from evoensemble.ensemble.combiners.vote import Combiner, SummedVotes
from evoensemble.metrics.calibration import calibration
from evoensemble.metrics.votes import Vote, probabilities
from evoensemble.utils.settings import CLASSES

SMOOTHING = 1e-12
"""Added to a probability before its logarithm is taken."""
SHARE_SMOOTHING = 1e-3
"""Takes the place of `SMOOTHING` for shares of votes, where an exact 0 is common and says little."""


@dataclass(frozen=True, kw_only=True)
class Calibrated(Combiner):
    """The softmax of `factor` × log(the vote's probabilities) + `offsets`.

    Attributes
    ----------
    factor : float
        One over the temperature.
    offsets : ndarray of shape (classes,)
    """

    factor: float
    offsets: np.ndarray

    kind = "calibrated"
    needs = (CLASSES,)

    @classmethod
    def fit(cls, plain: Combiner, outputs: np.ndarray, vote: Vote, labels: np.ndarray, row_weights: np.ndarray) -> Self:
        """Calibrate the vote `plain` on `outputs` (members, classes, rows), to the lowest weighted log loss."""
        logits = _logits(*plain.votes(outputs, vote))
        factor, offsets = calibration(logits, labels, row_weights)
        return cls(plain.weights, plain.ballots, factor=factor, offsets=offsets)

    def votes(self, outputs: np.ndarray, vote: Vote) -> SummedVotes:
        logits = _logits(*super().votes(outputs, vote))
        calibrated = self.factor * logits + self.offsets[:, None]
        return calibrated.astype(np.float32), "sum", 1.0

    def describe(self) -> str:
        return f"{super().describe()}, calibrated"


def _logits(votes: np.ndarray, vote: Vote, total_weight: float) -> np.ndarray:
    smoothing = SHARE_SMOOTHING if vote == "share" else SMOOTHING
    return np.log(probabilities(votes, vote, total_weight) + smoothing)
