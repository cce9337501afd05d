"""An ensemble of networks, with all that it needs to predict on rows as they were saved."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from evoensemble.core.members import Members, pack
from evoensemble.data.familiarity import Tally
from evoensemble.data.preprocessing import Preprocessing
from evoensemble.data.sources import Reading
from evoensemble.ensembling.voting import Combiner
from evoensemble.storage.files import PathLike
from evoensemble.storage.formats import MODEL

OUTPUTS_AT_ONCE = 1 << 23


@dataclass(frozen=True)
class Model:
    members: Members
    combiner: Combiner
    preprocessing: Preprocessing
    classes_: np.ndarray
    target: str = "class"

    @classmethod
    def assembled(cls, members: Members, combiner: Combiner, description: dict[str, Any]) -> Self:
        preprocessing = Preprocessing.from_content(description["preprocessing"])
        return cls(members, combiner, preprocessing, np.array(description["classes"]), description["target"])

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.preprocessing.names), len(self.classes_)

    def predict_proba(self, X: Any) -> np.ndarray:
        """(rows, classes), in the order of `classes_`. A data frame's columns are matched by name."""
        return self.probabilities(self.preprocessing.schema.named(X), Reading(), "X")

    def predict(self, X: Any) -> np.ndarray:
        return self.classes_[self.predict_proba(X).argmax(axis=1)]

    def probabilities(
        self, cells: pd.DataFrame, reading: Reading, source: str, tally: Tally | None = None
    ) -> np.ndarray:
        """What is unfamiliar in the rows is warned of, unless a `tally` is there to collect it."""
        values = self.preprocessing.schema.parse(cells, reading, source)
        features = self.preprocessing.encode(values, tally) if tally else self.preprocessing.transform(values)
        step = max(1, OUTPUTS_AT_ONCE // (len(self.members) * len(self.classes_)))
        blocks = (
            self.members.outputs(features[start : start + step]) for start in range(0, max(1, len(features)), step)
        )
        return np.concatenate([self.combiner.probabilities(outputs, self.members.vote) for outputs in blocks])

    def save(self, path: PathLike) -> None:
        about = {
            "preprocessing": self.preprocessing.content(),
            "classes": self.classes_.tolist() if self.classes_.dtype.kind in "OTU" else self.classes_,
            "target": self.target,
        }
        MODEL.save(path, {"members": pack(self.members), "combiner": self.combiner.content()} | about)
