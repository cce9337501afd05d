"""Prediction intervals by normalised conformal prediction (Lei et al., 2018), in standard deviations of the target.

Each row has a scale, which says how large its error is expected to be. A score is a held-out row's error over its
scale. A quantile of a new row's target is then its prediction, plus its scale times that quantile of the scores.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any, NamedTuple, Self

import numpy as np

from evoensemble.data.rows import Rows
from evoensemble.ensemble.combiners.vote import Combiner
from evoensemble.ensemble.intervals.noise import StepFunction, fit_noise, noise_factors
from evoensemble.ensemble.refit import FinalEnsemble
from evoensemble.ensemble.selection.table import TableSelection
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
"""The share of the scores, the largest, that are tested for skew."""
SKEW_STANDARD_ERRORS = 2
RANK_DECIMALS = 9
"""A rank is rounded to so many first, or floating-point error could push a whole number up by one."""
DISAGREEMENT_SAMPLE_ROWS = 2000

Choose = Callable[[TableSelection], Combiner]
"""Selects an ensemble on the rows that it is given."""


def check_coverage(coverage: float) -> None:
    """Refuse what is no share of the rows."""
    if not _is_share(coverage):
        raise UserError(f"The coverage {coverage!r} is not valid. It should be between 0 and 1, such as 0.9.")


def _is_share(value: object) -> bool:
    return isinstance(value, Real) and 0 < float(value) < 1


def reselecting(ensemble: FinalEnsemble) -> Choose:
    """What selects again as the `ensemble` was selected."""
    return lambda part: ensemble.algorithm.choose(part).combiner or ensemble.combiner


def disagreement(outputs: np.ndarray, weights: np.ndarray, vote: Vote) -> np.ndarray:
    """(rows,) the weighted standard deviation of `outputs` (members, 1, rows).

    Parts of a sum are not meant to agree. There it is of the running sum, over the later half of the members.
    """
    values = outputs[weights > 0, 0].astype(np.float64)
    weights = weights[weights > 0, None]
    if vote in SUMMED:
        running_sums = (weights * values).cumsum(axis=0)
        middle = (len(values) - 1) // 2
        return running_sums[middle:].std(axis=0)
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
        """For the rows of all `blocks`, one after the other."""
        values, disagreements = np.concatenate(blocks, axis=1)
        return cls(values, disagreements)


@dataclass(frozen=True)
class Calibration:
    """What turns predictions into prediction intervals and quantiles.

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
        """Calibrate on rows that no member was trained on.

        Parameters
        ----------
        selection : TableSelection
            The members' outputs on those rows.
        combiner : Combiner
            What `choose` gave for all of `selection`.
        choose : callable
            Selects an ensemble on some of the rows.
        columns : ndarray of shape (rows, columns)
            Whatever may predict the size of the errors.
        levels : sequence of int
            For each column, a category's number of codes, and 0 for a number.
        """
        folds = selection.partition(FOLDS)
        predicted = Predicted(
            held_out_predictions(selection, combiner, choose, folds)[:, 0],
            disagreement(selection.outputs, combiner.weights, selection.vote),
        )
        errors = selection.labels - predicted.values.astype(np.float64)
        if selection.splitter.times is not None:
            errors = _with_drift_both_ways(errors, folds)

        # The errors are scaled by the disagreement first, and the model of the noise explains what is left.
        plain = cls(usual=float(predicted.disagreement.mean()), scores=np.zeros(0), is_symmetric=True, noise=())
        scores = errors / plain.scales(predicted, columns)
        is_category = np.array([0, 0, *levels]) > 0  # the prediction and the disagreement come first
        noise, factors = fit_noise(plain._noise_inputs(predicted, columns), is_category, scores, folds)
        scores = np.sort(scores / factors).astype(np.float32)
        is_symmetric = len(scores) < ROWS_FOR_TWO_TAILS and not _is_skewed(scores)
        return cls(usual=plain.usual, scores=scores, is_symmetric=is_symmetric, noise=noise)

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
        check_coverage(coverage)
        count = len(self.scores)
        held = max(1, self._stretches_for(coverage))
        if held > count:
            highest = math.floor(1e4 * count / (count + 1)) / 1e4  # rounded down, so that it can be asked for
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

    def quantiles(self, predicted: Predicted, columns: np.ndarray, quantiles: Any) -> np.ndarray:
        """(rows, quantiles) the values that the target stays below for these shares of new rows.

        They never cross, since a row's scale is positive.
        """
        shares = np.asarray(quantiles, object).reshape(-1).tolist()
        if not shares or not all(map(_is_share, shares)):
            raise UserError(
                f"The quantiles {quantiles!r} are not valid. Give numbers between 0 and 1, such as 0.1, 0.5 and 0.9."
            )
        scores = np.array([self._score_quantile(float(share)) for share in shares])
        return predicted.values[:, None] + self.scales(predicted, columns)[:, None] * scores

    def _score_quantile(self, share: float) -> float:
        """An end of the interval that leaves this `share` of the scores below it, or the rest above it.

        Unlike a prediction interval, it is not moved to hold the prediction.
        """
        count = len(self.scores)
        held = self._stretches_for(abs(2 * share - 1))
        side = np.sign(share - 0.5)
        if held > count:
            lowest = math.ceil(1e4 / (2 * (count + 1))) / 1e4  # rounded up, so that it can be asked for
            raise UserError(
                f"Quantiles were calibrated on {count} rows, which allow those from {lowest:g} to {1 - lowest:g}. "
                "Ask for less extreme ones, or fit on more rows."
            )
        if self.is_symmetric or held == count:
            return side * np.sort(np.abs(self.scores))[held - 1] if held else 0.0
        rank = (count + 1 + side * held) / 2
        return float(np.interp(rank, np.arange(1, count + 1), self.scores))

    def _stretches_for(self, coverage: float) -> int:
        return math.ceil(round((len(self.scores) + 1) * coverage, RANK_DECIMALS))

    def _relative_disagreement(self, predicted: Predicted) -> np.ndarray:
        return predicted.disagreement / (self.usual or math.inf)  # 0 if the members never disagree

    def _noise_inputs(self, predicted: Predicted, columns: np.ndarray) -> np.ndarray:
        return np.column_stack([predicted.values, self._relative_disagreement(predicted), columns])

    def content(self) -> Content:
        """What a model file holds of it."""
        return vars(self) | {"noise": [vars(step) for step in self.noise]}

    @classmethod
    def from_content(cls, content: Content) -> Self:
        """The calibration that gave this `content`."""
        noise = tuple(StepFunction(**step) for step in content["noise"])
        return cls(usual=content["usual"], scores=content["scores"], is_symmetric=content["is_symmetric"], noise=noise)


def calibrate(ensemble: FinalEnsemble, selection: TableSelection, selection_rows: Rows, all_rows: Rows) -> Calibration:
    """Calibrate an ensemble's final members. Their inputs are then the `columns` of `Calibration.bounds`.

    Parameters
    ----------
    ensemble : FinalEnsemble
    selection : TableSelection
        What the ensemble was selected on.
    selection_rows : Rows
        The rows of `selection`.
    all_rows : Rows
        All that the final members were trained on.
    """
    pool_combiner = ensemble.selected.combiner
    assert pool_combiner
    columns = _inputs(ensemble.final, selection_rows)
    levels = selection_rows.raw_levels if reads_columns(ensemble.final) else (0,) * columns.shape[1]
    calibration = Calibration.fit(selection, pool_combiner, reselecting(ensemble), columns=columns, levels=levels)
    return replace(calibration, usual=calibration.usual * _change_in_disagreement(ensemble, all_rows))


def _inputs(members: Members, rows: Rows) -> np.ndarray:
    return rows.raw if reads_columns(members) else rows.features


def _change_in_disagreement(ensemble: FinalEnsemble, rows: Rows) -> float:
    """The final members' disagreement, over that of the members that the scores came from.

    A refit, or the mean over folds, makes members agree more than they did on the calibration rows.
    """
    stride = math.ceil(len(rows) / DISAGREEMENT_SAMPLE_ROWS)
    sample = rows.take(slice(None, None, stride))

    def mean_disagreement(members: Members, row_ids: np.ndarray | None = None) -> float:
        outputs = members.outputs(_inputs(members, sample), row_ids)
        return float(disagreement(outputs, ensemble.combiner.weights, members.vote).mean())

    # Both sides must be measured on rows that they were mostly trained on, so one arbitrary fold predicts each row.
    if hasattr(ensemble.chosen, "of_one_fold"):
        before = mean_disagreement(ensemble.chosen.of_one_fold())
    else:  # these pick the fold by the row's id
        before = mean_disagreement(ensemble.chosen, np.random.default_rng(0).permutation(sample.row_ids))
    return mean_disagreement(ensemble.final) / before if before else 1.0


def held_out_predictions(
    selection: TableSelection, combiner: Combiner, choose: Choose, folds: np.ndarray
) -> np.ndarray:
    """(rows, outputs) each from an ensemble that was selected without the row, whose error would else be optimistic."""
    predictions = combiner.at(selection.features).probabilities(selection.outputs, selection.vote)
    is_optimistic = len(predictions) <= MANY_ROWS or combiner.reads_rows
    if not folds.any() or not is_optimistic:
        return predictions
    for fold in np.unique(folds):
        is_held = folds == fold
        other_rows = selection.on(np.flatnonzero(~is_held))
        fold_combiner = choose(other_rows).at(selection.features[is_held])
        predictions[is_held] = fold_combiner.probabilities(selection.outputs[..., is_held], selection.vote)
    return predictions


def _with_drift_both_ways(errors: np.ndarray, periods: np.ndarray) -> np.ndarray:
    """The errors of rows in time, with their period's mean error reversed on every other row.

    That the target drifted above the predictions in one period tells how far it may drift in the next, but not which
    way: the final members were trained on that period. The skew of the noise around the drift is kept.
    """
    errors = errors.copy()
    for period in np.unique(periods):
        rows = np.flatnonzero(periods == period)
        errors[rows[1::2]] -= 2 * errors[rows].mean()
    return errors


def _is_skewed(scores: np.ndarray) -> bool:
    """A sign test: whether the largest scores lie on one side more often than chance would have them."""
    count = math.ceil(TAIL_SHARE * len(scores))
    largest = scores[np.argsort(-np.abs(scores))[:count]]
    return bool(abs(np.sign(largest).sum()) > SKEW_STANDARD_ERRORS * math.sqrt(count))
