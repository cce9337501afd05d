"""A pool on labelled rows, as an algorithm sees it."""

from collections.abc import Iterator

import numpy as np

from evoensemble.ensembling.duels import Duels
from evoensemble.ensembling.scoring import Scorer, Teams
from evoensemble.ensembling.selection import GrowingTeam, Selection, first_best
from evoensemble.ensembling.voting import Ballots, Combiner, cast_ballots
from evoensemble.support.members import Members

VOTES_AT_ONCE, TEAMS_AT_ONCE = 1 << 21, 256


class TableSelection(Selection):
    """Each member's outputs on labelled rows, computed once."""

    outputs: np.ndarray
    labels: np.ndarray
    _duels: Duels | None = None

    def __init__(
        self,
        members: Members,
        outputs: np.ndarray,
        labels: np.ndarray,
        metric: str,
        *,
        ballots: Ballots = "auto",
        seed: int = 0,
    ) -> None:
        super().__init__(members, seed)
        self.labels, self.metric, self.ballots = labels, metric, ballots
        self.outputs, self.vote = cast_ballots(outputs, members.vote, ballots)
        self.distinct, self.scorer = self.outputs, Scorer(labels, metric)
        if self.vote == "share" and ballots != "probabilities":  # rows with the same votes and label are scored once
            patterns = np.vstack([self.decisions(), labels])
            _, rows, counts = np.unique(patterns, axis=1, return_index=True, return_counts=True)
            self.distinct, self.scorer = self.outputs.take(rows, axis=2), Scorer(labels[rows], metric, counts)
            if metric in ("accuracy", "balanced_accuracy"):
                self._duels = Duels(self.distinct, labels[rows], self.scorer.weights)

    def decisions(self) -> np.ndarray:
        return self.outputs.argmax(axis=1)

    def scores(self, weights: np.ndarray) -> np.ndarray:
        if self._duels:
            weights = np.atleast_2d(np.asarray(weights, np.float32))
            parts = (weights[start : start + TEAMS_AT_ONCE] for start in range(0, len(weights), TEAMS_AT_ONCE))
            return np.concatenate([self._duels.accuracies(part) for part in parts])
        return np.concatenate([self.scorer.scores(teams) for teams in self._batches(weights)])

    def losses(self, weights: np.ndarray) -> np.ndarray:
        return np.concatenate([self.scorer.losses(teams) for teams in self._batches(weights)])

    def _batches(self, weights: np.ndarray) -> Iterator[Teams]:
        members, classes, rows = self.distinct.shape
        flat, step = self.distinct.reshape(members, -1), max(8, VOTES_AT_ONCE // (classes * rows))
        weights = np.atleast_2d(np.asarray(weights, np.float32))
        for start in range(0, len(weights), step):
            batch = weights[start : start + step]
            yield Teams.of_votes((batch @ flat).reshape(-1, classes, rows), self.vote, batch.sum(axis=1))

    def score_of(self, combiner: Combiner) -> float:
        if combiner.stack is None:
            return super().score_of(combiner)
        logits = combiner.votes(self.distinct, self.vote)[0]
        return float(self.scorer.scores(Teams.of_votes(logits[None], "sum", 1.0))[0])

    def new_team(self) -> GrowingTeam:
        return RunningSum(self)


class RunningSum(GrowingTeam):
    """Trying a member costs one addition to the votes so far."""

    _selection: TableSelection

    def __init__(self, selection: TableSelection) -> None:
        super().__init__(selection)
        self._votes = np.zeros(selection.distinct.shape[1:], np.float32)
        self._rows, self._scorer = _contested(selection.distinct, selection.scorer)
        self._contested = selection.distinct.take(self._rows, axis=2)

    def add(self, member: int) -> None:
        super().add(member)
        self._votes += self._selection.distinct[member]

    def best_addition(self, candidates: np.ndarray, by_loss: bool = False) -> int:
        view, weight = self._selection, len(self.order) + 1

        def losses(tied: np.ndarray) -> np.ndarray:
            return view.scorer.losses(Teams(view.distinct, candidates[tied, None], view.vote, weight, self._votes))

        teams = Teams(self._contested, candidates[:, None], view.vote, weight, self._votes.take(self._rows, axis=1))
        return int(candidates[first_best(np.zeros(len(candidates)) if by_loss else self._scorer.scores(teams), losses)])


def _contested(outputs: np.ndarray, scorer: Scorer) -> tuple[np.ndarray, Scorer]:
    """Rows that give the same scores as all of them. Where every member decides alike, so does every team."""
    classes, rows = outputs.shape[1:]
    if scorer.metric in ("log_loss", "roc_auc"):
        return np.arange(rows), scorer
    decision = outputs[0].argmax(axis=0)
    beaten = outputs < outputs[:, decision, np.arange(rows)][:, None]
    unanimous = beaten.all(axis=0).sum(axis=0) == classes - 1
    kinds = np.where(unanimous, decision * classes + scorer.labels, classes**2 + np.arange(rows))
    _, kept, kind = np.unique(kinds, return_index=True, return_inverse=True)
    return kept, Scorer(scorer.labels[kept], scorer.metric, np.bincount(kind, scorer.counts))
