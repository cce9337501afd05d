"""Normalised split-conformal intervals (Lei et al., 2018), in standard deviations of the target."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from numbers import Real
from typing import Self

import numpy as np

from evoensemble.data.rows import Rows
from evoensemble.ensemble.combiners.vote import Combiner
from evoensemble.ensemble.combining import Team
from evoensemble.ensemble.table_selection import TableSelection
from evoensemble.members.base import Members, reads_columns
from evoensemble.metrics.votes import SUMMED, Vote
from evoensemble.utils.errors import UserError

FOLDS, MANY_ROWS = 4, 2000
"""Beyond that many rows, choosing a team on them hardly flatters it."""


def disagreement(outputs: np.ndarray, weights: np.ndarray, vote: Vote) -> np.ndarray:
    """(rows,) the weighted standard deviation of `outputs` (members, 1, rows).

    Parts of a sum are not meant to agree. There it is of the sum as it grows over the later half of the team.
    """
    values, weights = outputs[weights > 0, 0].astype(np.float64), weights[weights > 0, None]
    if vote in SUMMED:
        return (weights * values).cumsum(axis=0)[(len(values) - 1) // 2 :].std(axis=0)
    shares = weights / weights.sum()
    return np.sqrt((shares * (values - (shares * values).sum(axis=0)) ** 2).sum(axis=0))


@dataclass(frozen=True)
class Calibration:
    """A row's interval is as wide as 1 + its disagreement over the `usual` one, times a quantile of `scores`."""

    usual: float
    scores: np.ndarray
    """Absolute errors on unseen rows, each divided by its row's width, in rising order."""

    @classmethod
    def fit(cls, selection: TableSelection, combiner: Combiner, choose: Callable[[TableSelection], Combiner]) -> Self:
        """No member may have learnt from the rows of `selection`, on which `choose` gave `combiner`."""
        doubts = disagreement(selection.outputs, combiner.weights, selection.vote)
        unscored = cls(float(doubts.mean()), np.zeros(0))
        scores = np.abs(_errors(selection, combiner, choose)) / unscored._widths(doubts)
        return replace(unscored, scores=np.sort(scores).astype(np.float32))

    def _widths(self, doubts: np.ndarray) -> np.ndarray:
        return 1 + doubts / (self.usual or math.inf)

    def bounds(self, outputs: np.ndarray, combiner: Combiner, vote: Vote, coverage: float) -> np.ndarray:
        """(rows, 2), from the members' `outputs`."""
        if not (isinstance(coverage, Real) and 0 < coverage < 1):
            raise UserError(f"The coverage {coverage!r} is not valid. It should be between 0 and 1, such as 0.9.")
        count = len(self.scores)
        if (rank := math.ceil(round((count + 1) * coverage, 9))) > count:
            raise UserError(
                f"Intervals were calibrated on {count} rows, which vouch for a coverage of at most "
                f"{math.floor(1e4 * count / (count + 1)) / 1e4:g}. Ask for less, or fit on more rows."
            )
        reach = self.scores[max(rank, 1) - 1] * self._widths(disagreement(outputs, combiner.weights, vote))
        return combiner.probabilities(outputs, vote) + reach[:, None] * [-1, 1]


def calibrate(team: Team, selection: TableSelection, rows: Rows) -> Calibration:
    """For the team's final members. `selection` is what it was chosen on, and `rows` are all that it has met."""
    assert team.ensemble.combiner

    def choose(part: TableSelection) -> Combiner:
        return team.algorithm.choose(part).combiner or team.combiner

    found = Calibration.fit(selection, team.ensemble.combiner, choose)
    sample = rows.take(slice(None, None, -(-len(rows) // MANY_ROWS)))

    def doubt(members: Members, numbers: np.ndarray | None) -> float:
        outputs = members.outputs(sample.raw if reads_columns(members) else sample.features, numbers)
        return float(disagreement(outputs, team.combiner.weights, members.vote).mean())

    # A refit, or the mean over folds, makes members agree more. Under another row's number, a row gets the answer of
    # one arbitrary fold, so that both sides are measured on rows that they have mostly learnt from.
    if hasattr(team.chosen, "of_one_fold"):  # these would recall their answer for the number, whatever the row
        before = doubt(team.chosen.of_one_fold(), None)
    else:
        before = doubt(team.chosen, np.random.default_rng(0).permutation(sample.numbers))
    return replace(found, usual=found.usual * doubt(team.final, None) / before) if before else found


def _errors(selection: TableSelection, combiner: Combiner, choose: Callable[[TableSelection], Combiner]) -> np.ndarray:
    """The rows that chose a team flatter it, so each row's error is that of a team that was chosen without it."""
    errors = combiner.at(selection.features).probabilities(selection.outputs, selection.vote)[:, 0] - selection.labels
    folds = selection.partition(FOLDS)
    if not folds.any() or (len(errors) > MANY_ROWS and not combiner.reads_rows):
        return errors
    for held in (folds == fold for fold in np.unique(folds)):
        unaware = choose(selection.on(np.flatnonzero(~held))).at(selection.features[held])
        predicted = unaware.probabilities(selection.outputs[..., held], selection.vote)
        errors[held] = predicted[:, 0] - selection.labels[held]
    return errors
