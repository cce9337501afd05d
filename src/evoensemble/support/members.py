"""What every kind of member offers, so that whatever makes members need not know what combines them."""

from typing import Any, Literal, Protocol, Self

import numpy as np

Vote = Literal["sum", "mean", "share"]
"""How weighted outputs become probabilities: the softmax of their `sum`, or of their `mean`; or, where the outputs
are already probabilities or one-hot labels, each class's `share` of the weight."""


class Members(Protocol):
    """Networks or agents, in a fixed order."""

    @property
    def kind(self) -> str:
        """Names the class in stored files: `neat`, `layers` or `predictions`."""

    @property
    def vote(self) -> Vote: ...

    def __len__(self) -> int: ...

    def outputs(self, features: np.ndarray, numbers: np.ndarray | None = None) -> np.ndarray:
        """(members, classes, rows) float32.

        Networks read `features` (rows, features); stored predictions look the row `numbers` up.
        """

    def distances(self) -> np.ndarray | None:
        """(members, members) distances between genomes, or None where there are none."""

    def take(self, positions: np.ndarray) -> Self: ...

    def content(self) -> dict[str, Any]:
        """Everything `from_content` needs, as JSON-like values and arrays."""

    @classmethod
    def from_content(cls, content: dict[str, Any]) -> Self: ...
