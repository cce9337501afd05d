"""What an ensembling algorithm is given, and what it gives back."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from evoensemble.ensembling.duels import Duels
from evoensemble.ensembling.scoring import Scorer, Teams
from evoensemble.ensembling.voting import Ballots, Combiner, cast_ballots
from evoensemble.support.errors import UserError
from evoensemble.support.members import Members
from evoensemble.support.seeds import stream

VOTES_AT_ONCE, TEAMS_AT_ONCE = 1 << 21, 256


@dataclass(frozen=True)
class Choice:
    """An algorithm's answer. Give exactly one of `weights`, `order`, `teams` and `samples`."""

    weights: np.ndarray | None = None
    """(members,) the one ensemble, with 0 for those left out."""
    order: np.ndarray | None = None
    """Members in the order in which they join, with repeats allowed. The size is then chosen for you."""
    teams: np.ndarray | None = None
    """(sizes, members) whole-number weights of a team for each size. The size is then chosen for you."""
    samples: np.ndarray | None = None
    """(teams, members) whole-number weights of teams whose scores are averaged by size. No one team results."""
    stack: np.ndarray | None = None
    """With `weights`: (classes, members × classes + 1) coefficients and intercepts that replace the vote."""
    details: dict[str, Any] = field(default_factory=dict)
    """Arrays and JSON-like values to keep with the result."""


class Selection:
    """A pool as an algorithm sees it: on the selection rows or episodes, and never on the test's."""

    metric: str
    outputs: np.ndarray | None = None
    """(members, classes, rows) what the members vote with, or None for a control task."""
    labels: np.ndarray | None = None
    """(rows,) positions of the true classes, or None for a control task."""
    budget: float = math.inf
    """About how many teams an algorithm can afford to score. It is finite for control tasks."""
    ballots: Ballots = "auto"

    def __init__(self, members: Members, seed: int) -> None:
        self._members = members
        self.rng = stream(seed, "ensembling")
        """The trial's random numbers for this algorithm."""

    def __len__(self) -> int:
        return len(self._members)

    def scores(self, weights: np.ndarray) -> np.ndarray:
        """(teams,) scores of `weights` (teams, members). Higher is better, so a log loss is negated."""
        raise NotImplementedError

    def losses(self, weights: np.ndarray) -> np.ndarray:
        """(teams,) cross-entropies, which break ties. For a control task, the negated scores."""
        return -self.scores(weights)

    def decisions(self) -> np.ndarray:
        """(members, cases) what each member decides alone."""
        raise NotImplementedError

    @property
    def has_genes(self) -> bool:
        return self._members.kind == "neat"

    def distances(self, by: str = "auto") -> np.ndarray:
        """(members, members) distances by `genes` or `predictions`. `auto` is genes, where the members have them."""
        genetic = None if by == "predictions" else self._members.distances()
        if genetic is None and by == "genes":
            raise UserError("distance: only NEAT networks have genes to compare. Set distance: predictions.")
        if genetic is not None:
            return genetic
        decisions = self.decisions()
        return np.array([(decisions != own).mean(axis=1) for own in decisions])

    @cached_property
    def ranking(self) -> np.ndarray:
        """The members from best to worst alone. Ties go to the lower loss, then to the earlier member."""
        alone = np.eye(len(self))
        return np.lexsort((self.losses(alone), -self.scores(alone)))

    def best(self, weights: np.ndarray) -> int:
        """The position of the best of `weights` (teams, members), with ties broken as in `ranking`."""
        return first_best(self.scores(weights), lambda tied: self.losses(weights[tied]))

    def score_of(self, combiner: Combiner) -> float:
        return float(self.scores(combiner.weights[None])[0])

    def new_team(self) -> "GrowingTeam":
        return GrowingTeam(self)


def first_best(scores: np.ndarray, losses: Callable[[np.ndarray], np.ndarray]) -> int:
    tied = np.flatnonzero(scores == scores.max())
    return int(tied[0] if len(tied) == 1 else tied[losses(tied).argmin()])


class GrowingTeam:
    """A team that is built one member at a time."""

    def __init__(self, selection: Selection) -> None:
        self._selection = selection
        self.order: list[int] = []

    def add(self, member: int) -> None:
        self.order.append(member)

    def best_addition(self, candidates: np.ndarray, by_loss: bool = False) -> int:
        """The one of `candidates` with which the team scores best, or has the lowest loss."""
        size = len(self._selection)
        weights = np.bincount(self.order, minlength=size) + np.eye(size)[candidates]
        return int(candidates[self._selection.best(weights)])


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
