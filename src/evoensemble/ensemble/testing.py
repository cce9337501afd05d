"""Scoring a finished ensemble on the test rows or episodes. Nothing here flows back into a choice."""

from collections.abc import Iterator
from functools import cached_property
from typing import Protocol

import numpy as np

from evoensemble.data.rows import Rows
from evoensemble.data.targets import Numbers
from evoensemble.ensemble.choosing import Ensemble
from evoensemble.ensemble.combiners.vote import Ballots, Combiner, answers, cast_ballots
from evoensemble.ensemble.jackknife import Jackknife, jackknife
from evoensemble.ensemble.selection import Selection
from evoensemble.ensemble.table_selection import TableSelection
from evoensemble.members.base import Members, outputs_on
from evoensemble.metrics.base import Metric, Scorer, as_metric
from evoensemble.metrics.batch import Teams
from evoensemble.metrics.votes import SUMMED, Vote
from evoensemble.storage.records import Outcome

TEAMS_AT_ONCE = 16


class Test(Protocol):
    def curve(self, teams: np.ndarray) -> np.ndarray:
        """(teams,) scores of weights (teams, members)."""

    def mean_score(self, teams: np.ndarray) -> float: ...

    def peak(self, teams: np.ndarray) -> float:
        """The `mean_score` of the curve's best point, which may take any short cut that leaves no case out."""

    def result(self, combiner: Combiner) -> tuple[float, np.ndarray | None]:
        """The score and, for a table, the predicted labels."""


class TableTest:
    def __init__(self, members: Members, rows: Rows, metric: Metric | str, ballots: Ballots = "auto") -> None:
        self.members, self.ballots, self.scorer = members, ballots, Scorer(rows.labels, metric, rows.weights)
        self.rows, self.outputs = rows, outputs_on(members, rows)

    @cached_property
    def _view(self) -> TableSelection:
        rows, metric = self.rows, self.scorer.metric
        return TableSelection(
            self.members, self.outputs, rows.labels, metric, ballots=self.ballots, row_weights=rows.weights
        )

    def curve(self, teams: np.ndarray) -> np.ndarray:
        if self._has_floor:
            return np.concatenate([self.scorer.scores(batch) for batch in self._batches(np.atleast_2d(teams))])
        return self._view.scores(teams)

    def mean_score(self, teams: np.ndarray) -> float:
        return float(self.curve(teams).mean())

    peak = mean_score

    def result(self, combiner: Combiner) -> tuple[float, np.ndarray]:
        team, weight = self._team_and_weight(combiner)
        return float(self.scorer.scores(team)[0]), answers(team.outputs[0], team.vote, weight)

    def jackknife(self, tested: Combiner | np.ndarray) -> Jackknife:
        """Of a combiner's `result`, or of the `mean_score` of weights (teams, members)."""
        if isinstance(tested, Combiner):
            return jackknife(self.rows, self.scorer.metric, [self.team(tested)])
        return jackknife(self.rows, self.scorer.metric, self._batches(tested))

    def team(self, combiner: Combiner) -> Teams:
        return self._team_and_weight(combiner)[0]

    def _team_and_weight(self, combiner: Combiner) -> tuple[Teams, float]:
        votes, vote, weight = combiner.at(self.rows.features).votes_to_score(self.outputs, self.members.vote)
        return self._floored(votes[None], vote, weight), weight

    def _batches(self, teams: np.ndarray) -> Iterator[Teams]:
        outputs, vote = cast_ballots(self.outputs, self.members.vote, self.ballots)
        for part in np.split(teams.astype(np.float32), range(TEAMS_AT_ONCE, len(teams), TEAMS_AT_ONCE)):
            yield self._floored(np.tensordot(part, outputs, 1), vote, part.sum(axis=1))

    @property
    def _has_floor(self) -> bool:
        return isinstance(self.rows.target, Numbers) and self.rows.target.floor is not None

    def _floored(self, votes: np.ndarray, vote: Vote, weight: np.ndarray | float) -> Teams:
        """From summed `votes` (teams, outputs, rows), with the predictions that the finished models would give."""
        if not self._has_floor:
            return Teams.of_votes(votes, vote, weight)
        predictions = votes if vote in SUMMED else votes / np.reshape(weight, (-1, 1, 1))
        return Teams.of_votes(self.rows.target.floored(predictions).astype(np.float32), "total", 1.0)


def assess(ensemble: Ensemble, selection: Selection, test: Test, spread: float = 1.0) -> Outcome:
    """An ensemble's scores, in the metric's own direction and units."""
    metric = selection.scorer.metric if isinstance(selection, TableSelection) else as_metric(selection.metric)
    unit = metric.direction(spread)
    curve = ensemble.curve
    combiner = ensemble.combiner
    found: Outcome = {"size": ensemble.size}
    if combiner is None:
        assert curve is not None
        score = test.mean_score(curve.of_size(ensemble.size))
    else:
        score, found["predictions"] = test.result(combiner)
        found["combiner"], found["details"] = combiner.record(), ensemble.details
    found["test_score"] = unit * score
    if curve is not None and ensemble.selection_scores is not None:
        found["selection_score"] = unit * ensemble.selection_scores[curve.sizes == ensemble.size][0]
        scores = np.array([score])
        if len(curve.sizes) > 1:
            scores = curve.average(test.curve(curve.teams))
            luckiest = curve.sizes[scores.argmax()]
            best = score if luckiest == ensemble.size else test.peak(curve.of_size(luckiest))
            found["test_score_best_size"] = unit * max(best, score)
        found["curve"] = np.array([curve.sizes, unit * ensemble.selection_scores, unit * scores])
    elif combiner is not None:
        found["selection_score"] = unit * (selection.score_of(combiner) if ensemble.score is None else ensemble.score)
    return found
