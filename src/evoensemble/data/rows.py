"""Preprocessed rows: what models learn from and are scored on."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from evoensemble.data.cv import Splitter
from evoensemble.data.targets import Target, target_of
from evoensemble.data.weights import relative
from evoensemble.storage.container import Format
from evoensemble.storage.records import Description
from evoensemble.utils.files import PathLike

FORMAT = Format("rows", 4)  # 2 adds numeric targets and the columns, 3 the weights, and 4 the floor


@dataclass(frozen=True)
class Rows:
    features: np.ndarray
    """(rows, features) float32, imputed, encoded and scaled."""
    labels: np.ndarray
    """(rows,) as `target` encodes them."""
    target: Target
    numbers: np.ndarray
    """(rows,) int64 positions in the data set, from 0."""
    groups: np.ndarray | None = None
    """(rows,) int64, where rows of one group must stay on one side of a split."""
    times: np.ndarray | None = None
    """(rows,) int64 ranks in time, where held-out rows must be the latest."""
    columns: np.ndarray | None = None
    """(rows, columns) float64, for members that encode for themselves: numbers as they are, and category codes."""
    levels: tuple[int, ...] = ()
    """For each of those, a category's number of codes, and 0 for a number."""
    weights: np.ndarray | None = None
    """(rows,) positive float64, on the user's scale. None if all rows count alike."""

    @property
    def relative_weights(self) -> np.ndarray | None:
        """What training goes by: with a mean of 1, or None if they are all equal."""
        return relative(self.weights)

    @property
    def raw(self) -> np.ndarray:
        return self.features if self.columns is None else self.columns

    @property
    def raw_levels(self) -> tuple[int, ...]:
        return self.levels or (0,) * self.raw.shape[1]

    @property
    def splitter(self) -> Splitter:
        return Splitter.for_labels(self.labels, self.groups, self.times)

    def __len__(self) -> int:
        return len(self.labels)

    def take(self, positions: np.ndarray | slice) -> Self:
        return replace(self, **{name: column[positions] for name, column in self._arrays().items()})

    def join(self, other: Self) -> Self:
        joined = self._arrays()
        joined.update({name: np.concatenate([mine, getattr(other, name)]) for name, mine in joined.items()})
        return replace(self, **joined)

    def _arrays(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if isinstance(value, np.ndarray)}

    def save(self, path: PathLike) -> None:
        FORMAT.save(path, self._arrays() | vars(self.target) | {"levels": self.levels}, compress=False)

    @classmethod
    def load(cls, path: PathLike) -> Self:
        content = FORMAT.load(path)
        columns = {name: value for name, value in content.items() if isinstance(value, np.ndarray)}
        return cls(target=target_of(content), levels=tuple(content.get("levels", ())), **columns)


@dataclass(frozen=True)
class Splits:
    """All that a fit may use. It never holds test rows."""

    description: Description
    """The fitted preprocessing, and the target's encoding."""
    train: Rows
    validation: Rows
    """Empty, unless the user asks for some."""

    @property
    def all_rows(self) -> Rows:
        return self.train.join(self.validation)
