"""An ensemble that predicts a number."""

from dataclasses import dataclass
from typing import Any, Self, cast

import numpy as np

from evoensemble.data.preprocessing import Preprocessing
from evoensemble.data.targets import Target, target_of
from evoensemble.ensemble.combiners.vote import Combiner
from evoensemble.ensemble.conformal import Calibration, Predicted
from evoensemble.members.base import Members
from evoensemble.models.table import TableModel
from evoensemble.storage.records import Description
from evoensemble.utils.errors import UserError


@dataclass(repr=False, eq=False)
class RegressionModel(TableModel):
    units: Target
    calibration: Calibration
    _estimator_type = "regressor"

    @classmethod
    def assembled(cls, members: Members, combiner: Combiner, description: Description) -> Self:
        preprocessing = Preprocessing.from_content(description["preprocessing"])
        calibration = Calibration.from_content(description["calibration"])
        return cls(members, combiner, preprocessing, target_of(description), calibration, target=description["target"])

    def _description(self) -> Description:
        return cast(Description, vars(self.units) | {"calibration": self.calibration.content()})

    @property
    def output_names(self) -> list[str]:
        return [self.target]

    @property
    def encoding(self) -> Target:
        return self.units

    def facts(self) -> dict[str, str]:
        return {
            "task": "regression",
            "target": "a mean of {centre:.8g} and a standard deviation of {spread:.4g}".format(**vars(self.units)),
            "intervals": f"calibrated on {len(self.calibration.scores)} rows",
        }

    def predict(self, X: Any) -> np.ndarray:
        """(rows,) in the target's units. A data frame's columns are matched by name."""
        return self._predictions(self._features_of(X))

    def predict_interval(self, X: Any, coverage: float = 0.9) -> np.ndarray:
        """(rows, 2) lower and upper bounds, which hold the true value for about that share of new rows."""
        return self.intervals(self._features_of(X), coverage)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """R², as scikit-learn's regressors give it."""
        from sklearn.metrics import r2_score

        return float(r2_score(y, self.predict(X), sample_weight=sample_weight))

    def _predictions(self, features: np.ndarray) -> np.ndarray:
        return self.units.decode(self.combined(features)[:, 0])

    def intervals(self, features: np.ndarray, coverage: float) -> np.ndarray:
        """As `predict_interval`, for rows that are already encoded."""
        blocks = [Predicted.of(outputs, combiner, self.members.vote) for outputs, combiner in self._blocks(features)]
        member_inputs = features[:, : self.shape[0]]
        bounds = self.calibration.bounds(Predicted.joined(blocks), member_inputs, coverage)
        return self.units.decode(self.units.floored(bounds))

    def columns(self, features: np.ndarray, probabilities: bool, coverage: float | None) -> dict[str, np.ndarray]:
        if probabilities:
            raise UserError("--probabilities needs a model of classes, and this one predicts a number. Use --interval.")
        columns = {"prediction": self._predictions(features)}
        if coverage is not None:
            columns["lower"], columns["upper"] = self.intervals(features, coverage).T
        return columns
