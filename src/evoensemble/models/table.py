"""What a classifier and a regressor share: an ensemble, with all that it needs to predict on a user's raw rows.

A prediction takes four steps. The schema parses cells into *values*, `encoded` turns those into *features*,
`combined` gives the ensemble's *outputs* for them, and `decide` makes *labels* of those.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from evoensemble.data.background import Background
from evoensemble.data.drift import DriftMonitor
from evoensemble.data.frames import numbered
from evoensemble.data.preprocessing import ParsedRows, Preprocessing
from evoensemble.data.sources import Reading
from evoensemble.data.targets import Target
from evoensemble.ensemble.combiners.vote import Combiner
from evoensemble.ensemble.pool import model_content
from evoensemble.members.base import Members, reads_columns
from evoensemble.models.frozen import FrozenModel
from evoensemble.models.onnx import require_onnx
from evoensemble.storage.formats import MODEL
from evoensemble.storage.records import Description
from evoensemble.utils.files import PathLike

if TYPE_CHECKING:
    from evoensemble.evaluation.explanation import Explanation
    from evoensemble.evaluation.scorecard import Scorecard
    from evoensemble.models.onnx.graph import Graph

OUTPUTS_AT_ONCE = 2**23
"""Rows are predicted in blocks, so that the members' outputs never hold more numbers than this."""


@dataclass(repr=False, eq=False)
class TableModel(FrozenModel, ABC):
    """A finished ensemble for a table.

    Attributes
    ----------
    members : Members
    combiner : Combiner
        It makes one answer of the members' outputs.
    preprocessing : Preprocessing
    target : str
        The name of the column that is predicted.
    background : Background or None
        What `contributions` are measured against. A model from an earlier release has none.
    """

    members: Members
    combiner: Combiner
    preprocessing: Preprocessing
    target: str = field(default="class", kw_only=True)
    background: Background | None = field(default=None, kw_only=True)

    @property
    @abstractmethod
    def output_names(self) -> list[str]:
        """The classes, or the name of the numeric target."""

    @property
    @abstractmethod
    def encoding(self) -> Target:
        """How the target's values are encoded as labels."""

    @abstractmethod
    def decide(self, outputs: np.ndarray) -> np.ndarray:
        """(rows,) encoded labels, from the `combined` outputs."""

    @abstractmethod
    def facts(self) -> dict[str, str]:
        """What `evoensemble inspect` shows, by heading."""

    @abstractmethod
    def columns(self, features: np.ndarray, probabilities: bool, coverage: float | None) -> dict[str, np.ndarray]:
        """What `evoensemble predict` writes, by heading. It refuses what this kind of model cannot give."""

    @abstractmethod
    def _description(self) -> Description:
        """What only this kind of model stores."""

    @abstractmethod
    def _onnx_graph(self) -> "Graph": ...

    @property
    def shape(self) -> tuple[int, int]:
        """The numbers of inputs and of outputs that each member must have."""
        inputs = self.preprocessing.levels if reads_columns(self.members) else self.preprocessing.names
        return len(inputs), len(self.output_names)

    @property
    def n_features_in_(self) -> int:
        """The number of columns that it was fitted on, with those that it leaves out."""
        return len(self.preprocessing.schema.columns)

    @property
    def feature_names_in_(self) -> np.ndarray:
        """The names of those columns, if they had any."""
        names = [column.name for column in self.preprocessing.schema.columns]
        if names == numbered(len(names)):
            raise AttributeError("The model was fitted on columns without names, so it has no feature_names_in_.")
        return np.array(names, object)

    @property
    def background_(self) -> pd.DataFrame | None:
        """The made-up rows that `contributions` are measured against, in a form that `predict` takes."""
        return self.background.table(self.preprocessing.schema) if self.background else None

    @property
    def features_(self) -> pd.DataFrame:
        """The `formula` and the `gain` of each evolved feature that a member reads."""
        from evoensemble.evaluation.evolved_features import evolved_features  # predicting does not need it

        return evolved_features(self.members, self.preprocessing)

    def __repr__(self) -> str:
        facts = {"target": self.target, "columns": self.n_features_in_, "members": len(self.members)}
        shown = (f"{name}={value!r}" for name, value in (facts | self.get_params()).items() if value is not None)
        return f"{type(self).__name__}({', '.join(shown)})"

    def features(
        self, cells: pd.DataFrame, reading: Reading, source: str, monitor: DriftMonitor | None = None
    ) -> np.ndarray:
        """Parse a table's `cells`, and then do as `encoded` does. `source` names the table in messages."""
        return self.encoded(self.preprocessing.schema.parse_to_arrays(cells, reading, source), monitor)

    def _features_of(self, X: Any) -> np.ndarray:
        return self.features(self.preprocessing.schema.named(X), Reading(), "X")

    def encoded(self, values: ParsedRows, monitor: DriftMonitor | None = None) -> np.ndarray:
        """The features of parsed rows.

        Parameters
        ----------
        values : ParsedRows
        monitor : DriftMonitor, optional
            It collects signs of drift over several calls. Without one, drift is warned of at once.

        Returns
        -------
        ndarray of shape (rows, features)
            The members' inputs, and after them the combiner's, if it reads others.
        """
        counting = monitor or self.preprocessing.drift_monitor()
        encode = self.preprocessing.columns if reads_columns(self.members) else self.preprocessing.encode
        features = encode(values, counting)
        if monitor is None:
            counting.warn()
        if self._combiner_has_own_inputs:
            return np.hstack([features, self.preprocessing.encode(values)])
        return features

    @property
    def _combiner_has_own_inputs(self) -> bool:
        """A gate reads the inputs of networks, even where the members read unencoded columns."""
        return reads_columns(self.members) and self.combiner.reads_rows

    def owners(self) -> np.ndarray:
        """(features,) the position of each feature's column, among the columns that are used."""
        preprocessing = self.preprocessing
        names = list(preprocessing.steps)
        positions = np.arange(len(names))
        of_inputs = np.repeat(positions, [len(preprocessing.input_names(name)) for name in names])
        if not reads_columns(self.members):
            return of_inputs
        of_columns = np.repeat(positions, [len(preprocessing.code_counts(name)) for name in names])
        return np.concatenate([of_columns, of_inputs]) if self._combiner_has_own_inputs else of_columns

    def _blocks(self, features: np.ndarray) -> Iterator[tuple[np.ndarray, Combiner]]:
        """The members' outputs (members, outputs, rows) and the combiner for them, a block of rows at a time."""
        input_count, output_count = self.shape
        block_rows = max(1, OUTPUTS_AT_ONCE // (len(self.members) * output_count))
        for start in range(0, max(1, len(features)), block_rows):  # no rows still give one block, which has a shape
            block = features[start : start + block_rows]
            combiner_inputs = block[:, input_count:].astype(np.float32) if self._combiner_has_own_inputs else block
            yield self.members.outputs(block[:, :input_count]), self.combiner.at(combiner_inputs)

    def combined(self, features: np.ndarray) -> np.ndarray:
        """(rows, outputs) the classes' probabilities, or the standardised prediction."""
        vote = self.members.vote
        blocks = [combiner.probabilities(outputs, vote) for outputs, combiner in self._blocks(features)]
        return self.encoding.floored(np.concatenate(blocks))

    def evaluate(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> "Scorecard":
        """Score the model on rows that it was not trained on.

        Parameters
        ----------
        X : data frame or array-like of shape (rows, columns)
        y : array-like of shape (rows,)
        sample_weight : array-like of shape (rows,), optional
        groups : array-like of shape (rows,), optional
            The confidence intervals resample whole groups.

        Returns
        -------
        Scorecard
            Print it, or take its data frames.
        """
        from evoensemble.evaluation import labelled, scorecard  # predicting starts sooner without these

        return scorecard.evaluate(self, labelled.from_python(self, X, y, sample_weight, groups))

    def explain(self, X: Any, y: Any, sample_weight: Any = None, random_state: int = 0) -> "Explanation":
        """Find which columns matter on these rows, and how: permutation importance and partial dependence.

        Parameters
        ----------
        X : data frame or array-like of shape (rows, columns)
        y : array-like of shape (rows,)
        sample_weight : array-like of shape (rows,), optional
        random_state : int
            The seed of the permutations.

        Returns
        -------
        Explanation
            Print it, or take its data frames.
        """
        from evoensemble.evaluation import explanation, labelled

        rows = labelled.from_python(self, X, y, sample_weight)
        return explanation.explain(self, rows, seed=random_state, shows_rows=True)

    def contributions(self, X: Any) -> pd.DataFrame:
        """Find how much each column adds to each row's prediction: its Shapley value, against `background_`.

        Parameters
        ----------
        X : data frame or array-like of shape (rows, columns)

        Returns
        -------
        DataFrame of shape (rows, 1 + columns)
            `base`, and each column that the model was fitted on. A row adds up to the prediction, or to the positive
            class's probability, or with more classes to the predicted class's. The index is that of `X`.
        """
        from evoensemble.evaluation.contributions import contributions

        frame = contributions(self, self._features_of(X)).frame()
        return frame.set_axis(X.index) if isinstance(X, pd.DataFrame) else frame

    def save(self, path: PathLike) -> None:
        """Write it to a file that `evoensemble.load` opens."""
        description: Description = {
            "preprocessing": self.preprocessing.content(),
            **self._description(),
            "target": self.target,
        }
        if self.background:
            description["background"] = self.background.strata
        MODEL.save(path, model_content(self.members, self.combiner, description))

    def to_onnx(self, path: PathLike) -> None:
        """Write the whole model, from the raw columns to the answer, to run without this package."""
        require_onnx()
        self._onnx_graph().save(path)
