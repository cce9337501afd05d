"""What an ensembling algorithm is given, and what it gives back."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Protocol, cast

import numpy as np

from evoensemble.ensemble.combiners.vote import Ballots, Combiner
from evoensemble.members.base import Members
from evoensemble.utils.errors import UserError
from evoensemble.utils.seeds import stream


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
    size: int | None = None
    """With `order` or `teams`: the size to take in place of the best by the metric, unless the user fixes one."""
    combiner: Combiner | None = None
    """With `weights`: what a built-in algorithm puts in the place of their plain vote."""
    score: float | None = None
    """With `weights`: the selection score, if it has to be taken on rows that were left out."""


class Practice(Protocol):
    """What the selection of a control task has besides."""

    inputs: int
    episodes: int
    """Those that a score is the mean of."""

    def practise(self, combiners: Sequence[Combiner], episodes: int) -> np.ndarray:
        """(combiners,) mean rewards on episodes that are new at each call, so that nothing can learn them by heart."""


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
    offers: tuple[str, ...] = ()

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
        """(teams,) values of the metric's loss, which break ties. For a control task, the negated scores."""
        return -self.scores(weights)

    def decisions(self) -> np.ndarray:
        """(members, cases) what each member decides alone."""
        raise NotImplementedError

    def errors(self) -> np.ndarray:
        """(members, cases) how each does alone: a number's miss, the doubt in the true class, or the negated reward."""
        raise NotImplementedError

    @property
    def has_genes(self) -> bool:
        return hasattr(self._members, "distances")

    def distances(self, by: str = "auto") -> np.ndarray:
        """(members, members) distances by `genes` or `predictions`. `auto` is genes, where the members have them."""
        if self.has_genes and by != "predictions":
            return cast(Any, self._members).distances()
        if by == "genes":
            raise UserError("distance: only NEAT networks have genes to compare. Set distance: predictions.")
        decisions = self.decisions()
        return np.array([(decisions != member).mean(axis=1) for member in decisions])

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

    def calibrated(self, combiner: Combiner) -> Combiner:
        """As it is, unless there are probabilities to calibrate."""
        return combiner

    def for_choosing(self) -> "Selection":
        """The part of it that an algorithm is given."""
        return self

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
