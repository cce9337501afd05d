"""A batch of ensembles on fixed rows, and the sums that fitness and the built-in metrics are made of."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from evoensemble.data.weights import class_balanced, or_ones
from evoensemble.metrics import kernels
from evoensemble.metrics.losses import Loss
from evoensemble.metrics.votes import SUMMED, Vote, probabilities
from evoensemble.utils.parallel import share

NO_BASE = np.zeros((0, 0), np.float32)
"""What a kernel is given for None, so that it is compiled for one signature."""
BLOCKS_PER_THREAD = 2
"""Less work than this does not pay for waking a thread."""


def row_weights(labels: np.ndarray, balanced: bool, counts: np.ndarray | None = None) -> np.ndarray:
    """(rows,) weights that sum to 1, in proportion to `counts`. If `balanced`, each class has the same total."""
    weights = or_ones(counts, len(labels))
    if balanced:
        weights = class_balanced(labels, weights)
    return weights / weights.sum()


@dataclass(frozen=True)
class Ensembles:
    """A batch of ensembles of one size, whose votes are summed only while they are scored.

    Parameters
    ----------
    outputs : float32 ndarray of shape (members, outputs, rows)
    members : ndarray of shape (ensembles, size)
        Each ensemble's members, as positions in `outputs`.
    vote : Vote
    weight : float or ndarray of shape (ensembles,)
        The total weight of each ensemble's members, those in `base` included.
    base : float32 ndarray of shape (outputs, rows), optional
        Summed votes that every ensemble starts from.
    threads : int
    """

    outputs: np.ndarray
    members: np.ndarray
    vote: Vote
    weight: np.ndarray | float
    base: np.ndarray | None = None
    threads: int = 1

    @classmethod
    def of_votes(cls, votes: np.ndarray, vote: Vote, weight: np.ndarray | float) -> "Ensembles":
        """Ensembles whose `votes` (ensembles, outputs, rows) are already summed."""
        return cls(votes, np.arange(len(votes))[:, None], vote, weight)

    @classmethod
    def of_probabilities(cls, predictions: np.ndarray) -> "Ensembles":
        """One model, from its probabilities (rows, classes), or from its standardised predictions (rows, 1)."""
        votes = np.ascontiguousarray(predictions.T[None], np.float32)
        has_classes = predictions.shape[1] > 1
        return cls.of_votes(votes, "share" if has_classes else "average", 1.0)

    def accuracies(self, labels: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """(ensembles,) the total of `weights` (rows,) over the rows whose class is predicted."""
        return self._sum(kernels.sum_hits, labels, weights)

    def losses(self, labels: np.ndarray, weights: np.ndarray, loss: Loss) -> np.ndarray:
        """(ensembles,) weighted sums over the rows. A squared error is not halved."""
        divisor = 1.0 if self.vote in SUMMED else self.weight
        scales = np.ones(len(self.members)) / divisor
        if loss.is_classification:
            needs_softmax = self.vote != "share"
            return self._sum(kernels.sum_losses, labels, weights, scales, needs_softmax)
        is_squared = not loss.is_absolute
        return self._sum(kernels.sum_errors, labels, weights, scales, is_squared)

    def decisions(self, labels: np.ndarray, counts: np.ndarray) -> np.ndarray:
        """(ensembles, 2, classes) the total of `counts` (rows,) over the wrong, and the right, predictions of each."""
        totals = np.zeros((len(self.members), 2, self.outputs.shape[1]))
        kernels.count_decisions(*self._arguments(labels), counts, self._scratch(), totals)
        return totals

    def probabilities(self, ensemble: int) -> np.ndarray:
        """(outputs, rows) of the ensemble at that position: probabilities, or the standardised number."""
        votes = self.outputs[self.members[ensemble]].sum(axis=0)
        if self.base is not None:
            votes = votes + self.base
        weight = self.weight[ensemble] if isinstance(self.weight, np.ndarray) else self.weight
        return probabilities(votes, self.vote, weight)

    def _arguments(self, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """The first four arguments of every kernel."""
        members = np.ascontiguousarray(self.members, np.int64)
        base = NO_BASE if self.base is None else self.base
        return self.outputs, members, base, labels.astype(np.float32)

    def _scratch(self) -> np.ndarray:
        return np.empty((self.outputs.shape[1] + kernels.SPARE_ROWS, kernels.BLOCK), np.float32)

    def _sum(self, kernel: Callable[..., None], labels: np.ndarray, *more: object) -> np.ndarray:
        """Each block of rows has its own sum, so that the total is the same however many threads share the blocks."""
        arguments = self._arguments(labels)
        blocks = math.ceil(len(labels) / kernels.BLOCK)
        sums = np.empty((blocks, len(self.members)))

        def fill(first: int, last: int) -> None:
            kernel(*arguments, *more, self._scratch(), first, last, sums)

        share(fill, blocks, min(self.threads, blocks // BLOCKS_PER_THREAD))
        return sums.sum(axis=0)
