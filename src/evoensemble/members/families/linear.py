"""Logistic and ridge regression, in which each numeric input may bend at a few points, as a linear spline does."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
from scipy.optimize import minimize

from evoensemble.data.weights import or_ones
from evoensemble.members.families.base import BaseFamily, Params, Validation
from evoensemble.metrics.losses import Loss

FEWEST_STEPS = 25
MOST_STEPS = 150
SETUP_STEPS = 10
"""Making the terms takes about the work of so many steps."""
MOST_BENT = 100
FEWEST_BENT_VALUES = 5
SAMPLE_ROWS = 1000
"""Those on which an input's values are counted."""
BEND_RANGE = 1.5
"""Bends are evenly spaced within so many standard deviations of the mean."""
BEND = 0.4
"""The scale of a bend beside a straight line's, which makes it cost more under the penalty."""
INTERCEPT_PENALTY = 0.01
"""Beside a weight's. It keeps the logit of an absent class finite."""
STRAIGHT_LINE = {"view": "plain", "penalty": 0.1, "bends": 0}
"""The one genome that draws no outlier in, and so can follow a long tail to its end."""


class Linear(BaseFamily):
    """Fitted by L-BFGS, with a squared penalty on the weights.

    Attributes
    ----------
    bent : ndarray of shape (bent,)
        The positions of the inputs that bend.
    bends : ndarray of shape (bends,)
        The values at which each of them does.
    weights : ndarray of shape (outputs, 1 + inputs + bends × bent)
    """

    name = "linear"
    search_space: Mapping[str, Sequence[Any]] = {
        "view": ("plain", "standard", "normal"),
        "penalty": (0.1, 1.0, 4.0, 15.0, 60.0),
        "bends": (0, 2, 5),
    }
    initial_params = ({"view": "standard", "penalty": 4.0, "bends": 2},)
    budget_share = 0.15
    stored_attributes = ("bent", "bends", "weights")

    def least_work(self, rows: int, inputs: int, outputs: int) -> float:
        return FEWEST_STEPS * _step_work(rows, inputs, outputs)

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
    ) -> Self:
        outputs = self.count_outputs(y, loss)
        can_bend = [len(np.unique(column)) >= FEWEST_BENT_VALUES for column in X[:SAMPLE_ROWS].T]
        self.bent = np.flatnonzero(can_bend)[:MOST_BENT]
        self.bends = np.linspace(-BEND_RANGE, BEND_RANGE, params["bends"] + 2, dtype=np.float32)[1:-1]

        # Centred terms make the intercept independent of the weights, and the search converge sooner.
        terms = self._terms(X)
        rows, term_count = terms.shape
        is_weight = np.arange(term_count) > 0
        means = np.average(terms, axis=0, weights=sample_weight).astype(np.float32) * is_weight
        terms -= means
        penalty = params["penalty"] * np.where(is_weight, 1, INTERCEPT_PENALTY)
        row_weights = or_ones(sample_weight, rows).astype(np.float32)

        def objective_and_gradient(flat: np.ndarray) -> tuple[float, np.ndarray]:
            weights = flat.reshape(outputs, -1)
            raw = weights.astype(np.float32) @ terms.T
            total_loss = (row_weights * loss.pointwise(y, raw)).sum(dtype=np.float64)
            row_gradients, _ = loss.gradient_hessian(y, raw)
            gradient = (row_weights * row_gradients) @ terms + penalty * weights
            return total_loss + (penalty * weights**2).sum() / 2, gradient.ravel()

        step_work = _step_work(rows, term_count, outputs)
        options = {"maxfun": int(np.clip(budget / step_work, FEWEST_STEPS, MOST_STEPS)), "ftol": 1e-6}
        start = np.zeros((outputs, term_count))
        if loss.is_absolute:  # its gradient does not tell how far off the median is
            start[:, 0] = loss.intercept(y, outputs, sample_weight)
        found = minimize(objective_and_gradient, start.ravel(), jac=True, method="L-BFGS-B", options=options)

        self.weights = found.x.reshape(outputs, -1).astype(np.float32)
        self.weights[:, 0] -= self.weights @ means
        self.work = (found.nfev + SETUP_STEPS) * step_work
        return self

    def predict_raw(self, X: np.ndarray) -> np.ndarray:
        return (self.weights @ self._terms(X).T).T

    def _terms(self, X: np.ndarray) -> np.ndarray:
        """(rows, terms): a 1, the inputs, and each bent input's distance from each bend."""
        bent_inputs = X[:, self.bent]
        distances = [BEND * np.abs(bent_inputs - bend) for bend in self.bends]
        return np.hstack([np.ones((len(X), 1), np.float32), X, *distances])


def _step_work(rows: int, inputs: int, outputs: int) -> float:
    return 3e-4 + rows * (inputs * (1.8e-9 + 6e-11 * outputs) + 1.5e-8 * outputs) + 5e-8 * inputs * outputs
