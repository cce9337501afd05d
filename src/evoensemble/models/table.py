"""What the models of a table share: members, with all that they need to predict on rows as they were saved."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from evoensemble.core.members import Members, reads_columns
from evoensemble.core.records import Description
from evoensemble.data.familiarity import Tally
from evoensemble.data.preprocessing import Preprocessing
from evoensemble.data.sources import Reading
from evoensemble.ensembling.pool import model_content
from evoensemble.ensembling.voting import Combiner
from evoensemble.storage.files import PathLike
from evoensemble.storage.formats import MODEL

if TYPE_CHECKING:
    from evoensemble.models.training import Trained

OUTPUTS_AT_ONCE = 1 << 23


@dataclass(frozen=True)
class TableModel(ABC):
    members: Members
    combiner: Combiner
    preprocessing: Preprocessing
    target: str = field(default="class", kw_only=True)
    """The name of its column."""

    @classmethod
    @abstractmethod
    def of(cls, trained: "Trained", preprocessing: Preprocessing, target: str) -> Self: ...

    @property
    @abstractmethod
    def output_names(self) -> list[str]: ...

    @abstractmethod
    def facts(self) -> dict[str, str]:
        """For `inspect`."""

    @abstractmethod
    def columns(self, features: np.ndarray, probabilities: bool, coverage: float | None) -> dict[str, np.ndarray]:
        """What `predict` writes. It refuses what this kind of model cannot give."""

    @abstractmethod
    def _description(self) -> Description:
        """What this kind stores, for its `assembled`."""

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.preprocessing.levels if reads_columns(self.members) else self.preprocessing.names), len(
            self.output_names
        )

    def features(self, cells: pd.DataFrame, reading: Reading, source: str, tally: Tally | None = None) -> np.ndarray:
        """What is unfamiliar in the rows is warned of, unless a `tally` is there to collect it."""
        values = self.preprocessing.schema.parse(cells, reading, source)
        encode = self.preprocessing.columns if reads_columns(self.members) else self.preprocessing.encode
        features = encode(values, counted := tally or self.preprocessing.tally())
        if not tally:
            counted.warn()
        return features

    def _features_of(self, X: Any) -> np.ndarray:
        return self.features(self.preprocessing.schema.named(X), Reading(), "X")

    def _outputs(self, features: np.ndarray) -> Iterator[np.ndarray]:
        """The members', a block of rows at a time."""
        step = max(1, OUTPUTS_AT_ONCE // (len(self.members) * self.shape[1]))
        return (self.members.outputs(features[start : start + step]) for start in range(0, max(1, len(features)), step))

    def _combined(self, features: np.ndarray) -> np.ndarray:
        """(rows, outputs)"""
        return np.concatenate(
            [self.combiner.probabilities(block, self.members.vote) for block in self._outputs(features)]
        )

    def save(self, path: PathLike) -> None:
        about: Description = {
            "preprocessing": self.preprocessing.content(),
            **self._description(),
            "target": self.target,
        }
        MODEL.save(path, model_content(self.members, self.combiner, about))
