"""What the models of a table share: members, with all that they need to predict on rows as they were saved."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from evoensemble.data.drift import Tally
from evoensemble.data.frames import numbered
from evoensemble.data.preprocessing import Preprocessing
from evoensemble.data.sources import Reading
from evoensemble.data.targets import Target
from evoensemble.ensemble.combiners.vote import Combiner
from evoensemble.ensemble.pool import model_content
from evoensemble.members.base import Members, reads_columns
from evoensemble.models.frozen import FrozenModel
from evoensemble.models.onnx import to_onnx
from evoensemble.storage.formats import MODEL
from evoensemble.storage.records import Description
from evoensemble.utils.files import PathLike

if TYPE_CHECKING:
    from evoensemble.evaluation.explanation import Explanation
    from evoensemble.evaluation.scorecard import Scorecard

OUTPUTS_AT_ONCE = 1 << 23


@dataclass(repr=False, eq=False)
class TableModel(FrozenModel, ABC):
    members: Members
    combiner: Combiner
    preprocessing: Preprocessing
    target: str = field(default="class", kw_only=True)
    """The name of its column."""

    @property
    @abstractmethod
    def output_names(self) -> list[str]: ...

    @property
    @abstractmethod
    def encoding(self) -> Target:
        """Of labels."""

    def decide(self, outputs: np.ndarray) -> np.ndarray:
        """(rows,) encoded labels, from the `combined` outputs."""
        return outputs[:, 0]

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

    @property
    def n_features_in_(self) -> int:
        return len(self.preprocessing.schema.columns)

    @property
    def feature_names_in_(self) -> np.ndarray:
        names = [column.name for column in self.preprocessing.schema.columns]
        if names == numbered(len(names)):
            raise AttributeError("The model was fitted on columns without names, so it has no feature_names_in_.")
        return np.array(names, object)

    def __repr__(self) -> str:
        facts = {"target": self.target, "columns": self.n_features_in_, "members": len(self.members)}
        shown = (f"{name}={value!r}" for name, value in (facts | self.get_params()).items() if value is not None)
        return f"{type(self).__name__}({', '.join(shown)})"

    def features(self, cells: pd.DataFrame, reading: Reading, source: str, tally: Tally | None = None) -> np.ndarray:
        """What is unfamiliar in the rows is warned of, unless a `tally` is there to collect it."""
        return self.encoded(self.preprocessing.schema.parse(cells, reading, source), tally)

    def encoded(self, values: pd.DataFrame, tally: Tally | None = None) -> np.ndarray:
        """The `features` of parsed rows: the members' inputs, and then the combiner's if it reads others."""
        encode = self.preprocessing.columns if reads_columns(self.members) else self.preprocessing.encode
        features = encode(values, counted := tally or self.preprocessing.tally())
        if not tally:
            counted.warn()
        return np.hstack([features, self.preprocessing.encode(values)]) if self._reads_both else features

    @property
    def _reads_both(self) -> bool:
        return reads_columns(self.members) and self.combiner.reads_rows

    def owners(self) -> np.ndarray:
        """For each of the `features`, the position of its column among those that are used."""
        whole, widths = self.preprocessing, []
        for column in whole.schema.used:
            schema = replace(whole.schema, columns=(column,))
            alone = replace(whole, schema=schema, steps={column.name: whole.steps[column.name]})
            widths.append((len(alone.levels), len(alone.names)))
        as_columns, as_inputs = (np.repeat(np.arange(len(widths)), counts) for counts in zip(*widths, strict=True))
        own = as_columns if reads_columns(self.members) else as_inputs
        return np.concatenate([own, as_inputs]) if self._reads_both else own

    def _features_of(self, X: Any) -> np.ndarray:
        return self.features(self.preprocessing.schema.named(X), Reading(), "X")

    def _blocks(self, features: np.ndarray) -> Iterator[tuple[np.ndarray, Combiner]]:
        """The members' outputs and the combiner for them, a block of rows at a time."""
        inputs, outputs = self.shape
        step = max(1, OUTPUTS_AT_ONCE // (len(self.members) * outputs))
        for start in range(0, max(1, len(features)), step):
            block = features[start : start + step]
            own = block[:, :inputs]
            read = block[:, inputs:].astype(np.float32) if self._reads_both else block
            yield self.members.outputs(own), self.combiner.at(read)

    def combined(self, features: np.ndarray) -> np.ndarray:
        """(rows, outputs) probabilities, or the standardised number."""
        vote = self.members.vote
        blocks = [combiner.probabilities(outputs, vote) for outputs, combiner in self._blocks(features)]
        return self.encoding.floored(np.concatenate(blocks))

    def evaluate(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> "Scorecard":
        """Its scorecard on rows that it never learnt from. Print it, or take its data frames."""
        from evoensemble.evaluation import labelled, scorecard  # predicting starts sooner without these

        return scorecard.evaluate(self, labelled.from_python(self, X, y, sample_weight, groups))

    def explain(self, X: Any, y: Any, sample_weight: Any = None, random_state: int = 0) -> "Explanation":
        """Which columns matter on these rows, and how. Print it, or take its data frames."""
        from evoensemble.evaluation import explanation, labelled

        return explanation.explain(self, labelled.from_python(self, X, y, sample_weight), seed=random_state)

    def to_onnx(self, path: PathLike) -> None:
        """Write the whole model, from the raw columns to the answer, to run without this package."""
        to_onnx(self, path)

    def save(self, path: PathLike) -> None:
        about: Description = {
            "preprocessing": self.preprocessing.content(),
            **self._description(),
            "target": self.target,
        }
        MODEL.save(path, model_content(self.members, self.combiner, about))
