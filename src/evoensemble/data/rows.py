"""Preprocessed rows: what models are trained and scored on."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from evoensemble.data.cv import Splitter
from evoensemble.data.targets import Target, target_of
from evoensemble.data.weights import relative
from evoensemble.storage.formats import ROWS
from evoensemble.storage.records import Description
from evoensemble.utils.files import PathLike


@dataclass(frozen=True)
class Rows:
    """Some rows of a table, as arrays.

    Attributes
    ----------
    features : ndarray of shape (rows, features), float32
        Imputed, encoded and scaled, as networks read them.
    labels : ndarray of shape (rows,)
        As `target` encodes them.
    target : Target
    row_ids : ndarray of shape (rows,), int64
        Their positions in the data set, from 0.
    groups : ndarray of shape (rows,), int64, optional
        Rows of one group must stay on one side of a split.
    times : ndarray of shape (rows,), int64, optional
        Ranks in time. Held-out rows must be the latest.
    columns : ndarray of shape (rows, columns), float64, optional
        For members that encode for themselves: numbers as they are, and category codes.
    levels : tuple of int
        For each of the `columns`, a category's number of codes, and 0 for a number.
    weights : ndarray of shape (rows,), float64, optional
        Positive, and on the user's scale. None if all rows count alike.
    """

    features: np.ndarray
    labels: np.ndarray
    target: Target
    row_ids: np.ndarray
    groups: np.ndarray | None = None
    times: np.ndarray | None = None
    columns: np.ndarray | None = None
    levels: tuple[int, ...] = ()
    weights: np.ndarray | None = None

    @property
    def relative_weights(self) -> np.ndarray | None:
        """The weights for training: with a mean of 1, or None if they are all equal."""
        return relative(self.weights)

    @property
    def raw(self) -> np.ndarray:
        """The `columns` or, if there are none, the `features`."""
        return self.features if self.columns is None else self.columns

    @property
    def raw_levels(self) -> tuple[int, ...]:
        """The `levels` that go with `raw`."""
        return self.levels or (0,) * self.raw.shape[1]

    @property
    def splitter(self) -> Splitter:
        """What cuts these rows into folds, with regard to their labels, groups and times."""
        return Splitter.for_labels(self.labels, self.groups, self.times)

    def __len__(self) -> int:
        return len(self.labels)

    def take(self, positions: np.ndarray | slice) -> Self:
        """The rows at these `positions`."""
        return replace(self, **{name: array[positions] for name, array in self._arrays().items()})

    def join(self, other: Self) -> Self:
        """These rows, and then the `other` ones."""
        joined: dict[str, Any] = {
            name: np.concatenate([array, getattr(other, name)]) for name, array in self._arrays().items()
        }
        return replace(self, **joined)

    def _arrays(self) -> dict[str, Any]:
        """The fields that have an entry for each row."""
        return {name: value for name, value in vars(self).items() if isinstance(value, np.ndarray)}

    def save(self, path: PathLike) -> None:
        content = self._arrays() | self.target.content() | {"levels": self.levels}
        ROWS.save(path, content, compress=False)  # many jobs load them

    @classmethod
    def load(cls, path: PathLike) -> Self:
        content = ROWS.load(path)
        arrays = {name: value for name, value in content.items() if isinstance(value, np.ndarray)}
        return cls(target=target_of(content), levels=tuple(content["levels"]), **arrays)


@dataclass(frozen=True)
class Splits:
    """All that a fit may use. It never holds test rows.

    Attributes
    ----------
    description : Description
        The fitted preprocessing, and the target's encoding.
    train : Rows
    validation : Rows
        Empty, unless the user asks for some.
    """

    description: Description
    train: Rows
    validation: Rows

    @property
    def all_rows(self) -> Rows:
        return self.train.join(self.validation)
