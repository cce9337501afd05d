"""Cross-validated layered networks, for tables that are too small to spare rows for fitness."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import log_softmax

from evoensemble.data.rows import Rows
from evoensemble.members.mlp.members import LayerMembers
from evoensemble.members.mlp.network import Network
from evoensemble.metrics.votes import NUMERIC, Vote
from evoensemble.storage.records import Content

NEW_ROW = -1
"""In place of the fold that held a row out."""


@dataclass(frozen=True)
class FoldedMembers:
    """A population in which each member is one genome, with a network for each fold. It follows `Members`.

    A training row gets its out-of-fold prediction, and a new row gets the mean of all folds.

    Attributes
    ----------
    folds : tuple of LayerMembers
        For each fold, every member's network that was trained without it.
    unseen : tuple of ndarray
        For each fold, the ids of its rows. It is empty once every row is to be treated as new.
    """

    folds: tuple[LayerMembers, ...]
    unseen: tuple[np.ndarray, ...]
    kind = "folded"

    def __len__(self) -> int:
        return len(self.folds[0])

    @property
    def vote(self) -> Vote:
        return self.folds[0].vote

    @property
    def shape(self) -> tuple[int, int]:
        """The numbers of features and outputs."""
        return self.folds[0].shape

    @property
    def networks(self) -> tuple[Network, ...]:
        """One for each member: that of the first fold."""
        return self.folds[0].networks

    def outputs(self, features: np.ndarray, row_ids: np.ndarray | None = None, threads: int = 1) -> np.ndarray:
        """(members, outputs, rows) logs of mean probabilities, or mean predictions of a numeric target.

        `row_ids` (rows,) are the ids of the rows of `features`. Without them, every row is new.
        """
        fold_of_row = np.full(len(features), NEW_ROW)
        if row_ids is not None:
            for fold, ids in enumerate(self.unseen):
                fold_of_row[np.isin(row_ids, ids)] = fold
        if self.vote in NUMERIC:
            return self._mean_predictions(features, fold_of_row)
        return self._log_mean_probabilities(features, fold_of_row)

    def _mean_predictions(self, features: np.ndarray, fold_of_row: np.ndarray) -> np.ndarray:
        is_new = fold_of_row == NEW_ROW
        folds_per_row = np.where(is_new, len(self.folds), 1)
        out = np.zeros((len(self), self.shape[1], len(features)), np.float32)
        for fold, members in enumerate(self.folds):
            rows = is_new | (fold_of_row == fold)
            out[..., rows] += members.outputs(features[rows]) / folds_per_row[rows]
        return out

    def _log_mean_probabilities(self, features: np.ndarray, fold_of_row: np.ndarray) -> np.ndarray:
        is_new = fold_of_row == NEW_ROW
        out = np.full((len(self), self.shape[1], len(features)), -np.inf, np.float32)
        for fold, members in enumerate(self.folds):
            rows = is_new | (fold_of_row == fold)
            log_probabilities = log_softmax(members.outputs(features[rows]), axis=1)
            out[..., rows] = np.logaddexp(out[..., rows], log_probabilities)
        out[..., is_new] -= np.log(len(self.folds))  # a softmax would not mind the offset, but stacking would
        return out

    def refitted(self, rows: Rows, rng: np.random.Generator, threads: int = 1) -> Self:
        """The networks after all have trained on all of `rows`. The folds share the work."""
        if not self.folds[0].config.refit_work:
            return self
        folds = tuple(fold.refitted(rows, rng, threads, share_of_work=1 / len(self.folds)) for fold in self.folds)
        return replace(self, folds=folds, unseen=())

    def for_new_rows(self) -> Self:
        """Without the ids of the training rows, which a finished model has no use for."""
        return replace(self, unseen=())

    def take(self, positions: np.ndarray) -> Self:
        return replace(self, folds=tuple(fold.take(positions) for fold in self.folds))

    def join(self, other: Self) -> Self:
        folds = tuple(ours.join(theirs) for ours, theirs in zip(self.folds, other.folds, strict=True))
        return replace(self, folds=folds)

    def content(self) -> Content:
        return {"folds": [fold.content() for fold in self.folds], "unseen": list(self.unseen)}

    @classmethod
    def from_content(cls, content: Content) -> Self:
        folds = tuple(LayerMembers.from_content(fold) for fold in content["folds"])
        distinct_shapes = {(len(fold), fold.shape) for fold in folds}
        if len(distinct_shapes) != 1 or len(content["unseen"]) > len(folds):
            raise ValueError("the folds do not fit together")
        return cls(folds, tuple(content["unseen"]))
