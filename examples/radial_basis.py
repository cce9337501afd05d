"""A family: networks of Gaussian bumps at random points. In a config: `families: ["examples.radial_basis:Bumps"]`."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np

from evoensemble import Loss

NEWTON_STEPS = 6


class Bumps:
    """A radial basis function network (Broomhead and Lowe, 1988), whose weights are fitted to any loss."""

    search_space: Mapping[str, Sequence[Any]] = {
        "bumps": [25, 50, 100, 200],
        "width": [0.5, 1.0, 2.0, 4.0],
        "ridge": [0.001, 0.01, 0.1],
    }

    def fit(
        self,
        X: np.ndarray,
        y: np.ndarray,
        *,
        params: Mapping[str, Any],
        loss: Loss,
        sample_weight: np.ndarray | None,
        validation: Any,
        budget: float,
        rng: np.random.Generator,
    ) -> Self:
        self.centres = rng.normal(size=(params["bumps"], X.shape[1]))
        self.scale = 1 / (2 * params["width"] * X.shape[1])
        heights = self._heights(X)
        row_weights = np.ones(len(y)) if sample_weight is None else sample_weight
        ridge = params["ridge"] * np.eye(params["bumps"])

        outputs = int(y.max()) + 1 if loss.is_classification else 1
        self.intercept = loss.intercept(y, outputs, sample_weight)
        self.weights = np.zeros((params["bumps"], outputs))
        for _ in range(NEWTON_STEPS):
            for output in range(outputs):
                # A loss takes and gives arrays of the shape (outputs, rows).
                gradients, hessians = loss.gradient_hessian(y, (heights @ self.weights + self.intercept).T)
                gradient = heights.T @ (row_weights * gradients[output]) + ridge @ self.weights[:, output]
                hessian = (heights.T * row_weights * hessians[output]) @ heights + ridge
                self.weights[:, output] -= np.linalg.solve(hessian, gradient)
        return self

    def predict_raw(self, X: np.ndarray) -> np.ndarray:
        return self._heights(X) @ self.weights + self.intercept

    def _heights(self, X: np.ndarray) -> np.ndarray:
        """(rows, bumps)"""
        squared_distances = (X**2).sum(axis=1)[:, None] + (self.centres**2).sum(axis=1) - 2 * X @ self.centres.T
        return np.exp(-self.scale * squared_distances)

    # With these two, a model that has such members can be saved.

    def to_dict(self) -> dict[str, Any]:
        return {"centres": self.centres, "scale": self.scale, "weights": self.weights, "intercept": self.intercept}

    @classmethod
    def from_dict(cls, state: dict[str, Any]) -> Self:
        model = cls()
        vars(model).update(state)
        return model
