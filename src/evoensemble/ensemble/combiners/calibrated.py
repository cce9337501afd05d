"""A vote whose probabilities are calibrated."""

from dataclasses import dataclass

import numpy as np

from evoensemble.ensemble.combiners.vote import Combiner
from evoensemble.metrics.calibration import calibration
from evoensemble.metrics.votes import Vote, probabilities
from evoensemble.utils.settings import CLASSES


@dataclass(frozen=True, kw_only=True)
class Calibrated(Combiner):
    factor: float
    offsets: np.ndarray
    """(classes,). These two apply to the logs of the vote's probabilities."""
    kind, needs = "calibrated", (CLASSES,)

    @classmethod
    def fit(
        cls, plain: Combiner, outputs: np.ndarray, vote: Vote, labels: np.ndarray, weights: np.ndarray
    ) -> "Calibrated":
        factor, offsets = calibration(_logits(*plain.votes(outputs, vote)), labels, weights)
        return cls(plain.weights, plain.ballots, factor=factor, offsets=offsets)

    def votes(self, outputs: np.ndarray, vote: Vote) -> tuple[np.ndarray, Vote, float]:
        logits = self.factor * _logits(*super().votes(outputs, vote)) + self.offsets[:, None]
        return logits.astype(np.float32), "sum", 1.0

    def describe(self) -> str:
        return f"{super().describe()}, calibrated"


def _logits(votes: np.ndarray, vote: Vote, weight: float) -> np.ndarray:
    return np.log(probabilities(votes, vote, weight) + (1e-3 if vote == "share" else 1e-12))
