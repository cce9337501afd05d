"""Agents as members of a pool, which keeps their predictions and not their models."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from evoensemble.metrics.votes import Vote
from evoensemble.storage.records import Content
from evoensemble.utils.errors import UserError


@dataclass(frozen=True)
class Predictions:
    """What some agents predicted for a fixed set of rows. It follows the `Members` protocol.

    Attributes
    ----------
    names : tuple of str
        One for each agent.
    probabilities : float32 ndarray of shape (agents, outputs, rows)
        The probabilities of the classes, or one standardised prediction of a numeric target.
    row_ids : ndarray of shape (rows,)
        The rows' ids, in rising order.
    """

    names: tuple[str, ...]
    probabilities: np.ndarray
    row_ids: np.ndarray
    kind = "predictions"

    @classmethod
    def of(cls, agents: dict[str, np.ndarray], row_ids: np.ndarray) -> Self:
        """From each agent's outputs (rows, outputs) on the rows whose ids are `row_ids`, in any order."""
        order = row_ids.argsort()
        probabilities = np.array([outputs[order].T for outputs in agents.values()], np.float32)
        return cls(tuple(agents), probabilities, row_ids[order])

    @property
    def vote(self) -> Vote:
        is_classification = self.probabilities.shape[1] > 1
        return "share" if is_classification else "average"

    def __len__(self) -> int:
        return len(self.names)

    def outputs(self, features: np.ndarray, row_ids: np.ndarray | None = None, threads: int = 1) -> np.ndarray:
        """(agents, outputs, rows) for the rows whose ids are `row_ids`. The features are not read."""
        if row_ids is None or not np.isin(row_ids, self.row_ids).all():
            raise UserError("Agents' predictions are kept only for the validation and test rows. Ask for one of those.")
        return self.probabilities.take(self.row_ids.searchsorted(row_ids), axis=2)

    def take(self, positions: np.ndarray) -> Self:
        names = tuple(self.names[position] for position in positions)
        return replace(self, names=names, probabilities=self.probabilities[positions])

    def join(self, other: Self) -> Self:
        probabilities = np.concatenate([self.probabilities, other.probabilities])
        return replace(self, names=self.names + other.names, probabilities=probabilities)

    def content(self) -> Content:
        return {"names": self.names, "probabilities": self.probabilities, "numbers": self.row_ids}

    @classmethod
    def from_content(cls, content: Content) -> Self:
        return cls(tuple(content["names"]), content["probabilities"], content["numbers"])
