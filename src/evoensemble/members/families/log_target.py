"""The logarithm of a skewed target, such as a price, on whose scale the causes add up."""

from typing import NamedTuple, Self

import numpy as np

LEAST_SKEW = 1.0
FLOOR_DISTANCES = np.geomspace(0.05, 3, 12)
"""How far below the least label the floor may lie, in the target's standard deviations."""
LEAST_HEIGHT = 0.01
"""Above the floor. A refit may bring labels below those that the floor was fitted to."""


class LogTarget(NamedTuple):
    """The standardised logarithm of a label's height above a floor.

    Attributes
    ----------
    floor : float
    centre, spread : float
        The mean and the standard deviation of the logarithms.
    top : float
        The largest transformed label. No prediction goes beyond it.
    """

    floor: float
    centre: float
    spread: float
    top: float

    @classmethod
    def fit(cls, labels: np.ndarray) -> Self | None:
        """None unless the standardised `labels` (rows,) have a long upper tail.

        The floor is the one that leaves the least skew, so a shift of the target changes nothing.
        """
        if not np.ptp(labels) or _skew(labels) < LEAST_SKEW:
            return None
        floor = min(labels.min() - FLOOR_DISTANCES, key=lambda floor: abs(_skew(np.log(labels - floor))))
        logs = np.log(labels - floor)
        top = (logs.max() - logs.mean()) / logs.std()
        return cls(floor=float(floor), centre=float(logs.mean()), spread=float(logs.std()), top=float(top))

    def reaching(self, labels: np.ndarray) -> Self:
        """With a `top` that these labels do not exceed. A refit may bring higher ones."""
        return self._replace(top=max(self.top, float(self.transform(labels).max())))

    def transform(self, labels: np.ndarray) -> np.ndarray:
        return (np.log(np.maximum(labels - self.floor, LEAST_HEIGHT)) - self.centre) / self.spread

    def inverse_transform(self, predictions: np.ndarray) -> np.ndarray:
        return np.exp(self.centre + self.spread * np.minimum(predictions, self.top)) + self.floor


def _skew(values: np.ndarray) -> float:
    return float(np.mean((values - values.mean()) ** 3) / values.std() ** 3)
