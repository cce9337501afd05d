"""The `Selection` of a table: the members' outputs on labelled rows, computed once."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np

from evoensemble.data.cv import Splitter
from evoensemble.data.weights import part_of, relative
from evoensemble.ensemble.combiners.calibrated import Calibrated
from evoensemble.ensemble.combiners.vote import BallotKind, Combiner, cast_ballots, decisions
from evoensemble.ensemble.selection.accuracy import AdditionAccuracy, HardVoteAccuracy
from evoensemble.ensemble.selection.base import GreedyEnsemble, Selection, argmax_with_tiebreak
from evoensemble.members.base import Members
from evoensemble.metrics.base import Metric, Scorer, as_metric
from evoensemble.metrics.batch import Ensembles
from evoensemble.metrics.calibration import offsets_for_shares
from evoensemble.metrics.votes import NUMERIC, probabilities
from evoensemble.utils.seeds import stream
from evoensemble.utils.settings import LABELLED_ROWS

VOTES_PER_BATCH = 1 << 21
"""Ensembles × classes × rows. This bounds the memory that scoring takes."""
MIN_ENSEMBLES_PER_BATCH = 8
HARD_VOTE_ENSEMBLES_PER_BATCH = 256
UNFORESEEN_SHARE = 0.05
"""Members that give a class less than this fraction of its true share have not foreseen it."""


class TableSelection(Selection):
    """A pool of members on the selection rows of a table.

    Parameters
    ----------
    members : Members
    outputs : ndarray of shape (members, classes, rows)
    labels : ndarray of shape (rows,)
    metric : Metric or str
    ballots : {"auto", "hard", "probabilities"}, default="auto"
    seed : int, default=0
    row_weights : ndarray of shape (rows,), optional
    features : ndarray of shape (rows, features), optional
        The encoded rows, for combiners that read them.
    splitter : Splitter, optional
        It knows the rows' groups and times. By default they have neither.

    Attributes
    ----------
    vote : str
        How a sum of `outputs` becomes probabilities or a number: see `metrics.votes`.
    row_weights : ndarray of shape (rows,), or None
        With a mean of 1, or None if all rows count alike. `scores` and `losses` are weighted by them.
    is_foreseeable : ndarray of shape (rows,), or None
        For rows in time order: those that an algorithm may go by, if not all. See `data.regimes`.
    follows_a_jump : ndarray of shape (rows,), or None
        For rows in time order: those after a jump in a numeric target that the members have not been trained on.
    distinct_outputs : ndarray of shape (members, classes, distinct rows)
        The `outputs` that `scorer` scores. Under hard votes, rows with the same votes and label are merged into one.
    scorer : Scorer
    """

    outputs: np.ndarray
    labels: np.ndarray
    offers = (LABELLED_ROWS,)
    is_foreseeable: np.ndarray | None = None
    follows_a_jump: np.ndarray | None = None

    def __init__(
        self,
        members: Members,
        outputs: np.ndarray,
        labels: np.ndarray,
        metric: Metric | str,
        *,
        ballots: BallotKind = "auto",
        seed: int = 0,
        row_weights: np.ndarray | None = None,
        features: np.ndarray | None = None,
        splitter: Splitter | None = None,
    ) -> None:
        super().__init__(members, seed)
        metric = as_metric(metric)
        self.outputs, self.vote = cast_ballots(outputs, members.vote, ballots)
        self.labels = labels
        self.metric = metric.name
        self.ballots = ballots
        self.row_weights = relative(row_weights)
        self.features = np.zeros((len(labels), 0), np.float32) if features is None else features
        self.splitter = Splitter.for_labels(labels) if splitter is None else splitter
        self._seed = seed

        # A user's metric may add up costs, so it gets every row, and the weights on the user's own scale.
        self._metric_weights = self.row_weights if metric.is_built_in else row_weights
        self.distinct_outputs = self.outputs
        self.scorer = Scorer(labels, metric, self._metric_weights)
        self._hard_votes: HardVoteAccuracy | None = None
        has_hard_votes = self.vote == "share" and ballots != "probabilities"
        if has_hard_votes and metric.is_built_in:
            self._merge_equal_rows(metric)

    def _merge_equal_rows(self, metric: Metric) -> None:
        """Score each pattern of hard votes and label once, with the weight of all the rows that have it."""
        patterns = np.vstack([self.decisions(), self.labels])
        _, first_rows, pattern_of_row = np.unique(patterns, axis=1, return_index=True, return_inverse=True)
        labels = self.labels[first_rows]
        self.distinct_outputs = self.outputs.take(first_rows, axis=2)
        self.scorer = Scorer(labels, metric, np.bincount(pattern_of_row, self.row_weights))
        if metric.counts_hits:
            self._hard_votes = HardVoteAccuracy(self.distinct_outputs, labels, self.scorer.weights)

    # Scoring ensembles

    def scores(self, weights: np.ndarray) -> np.ndarray:
        if self._hard_votes:
            batches = _in_batches(weights, HARD_VOTE_ENSEMBLES_PER_BATCH)
            return np.concatenate([self._hard_votes.accuracies(batch) for batch in batches])
        return np.concatenate([self.scorer.scores(batch) for batch in self._summed_votes(weights)])

    def losses(self, weights: np.ndarray) -> np.ndarray:
        return np.concatenate([self.scorer.losses(batch) for batch in self._summed_votes(weights)])

    def _summed_votes(self, weights: np.ndarray) -> Iterator[Ensembles]:
        members, classes, rows = self.distinct_outputs.shape
        flat_outputs = self.distinct_outputs.reshape(members, -1)
        batch_size = max(MIN_ENSEMBLES_PER_BATCH, VOTES_PER_BATCH // (classes * rows))
        for batch in _in_batches(weights, batch_size):
            votes = (batch @ flat_outputs).reshape(-1, classes, rows)
            yield Ensembles.of_votes(votes, self.vote, batch.sum(axis=1))

    def score_of(self, combiner: Combiner) -> float:
        # No rows are merged here, since a combiner may tell them apart by their features.
        votes, vote, total_weight = combiner.at(self.features).votes_to_score(self.outputs, self.vote)
        scorer = Scorer(self.labels, self.scorer.metric, self._metric_weights)
        return float(scorer.scores(Ensembles.of_votes(votes[None], vote, total_weight))[0])

    def greedy_ensemble(self) -> GreedyEnsemble:
        return _TableGreedyEnsemble(self)

    # The members, each by itself

    def decisions(self) -> np.ndarray:
        return decisions(self.outputs, self.vote, self.labels)

    def errors(self) -> np.ndarray:
        predicted = probabilities(self.outputs, self.vote)
        if self.vote in NUMERIC:
            return predicted[:, 0] - self.labels
        return 1 - predicted[:, self.labels, np.arange(len(self.labels))]

    # Parts of the rows

    def partition(self, count: int) -> np.ndarray:
        """(rows,) numbers of up to `count` folds, for checking a choice on rows that did not make it."""
        return self.splitter.partition(count, stream(self._seed, "selection folds"))

    def on(self, positions: np.ndarray) -> "TableSelection":
        """The same pool on the rows at these positions."""
        part = self._subset(positions, self.labels)
        part.is_foreseeable = part_of(self.is_foreseeable, positions)
        part.follows_a_jump = part_of(self.follows_a_jump, positions)
        return part

    def _subset(self, positions: np.ndarray, labels: np.ndarray) -> "TableSelection":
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

    # Steps before and after an algorithm

    def for_choosing(self) -> "TableSelection":
        """Without what the members could not foresee: some rows, and a jump in the labels of others."""
        if self.is_foreseeable is None or not self.is_foreseeable.any():
            return self
        labels = self.labels
        if self.follows_a_jump is not None and self.follows_a_jump.any():
            # With the jump left in, the member that happens to err in its direction would win.
            pool_predictions = probabilities(self.outputs.sum(axis=0), self.vote, len(self))[0]
            jump = np.median((labels - pool_predictions)[self.follows_a_jump])
            labels = labels - self.follows_a_jump * jump
        return self._subset(np.flatnonzero(self.is_foreseeable), labels)

    def calibrated(self, combiner: Combiner) -> Combiner:
        if self.vote in NUMERIC:
            return combiner
        calibrated = Calibrated.fit(combiner, self.distinct_outputs, self.vote, self.scorer.labels, self.scorer.weights)
        if self.splitter.times is None:
            return calibrated
        return self._without_prior_shift(combiner, calibrated)

    def _without_prior_shift(self, plain: Combiner, calibrated: Calibrated) -> Combiner:
        """Change the offsets so that the classes keep the mean probabilities that the `plain` vote gives them.

        The classes' shares may have drifted in the latest rows. Refitted members learn that for themselves, and offsets
        that made up for it would count it twice.
        """
        weights = self.scorer.weights
        predicted_shares = weights @ plain.probabilities(self.distinct_outputs, self.vote)
        true_shares = np.bincount(self.scorer.labels, weights, len(predicted_shares))
        if (predicted_shares < UNFORESEEN_SHARE * true_shares).any():
            return plain  # these rows would only show that the members do not know a class yet

        calibrated_probabilities = calibrated.probabilities(self.distinct_outputs, self.vote)
        offsets = calibrated.offsets + offsets_for_shares(calibrated_probabilities, predicted_shares, weights)
        # These rows say nothing of a class that they lack, and it may be one that only the refit will meet.
        is_present = np.isin(np.arange(len(offsets)), self.labels)
        return replace(calibrated, offsets=np.where(is_present, offsets, offsets[is_present].mean()))


def _in_batches(weights: np.ndarray, size: int) -> list[np.ndarray]:
    """Float32 matrices of up to `size` ensembles each."""
    weights = np.atleast_2d(np.asarray(weights, np.float32))
    return [weights[start : start + size] for start in range(0, len(weights), size)]


class _TableGreedyEnsemble(GreedyEnsemble):
    """It keeps the sum of its votes so far, so that trying a candidate costs one addition."""

    _selection: TableSelection

    def __init__(self, selection: TableSelection) -> None:
        super().__init__(selection)
        self._votes = np.zeros(selection.distinct_outputs.shape[1:], np.float32)

    def add(self, member: int) -> None:
        super().add(member)
        self._votes += self._selection.distinct_outputs[member]

    def best_addition(self, candidates: np.ndarray, by_loss: bool = False) -> int:
        scorer = self._selection.scorer
        if by_loss:
            scores = np.zeros(len(candidates))  # all tie, so the loss decides
        elif scorer.metric.counts_hits:
            scores = self._additions.accuracies(self._votes)[candidates]
        else:
            scores = scorer.scores(self._with_each_of(candidates))
        best = argmax_with_tiebreak(scores, lambda tied: scorer.losses(self._with_each_of(candidates[tied])))
        return int(candidates[best])

    @cached_property
    def _additions(self) -> AdditionAccuracy:
        scorer = self._selection.scorer
        return AdditionAccuracy(self._selection.distinct_outputs, scorer.labels, scorer.weights)

    def _with_each_of(self, candidates: np.ndarray) -> Ensembles:
        return Ensembles(
            outputs=self._selection.distinct_outputs,
            members=candidates[:, None],
            vote=self._selection.vote,
            weight=len(self.order) + 1,
            base=self._votes,
        )
