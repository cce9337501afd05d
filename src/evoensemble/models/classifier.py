"""An ensemble that predicts a class."""

from dataclasses import dataclass, field
from typing import Any, Self, cast

import numpy as np
import pandas as pd

from evoensemble.data.parsing.cells import Cells
from evoensemble.data.parsing.labels import respelt
from evoensemble.data.positive_class import named_positive
from evoensemble.data.preprocessing import Preprocessing
from evoensemble.data.sources import Reading
from evoensemble.data.targets import Classes
from evoensemble.ensemble.combiners.vote import Combiner
from evoensemble.evaluation.thresholds import checked_threshold, decisions, describe_threshold
from evoensemble.members.base import Members
from evoensemble.models.table import TableModel
from evoensemble.storage.records import Description
from evoensemble.utils.errors import UserError, listed


@dataclass(repr=False, eq=False)
class Model(TableModel):
    classes_: np.ndarray
    threshold: float | None = field(default=None, kw_only=True)
    """The positive class is predicted from this probability up. With None, the most probable class is."""
    positive: int = field(default=1, kw_only=True)
    """Of two classes, the position of `pos_label` in `classes_`."""
    _estimator_type = "classifier"
    _parameters = ("threshold", "pos_label")

    @property
    def pos_label(self) -> Any:
        """Of two classes, the one that the threshold, curves and calibration are about. It may be set."""
        return self.classes_.tolist()[self.positive] if len(self.classes_) == 2 else None

    @pos_label.setter
    def pos_label(self, label: Any) -> None:
        if label is not None:
            self.positive = named_positive(label, self.output_names)

    def __setattr__(self, name: str, value: Any) -> None:
        super().__setattr__(name, checked_threshold(value, len(self.classes_)) if name == "threshold" else value)

    @classmethod
    def assembled(cls, members: Members, combiner: Combiner, description: Description) -> Self:
        return cls(
            members,
            combiner,
            Preprocessing.from_content(description["preprocessing"]),
            np.array(description["classes"]),
            target=description["target"],
            threshold=cast(float | None, description.get("threshold")),
            positive=description.get("positive", 1),
        )

    def _description(self) -> Description:
        classes = self.classes_.tolist() if self.classes_.dtype.kind in "OTU" else self.classes_
        description: dict[str, Any] = {"classes": classes}
        if len(classes) == 2:
            description["positive"] = self.positive
        if self.threshold is not None:
            description["threshold"] = self.threshold
        return cast(Description, description)

    @property
    def output_names(self) -> list[str]:
        return [str(name) for name in self.classes_]

    @property
    def encoding(self) -> Classes:
        return Classes(tuple(self.output_names))

    def facts(self) -> dict[str, str]:
        facts = {"classes": listed(self.output_names)}
        if len(self.classes_) == 2:
            facts["positive class"] = self.output_names[self.positive]
        if self.threshold is not None:
            facts["threshold"] = describe_threshold(facts["positive class"], self.threshold)
        return facts

    def decide(self, outputs: np.ndarray) -> np.ndarray:
        return decisions(outputs, self.threshold, self.positive)

    def positions(self, labels: pd.Series, reading: Reading, source: str) -> np.ndarray:
        """Of each label in `classes_`, or -1 where it is missing. The class "1" may come as the number 1."""
        names = Cells(pd.Series(self.classes_), Reading(missing=[]), source).labels().fillna("")
        texts = respelt(Cells(labels, Reading(missing=[]), source).labels(), list(names))
        found = labels.astype(object).map({name: place for place, name in enumerate(self.classes_.tolist())})
        places = found.fillna(texts.map({name: place for place, name in enumerate(names)})).astype(float)
        unmatched = Cells(labels[places.isna()], reading, source)
        if len(unknown := unmatched.distinct()):
            unmatched.refuse(
                unknown, f"is none of the model's classes, {listed(self.output_names)}. Mend or remove it."
            )
        return places.fillna(-1).to_numpy(np.int64)

    def _positions_of(self, y: Any) -> np.ndarray:
        return self.positions(pd.Series(np.ravel(y), name=self.target), Reading(), "y")

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learns nothing, but `classes_` takes the spelling of `y`: a file's class "1" becomes the number 1."""
        given = np.unique(np.asarray(y))
        if sorted(places := self._positions_of(given)) == list(range(len(self.classes_))):
            self.classes_ = given[places.argsort()]
        return self

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Accuracy, as scikit-learn's classifiers give it."""
        from sklearn.metrics import accuracy_score

        predicted = self.decide(self.predict_proba(X))
        return float(accuracy_score(self._positions_of(y), predicted, sample_weight=sample_weight))

    def predict_proba(self, X: Any) -> np.ndarray:
        """(rows, classes), in the order of `classes_`. A data frame's columns are matched by name."""
        return self.combined(self._features_of(X))

    def predict(self, X: Any) -> np.ndarray:
        return self.classes_[self.decide(self.predict_proba(X))]

    def columns(self, features: np.ndarray, probabilities: bool, coverage: float | None) -> dict[str, np.ndarray]:
        if coverage is not None:
            raise UserError("--interval needs a model of a number, and this one predicts classes. Use --probabilities.")
        chances = self.combined(features)
        shown = zip(self.classes_, chances.T.round(6), strict=True) if probabilities else ()
        return {"prediction": self.classes_[self.decide(chances)]} | {
            f"probability_{name}": column for name, column in shown
        }
