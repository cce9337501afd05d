"""Scoring a selected ensemble on the test rows or episodes. Nothing here flows back into a choice."""

from collections.abc import Iterator
from functools import cached_property
from typing import Protocol

import numpy as np

from evoensemble.data.rows import Rows
from evoensemble.data.targets import RegressionTarget
from evoensemble.ensemble.combiners.vote import BallotKind, Combiner, answers, cast_ballots
from evoensemble.ensemble.scoring.jackknife import Jackknife, jackknife
from evoensemble.ensemble.selection.base import Selection
from evoensemble.ensemble.selection.run import SelectedEnsemble
from evoensemble.ensemble.selection.table import TableSelection
from evoensemble.members.base import Members, outputs_on
from evoensemble.metrics.base import Metric, Scorer, as_metric
from evoensemble.metrics.batch import Ensembles
from evoensemble.metrics.votes import SUMMED, Vote
from evoensemble.storage.records import Outcome

ENSEMBLES_PER_BATCH = 16


class Tester(Protocol):
    """A pool on the test rows or episodes. `weights` are (ensembles, members), and higher scores are better."""

    def result(self, combiner: Combiner) -> tuple[float, np.ndarray | None]:
        """One ensemble's score and, on a table, its (rows,) predicted classes or numbers."""

    def mean_score(self, weights: np.ndarray, /) -> float:
        """The mean score of several ensembles."""

    def curve(self, weights: np.ndarray, /) -> np.ndarray:
        """(ensembles,) scores for the many points of a curve. They may come from only some of the test episodes."""

    def peak(self, weights: np.ndarray, /) -> float:
        """The `mean_score` at a curve's best point. It may take any short cut that leaves no row or episode out."""


def score_ensemble(ensemble: SelectedEnsemble, selection: Selection, test: Tester, spread: float = 1.0) -> Outcome:
    """Gather an ensemble's selection and test scores, in the metric's own direction and units.

    Parameters
    ----------
    ensemble : SelectedEnsemble
    selection : Selection
        What it was selected on.
    test : Tester
        The same pool on the test rows or episodes.
    spread : float, default=1.0
        The standard deviation of a numeric target.
    """
    metric = selection.scorer.metric if isinstance(selection, TableSelection) else as_metric(selection.metric)
    to_metric_units = metric.direction(spread)

    outcome: Outcome = {"size": ensemble.size}
    if ensemble.combiner is None:
        assert ensemble.curve is not None
        test_score = test.mean_score(ensemble.curve.of_size(ensemble.size))
    else:
        test_score, predictions = test.result(ensemble.combiner)
        outcome["predictions"] = predictions
        outcome["combiner"] = ensemble.combiner.record()
        outcome["details"] = ensemble.details
    outcome["test_score"] = to_metric_units * test_score

    if ensemble.curve is not None:
        return outcome | _scores_by_size(ensemble, test, test_score=test_score, to_metric_units=to_metric_units)
    assert ensemble.combiner is not None
    selection_score = selection.score_of(ensemble.combiner) if ensemble.score is None else ensemble.score
    outcome["selection_score"] = to_metric_units * selection_score
    return outcome


def _scores_by_size(ensemble: SelectedEnsemble, test: Tester, *, test_score: float, to_metric_units: float) -> Outcome:
    """The part of an outcome that comes from the ensemble's curve. `test_score` is that of the selected size."""
    curve = ensemble.curve
    selection_scores = ensemble.selection_scores
    assert curve is not None and selection_scores is not None
    outcome: Outcome = {"selection_score": to_metric_units * selection_scores[curve.sizes == ensemble.size][0]}

    test_scores = np.array([test_score])
    if len(curve.sizes) > 1:
        test_scores = curve.average(test.curve(curve.weights))
        # The size that is best on the test gives an optimistic score. It is reported beside the selected size's.
        best_size = curve.sizes[test_scores.argmax()]
        peak = test_score if best_size == ensemble.size else test.peak(curve.of_size(best_size))
        outcome["test_score_best_size"] = to_metric_units * max(peak, test_score)
    outcome["curve"] = np.array([curve.sizes, to_metric_units * selection_scores, to_metric_units * test_scores])
    return outcome


class TableTester:
    """The `Tester` of a table.

    Parameters
    ----------
    members : Members
    rows : Rows
        The test rows.
    metric : Metric or str
    ballots : {"auto", "hard", "probabilities"}, default="auto"
        For ensembles that are given as weights. A combiner has its own.

    Attributes
    ----------
    outputs : ndarray of shape (members, classes, rows)
    """

    def __init__(self, members: Members, rows: Rows, metric: Metric | str, ballots: BallotKind = "auto") -> None:
        self.members = members
        self.rows = rows
        self.ballots = ballots
        self.scorer = Scorer(rows.labels, metric, rows.weights)
        self.outputs = outputs_on(members, rows)

    def result(self, combiner: Combiner) -> tuple[float, np.ndarray]:
        batch = self.votes_of(combiner)
        predictions = answers(batch.outputs[0], batch.vote, float(batch.weight))
        return float(self.scorer.scores(batch)[0]), predictions

    def mean_score(self, weights: np.ndarray) -> float:
        return float(self.curve(weights).mean())

    def curve(self, weights: np.ndarray) -> np.ndarray:
        if self._has_floor:
            batches = self._batches(np.atleast_2d(weights))
            return np.concatenate([self.scorer.scores(batch) for batch in batches])
        return self._as_selection.scores(weights)

    def peak(self, weights: np.ndarray) -> float:
        return self.mean_score(weights)

    def jackknife(self, tested: Combiner | np.ndarray) -> Jackknife:
        """The jackknife of a combiner's `result`, or of the `mean_score` of weights (ensembles, members)."""
        batches = [self.votes_of(tested)] if isinstance(tested, Combiner) else self._batches(tested)
        return jackknife(self.rows, self.scorer.metric, batches)

    def votes_of(self, combiner: Combiner) -> Ensembles:
        """The summed votes on the test rows, as a batch of one ensemble."""
        votes, vote, total_weight = combiner.at(self.rows.features).votes_to_score(self.outputs, self.members.vote)
        return self._floored(votes[None], vote, total_weight)

    @cached_property
    def _as_selection(self) -> TableSelection:
        """It has the quickest ways to score many ensembles, but knows of no floor. No algorithm is given it."""
        return TableSelection(
            members=self.members,
            outputs=self.outputs,
            labels=self.rows.labels,
            metric=self.scorer.metric,
            ballots=self.ballots,
            row_weights=self.rows.weights,
        )

    def _batches(self, weights: np.ndarray) -> Iterator[Ensembles]:
        ballots, vote = cast_ballots(self.outputs, self.members.vote, self.ballots)
        for start in range(0, len(weights), ENSEMBLES_PER_BATCH):
            batch = weights[start : start + ENSEMBLES_PER_BATCH].astype(np.float32)
            yield self._floored(np.tensordot(batch, ballots, axes=1), vote, batch.sum(axis=1))

    @property
    def _has_floor(self) -> bool:
        """Whether a model raises its lowest predictions to a floor, as for a target that is never negative."""
        return isinstance(self.rows.target, RegressionTarget) and self.rows.target.floor is not None

    def _floored(self, votes: np.ndarray, vote: Vote, total_weight: np.ndarray | float) -> Ensembles:
        """A batch from summed `votes` (ensembles, classes, rows), with the predictions that models would give."""
        if not self._has_floor:
            return Ensembles.of_votes(votes, vote, total_weight)
        predictions = votes if vote in SUMMED else votes / np.reshape(total_weight, (-1, 1, 1))
        return Ensembles.of_votes(self.rows.target.floored(predictions).astype(np.float32), "total", 1.0)
