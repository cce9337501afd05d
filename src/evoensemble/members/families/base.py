"""What a family of members offers. Work is counted in the seconds of a usual core, by formula and never by clock."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from evoensemble.members.families.encoding import View
from evoensemble.metrics.losses import Loss, loss_for

Genes = Mapping[str, Any]


class Lesson(NamedTuple):
    """What one model learns from."""

    inputs: np.ndarray
    labels: np.ndarray
    outputs: int
    allowance: float
    """The most work that it may take."""
    check: tuple[np.ndarray, np.ndarray] | None = None
    """Other inputs and labels, which say when to stop."""
    length: float | None = None
    """In place of those: what they said in an earlier fit."""
    weights: np.ndarray | None = None
    check_weights: np.ndarray | None = None
    """Of the rows, and of those of `check`: each with a mean of 1, or None if they are all equal."""
    loss_name: str | None = None
    """By default, the log loss for classes and the squared error for a number."""

    @property
    def loss(self) -> Loss:
        """What the model is to minimise."""
        return loss_for(self.outputs, self.loss_name)

    def validation_loss(self, outputs: np.ndarray) -> float:
        """Of `outputs` (outputs, rows) for the rows of `check`."""
        assert self.check
        return self.loss(self.check[1], outputs, self.check_weights)


class Fitted(NamedTuple):
    model: "Family"
    work: float
    length: float = 0


class Family(ABC):
    """The class is the family, and an instance is one fitted model of it."""

    genes: ClassVar[Mapping[str, Sequence[Any]]]
    """Each gene's values, in order."""
    founders: ClassVar[Sequence[Genes]]
    """Its genomes in the first generation."""
    share: ClassVar[float]
    """Of a generation's work, the most that one member may take."""
    refits: ClassVar[bool]
    """Whether one model of all the rows should take the place of those of the folds."""

    @staticmethod
    def view(genes: Genes) -> View:
        return genes.get("view", "trees")

    @staticmethod
    @abstractmethod
    def least_work(rows: int, inputs: int, outputs: int) -> float:
        """Of a model that is worth having."""

    @classmethod
    @abstractmethod
    def fit(cls, genes: Genes, lesson: Lesson, rng: np.random.Generator) -> Fitted: ...

    @abstractmethod
    def outputs(self, inputs: np.ndarray) -> np.ndarray:
        """(outputs, rows) logits, or a standardised number."""

    def content(self) -> dict[str, Any]:
        return vars(self)

    @classmethod
    def from_content(cls, content: dict[str, Any]) -> Self:
        return cls(**content)
