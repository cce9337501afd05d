"""A family is one kind of member of a mixed ensemble, such as boosted trees or a linear model.

Work is counted in the seconds that a usual core would take. It comes from formulas and never from the clock, so that
results do not depend on the machine or on what else it is doing.
"""

import copy
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Protocol, Self

import numpy as np

from evoensemble.members.families.encoding import View
from evoensemble.metrics.losses import Loss

Params = Mapping[str, Any]
"""A value for each gene."""


class Validation(NamedTuple):
    """Rows that a model may use to decide when to stop training."""

    X: np.ndarray
    y: np.ndarray
    sample_weight: np.ndarray | None = None


class Family(Protocol):
    """One kind of member of a mixed ensemble. An instance is one model, and each fit is made on a fresh copy.

    A class needs `search_space`, `fit` and `predict_raw`, and need not inherit from this one. It may also have:

    - `to_dict()` and the class method `from_dict(state)`, without which a model that holds it cannot be saved. The
      state is made of NumPy arrays, numbers, text, lists and dicts.
    - `to_onnx(inputs)`, which is `predict_raw` on a tensor of the graph.
    - `initial_params`, the genomes of the first generation. By default there is one, with each gene's middle value.
    - `view`, how numeric columns are given: "standard" (the default), "plain", "normal" or "trees".
    - `budget_share`, the most that one member may take of a generation's work. The default is 0.3.
    - `least_work(rows, inputs, outputs)`, the cost of a model that is worth having. If it exceeds the budget, the
      family is passed over.
    - `work`, which `fit` sets to what it took. By default a fit is charged its whole budget.
    - `length`, which `fit` sets to how long it trained before it stopped early. A refit without validation rows
      finds the mean over the folds there.
    - `refits`, whether one model of all the rows replaces the folds' models at the end. By default it does.

    Attributes
    ----------
    search_space : mapping of str to sequence
        Each gene's values. A mutation moves a gene a step or two along them, so put similar ones side by side.
    """

    search_space: Mapping[str, Sequence[Any]]

    @abstractmethod
    def fit(
        self,
        X: np.ndarray,
        y: np.ndarray,
        *,
        params: Params,
        loss: Loss,
        sample_weight: np.ndarray | None,
        validation: Validation | None,
        budget: float,
        rng: np.random.Generator,
    ) -> Self | None:
        """Train this model.

        Parameters
        ----------
        X : ndarray of shape (rows, inputs), float32
            Encoded and scaled, with no missing values.
        y : ndarray of shape (rows,)
            The standardised target, or classes that are numbered from 0.
        params : mapping
            A value for each gene.
        loss : Loss
            What to minimise. `loss.is_classification` tells classes from a numeric target.
        sample_weight : ndarray of shape (rows,) or None
            With a mean of 1, or None if all rows count alike.
        validation : tuple of (X, y, sample_weight) or None
            Other rows, for early stopping. A refit mostly has none.
        budget : float
            The work that it should take, in the seconds of a usual core.
        rng : numpy.random.Generator
            The only source of randomness that keeps results repeatable.
        """

    @abstractmethod
    def predict_raw(self, X: np.ndarray) -> np.ndarray:
        """(rows, outputs): a logit for each class, or the standardised target.

        The shape (rows,) will do for a numeric target, and for the log-odds of the second of two classes.
        """


class BaseFamily(Family):
    """A family with all the extras that `Family` lists. Ours inherit from it, and `UserFamily` wraps a user's in it."""

    name: str
    """As in settings and stored files."""
    initial_params: Sequence[Params]
    budget_share = 0.3
    refits = True
    may_use_blas = True
    """In `predict_raw`."""
    stored_attributes: tuple[str, ...] = ()
    """Those that make up a fitted model."""

    n_outputs: int | None = None
    """Set before `fit`, since a class may be absent from a fold."""
    work = 0.0
    length = 0.0

    def view(self, params: Params) -> View:
        return params.get("view", "trees")

    def least_work(self, rows: int, inputs: int, outputs: int) -> float:
        return 0.0

    def new_model(self, outputs: int, length: float = 0.0) -> Self:
        """A copy to be fitted."""
        model = copy.copy(self)
        model.n_outputs = outputs
        model.length = length
        return model

    def count_outputs(self, y: np.ndarray, loss: Loss) -> int:
        """`n_outputs` or, if that is not set, as many as `y` shows."""
        if self.n_outputs is not None:
            return self.n_outputs
        return int(y.max()) + 1 if loss.is_classification else 1

    def to_dict(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.stored_attributes}

    @classmethod
    def from_dict(cls, state: dict[str, Any]) -> Self:
        model = cls()
        for name in model.stored_attributes:
            setattr(model, name, state[name])
        return model
