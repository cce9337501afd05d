"""An ensemble that predicts a class."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from evoensemble.core.errors import UserError, listed
from evoensemble.core.members import Members
from evoensemble.core.records import Description
from evoensemble.data.preprocessing import Preprocessing
from evoensemble.ensembling.voting import Combiner
from evoensemble.models.table import TableModel

if TYPE_CHECKING:
    from evoensemble.models.training import Trained


@dataclass(frozen=True)
class Model(TableModel):
    classes_: np.ndarray

    @classmethod
    def of(cls, trained: "Trained", preprocessing: Preprocessing, target: str) -> Self:
        classes = trained.rows.target.decode(np.arange(trained.rows.target.outputs))
        return cls(trained.members, trained.combiner, preprocessing, classes, target=target)

    @classmethod
    def assembled(cls, members: Members, combiner: Combiner, description: Description) -> Self:
        preprocessing = Preprocessing.from_content(description["preprocessing"])
        return cls(members, combiner, preprocessing, np.array(description["classes"]), target=description["target"])

    def _description(self) -> Description:
        return {"classes": self.classes_.tolist() if self.classes_.dtype.kind in "OTU" else self.classes_}

    @property
    def output_names(self) -> list[str]:
        return [str(name) for name in self.classes_]

    def facts(self) -> dict[str, str]:
        return {"classes": listed(self.output_names)}

    def predict_proba(self, X: Any) -> np.ndarray:
        """(rows, classes), in the order of `classes_`. A data frame's columns are matched by name."""
        return self._combined(self._features_of(X))

    def predict(self, X: Any) -> np.ndarray:
        return self.classes_[self.predict_proba(X).argmax(axis=1)]

    def columns(self, features: np.ndarray, probabilities: bool, coverage: float | None) -> dict[str, np.ndarray]:
        if coverage is not None:
            raise UserError("--interval needs a model of a number, and this one predicts classes. Use --probabilities.")
        chances = self._combined(features)
        shown = zip(self.classes_, chances.T.round(6), strict=True) if probabilities else ()
        return {"prediction": self.classes_[chances.argmax(axis=1)]} | {
            f"probability_{name}": column for name, column in shown
        }
