"""A pool on labelled rows, as an algorithm sees it."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np

from evoensemble.data.cv import Splitter
from evoensemble.data.weights import part_of, relative
from evoensemble.ensemble.additions import Additions
from evoensemble.ensemble.combiners.calibrated import Calibrated
from evoensemble.ensemble.combiners.vote import Ballots, Combiner, cast_ballots, decisions
from evoensemble.ensemble.hard_votes import HardVotes
from evoensemble.ensemble.selection import GrowingTeam, Selection, first_best
from evoensemble.members.base import Members
from evoensemble.metrics.base import Metric, Scorer, as_metric
from evoensemble.metrics.batch import Teams
from evoensemble.metrics.calibration import offsets_for_shares
from evoensemble.metrics.votes import NUMERIC, probabilities
from evoensemble.utils.seeds import stream
from evoensemble.utils.settings import LABELLED_ROWS

VOTES_AT_ONCE, TEAMS_AT_ONCE = 1 << 21, 256
UNFORESEEN_SHARE = 0.05
"""Members that give a class less than this fraction of its true share have not foreseen it."""


class TableSelection(Selection):
    """Each member's outputs on labelled rows, computed once."""

    outputs: np.ndarray
    labels: np.ndarray
    offers = (LABELLED_ROWS,)
    is_foreseeable: np.ndarray | None = None
    """(rows,) those that a choice may go by, if not all: see `data.regimes`."""
    follows_a_jump: np.ndarray | None = None
    """(rows,) those after a jump in a numeric target that the members have not seen."""
    _hard_votes: HardVotes | None = None

    def __init__(
        self,
        members: Members,
        outputs: np.ndarray,
        labels: np.ndarray,
        metric: Metric | str,
        *,
        ballots: Ballots = "auto",
        seed: int = 0,
        row_weights: np.ndarray | None = None,
        features: np.ndarray | None = None,
        splitter: Splitter | None = None,
    ) -> None:
        super().__init__(members, seed)
        metric = as_metric(metric)
        self.labels = labels
        self.metric = metric.name
        self.ballots = ballots
        self._seed = seed
        self.outputs, self.vote = cast_ballots(outputs, members.vote, ballots)
        self.features = np.zeros((len(labels), 0), np.float32) if features is None else features
        """(rows, features) as they are encoded."""
        self.splitter = Splitter.for_labels(labels) if splitter is None else splitter
        self.row_weights = relative(row_weights)
        """(rows,) with a mean of 1, or None if all rows count alike. `scores` and `losses` heed them."""
        # A user's function may add up costs, so it gets every row, and the weights on the user's own scale.
        self._metric_weights = self.row_weights if metric.is_built_in else row_weights
        self.distinct = self.outputs
        self.scorer = Scorer(labels, metric, self._metric_weights)
        if self.vote == "share" and ballots != "probabilities" and metric.is_built_in:
            # Rows with the same votes and label are scored once.
            patterns = np.vstack([self.decisions(), labels])
            _, rows, pattern = np.unique(patterns, axis=1, return_index=True, return_inverse=True)
            counts = np.bincount(pattern, self.row_weights)
            self.distinct, self.scorer = self.outputs.take(rows, axis=2), Scorer(labels[rows], metric, counts)
            if self.scorer.metric.counts_hits:
                self._hard_votes = HardVotes(self.distinct, labels[rows], self.scorer.weights)

    def on(self, positions: np.ndarray) -> "TableSelection":
        """The same ballots on some of the rows."""
        part = self._with_labels(self.labels, positions)
        part.is_foreseeable = part_of(self.is_foreseeable, positions)
        part.follows_a_jump = part_of(self.follows_a_jump, positions)
        return part

    def _with_labels(self, labels: np.ndarray, positions: np.ndarray) -> "TableSelection":
        return TableSelection(
            members=self._members,
            outputs=self.outputs.take(positions, axis=2),
            labels=labels[positions],
            metric=self.scorer.metric,
            ballots=self.ballots,
            seed=self._seed,
            row_weights=part_of(self._metric_weights, positions),
            features=self.features[positions],
            splitter=self.splitter.subset(positions),
        )

    def for_choosing(self) -> "TableSelection":
        """Without what the members could not foresee: some rows, and a jump in the labels of others."""
        if self.is_foreseeable is None or not self.is_foreseeable.any():
            return self
        labels = self.labels
        if self.follows_a_jump is not None and self.follows_a_jump.any():
            # Otherwise the member that happens to err towards the jump would win.
            errors = labels - probabilities(self.outputs.sum(axis=0), self.vote, len(self))[0]
            labels = labels - self.follows_a_jump * np.median(errors[self.follows_a_jump])
        return self._with_labels(labels, np.flatnonzero(self.is_foreseeable))

    def partition(self, count: int) -> np.ndarray:
        """(rows,) numbers of up to `count` folds, for checking a choice on rows that did not make it."""
        return self.splitter.partition(count, stream(self._seed, "selection folds"))

    def decisions(self) -> np.ndarray:
        return decisions(self.outputs, self.vote, self.labels)

    def errors(self) -> np.ndarray:
        answers = probabilities(self.outputs, self.vote)
        if self.vote in NUMERIC:
            return answers[:, 0] - self.labels
        return 1 - answers[:, self.labels, np.arange(len(self.labels))]

    def scores(self, weights: np.ndarray) -> np.ndarray:
        if self._hard_votes:
            weights = np.atleast_2d(np.asarray(weights, np.float32))
            parts = (weights[start : start + TEAMS_AT_ONCE] for start in range(0, len(weights), TEAMS_AT_ONCE))
            return np.concatenate([self._hard_votes.accuracies(part) for part in parts])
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
        votes, vote, weight = combiner.at(self.features).votes_to_score(self.outputs, self.vote)
        scorer = Scorer(self.labels, self.scorer.metric, self._metric_weights)
        return float(scorer.scores(Teams.of_votes(votes[None], vote, weight))[0])

    def calibrated(self, combiner: Combiner) -> Combiner:
        if self.vote in NUMERIC:
            return combiner
        fitted = Calibrated.fit(combiner, self.distinct, self.vote, self.scorer.labels, self.scorer.weights)
        if self.splitter.times is None:
            return fitted
        # The classes' shares may have drifted in the latest rows. Refitted members learn that for themselves, and
        # offsets that made up for it would count it twice.
        weights = self.scorer.weights
        shares = weights @ combiner.probabilities(self.distinct, self.vote)
        if (shares < UNFORESEEN_SHARE * np.bincount(self.scorer.labels, weights, len(shares))).any():
            return combiner  # these rows would only show that the members do not know a class yet
        calibrated = fitted.probabilities(self.distinct, self.vote)
        offsets = fitted.offsets + offsets_for_shares(calibrated, shares, weights)
        # These rows say nothing of a class that they lack, and it may be one that only the refit will meet.
        is_present = np.isin(np.arange(len(offsets)), self.labels)
        return replace(fitted, offsets=np.where(is_present, offsets, offsets[is_present].mean()))

    def new_team(self) -> GrowingTeam:
        return RunningSum(self)


class RunningSum(GrowingTeam):
    """Trying a member costs one addition to the votes so far."""

    _selection: TableSelection

    def __init__(self, selection: TableSelection) -> None:
        super().__init__(selection)
        self._votes = np.zeros(selection.distinct.shape[1:], np.float32)

    def add(self, member: int) -> None:
        super().add(member)
        self._votes += self._selection.distinct[member]

    @cached_property
    def _additions(self) -> Additions:
        view = self._selection
        return Additions(view.distinct, view.scorer.labels, view.scorer.weights)

    def best_addition(self, candidates: np.ndarray, by_loss: bool = False) -> int:
        view = self._selection

        def teams(added: np.ndarray) -> Teams:
            return Teams(view.distinct, added[:, None], view.vote, len(self.order) + 1, self._votes)

        if by_loss:
            scores = np.zeros(len(candidates))
        elif view.scorer.metric.counts_hits:
            scores = self._additions.accuracies(self._votes)[candidates]
        else:
            scores = view.scorer.scores(teams(candidates))
        return int(candidates[first_best(scores, lambda tied: view.scorer.losses(teams(candidates[tied])))])
