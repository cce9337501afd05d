"""The logarithm of a skewed target, such as a price, in which its causes add up."""

from typing import NamedTuple, Self

import numpy as np

LEAST_SKEW = 1.0


class Warp(NamedTuple):
    floor: float
    centre: float
    spread: float
    top: float
    """The largest warped label. No answer goes beyond it."""

    @classmethod
    def fit(cls, labels: np.ndarray) -> Self | None:
        """With the floor that leaves the least skew, so that a shift of the target changes nothing."""
        if not np.ptp(labels) or _skew(labels) < LEAST_SKEW:
            return None
        floor = min(labels.min() - np.geomspace(0.05, 3, 12), key=lambda low: abs(_skew(np.log(labels - low))))
        logs = np.log(labels - floor)
        return cls(*map(float, (floor, logs.mean(), logs.std(), (logs.max() - logs.mean()) / logs.std())))

    def forth(self, labels: np.ndarray) -> np.ndarray:
        return (np.log(np.maximum(labels - self.floor, 0.01)) - self.centre) / self.spread

    def back(self, outputs: np.ndarray) -> np.ndarray:
        return np.exp(self.centre + self.spread * np.minimum(outputs, self.top)) + self.floor


def _skew(values: np.ndarray) -> float:
    return float(np.mean((values - values.mean()) ** 3) / values.std() ** 3)
