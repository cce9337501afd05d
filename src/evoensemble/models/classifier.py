"""An ensemble of networks, with all that it needs to predict on rows as they were saved."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from evoensemble.core.errors import UserError
from evoensemble.core.members import Members, pack
from evoensemble.data.preprocessing import Preprocessing
from evoensemble.data.sources import Reading
from evoensemble.ensembling.voting import Combiner
from evoensemble.storage.files import PathLike
from evoensemble.storage.formats import MODEL

OUTPUTS_AT_ONCE = 1 << 23


def as_frame(rows: Any, names: list[str] | None = None) -> pd.DataFrame:
    """A frame with text for names. An array's columns get `names`, or else 1, 2, 3 and so on."""
    if isinstance(rows, pd.DataFrame) and not pd.api.types.is_integer_dtype(rows.columns):
        return rows.rename(columns=str).infer_objects()
    if np.ndim(rows) != 2:
        raise UserError("The rows must be a data frame or a two-dimensional array. For one row, pass [row].")
    frame = pd.DataFrame(rows).infer_objects()
    if names is not None and len(names) != frame.shape[1]:
        raise UserError(
            f"The rows have {frame.shape[1]} columns, and the model was fitted on {len(names)}. Pass the same ones."
        )
    return frame.set_axis(names or [str(place + 1) for place in range(frame.shape[1])], axis=1)


@dataclass(frozen=True)
class Model:
    members: Members
    combiner: Combiner
    preprocessing: Preprocessing
    classes_: np.ndarray
    target: str = "class"

    def predict_proba(self, X: Any) -> np.ndarray:
        """(rows, classes), in the order of `classes_`. A data frame's columns are matched by name."""
        frame = as_frame(X, [column.name for column in self.preprocessing.schema.columns])
        return self.probabilities(frame, Reading(), "X")

    def predict(self, X: Any) -> np.ndarray:
        return self.classes_[self.predict_proba(X).argmax(axis=1)]

    def probabilities(self, cells: pd.DataFrame, reading: Reading, source: str) -> np.ndarray:
        features = self.preprocessing.transform(self.preprocessing.schema.parse(cells, reading, source))
        step = max(1, OUTPUTS_AT_ONCE // (len(self.members) * len(self.classes_)))
        blocks = (
            self.members.outputs(features[start : start + step]) for start in range(0, max(1, len(features)), step)
        )
        return np.concatenate([self.combiner.probabilities(outputs, self.members.vote) for outputs in blocks])

    def save(self, path: PathLike) -> None:
        about = {
            "preprocessing": self.preprocessing.content(),
            "classes": self.classes_.tolist(),
            "target": self.target,
        }
        MODEL.save(path, {"members": pack(self.members), "combiner": vars(self.combiner)} | about)
