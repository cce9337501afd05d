"""An ensembling algorithm is given a `Selection`, and returns a `Choice`.

Here an ensemble is a vector of weights, one for each member of the pool, with 0 for those that are left out. A matrix
of shape (ensembles, members) is a batch of them.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Protocol, cast

import numpy as np

from evoensemble.ensemble.combiners.vote import BallotKind, Combiner
from evoensemble.members.base import Members
from evoensemble.utils.errors import UserError
from evoensemble.utils.seeds import stream


@dataclass(frozen=True)
class Choice:
    """What an ensembling algorithm returns. Give exactly one of `weights`, `order`, `teams` and `samples`.

    The last three offer ensembles of several sizes, where a size is the sum of the weights. The size with the best
    selection score is then taken, unless the user fixes one.

    Parameters
    ----------
    weights : ndarray of shape (members,), optional
        One ensemble. No weight may be negative, and 0 leaves a member out.
    order : ndarray of shape (picks,), optional
        Positions in the pool, in the order in which they join: the ensemble of size n is the first n. A member that
        joins again gains another vote.
    teams : ndarray of shape (sizes, members), optional
        One ensemble for each size, with whole numbers as weights.
    samples : ndarray of shape (ensembles, members), optional
        Ensembles with whole numbers as weights, whose scores are averaged by size. This gives scores, but no model.
    stack : ndarray of shape (classes, members × classes + 1), optional
        With `weights`, on a table: a linear model of the members' `outputs` that takes the place of their vote. Each
        row holds one class's coefficients, member by member, and then its intercept.
    details : dict, optional
        Arrays and JSON-like values to store with the result.
    size : int, optional
        With `order` or `teams`: the size to take in place of the best, unless the user fixes one.
    combiner : Combiner, optional
        With `weights`: what takes the place of their plain vote.
    score : float, optional
        With `weights`: the selection score to report, higher being better. Give a cross-validated one if the ensemble
        can memorise the selection rows.

    Examples
    --------
    >>> def top(selection: Selection, *, count: int = 5) -> Choice:
    ...     weights = np.zeros(len(selection))
    ...     weights[selection.ranking[:count]] = 1
    ...     return Choice(weights=weights)
    """

    weights: np.ndarray | None = None
    order: np.ndarray | None = None
    teams: np.ndarray | None = None
    samples: np.ndarray | None = None
    stack: np.ndarray | None = None
    details: dict[str, Any] = field(default_factory=dict)
    size: int | None = None
    combiner: Combiner | None = None
    score: float | None = None


class Selection:
    """What an ensembling algorithm is given: a pool of members, and the means to score ensembles of them.

    Scores come from the selection rows of a table, or the selection episodes of a control task. The test rows and
    episodes cannot be reached from here. `len(selection)` is the number of members.

    Attributes
    ----------
    ranking : ndarray of shape (members,)
        Positions in the pool, from the best member alone to the worst.
    outputs : float32 ndarray of shape (members, classes, rows), or None
        What each member votes with on each selection row: logits, probabilities, or a one-hot class. For a numeric
        target the shape is (members, 1, rows), and the values are standardised. None for a control task.
    labels : ndarray of shape (rows,), or None
        The position of each row's true class, or its standardised numeric target. None for a control task.
    metric : str
        The name of what `scores` measures.
    budget : float
        About how many ensembles an algorithm can afford to score. It is infinite on a table, and finite for a control
        task, where each score costs episodes.
    rng : numpy.random.Generator
        Draw all random numbers from it, so that a trial's seed fixes the result.
    ballots : {"auto", "hard", "probabilities"}
        The user's setting `votes`: what each member votes with.
    offers : tuple of str
        What the task can give to an algorithm or a combiner that `needs` it.
    """

    metric: str
    outputs: np.ndarray | None = None
    labels: np.ndarray | None = None
    budget: float = math.inf
    ballots: BallotKind = "auto"
    offers: tuple[str, ...] = ()

    def __init__(self, members: Members, seed: int) -> None:
        self._members = members
        self.rng = stream(seed, "ensembling")

    def __len__(self) -> int:
        return len(self._members)

    # Scoring ensembles

    def scores(self, weights: np.ndarray) -> np.ndarray:
        """Score weighted votes by the metric. One call for many ensembles is much faster than a call for each.

        Parameters
        ----------
        weights : ndarray of shape (ensembles, members), or (members,) for one

        Returns
        -------
        ndarray of shape (ensembles,)
            Higher is better, so a log loss or an RMSE is negated. A built-in metric measures the errors on a numeric
            target in its standard deviations.
        """
        raise NotImplementedError

    def losses(self, weights: np.ndarray) -> np.ndarray:
        """Measure weighted votes by the loss that goes with the metric, which tells equal scores apart.

        Parameters
        ----------
        weights : ndarray of shape (ensembles, members), or (members,) for one

        Returns
        -------
        ndarray of shape (ensembles,)
            Lower is better. It is the log loss for classes, the mean squared or absolute error for a numeric target,
            and the negated score for a control task.
        """
        return -self.scores(weights)

    def best(self, weights: np.ndarray) -> int:
        """Find the best of several ensembles.

        Parameters
        ----------
        weights : ndarray of shape (ensembles, members)

        Returns
        -------
        int
            The row of `weights` with the highest score. Ties go to the lower loss, and then to the earlier row.
        """
        return argmax_with_tiebreak(self.scores(weights), lambda tied: self.losses(weights[tied]))

    def score_of(self, combiner: Combiner) -> float:
        """The score of one ensemble, whose `combiner` need not be a plain vote."""
        return float(self.scores(combiner.weights[None])[0])

    def greedy_ensemble(self) -> "GreedyEnsemble":
        """An empty ensemble, to be built one member at a time."""
        return GreedyEnsemble(self)

    # The members, each by itself

    @cached_property
    def ranking(self) -> np.ndarray:
        """(members,) positions from best to worst alone. Ties go to the lower loss, and then to the earlier member."""
        each_alone = np.eye(len(self))
        return np.lexsort((self.losses(each_alone), -self.scores(each_alone)))

    def shortlist(self, count: int) -> np.ndarray:
        """(count,) the positions of the best members alone, in the pool's order."""
        return np.sort(self.ranking[:count])

    def decisions(self) -> np.ndarray:
        """What each member decides alone.

        Returns
        -------
        ndarray of shape (members, cases)
            On a table, each row's predicted class, or whether a predicted number is too high. For a control task, the
            actions on a fixed sample of observations.
        """
        raise NotImplementedError

    def errors(self) -> np.ndarray:
        """How far each member is off alone.

        Returns
        -------
        ndarray of shape (members, cases)
            On a table, 1 less the probability of each row's true class, or the prediction less the numeric target. For
            a control task, each episode's negated reward.
        """
        raise NotImplementedError

    @property
    def has_genes(self) -> bool:
        """Whether the members are NEAT networks, which have a genetic distance."""
        return hasattr(self._members, "distances")

    def distances(self, by: str = "auto") -> np.ndarray:
        """How different the members are.

        Parameters
        ----------
        by : {"auto", "genes", "predictions"}, default="auto"
            NEAT's compatibility distance, or the share of `decisions` on which two members disagree. `auto` is the
            first where the members have genes, and else the second.

        Returns
        -------
        ndarray of shape (members, members)
        """
        if self.has_genes and by != "predictions":
            return cast(Any, self._members).distances()
        if by == "genes":
            raise UserError("distance: only NEAT networks have genes to compare. Set distance: predictions.")
        decisions = self.decisions()
        return np.array([(decisions != own).mean(axis=1) for own in decisions])

    # Steps before and after an algorithm, which `Algorithm.choose` takes

    def for_choosing(self) -> "Selection":
        """The selection that an algorithm is given: this one, unless some of its rows would mislead."""
        return self

    def calibrated(self, combiner: Combiner) -> Combiner:
        """A plain vote with its probabilities calibrated, if it gives any."""
        return combiner


class FreshEpisodes(Protocol):
    """What the selection of a control task has besides, for an algorithm that trains a combiner."""

    inputs: int
    """The length of an observation."""
    episodes: int
    """How many episodes one of the selection's `scores` is the mean of."""

    def practise(self, combiners: Sequence[Combiner], episodes: int) -> np.ndarray:
        """(combiners,) mean rewards on episodes that are new at each call, so that nothing can overfit them."""


class GreedyEnsemble:
    """An ensemble that is built one member at a time, as in forward selection.

    Attributes
    ----------
    order : list of int
        The members so far. Each entry is one vote.
    """

    def __init__(self, selection: Selection) -> None:
        self._selection = selection
        self.order: list[int] = []

    def add(self, member: int) -> None:
        self.order.append(member)

    def best_addition(self, candidates: np.ndarray, by_loss: bool = False) -> int:
        """The one of `candidates` (candidates,) whose vote would give the best score or, `by_loss`, the lowest loss."""
        # `by_loss` changes nothing here: unless a subclass knows better, a loss is the negated score.
        members = len(self._selection)
        weights = np.bincount(self.order, minlength=members) + np.eye(members)[candidates]
        return int(candidates[self._selection.best(weights)])


def argmax_with_tiebreak(scores: np.ndarray, losses_at: Callable[[np.ndarray], np.ndarray]) -> int:
    """The position of the highest of `scores`. Losses cost time, so `losses_at` is asked only about tied positions."""
    tied = np.flatnonzero(scores == scores.max())
    if len(tied) == 1:
        return int(tied[0])
    return int(tied[losses_at(tied).argmin()])


def spaced_sizes(largest: int, count: float) -> np.ndarray:
    """Every size up to `largest` or, if those are more than `count`, about `count` sizes on a logarithmic scale."""
    if largest <= count:
        return np.arange(1, largest + 1)
    sizes = np.geomspace(1, largest, max(2, int(count)))
    return np.unique(sizes.round().astype(int))
