"""What a table's labels stand for."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np


@dataclass(frozen=True)
class Classes:
    """A label is a position in `classes`: every class of the data set, as the user spelled it."""

    classes: tuple[str, ...]
    spread = 1.0

    @property
    def outputs(self) -> int:
        return len(self.classes)

    def decode(self, labels: np.ndarray) -> np.ndarray:
        return np.array(self.classes)[labels]


@dataclass(frozen=True)
class Numbers:
    """A label is a number that has been standardised in float64, so that no scale or shift is lost on float32."""

    centre: float
    spread: float
    outputs = 1

    @classmethod
    def fit(cls, values: np.ndarray) -> Self:
        if not np.ptp(values):
            return cls(float(values[0]), 1.0)
        return cls(float(values.mean()), float(values.std()))

    def encode(self, values: np.ndarray) -> np.ndarray:
        return (values - self.centre) / self.spread

    def decode(self, labels: np.ndarray) -> np.ndarray:
        return self.centre + self.spread * labels.astype(np.float64)


Target = Classes | Numbers


def target_of(content: Mapping[str, Any]) -> Target:
    """From a mapping that holds the fields of one."""
    return Classes(tuple(content["classes"])) if "classes" in content else Numbers(content["centre"], content["spread"])
