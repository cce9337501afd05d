"""What evaluation needs of a finished model. The models import this package, and so it cannot import them."""

from typing import Protocol, runtime_checkable

import numpy as np
import pandas as pd

from evoensemble.data.background import Background
from evoensemble.data.drift import DriftMonitor
from evoensemble.data.preprocessing import Preprocessing
from evoensemble.data.sources import Reading
from evoensemble.data.targets import Target


class Predictor(Protocol):
    """A model of a table."""

    target: str
    """The name of the column that it predicts."""
    preprocessing: Preprocessing
    background: Background | None

    @property
    def encoding(self) -> Target:
        """How labels are encoded."""

    @property
    def output_names(self) -> list[str]:
        """The classes, or the name of a numeric target."""

    def encoded(self, values: pd.DataFrame, monitor: DriftMonitor | None = None) -> np.ndarray:
        """(rows, features), from parsed columns. Without a `monitor`, drift is warned of at once."""

    def owners(self) -> np.ndarray:
        """(features,) the position of each feature's column among those that are used."""

    def combined(self, features: np.ndarray) -> np.ndarray:
        """(rows, outputs) probabilities, or the standardised number."""


@runtime_checkable
class Classifier(Predictor, Protocol):
    """A model of classes."""

    positive: int
    """Of two classes, the position of the positive one."""
    threshold: float | None
    """The probability from which that class is predicted, or None for the most probable class."""

    def positions(self, labels: pd.Series, reading: Reading, source: str) -> np.ndarray:
        """(rows,) each label's position among the classes, or -1 where it is missing."""


@runtime_checkable
class Regressor(Predictor, Protocol):
    """A model of a numeric target."""

    def intervals(self, features: np.ndarray, coverage: float) -> np.ndarray:
        """(rows, 2) prediction intervals, in the target's units."""
