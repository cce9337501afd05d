"""Logistic and ridge regression, in which each number may bend at a few points."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy.optimize import minimize

from evoensemble.data.weights import or_ones
from evoensemble.members.families.base import Family, Fitted, Genes, Lesson

FEWEST_STEPS = 25
MOST_STEPS = 150
MOST_BENT = 100
BEND = 0.4
"""The scale of a bend beside a straight line's, which makes it cost more under the penalty."""
STRAIGHT_LINE = {"view": "plain", "penalty": 0.1, "bends": 0}
"""The one genome that draws no outlier in, and so can follow a long tail to its end."""


def _step_work(rows: int, inputs: int, outputs: int) -> float:
    return 3e-4 + rows * (inputs * (1.8e-9 + 6e-11 * outputs) + 1.5e-8 * outputs) + 5e-8 * inputs * outputs


@dataclass(frozen=True)
class Linear(Family):
    bent: np.ndarray
    bends: np.ndarray
    weights: np.ndarray
    """(outputs, 1 + inputs + bent × bends)"""

    genes: ClassVar = {
        "view": ("plain", "standard", "normal"),
        "penalty": (0.1, 1.0, 4.0, 15.0, 60.0),
        "bends": (0, 2, 5),
    }
    founders: ClassVar = ({"view": "standard", "penalty": 4.0, "bends": 2},)
    share, refits = 0.15, True

    @staticmethod
    def least_work(rows: int, inputs: int, outputs: int) -> float:
        return FEWEST_STEPS * _step_work(rows, inputs, outputs)

    @classmethod
    def fit(cls, genes: Genes, lesson: Lesson, rng: np.random.Generator) -> Fitted:
        bent = np.flatnonzero([len(np.unique(column)) > 4 for column in lesson.inputs[:1000].T])[:MOST_BENT]
        bends = np.linspace(-1.5, 1.5, genes["bends"] + 2, dtype=np.float32)[1:-1]
        terms = _terms(lesson.inputs, bent, bends)
        counts = or_ones(lesson.weights, len(terms)).astype(np.float32)
        centre = np.average(terms, axis=0, weights=lesson.weights).astype(np.float32) * (np.arange(terms.shape[1]) > 0)
        terms -= centre
        penalty = genes["penalty"] * np.where(np.arange(terms.shape[1]) > 0, 1, 0.01)

        def loss(flat: np.ndarray) -> tuple[float, np.ndarray]:
            weights = flat.reshape(lesson.outputs, -1)
            outputs = weights.astype(np.float32) @ terms.T
            total = (counts * lesson.loss.pointwise(lesson.labels, outputs)).sum(dtype=np.float64)
            errors = lesson.loss.gradient_hessian(lesson.labels, outputs)[0]
            return total + (penalty * weights**2).sum() / 2, ((counts * errors) @ terms + penalty * weights).ravel()

        each = _step_work(len(terms), terms.shape[1], lesson.outputs)
        steps = {"maxfun": int(np.clip(lesson.allowance / each, FEWEST_STEPS, MOST_STEPS)), "ftol": 1e-6}
        start = np.zeros((lesson.outputs, terms.shape[1]))
        if lesson.loss.is_absolute:  # its gradient does not tell how far off the median is
            start[:, 0] = lesson.loss.intercept(lesson.labels, lesson.outputs, lesson.weights)
        found = minimize(loss, start.ravel(), jac=True, method="L-BFGS-B", options=steps)
        weights = found.x.reshape(lesson.outputs, -1).astype(np.float32)
        weights[:, 0] -= weights @ centre
        return Fitted(cls(bent, bends, weights), (found.nfev + 10) * each)

    def outputs(self, inputs: np.ndarray) -> np.ndarray:
        return self.weights @ _terms(inputs, self.bent, self.bends).T


def _terms(inputs: np.ndarray, bent: np.ndarray, bends: np.ndarray) -> np.ndarray:
    numbers = inputs[:, bent]
    return np.hstack([np.ones((len(inputs), 1), np.float32), inputs, *(BEND * np.abs(numbers - at) for at in bends)])
