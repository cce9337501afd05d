"""A batch of teams on fixed rows, and the sums that fitness and every metric are made of."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from evoensemble.data.weights import evened, or_ones
from evoensemble.metrics import kernels
from evoensemble.metrics.losses import Loss
from evoensemble.metrics.votes import SUMMED, Vote, probabilities
from evoensemble.utils.parallel import share

NO_BASE = np.zeros((0, 0), np.float32)
BLOCKS_PER_THREAD = 2
"""Less work than this does not pay for waking a thread."""


def row_weights(labels: np.ndarray, balanced: bool, counts: np.ndarray | None = None) -> np.ndarray:
    """(rows,) shares of 1, in proportion to `counts`: over all rows, or within classes that weigh alike."""
    weights = or_ones(counts, len(labels))
    if balanced:
        weights = evened(labels, weights)
    return weights / weights.sum()


@dataclass(frozen=True)
class Teams:
    """A batch of teams, in the terms of `kernels`."""

    outputs: np.ndarray
    members: np.ndarray
    vote: Vote
    weight: np.ndarray | float
    """The total weight of each team's members, those in `base` included."""
    base: np.ndarray | None = None
    threads: int = 1

    @classmethod
    def of_votes(cls, votes: np.ndarray, vote: Vote, weight: np.ndarray | float) -> "Teams":
        """Teams whose `votes` (teams, classes, rows) are already summed."""
        return cls(votes, np.arange(len(votes))[:, None], vote, weight)

    @classmethod
    def of_probabilities(cls, chances: np.ndarray) -> "Teams":
        """One model, from its `chances` (rows, classes), or from its standardised predictions (rows, 1)."""
        votes = np.ascontiguousarray(chances.T[None], np.float32)
        return cls.of_votes(votes, "share" if chances.shape[1] > 1 else "average", 1.0)

    def accuracies(self, labels: np.ndarray, weights: np.ndarray) -> np.ndarray:
        return self._sum(kernels.sum_hits, labels, weights)

    def losses(self, labels: np.ndarray, weights: np.ndarray, loss: Loss) -> np.ndarray:
        """(teams,) weighted sums over the rows. A squared error is not halved."""
        if loss.is_classification:
            return self._sum(kernels.sum_losses, labels, weights, self._scales, self.vote != "share")
        return self._sum(kernels.sum_errors, labels, weights, self._scales, not loss.is_absolute)

    @property
    def _scales(self) -> np.ndarray:
        return np.ones(len(self.members)) / (1.0 if self.vote in SUMMED else self.weight)

    def decisions(self, labels: np.ndarray, counts: np.ndarray) -> np.ndarray:
        """(teams, 2, classes) wrong and right predictions of each class."""
        out = np.zeros((len(self.members), 2, self.outputs.shape[1]))
        kernels.count_decisions(*self._arguments(labels), counts, self._scratch(), out)
        return out

    def probabilities(self, team: int) -> np.ndarray:
        votes = self.outputs[self.members[team]].sum(axis=0) + (0 if self.base is None else self.base)
        return probabilities(
            votes, self.vote, self.weight if isinstance(self.weight, int | float) else self.weight[team]
        )

    def _arguments(self, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        members = np.ascontiguousarray(self.members, np.int64)
        return self.outputs, members, NO_BASE if self.base is None else self.base, labels.astype(np.float32)

    def _scratch(self) -> np.ndarray:
        return np.empty((self.outputs.shape[1] + 3, kernels.BLOCK), np.float32)

    def _sum(self, kernel: Callable[..., None], labels: np.ndarray, *more: object) -> np.ndarray:
        blocks, arguments = -(-len(labels) // kernels.BLOCK), self._arguments(labels)
        out = np.empty((blocks, len(self.members)))
        threads = min(self.threads, blocks // BLOCKS_PER_THREAD)
        share(lambda first, last: kernel(*arguments, *more, self._scratch(), first, last, out), blocks, threads)
        return out.sum(axis=0)
