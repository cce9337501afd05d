"""Prediction intervals by normalised conformal prediction (Lei et al., 2018), in standard deviations of the target.

Each row has a scale, which says how large its error is expected to be. A score is a held-out row's error over its
scale. A quantile of a new row's target is then its prediction, plus its scale times that quantile of the scores.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from numbers import Real
from typing import NamedTuple, Self

import numpy as np

from evoensemble.data.rows import Rows
from evoensemble.ensemble.combiners.vote import Combiner
from evoensemble.ensemble.combining import Team
from evoensemble.ensemble.noise import StepFunction, fit_noise, noise_factors
from evoensemble.ensemble.table_selection import TableSelection
from evoensemble.members.base import Members, reads_columns
from evoensemble.metrics.votes import SUMMED, Vote
from evoensemble.storage.records import Content
from evoensemble.utils.errors import UserError

FOLDS = 4
MANY_ROWS = 2000
"""With more, the errors on the rows that selected an ensemble are hardly optimistic."""
ROWS_FOR_TWO_TAILS = 500
"""With fewer, a quantile for each tail costs width, so the tails are told apart only if they clearly differ."""
TAIL_SHARE = 0.1
FORMAT_4_FIELDS: Content = {"is_symmetric": True, "noise": []}
"""Formats 3 and 4 lack these fields. With these values, they give the intervals that they were stored with."""

Choose = Callable[[TableSelection], Combiner]


def disagreement(outputs: np.ndarray, weights: np.ndarray, vote: Vote) -> np.ndarray:
    """(rows,) the weighted standard deviation of `outputs` (members, 1, rows).

    Parts of a sum are not meant to agree. There it is of the running sum, over the later half of the members.
    """
    values = outputs[weights > 0, 0].astype(np.float64)
    weights = weights[weights > 0, None]
    if vote in SUMMED:
        return (weights * values).cumsum(axis=0)[(len(values) - 1) // 2 :].std(axis=0)
    shares = weights / weights.sum()
    mean = (shares * values).sum(axis=0)
    return np.sqrt((shares * (values - mean) ** 2).sum(axis=0))


class Predicted(NamedTuple):
    """An ensemble's predictions for some rows, and its members' disagreement on them. Each has the shape (rows,)."""

    values: np.ndarray
    disagreement: np.ndarray

    @classmethod
    def of(cls, outputs: np.ndarray, combiner: Combiner, vote: Vote) -> Self:
        """From the members' `outputs` (members, 1, rows)."""
        return cls(combiner.probabilities(outputs, vote)[:, 0], disagreement(outputs, combiner.weights, vote))

    @classmethod
    def joined(cls, blocks: Sequence[Self]) -> Self:
        return cls(*np.concatenate(blocks, axis=1))


@dataclass(frozen=True)
class Calibration:
    """What turns predictions into prediction intervals.

    Attributes
    ----------
    usual : float
        The members' mean disagreement. A row's scale is 1 + its own over this, times the factor from `noise`.
    scores : ndarray of shape (calibration rows,)
        The target less the prediction, over the row's scale, in rising order.
    is_symmetric : bool
        Whether the scores' signs are ignored, so that an interval reaches equally far on both sides.
    noise : tuple of StepFunction
        Of the prediction, the relative disagreement and the row's columns, in that order.
    """

    usual: float
    scores: np.ndarray
    is_symmetric: bool
    noise: tuple[StepFunction, ...]

    @classmethod
    def fit(
        cls, selection: TableSelection, combiner: Combiner, choose: Choose, columns: np.ndarray, levels: Sequence[int]
    ) -> Self:
        """Calibrate on rows that no member has learnt from.

        Parameters
        ----------
        selection : TableSelection
            The members' outputs on those rows.
        combiner : Combiner
            What `choose` gave for all of `selection`.
        choose : callable
            Selects an ensemble on some of the rows.
        columns : ndarray of shape (rows, columns)
            Whatever may foretell the size of the errors.
        levels : sequence of int
            For each column, a category's number of codes, and 0 for a number.
        """
        folds = selection.partition(FOLDS)
        predicted = Predicted(
            _held_out_predictions(selection, combiner, choose, folds),
            disagreement(selection.outputs, combiner.weights, selection.vote),
        )
        errors = selection.labels - predicted.values.astype(np.float64)
        if selection.splitter.times is not None:
            errors = _with_drift_both_ways(errors, folds)

        plain = cls(float(predicted.disagreement.mean()), np.zeros(0), is_symmetric=True, noise=())
        scores = errors / plain.scales(predicted, columns)
        is_category = np.array([0, 0, *levels]) > 0
        noise, factors = fit_noise(plain._noise_inputs(predicted, columns), is_category, scores, folds)
        scores = np.sort(scores / factors).astype(np.float32)
        is_symmetric = len(scores) < ROWS_FOR_TWO_TAILS and not _is_skewed(scores)
        return cls(plain.usual, scores, is_symmetric, noise)

    def scales(self, predicted: Predicted, columns: np.ndarray) -> np.ndarray:
        """(rows,) what the scores are multiplied by. `columns` (rows, columns) are as `fit` was given them."""
        scales = 1 + self._relative_disagreement(predicted)
        if self.noise:
            scales *= noise_factors(self.noise, self._noise_inputs(predicted, columns))
        return scales

    def bounds(self, predicted: Predicted, columns: np.ndarray, coverage: float) -> np.ndarray:
        """(rows, 2) the lower and upper bounds that hold the target for a share `coverage` of new rows."""
        return predicted.values[:, None] + self.scales(predicted, columns)[:, None] * self._score_range(coverage)

    def _score_range(self, coverage: float) -> np.ndarray:
        """The lowest and the highest score that an interval holds.

        The n scores cut the line into n + 1 stretches, and a new score is equally likely to fall in each.
        """
        if not (isinstance(coverage, Real) and 0 < coverage < 1):
            raise UserError(f"The coverage {coverage!r} is not valid. It should be between 0 and 1, such as 0.9.")
        count = len(self.scores)
        held = max(1, math.ceil(round((count + 1) * coverage, 9)))
        if held > count:
            highest = math.floor(1e4 * count / (count + 1)) / 1e4
            raise UserError(
                f"Intervals were calibrated on {count} rows, which allow a coverage of at most {highest:g}. "
                "Ask for less, or fit on more rows."
            )
        if self.is_symmetric or held == count:  # a single stretch cannot be shared between two tails
            return np.sort(np.abs(self.scores))[held - 1] * np.array([-1.0, 1.0])

        # Each tail gets half of the other stretches, unless the interval would then miss the prediction itself.
        negative = np.count_nonzero(self.scores < 0)
        first = np.clip((count + 1 - held) / 2, negative + 1 - held, negative)
        first = np.clip(first, 1, count - held)
        lowest, highest = np.interp([first, first + held], np.arange(1, count + 1), self.scores)
        return np.array([min(lowest, 0), max(highest, 0)])

    def _relative_disagreement(self, predicted: Predicted) -> np.ndarray:
        return predicted.disagreement / (self.usual or math.inf)

    def _noise_inputs(self, predicted: Predicted, columns: np.ndarray) -> np.ndarray:
        return np.column_stack([predicted.values, self._relative_disagreement(predicted), columns])

    def content(self) -> Content:
        return vars(self) | {"noise": [vars(step) for step in self.noise]}

    @classmethod
    def from_content(cls, content: Content) -> Self:
        content = FORMAT_4_FIELDS | content
        noise = tuple(StepFunction(**step) for step in content["noise"])
        return cls(content["usual"], content["scores"], content["is_symmetric"], noise)


def calibrate(team: Team, selection: TableSelection, selection_rows: Rows, all_rows: Rows) -> Calibration:
    """For an ensemble's final members, whose inputs are then the `columns` of `Calibration.bounds`.

    Parameters
    ----------
    team : Team
    selection : TableSelection
        What the ensemble was selected on.
    selection_rows : Rows
        The rows of `selection`.
    all_rows : Rows
        All that the final members have learnt from.
    """
    assert team.ensemble.combiner

    def choose(part: TableSelection) -> Combiner:
        return team.algorithm.choose(part).combiner or team.combiner

    columns = _inputs(team.final, selection_rows)
    levels = selection_rows.raw_levels if reads_columns(team.final) else (0,) * columns.shape[1]
    calibration = Calibration.fit(selection, team.ensemble.combiner, choose, columns, levels)
    return replace(calibration, usual=calibration.usual * _change_in_disagreement(team, all_rows))


def _inputs(members: Members, rows: Rows) -> np.ndarray:
    return rows.raw if reads_columns(members) else rows.features


def _change_in_disagreement(team: Team, rows: Rows) -> float:
    """A refit, or the mean over folds, makes members agree more than they did on the calibration rows."""
    sample = rows.take(slice(None, None, math.ceil(len(rows) / MANY_ROWS)))

    def mean_disagreement(members: Members, row_ids: np.ndarray | None = None) -> float:
        outputs = members.outputs(_inputs(members, sample), row_ids)
        return float(disagreement(outputs, team.combiner.weights, members.vote).mean())

    # Both sides must be measured on rows that they have mostly learnt from, so one arbitrary fold answers for each row.
    if hasattr(team.chosen, "of_one_fold"):
        before = mean_disagreement(team.chosen.of_one_fold())
    else:  # these pick the fold by the row's id
        before = mean_disagreement(team.chosen, np.random.default_rng(0).permutation(sample.numbers))
    return mean_disagreement(team.final) / before if before else 1.0


def _held_out_predictions(
    selection: TableSelection, combiner: Combiner, choose: Choose, folds: np.ndarray
) -> np.ndarray:
    """(rows,) each from an ensemble that was selected without the row, whose error would else be optimistic."""
    predictions = combiner.at(selection.features).probabilities(selection.outputs, selection.vote)[:, 0]
    if not folds.any() or (len(predictions) > MANY_ROWS and not combiner.reads_rows):
        return predictions
    for fold in np.unique(folds):
        is_held = folds == fold
        unaware = choose(selection.on(np.flatnonzero(~is_held))).at(selection.features[is_held])
        predictions[is_held] = unaware.probabilities(selection.outputs[..., is_held], selection.vote)[:, 0]
    return predictions


def _with_drift_both_ways(errors: np.ndarray, periods: np.ndarray) -> np.ndarray:
    """The errors of rows in time, with their period's mean error reversed on every other row.

    That the target drifted above the predictions in one period tells how far it may drift in the next, but not which
    way: the final members have learnt from that period. The skew of the noise around the drift is kept.
    """
    errors = errors.copy()
    for period in np.unique(periods):
        rows = np.flatnonzero(periods == period)
        errors[rows[1::2]] -= 2 * errors[rows].mean()
    return errors


def _is_skewed(scores: np.ndarray) -> bool:
    """A sign test: whether the largest scores lie on one side, by more than two standard errors."""
    largest = scores[np.argsort(-np.abs(scores))[: math.ceil(TAIL_SHARE * len(scores))]]
    return bool(abs(np.sign(largest).sum()) > 2 * math.sqrt(len(largest)))
