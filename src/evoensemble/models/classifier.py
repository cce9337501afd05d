"""A finished ensemble that predicts a class."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from evoensemble.data.parsing.cells import Cells
from evoensemble.data.parsing.labels import respelt
from evoensemble.data.positive_class import named_positive
from evoensemble.data.preprocessing import Preprocessing
from evoensemble.data.sources import Reading
from evoensemble.data.targets import ClassificationTarget
from evoensemble.ensemble.combiners.vote import Combiner
from evoensemble.ensemble.intervals.sets import SetCalibration
from evoensemble.evaluation.thresholds import checked_threshold, decisions, describe_threshold
from evoensemble.members.base import Members
from evoensemble.models.table import TableModel
from evoensemble.storage.records import Description
from evoensemble.utils.errors import UserError, listed

if TYPE_CHECKING:
    from evoensemble.models.onnx.graph import Graph

WRITTEN_DECIMALS = 6
"""Of the probabilities that `evoensemble predict` writes."""


@dataclass(repr=False, eq=False)
class ClassificationModel(TableModel):
    """A finished classifier, with scikit-learn's interface.

    Attributes
    ----------
    classes_ : ndarray of shape (classes,)
    threshold : float or None
        The positive class is predicted from this probability up. With None, the most probable class is. It may be set.
    positive : int
        Of two classes, the position of `pos_label` in `classes_`.
    set_calibration : SetCalibration or None
        The conformal thresholds that give prediction sets.
    """

    classes_: np.ndarray
    threshold: float | None = field(default=None, kw_only=True)
    positive: int = field(default=1, kw_only=True)
    set_calibration: SetCalibration | None = field(default=None, kw_only=True)
    _estimator_type = "classifier"
    _parameters = ("threshold", "pos_label")

    @classmethod
    def assembled(cls, members: Members, combiner: Combiner, description: Description) -> Self:
        """Build it from the parts that a fit gives, or that a model file or a study's results hold."""
        model = cls(
            members=members,
            combiner=combiner,
            preprocessing=Preprocessing.from_content(description["preprocessing"]),
            classes_=np.array(description["classes"]),
            target=description["target"],
            threshold=description.get("threshold"),
        )
        if model._is_binary:
            model.positive = description["positive"]
        if sets := description.get("sets"):
            model.set_calibration = SetCalibration.from_content(sets)
        return model

    def _description(self) -> Description:
        are_texts = self.classes_.dtype.kind in "OTU"  # other classes stay an array, which keeps their type
        description = Description(
            task=ClassificationTarget.task, classes=self.classes_.tolist() if are_texts else self.classes_
        )
        description["sets"] = self.set_calibration.content() if self.set_calibration else None
        if self._is_binary:
            description["positive"] = self.positive
        if self.threshold is not None:
            description["threshold"] = self.threshold
        return description

    def __setattr__(self, name: str, value: Any) -> None:
        if name == "threshold":
            value = checked_threshold(value, len(self.classes_))
        super().__setattr__(name, value)

    @property
    def _is_binary(self) -> bool:
        return len(self.classes_) == 2

    @property
    def pos_label(self) -> Any:
        """Of two classes, the one that the threshold, curves and calibration are about. It may be set."""
        return self.classes_.tolist()[self.positive] if self._is_binary else None

    @pos_label.setter
    def pos_label(self, label: Any) -> None:
        if label is not None:
            self.positive = named_positive(label, self.output_names)

    @property
    def output_names(self) -> list[str]:
        return [str(name) for name in self.classes_]

    @property
    def encoding(self) -> ClassificationTarget:
        return ClassificationTarget(tuple(self.output_names))

    def facts(self) -> dict[str, str]:
        facts = {"classes": listed(self.output_names)}
        if self._is_binary:
            facts["positive class"] = self.output_names[self.positive]
        if self.threshold is not None:
            facts["threshold"] = describe_threshold(facts["positive class"], self.threshold)
        if self.set_calibration and self.set_calibration.rows:
            facts["sets"] = f"calibrated on {self.set_calibration.rows} rows"
        return facts

    def predict_proba(self, X: Any) -> np.ndarray:
        """Predict the probability of each class.

        Parameters
        ----------
        X : data frame or array-like of shape (rows, columns)
            Raw values, as in the training table. A data frame's columns are matched by name.

        Returns
        -------
        ndarray of shape (rows, classes)
            In the order of `classes_`.
        """
        return self.combined(self._features_of(X))

    def predict(self, X: Any) -> np.ndarray:
        """(rows,) the class of each row of `X`, which is as for `predict_proba`."""
        return self.classes_[self.decide(self.predict_proba(X))]

    def predict_set(self, X: Any, coverage: float = 0.9) -> np.ndarray:
        """Give a conformal prediction set for each row: the classes that remain possible.

        Parameters
        ----------
        X : data frame or array-like of shape (rows, columns)
        coverage : float
            About what share of each class's new rows are to have that class in their set.

        Returns
        -------
        ndarray of shape (rows, classes), bool
            In the order of `classes_`. A set is empty if the row is typical of no class.
        """
        return self.sets(self._features_of(X), coverage)

    def sets(self, features: np.ndarray, coverage: float) -> np.ndarray:
        """As `predict_set`, for rows that are already encoded."""
        if self.set_calibration is None:
            raise UserError(
                "This model holds no calibration for prediction sets, since an earlier release fitted it, or "
                "`from_neat` combined it. Fit it again."
            )
        return self.set_calibration.sets(self.combined(features), coverage)

    def decide(self, outputs: np.ndarray) -> np.ndarray:
        return decisions(outputs, self.threshold, self.positive)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The accuracy, as scikit-learn's classifiers give it."""
        from sklearn.metrics import accuracy_score

        predicted = self.decide(self.predict_proba(X))
        return float(accuracy_score(self._positions_of(y), predicted, sample_weight=sample_weight))

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Train nothing, but spell `classes_` as `y` does: a file's class "1" becomes the number 1."""
        given = np.unique(np.asarray(y))
        positions = self._positions_of(given)
        has_each_class_once = sorted(positions) == list(range(len(self.classes_)))
        if has_each_class_once:
            self.classes_ = given[positions.argsort()]
        return self

    def positions(self, labels: pd.Series, reading: Reading, source: str) -> np.ndarray:
        """Find a user's `labels` among the classes, by value or else by text: the class "1" may come as the number 1.

        Returns
        -------
        ndarray of shape (rows,), int64
            Positions in `classes_`, or -1 where `reading` counts the label as missing.

        Raises
        ------
        UserError
            If a label is none of the classes. The message names the table as `source`.
        """
        verbatim = Reading(missing=[])  # a class may well be called `NA`
        class_texts = list(Cells(pd.Series(self.classes_), verbatim, source).labels().fillna(""))
        label_texts = respelt(Cells(labels, verbatim, source).labels(), class_texts)
        by_value = labels.astype(object).map(_position_of_each(self.classes_.tolist()))
        by_text = label_texts.map(_position_of_each(class_texts))
        positions = by_value.fillna(by_text).astype(float)

        unmatched = Cells(labels[positions.isna()], reading, source)
        unknown = unmatched.distinct()
        if len(unknown):
            fault = f"is none of the model's classes, {listed(self.output_names)}. Mend or remove it."
            unmatched.refuse(unknown, fault)
        return positions.fillna(-1).to_numpy(np.int64)

    def _positions_of(self, y: Any) -> np.ndarray:
        return self.positions(pd.Series(np.ravel(y), name=self.target), Reading(), "y")

    def columns(self, features: np.ndarray, probabilities: bool, coverage: float | None) -> dict[str, np.ndarray]:
        if coverage is not None:
            raise UserError("--interval needs a model of a number, and this one predicts classes. Use --probabilities.")
        outputs = self.combined(features)
        columns = {"prediction": self.classes_[self.decide(outputs)]}
        if probabilities:
            for name, column in zip(self.classes_, outputs.T, strict=True):
                columns[f"probability_{name}"] = column.round(WRITTEN_DECIMALS)
        return columns

    def _onnx_graph(self) -> "Graph":
        from evoensemble.models.onnx.export import classifier_graph  # it needs an optional package

        return classifier_graph(
            members=self.members,
            combiner=self.combiner,
            preprocessing=self.preprocessing,
            classes=self.classes_,
            positive=self.positive,
            threshold=self.threshold,
        )


def _position_of_each(items: list[Any]) -> dict[Any, int]:
    return {item: position for position, item in enumerate(items)}
