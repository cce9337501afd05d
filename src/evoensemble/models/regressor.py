"""A finished ensemble that predicts a number."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self, cast

import numpy as np

from evoensemble.data.preprocessing import Preprocessing
from evoensemble.data.targets import RegressionTarget
from evoensemble.ensemble.combiners.vote import Combiner
from evoensemble.ensemble.intervals.conformal import Calibration, Predicted
from evoensemble.members.base import Members
from evoensemble.models.table import TableModel
from evoensemble.storage.records import Description
from evoensemble.utils.errors import UserError

if TYPE_CHECKING:
    from evoensemble.models.onnx.graph import Graph


@dataclass(repr=False, eq=False)
class RegressionModel(TableModel):
    """A finished regressor, with scikit-learn's interface and with prediction intervals and quantiles.

    Attributes
    ----------
    units : RegressionTarget
        What takes the members' standardised outputs back to the target's units.
    calibration : Calibration
        The conformal scores that give the intervals and the quantiles.
    """

    units: RegressionTarget
    calibration: Calibration
    _estimator_type = "regressor"

    @classmethod
    def assembled(cls, members: Members, combiner: Combiner, description: Description) -> Self:
        """Build it from the parts that a fit gives, or that a model file or a study's results hold."""
        return cls(
            members=members,
            combiner=combiner,
            preprocessing=Preprocessing.from_content(description["preprocessing"]),
            units=RegressionTarget(description["centre"], description["spread"], description["floor"]),
            calibration=Calibration.from_content(description["calibration"]),
            target=description["target"],
        )

    def _description(self) -> Description:
        return cast(Description, self.units.content() | {"calibration": self.calibration.content()})

    @property
    def output_names(self) -> list[str]:
        return [self.target]

    @property
    def encoding(self) -> RegressionTarget:
        return self.units

    def facts(self) -> dict[str, str]:
        return {
            "task": "regression",
            "target": f"a mean of {self.units.centre:.8g} and a standard deviation of {self.units.spread:.4g}",
            "intervals": f"calibrated on {len(self.calibration.scores)} rows",
        }

    def predict(self, X: Any) -> np.ndarray:
        """Predict the target.

        Parameters
        ----------
        X : data frame or array-like of shape (rows, columns)
            Raw values, as in the training table. A data frame's columns are matched by name.

        Returns
        -------
        ndarray of shape (rows,)
            In the target's units.
        """
        return self._predictions(self._features_of(X))

    def _predictions(self, features: np.ndarray) -> np.ndarray:
        return self.units.decode(self.decide(self.combined(features)))

    def decide(self, outputs: np.ndarray) -> np.ndarray:
        return outputs[:, 0]

    def predict_interval(self, X: Any, coverage: float = 0.9) -> np.ndarray:
        """Give a conformal prediction interval for each row.

        Parameters
        ----------
        X : data frame or array-like of shape (rows, columns)
        coverage : float
            About what share of new rows are to have their true value inside.

        Returns
        -------
        ndarray of shape (rows, 2)
            The lower and the upper bounds, in the target's units.
        """
        return self.intervals(self._features_of(X), coverage)

    def intervals(self, features: np.ndarray, coverage: float) -> np.ndarray:
        """As `predict_interval`, for rows that are already encoded."""
        bounds = self.calibration.bounds(*self._calibration_inputs(features), coverage)
        return self.units.decode(self.units.floored(bounds))

    def predict_quantiles(self, X: Any, quantiles: Sequence[float] = (0.1, 0.5, 0.9)) -> np.ndarray:
        """Give quantiles of each row's target. They never cross.

        Parameters
        ----------
        X : data frame or array-like of shape (rows, columns)
        quantiles : sequence of float
            Each between 0 and 1. Those of 0.05 and 0.95 are the bounds of the interval with a coverage of 0.9.

        Returns
        -------
        ndarray of shape (rows, quantiles)
            In the order asked for, and in the target's units.
        """
        return self.quantiles(self._features_of(X), quantiles)

    def quantiles(self, features: np.ndarray, quantiles: Sequence[float]) -> np.ndarray:
        """As `predict_quantiles`, for rows that are already encoded."""
        values = self.calibration.quantiles(*self._calibration_inputs(features), quantiles)
        return self.units.decode(self.units.floored(values))

    def _calibration_inputs(self, features: np.ndarray) -> tuple[Predicted, np.ndarray]:
        """The predictions with the members' disagreement, and the members' inputs (rows, inputs)."""
        blocks = [Predicted.of(outputs, combiner, self.members.vote) for outputs, combiner in self._blocks(features)]
        input_count, _ = self.shape
        return Predicted.joined(blocks), features[:, :input_count]

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """R², as scikit-learn's regressors give it."""
        from sklearn.metrics import r2_score

        return float(r2_score(y, self.predict(X), sample_weight=sample_weight))

    def columns(self, features: np.ndarray, probabilities: bool, coverage: float | None) -> dict[str, np.ndarray]:
        if probabilities:
            raise UserError("--probabilities needs a model of classes, and this one predicts a number. Use --interval.")
        columns = {"prediction": self._predictions(features)}
        if coverage is not None:
            bounds = self.intervals(features, coverage)
            columns["lower"] = bounds[:, 0]
            columns["upper"] = bounds[:, 1]
        return columns

    def _onnx_graph(self) -> "Graph":
        from evoensemble.models.onnx.export import regressor_graph  # it needs an optional package

        return regressor_graph(self.members, self.combiner, self.preprocessing, self.units)
