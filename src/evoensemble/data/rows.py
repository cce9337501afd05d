"""Preprocessed rows: what models learn from and are scored on."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from evoensemble.data.targets import Target, target_of
from evoensemble.storage.container import Format
from evoensemble.storage.files import PathLike

FORMAT = Format("rows", 2)  # 2 adds numeric targets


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

    def __len__(self) -> int:
        return len(self.labels)

    def take(self, positions: np.ndarray | slice) -> Self:
        return replace(self, **{name: column[positions] for name, column in self._columns().items()})

    def join(self, other: Self) -> Self:
        joined = self._columns()
        joined.update({name: np.concatenate([mine, getattr(other, name)]) for name, mine in joined.items()})
        return replace(self, **joined)

    def _columns(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if isinstance(value, np.ndarray)}

    def save(self, path: PathLike) -> None:
        FORMAT.save(path, self._columns() | vars(self.target), compress=False)

    @classmethod
    def load(cls, path: PathLike) -> Self:
        content = FORMAT.load(path)
        columns = {name: value for name, value in content.items() if isinstance(value, np.ndarray)}
        return cls(target=target_of(content), **columns)
