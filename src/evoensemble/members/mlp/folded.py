"""Cross-validated members, for tables that are too small to spare rows for fitness."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import log_softmax

from evoensemble.data.rows import Rows
from evoensemble.members.mlp.members import LayerMembers
from evoensemble.members.mlp.network import Network
from evoensemble.metrics.votes import NUMERIC, Vote
from evoensemble.storage.records import Content


@dataclass(frozen=True)
class FoldedMembers:
    """Each member is one genome, trained once without each fold of the training rows."""

    folds: tuple[LayerMembers, ...]
    unseen: tuple[np.ndarray, ...]
    """For each fold, the numbers of the rows that its networks did not learn from."""
    kind = "folded"

    def __len__(self) -> int:
        return len(self.folds[0])

    @property
    def vote(self) -> Vote:
        return self.folds[0].vote

    @property
    def shape(self) -> tuple[int, int]:
        return self.folds[0].shape

    @property
    def networks(self) -> tuple[Network, ...]:
        """One for each member."""
        return self.folds[0].networks

    def outputs(self, features: np.ndarray, numbers: np.ndarray | None = None, threads: int = 1) -> np.ndarray:
        """Logs of the networks' mean probabilities, or their mean number. A training row gets one that never saw it."""
        homes = np.full(len(features), -1)
        if numbers is not None:
            for place, unseen in enumerate(self.unseen):
                homes[np.isin(numbers, unseen)] = place
        is_numeric = self.vote in NUMERIC
        out = np.full((len(self), self.shape[1], len(features)), 0 if is_numeric else -np.inf, np.float32)
        for place, fold in enumerate(self.folds):
            asked = (homes == place) | (homes < 0)
            if is_numeric:
                out[..., asked] += fold.outputs(features[asked]) / np.where(homes[asked] < 0, len(self.folds), 1)
            else:
                out[..., asked] = np.logaddexp(out[..., asked], log_softmax(fold.outputs(features[asked]), axis=1))
        if not is_numeric:
            out[..., homes < 0] -= np.log(len(self.folds))  # a softmax would not mind the offset, but stacking would
        return out

    def refitted(self, rows: Rows, rng: np.random.Generator, threads: int = 1) -> Self:
        """The folds share the work, and no row is unseen afterwards."""
        if not self.folds[0].regime.refit_work:
            return self
        folds = tuple(fold.refitted(rows, rng, threads, 1 / len(self.folds)) for fold in self.folds)
        return replace(self, folds=folds, unseen=())

    def for_new_rows(self) -> Self:
        """Without the ids of the training rows, which a finished model has no use for."""
        return replace(self, unseen=())

    def take(self, positions: np.ndarray) -> Self:
        return replace(self, folds=tuple(fold.take(positions) for fold in self.folds))

    def join(self, other: Self) -> Self:
        return replace(self, folds=tuple(mine.join(more) for mine, more in zip(self.folds, other.folds, strict=True)))

    def content(self) -> Content:
        return {"folds": [fold.content() for fold in self.folds], "unseen": list(self.unseen)}

    @classmethod
    def from_content(cls, content: Content) -> Self:
        folds = tuple(map(LayerMembers.from_content, content["folds"]))
        if len({(len(fold), fold.shape) for fold in folds}) != 1 or len(content["unseen"]) > len(folds):
            raise ValueError("the folds do not fit together")
        return cls(folds, tuple(content["unseen"]))
