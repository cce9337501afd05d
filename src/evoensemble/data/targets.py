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

    def encode(self, positions: np.ndarray) -> np.ndarray:
        return positions.astype(np.int64)

    def decode(self, labels: np.ndarray) -> np.ndarray:
        return np.array(self.classes)[labels]


@dataclass(frozen=True)
class Numbers:
    """A label is a number that has been standardised in float64, so that no scale or shift is lost on float32."""

    centre: float
    spread: float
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
        return cls(float(values.mean()), float(span * ((values - values[0]) / span).std()))  # no square can overflow

    def encode(self, values: np.ndarray) -> np.ndarray:
        return (values - self.centre) / self.spread

    def decode(self, labels: np.ndarray) -> np.ndarray:
        return self.centre + self.spread * labels.astype(np.float64)

    in_units = decode


Target = Classes | Numbers


def target_of(content: Mapping[str, Any]) -> Target:
    """From a mapping that holds the fields of one."""
    return Classes(tuple(content["classes"])) if "classes" in content else Numbers(content["centre"], content["spread"])
