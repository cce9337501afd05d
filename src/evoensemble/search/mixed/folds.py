"""Training genomes fold by fold, so that a weak one can be dropped after the first."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from evoensemble.data import cv
from evoensemble.data.regimes import settled_holdout
from evoensemble.data.rows import Rows
from evoensemble.data.weights import or_ones, part_of, relative
from evoensemble.members.families.base import BaseFamily, Validation
from evoensemble.members.families.encoding import Encoder
from evoensemble.members.families.extrapolation import Extrapolation
from evoensemble.members.families.feature_encoding import FeatureEncoder
from evoensemble.members.families.members import Genome, Member, inner_folds
from evoensemble.metrics.calibration import calibration, median_calibration
from evoensemble.metrics.losses import Loss
from evoensemble.utils.seeds import stream

FOLDS = 5
MOST_FOLDED_ROWS = 100_000
MOST_HELD_ROWS = 50_000
VALIDATION_SHARE = 0.1
"""Of the training rows of a table that is too large for folds."""
MOST_STRETCHES = 250
SHORTEST_STRETCH = 4
"""The past is cut into stretches of time, of which every fifth stops and calibrates the members. They are short
enough for even a recent change to reach one of those."""
WORK_PER_FIT = 2e-3
WORK_PER_CELL = 3e-8
"""What a fit takes besides its model's own work: encoding its inputs, and predicting."""


class Part(NamedTuple):
    """Some of the rows."""

    positions: np.ndarray
    target_inputs: np.ndarray
    """(rows, inputs) target means that owe nothing to the row's own label."""
    feature_inputs: tuple[np.ndarray, ...] = ()
    """Likewise (rows, inputs) for each of its fold's evolved features."""


class Fold(NamedTuple):
    """The rows of one model. Unless it is the only fold, `validation` and `held_out` are the same part."""

    training: Part
    validation: Part
    """It stops the training, and calibrates the member."""
    held_out: Part
    """It gives the out-of-fold predictions, and so the fitness."""


class FoldFit(NamedTuple):
    """A genome's model of one fold, and its uncalibrated predictions (outputs, rows)."""

    model: BaseFamily
    work: float
    on_validation: np.ndarray
    on_held_out: np.ndarray


@dataclass
class Candidate:
    """A genome that has been trained on some of the folds."""

    genome: Genome
    key: tuple[int, ...]
    """Its generation and its number in it, from which its random streams come."""
    budget: float
    """For each fold."""
    fits: dict[int, FoldFit] = field(default_factory=dict)


class Folds:
    """The cross-validation that all members share.

    There is only one fold if the rows are very many, or have times, since other folds would train on the future.

    Parameters
    ----------
    rows : Rows
    seed : int
    is_balanced : bool
        Whether each class is to count equally.
    loss : Loss

    Attributes
    ----------
    folds : list of Fold
    held_out : ndarray of shape (held-out rows,)
        The positions of all folds' held-out rows, in the order of their ids.
    encoder : Encoder
        With the target means and the trends of all the rows, as new rows need them.
    extrapolation : Extrapolation
        For held-out rows. Later ones lie beyond the range of the past, and are predicted as new rows will be.
    evolved : FeatureEncoder
        Each fold has features of its own, which owe nothing to its held-out rows. There are none until `add_features`.
    inputs : int
        About how many a model has.
    prior_shift : ndarray of shape (outputs,)
        What is added to each member's logits.
    """

    def __init__(self, rows: Rows, seed: int, is_balanced: bool, loss: Loss) -> None:
        self.rows = rows
        self.seed = seed
        self.loss = loss
        self.outputs = rows.target.outputs
        self.prior_shift = _prior_shift(rows) if is_balanced else np.zeros(self.outputs)

        rng = stream(seed, "fitness rows")
        outer_cuts = _outer_cuts(rows, rng)
        inner_cuts = [_split_off_validation(rows, cut, rng) for cut in outer_cuts]
        self._inner_folds = inner_folds(rows, rng)

        held_out = np.concatenate([cut.test for cut in outer_cuts])
        self.held_out = held_out[rows.row_ids[held_out].argsort()]
        held_out_ids = rows.row_ids[self.held_out]
        self._places = [held_out_ids.searchsorted(rows.row_ids[cut.test]) for cut in outer_cuts]

        encoder, target_inputs = Encoder.fit(rows.raw, np.array(rows.raw_levels)).fit_transform_targets(
            rows.raw, rows.labels, outputs=self.outputs, folds=self._inner_folds, weights=rows.relative_weights
        )
        self.encoder = encoder.with_extrapolation(rows.raw, target_inputs, rows.labels, self.outputs)
        self.inputs = encoder.encode(rows.raw[:1], target_inputs[:1], "standard").shape[1]
        self.folds = [self._make_fold(inner, outer.test) for inner, outer in zip(inner_cuts, outer_cuts, strict=True)]

        self.evolved = FeatureEncoder()

        self.extrapolation = Extrapolation.unbounded(rows.raw.shape[1])
        if rows.times is not None:
            past, past_inputs, _ = self.folds[0].training
            of_past = encoder.with_extrapolation(rows.raw[past], past_inputs, rows.labels[past], self.outputs)
            self.extrapolation = of_past.extrapolation

    def _make_fold(self, inner_cut: cv.Fold, held_out: np.ndarray) -> Fold:
        """Its target means come from its training rows alone."""
        training = inner_cut.train
        encoder, target_inputs = self.encoder.fit_transform_targets(
            self.rows.raw[training],
            self.rows.labels[training],
            outputs=self.outputs,
            folds=self._inner_folds[training],
            weights=self.weights(training),
        )

        def new_rows(positions: np.ndarray) -> Part:
            return Part(positions, encoder.target_inputs(self.rows.raw[positions]))

        held_out_part = new_rows(held_out)
        validation_part = held_out_part if inner_cut.test is held_out else new_rows(inner_cut.test)
        return Fold(Part(training, target_inputs), validation_part, held_out_part)

    def add_features(self, evolved: FeatureEncoder) -> None:
        """Give each fold the inputs of its own features. The means of keys come from its training rows alone."""
        self.evolved, _ = evolved.fit_transform(self.rows, self._inner_folds, ())
        for number, feature_set in enumerate(evolved.by_fold):
            training, validation, held_out = self.folds[number]
            encoder, inputs = evolved.only(feature_set).fit_transform(
                self.rows.take(training.positions), self._inner_folds[training.positions], feature_set
            )
            new_parts = []
            for part in [held_out] if validation is held_out else [validation, held_out]:
                new_inputs = encoder.inputs(self.rows.raw[part.positions], feature_set)
                new_parts.append(part._replace(feature_inputs=tuple(new_inputs.values())))
            training = training._replace(feature_inputs=tuple(inputs.values()))
            self.folds[number] = Fold(training, validation=new_parts[0], held_out=new_parts[-1])

    def __len__(self) -> int:
        return len(self.folds)

    def weights(self, positions: np.ndarray) -> np.ndarray | None:
        """Of these rows, with a mean of 1, or None if they are all equal."""
        return relative(part_of(self.rows.weights, positions))

    def train(self, candidate: Candidate, number: int) -> None:
        """Give the candidate its model of the fold with this `number`."""
        genome = candidate.genome
        fold = self.folds[number]
        inputs = self._encode(fold.training, genome)
        validation = Validation(
            X=self._encode(fold.validation, genome),
            y=genome.transform(self.rows.labels[fold.validation.positions]),
            sample_weight=self.weights(fold.validation.positions),
        )
        model = genome.family.new_model(self.outputs)
        model.fit(
            inputs,
            genome.transform(self.rows.labels[fold.training.positions]),
            params=genome.params,
            loss=self.loss,
            sample_weight=self.weights(fold.training.positions),
            validation=validation,
            budget=candidate.budget,
            rng=stream(self.seed, "member", *candidate.key, number),
        )
        on_validation = genome.predict(model, validation.X)
        if fold.held_out is fold.validation:
            on_held_out = on_validation
        else:
            on_held_out = genome.predict(model, self._encode(fold.held_out, genome, is_later=True))
        work = model.work + WORK_PER_FIT + WORK_PER_CELL * inputs.size
        candidate.fits[number] = FoldFit(model, work, on_validation, on_held_out)

    def _encode(self, part: Part, genome: Genome, is_later: bool = False) -> np.ndarray:
        columns = self.rows.raw[part.positions]
        if is_later:
            columns = self.extrapolation.clipped(columns)
        appended = np.hstack([part.target_inputs, *(part.feature_inputs if genome.sees_features else ())])
        return self.encoder.encode(columns, appended, genome.view)

    def covered(self, numbers: Sequence[int]) -> np.ndarray:
        """The places of these folds' held-out rows, within `held_out`."""
        return np.sort(np.concatenate([self._places[number] for number in numbers]))

    def member(self, candidate: Candidate) -> Member:
        """As far as it has been trained, and calibrated on those folds."""
        numbers = sorted(candidate.fits)
        fits = [candidate.fits[number] for number in numbers]
        factor, offsets = self._calibration(candidate, numbers)
        offsets = (offsets + self.prior_shift).astype(np.float32)[:, None]
        order = np.concatenate([self._places[number] for number in numbers]).argsort()
        predictions = np.hstack([fit.on_held_out for fit in fits])[:, order]
        trend = self.extrapolation.offsets(self.rows.raw[self.held_out[self.covered(numbers)]])
        sees_features = candidate.genome.sees_features and bool(self.evolved.features)
        return Member(
            genome=candidate.genome,
            models=tuple(fit.model for fit in fits),
            feature_sets=tuple(self.evolved.by_fold[number] if sees_features else () for number in numbers),
            factor=factor,
            offsets=offsets,
            out_of_fold=np.ascontiguousarray(factor * predictions + offsets + trend, np.float32),
            length=float(np.mean([fit.model.length for fit in fits])),
            budget=candidate.budget,
            loss_name=self.loss.name,
            key=candidate.key,
        )

    def on_validation(self, candidate: Candidate) -> np.ndarray:
        """(outputs, rows) its calibrated predictions for the validation rows of one fold after another."""
        numbers = range(len(self))
        factor, offsets = self._calibration(candidate, numbers)
        return factor * np.hstack([candidate.fits[number].on_validation for number in numbers]) + offsets[:, None]

    def _calibration(self, candidate: Candidate, numbers: Sequence[int]) -> tuple[float, np.ndarray]:
        """The factor and the (outputs,) offsets for its raw predictions."""
        positions = np.concatenate([self.folds[number].validation.positions for number in numbers])
        order = self.rows.row_ids[positions].argsort()
        predictions = np.hstack([candidate.fits[number].on_validation for number in numbers])[:, order]
        labels = self.rows.labels[positions[order]]
        weights = self.weights(positions[order])
        if self.loss.is_classification:
            return calibration(predictions, labels, or_ones(weights, len(labels)))
        if self.loss.is_absolute:
            return median_calibration(predictions[0], labels, weights)
        if candidate.genome.log_target:
            # The exponential of a mean logarithm falls short of the mean, so heights above the floor are scaled up.
            floor = candidate.genome.log_target.floor
            true_height = np.average(labels - floor, weights=weights)
            predicted_height = np.average(predictions[0] - floor, weights=weights)
            factor = float(true_height / predicted_height)
            return factor, np.array([floor * (1 - factor)])
        return 1.0, np.zeros(1)


def _outer_cuts(rows: Rows, rng: np.random.Generator) -> list[cv.Fold]:
    if rows.times is None and len(rows) <= MOST_FOLDED_ROWS:
        return rows.splitter.folds(FOLDS, rng)
    held_out_rows = min(max(1, len(rows) // FOLDS), MOST_HELD_ROWS)
    return [settled_holdout(rows, held_out_rows, rng)]


def _split_off_validation(rows: Rows, cut: cv.Fold, rng: np.random.Generator) -> cv.Fold:
    """A fold's rows to train on, and those that stop and calibrate its members.

    These are its held-out rows, unless it is the only fold, whose features must be bred on other rows. The length of
    training and the calibration pass to a model of all the rows, which must not make up for a drift that it has itself
    learnt. So in time they come from stretches that are spread over the past.
    """
    if rows.times is None:
        if len(rows) <= MOST_FOLDED_ROWS:
            return cut
        inner = rows.splitter.subset(cut.train).holdout(VALIDATION_SHARE, rng)
        return cv.Fold(cut.train[inner.train], cut.train[inner.test])
    splitter = rows.splitter.subset(cut.train)
    stretches = splitter.partition(min(MOST_STRETCHES, len(splitter) // SHORTEST_STRETCH), rng)
    if stretches.max() + 1 < 2 * FOLDS:  # too few distinct times
        stretches = replace(splitter, times=None).partition(FOLDS, rng)
    is_validation = (stretches.max() - stretches) % FOLDS == FOLDS // 2  # the very latest stretches are trained on
    is_validation &= np.isin(splitter.strata, splitter.strata[~is_validation])  # and so is every class
    if not is_validation.any():
        return cut
    return cv.Fold(cut.train[~is_validation], cut.train[is_validation])


def _prior_shift(rows: Rows) -> np.ndarray:
    """Members learn the classes as common as they are. By Bayes' rule, this shift makes each count equally."""
    counts = np.bincount(rows.labels, rows.relative_weights, rows.target.outputs)
    counts = np.where(counts > 0, counts, 1)
    return np.log(counts.mean() / counts)
