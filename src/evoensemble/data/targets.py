"""What a table's labels stand for."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from evoensemble.utils.errors import UserError


@dataclass(frozen=True)
class Classes:
    """A label is a position in `classes`: every class of the data set, as the user spelled it."""

    classes: tuple[str, ...]
    spread, learner = 1.0, "classifier"

    @property
    def outputs(self) -> int:
        return len(self.classes)

    @property
    def levels(self) -> dict[str, tuple[str, ...]]:
        """What tells a member's outputs apart."""
        return {"class": self.classes}

    def in_units(self, outputs: np.ndarray) -> np.ndarray:
        return outputs

    def floored(self, outputs: np.ndarray) -> np.ndarray:
        return outputs

    def encode(self, positions: np.ndarray) -> np.ndarray:
        return positions.astype(np.int64)

    def decode(self, labels: np.ndarray) -> np.ndarray:
        return np.array(self.classes)[labels]


@dataclass(frozen=True)
class Numbers:
    """A label is a number that has been standardised in float64, so that no scale or shift is lost on float32."""

    centre: float
    spread: float
    floor: float | None = None
    """The least prediction, in the target's units: 0 if no training value was negative."""
    outputs, learner = 1, "regressor"

    @property
    def levels(self) -> dict[str, tuple[str, ...]]:
        return {}

    @classmethod
    def fit(cls, values: np.ndarray) -> Self:
        if not (span := np.ptp(values)):
            raise UserError(
                f"The target is {values[0]:g} in all the rows to learn from ({len(values)} sample(s)), so there is "
                "nothing to learn. Check the target, or bring more rows."
            )
        spread = span * ((values - values[0]) / span).std()  # no square can overflow
        return cls(float(values.mean()), float(spread), floor=0.0 if values.min() >= 0 else None)

    @property
    def encoded_floor(self) -> float:
        """The floor as a label, rounded up to a float32 so that storing a prediction cannot take it below."""
        if self.floor is None:
            return -np.inf
        exact = (self.floor - self.centre) / self.spread
        rounded = np.float32(exact)
        return float(rounded if float(rounded) > exact else np.nextafter(rounded, np.float32(np.inf)))

    def floored(self, outputs: np.ndarray) -> np.ndarray:
        """Encoded predictions or bounds, of any shape, with none below the floor."""
        return np.maximum(outputs, self.encoded_floor)

    def encode(self, values: np.ndarray) -> np.ndarray:
        return (values - self.centre) / self.spread

    def decode(self, labels: np.ndarray) -> np.ndarray:
        """In the target's units. It applies no floor, since a new row's true value may lie below it."""
        values = self.centre + self.spread * labels.astype(np.float64)
        return values if self.floor is None else np.where(labels == self.encoded_floor, self.floor, values)

    in_units = decode


Target = Classes | Numbers


def target_of(content: Mapping[str, Any]) -> Target:
    """From a mapping that holds the fields of one."""
    if "classes" in content:
        return Classes(tuple(content["classes"]))
    return Numbers(content["centre"], content["spread"], content.get("floor"))  # there is none up to format 4
