"""Any metric, for any batch of teams, on fixed rows."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from evoensemble.compute.threads import share
from evoensemble.core.errors import UserError
from evoensemble.core.members import Vote
from evoensemble.ensembling import kernels
from evoensemble.ensembling.metrics import ACCURACIES, BALANCED
from evoensemble.ensembling.voting import probabilities

NO_BASE = np.zeros((0, 0), np.float32)
BLOCKS_PER_THREAD = 2
"""Less work than this does not pay for waking a thread."""


def row_weights(labels: np.ndarray, balanced: bool, counts: np.ndarray | None = None) -> np.ndarray:
    """(rows,) weights that sum to 1, and are equal for each row or for each class."""
    weights = np.ones(len(labels)) if counts is None else counts.astype(np.float64)
    if balanced:
        weights = weights / np.bincount(labels, weights)[labels]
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
        """One model, from its `chances` (rows, classes)."""
        return cls.of_votes(np.ascontiguousarray(chances.T[None], np.float32), "share", 1.0)

    def accuracies(self, labels: np.ndarray, weights: np.ndarray) -> np.ndarray:
        return self._sum(kernels.sum_hits, labels, weights)

    def losses(self, labels: np.ndarray, weights: np.ndarray) -> np.ndarray:
        scales = np.ones(len(self.members)) / (1.0 if self.vote == "sum" else self.weight)
        return self._sum(kernels.sum_losses, labels, weights, scales, self.vote != "share")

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


class Scorer:
    """Scores under one metric, with higher always better. `counts` says how many rows each row stands for."""

    def __init__(self, labels: np.ndarray, metric: str, counts: np.ndarray | None = None) -> None:
        self.labels, self.metric = labels, metric
        self.counts = np.ones(len(labels)) if counts is None else counts.astype(np.float64)

    @cached_property
    def weights(self) -> np.ndarray:
        return row_weights(self.labels, self.metric in BALANCED, self.counts)

    def losses(self, teams: Teams) -> np.ndarray:
        return teams.losses(self.labels, self.weights)

    def scores(self, teams: Teams) -> np.ndarray:
        if self.metric == "log_loss":
            return -self.losses(teams)
        if self.metric == "roc_auc":
            scores = np.array([self._area(teams.probabilities(team)) for team in range(len(teams.members))])
        elif self.metric in ACCURACIES:
            scores = teams.accuracies(self.labels, self.weights)
        else:
            scores = self._from_decisions(teams.decisions(self.labels, self.counts))
        return scores.round(12)  # equal scores must tie, in whatever order their rows were added

    def _from_decisions(self, decisions: np.ndarray) -> np.ndarray:
        right, predicted = decisions[:, 1], decisions.sum(axis=1)
        actual = np.bincount(self.labels, self.counts, minlength=right.shape[1])
        if self.metric == "f1_macro":
            cases = predicted + actual
            return (2 * right / np.maximum(cases, 1)).sum(axis=1) / (cases > 0).sum(axis=1)
        rows = actual.sum()
        spread = (rows**2 - (predicted**2).sum(axis=1)) * (rows**2 - actual @ actual)
        return (right.sum(axis=1) * rows - predicted @ actual) / np.sqrt(np.maximum(spread, 1))

    def _area(self, chances: np.ndarray) -> float:
        """Each class that the rows hold against the rest, averaged."""
        present = np.flatnonzero(np.bincount(self.labels))
        if len(present) < 2:
            raise UserError("metric: roc_auc needs two classes among the rows that it scores. Hold out more rows.")
        areas = [
            kernels.area_under_curve(chances[c], chances[c].argsort(), self.labels == c, self.counts)
            for c in (present[1:] if len(chances) == 2 else present)
        ]
        return float(np.mean(areas))


def score_probabilities(chances: np.ndarray, labels: np.ndarray, metric: str) -> float:
    """Of one model's `chances` (rows, classes), with higher better."""
    return float(Scorer(labels, metric).scores(Teams.of_probabilities(chances))[0])
