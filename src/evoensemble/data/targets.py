"""What a table's labels stand for."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Classes:
    """A label is a position in `classes`: every class of the data set, as the user spelled it."""

    classes: tuple[str, ...]

    @property
    def outputs(self) -> int:
        return len(self.classes)

    def decode(self, labels: np.ndarray) -> np.ndarray:
        return np.array(self.classes)[labels]


Target = Classes
