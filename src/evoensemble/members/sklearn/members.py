"""Agents as members of a pool: only their predictions."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from evoensemble.metrics.votes import Vote
from evoensemble.storage.records import Content
from evoensemble.utils.errors import UserError


@dataclass(frozen=True)
class Predictions:
    names: tuple[str, ...]
    probabilities: np.ndarray
    """(agents, classes, rows) float32; or (agents, 1, rows) standardised numbers."""
    numbers: np.ndarray
    """(rows,) in rising order."""
    kind = "predictions"

    @classmethod
    def of(cls, agents: dict[str, np.ndarray], numbers: np.ndarray) -> Self:
        """From each agent's probabilities (rows, classes) for the rows with those `numbers`."""
        order = numbers.argsort()
        return cls(
            tuple(agents), np.array([chances[order].T for chances in agents.values()], np.float32), numbers[order]
        )

    @property
    def vote(self) -> Vote:
        return "share" if self.probabilities.shape[1] > 1 else "average"

    def __len__(self) -> int:
        return len(self.names)

    def outputs(self, features: np.ndarray, numbers: np.ndarray | None = None, threads: int = 1) -> np.ndarray:
        if numbers is None or not np.isin(numbers, self.numbers).all():
            raise UserError("Agents' predictions are kept only for the validation and test rows. Ask for one of those.")
        return self.probabilities.take(self.numbers.searchsorted(numbers), axis=2)

    def take(self, positions: np.ndarray) -> Self:
        names = tuple(self.names[position] for position in positions)
        return replace(self, names=names, probabilities=self.probabilities[positions])

    def join(self, other: Self) -> Self:
        both = np.concatenate([self.probabilities, other.probabilities])
        return replace(self, names=self.names + other.names, probabilities=both)

    def content(self) -> Content:
        return {"names": self.names, "probabilities": self.probabilities, "numbers": self.numbers}

    @classmethod
    def from_content(cls, content: Content) -> Self:
        return cls(tuple(content["names"]), content["probabilities"], content["numbers"])
