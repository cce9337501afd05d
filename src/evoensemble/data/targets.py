"""How a table's target is encoded as the labels that members are trained on."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np

from evoensemble.storage.records import Content
from evoensemble.utils.errors import UserError


@dataclass(frozen=True)
class ClassificationTarget:
    """A classification target. A label is a position in `classes`.

    Attributes
    ----------
    classes : tuple of str
        Every class of the data set, as the user spelled it.
    """

    classes: tuple[str, ...]
    task: ClassVar[str] = "classification"
    learner: ClassVar[str] = "classifier"
    """What scikit-learn calls an estimator of such a target."""
    spread: ClassVar[float] = 1.0
    """Scores of classes have no units to be scaled back to."""

    @property
    def outputs(self) -> int:
        """The number of outputs that a member has."""
        return len(self.classes)

    @property
    def levels(self) -> dict[str, tuple[str, ...]]:
        """What tells a member's outputs apart, as levels of a pandas index."""
        return {"class": self.classes}

    def encode(self, positions: np.ndarray) -> np.ndarray:
        """(rows,) labels, from positions in `classes`."""
        return positions.astype(np.int64)

    def decode(self, labels: np.ndarray) -> np.ndarray:
        """(rows,) names of classes."""
        return np.array(self.classes)[labels]

    def in_units(self, outputs: np.ndarray) -> np.ndarray:
        """Probabilities have no units, so they stay as they are."""
        return outputs

    def floored(self, outputs: np.ndarray) -> np.ndarray:
        """Probabilities need no floor, so they stay as they are."""
        return outputs

    def content(self) -> Content:
        return {"task": self.task, "classes": self.classes}


@dataclass(frozen=True)
class RegressionTarget:
    """A regression target. A label is a value standardised in float64, so that float32 loses no scale or shift.

    Attributes
    ----------
    centre, spread : float
        The mean and the standard deviation of the training values.
    floor : float or None
        The least prediction, in the target's units: 0 if no training value was negative.
    """

    centre: float
    spread: float
    floor: float | None = None
    task: ClassVar[str] = "regression"
    learner: ClassVar[str] = "regressor"
    outputs: ClassVar[int] = 1

    @classmethod
    def fit(cls, values: np.ndarray) -> Self:
        """From the training `values` (rows,), which must not all be the same."""
        value_range = np.ptp(values)
        if not value_range:
            raise UserError(
                f"The target is {values[0]:g} in all the training rows ({len(values)} sample(s)), so there is "
                "nothing to learn. Check the target, or add rows."
            )
        spread = value_range * ((values - values[0]) / value_range).std()  # in this way, no square can overflow
        return cls(float(values.mean()), float(spread), floor=0.0 if values.min() >= 0 else None)

    @property
    def levels(self) -> dict[str, tuple[str, ...]]:
        """A member has one output, so nothing needs telling apart."""
        return {}

    @property
    def encoded_floor(self) -> float:
        """The floor as a label, rounded up to a float32 so that storing a prediction cannot take it below."""
        if self.floor is None:
            return -np.inf
        exact = (self.floor - self.centre) / self.spread
        rounded = np.float32(exact)
        if float(rounded) <= exact:
            rounded = np.nextafter(rounded, np.float32(np.inf))
        return float(rounded)

    def encode(self, values: np.ndarray) -> np.ndarray:
        """Labels, from `values` of any shape in the target's units."""
        return (values - self.centre) / self.spread

    def decode(self, labels: np.ndarray) -> np.ndarray:
        """Values in the target's units. It applies no floor, since a new row's true value may lie below it."""
        values = self.centre + self.spread * labels.astype(np.float64)
        if self.floor is None:
            return values
        return np.where(labels == self.encoded_floor, self.floor, values)  # undo the rounding of the floor

    def in_units(self, outputs: np.ndarray) -> np.ndarray:
        """Members' outputs, of any shape, in the target's units."""
        return self.decode(outputs)

    def floored(self, outputs: np.ndarray) -> np.ndarray:
        """Encoded predictions or bounds, of any shape, with none below the floor."""
        return np.maximum(outputs, self.encoded_floor)

    def content(self) -> Content:
        return {"task": self.task, "centre": self.centre, "spread": self.spread, "floor": self.floor}


Target = ClassificationTarget | RegressionTarget


def target_of(content: Mapping[str, Any]) -> Target:
    """The inverse of a target's `content`. Other keys are passed over."""
    if content["task"] == ClassificationTarget.task:
        return ClassificationTarget(tuple(content["classes"]))
    return RegressionTarget(content["centre"], content["spread"], content["floor"])
