"""Training genomes fold by fold, so that a weak one can be stopped after the first."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from evoensemble.data.cv import Fold
from evoensemble.data.regimes import settled_holdout
from evoensemble.data.rows import Rows
from evoensemble.data.weights import or_ones, part_of, relative
from evoensemble.members.families.base import Fitted, Lesson
from evoensemble.members.families.encoding import Encoder
from evoensemble.members.families.extrapolation import Extrapolation
from evoensemble.members.families.members import Genome, Member, inner_folds
from evoensemble.metrics.calibration import calibration, median_calibration
from evoensemble.metrics.losses import Loss
from evoensemble.utils.seeds import stream

FOLDS = 5
MOST_FOLDED_ROWS = 100_000
MOST_HELD_ROWS = 50_000
MOST_STRETCHES = 250
SHORTEST_STRETCH = 4
"""The past is cut into stretches of time, of which every fifth stops and calibrates the members. They are short
enough for even a recent change to reach one of those."""


class Part(NamedTuple):
    """Some of the rows."""

    positions: np.ndarray
    target_means: np.ndarray
    """(rows, inputs) that owe nothing to the row's own label."""


@dataclass
class Candidate:
    genome: Genome
    key: tuple[int, int]
    """Its generation and its number in it, from which its random streams come."""
    allowance: float
    """For each fold."""
    fits: dict[int, Fitted] = field(default_factory=dict)
    answers: dict[int, np.ndarray] = field(default_factory=dict)
    check_answers: dict[int, np.ndarray] = field(default_factory=dict)
    """By fold, for its held-out rows, and for the rows that stop and calibrate the member."""

    @property
    def work(self) -> float:
        return sum(fit.work for _, fit in sorted(self.fits.items()))


def _split_off_checks(rows: Rows, fold: Fold, rng: np.random.Generator) -> Fold:
    """A fold's rows to learn from, and those that stop and calibrate its members.

    These are its held-out rows, unless those are the future. The length of training and the calibration pass to a
    model of all the rows, which must not make up for a drift that it has itself learnt. So in time they come from
    stretches that are spread over the past.
    """
    if rows.times is None:
        return fold
    splitter = rows.splitter.subset(fold.train)
    parts = splitter.partition(min(MOST_STRETCHES, len(splitter) // SHORTEST_STRETCH), rng)
    if parts.max() + 1 < 2 * FOLDS:  # too few distinct times
        parts = replace(splitter, times=None).partition(FOLDS, rng)
    is_check = (parts.max() - parts) % FOLDS == FOLDS // 2  # the very latest stretches are learnt from
    is_check &= np.isin(splitter.strata, splitter.strata[~is_check])
    return Fold(fold.train[~is_check], fold.train[is_check]) if is_check.any() else fold


class Folds:
    """Rows in time order, which a fold would learn the future of, and very many rows have one held-out part."""

    def __init__(self, rows: Rows, seed: int, is_balanced: bool, loss: Loss) -> None:
        self.loss = loss
        self.rows, self.seed, self.outputs, rng = rows, seed, rows.target.outputs, stream(seed, "fitness rows")
        if rows.times is None and len(rows) <= MOST_FOLDED_ROWS:
            folds = rows.splitter.folds(FOLDS, rng)
        else:
            folds = [settled_holdout(rows, min(max(1, len(rows) // FOLDS), MOST_HELD_ROWS), rng)]
        self.held = [fold.test for fold in folds]
        everyone = np.concatenate(self.held)
        self.held_out = everyone[rows.numbers[everyone].argsort()]
        self.places = [rows.numbers[self.held_out].searchsorted(rows.numbers[held]) for held in self.held]
        inner_cuts = [_split_off_checks(rows, fold, rng) for fold in folds]
        self.learning = [cut.train for cut in inner_cuts]
        self.checking = [cut.test for cut in inner_cuts]
        inner, encoder = inner_folds(rows, rng), Encoder.fit(rows.raw, np.array(rows.raw_levels))
        taught, means = encoder.taught(rows.raw, rows.labels, self.outputs, inner, rows.relative_weights)
        self.encoder = taught.with_extrapolation(rows.raw, means, rows.labels, self.outputs)
        self.extrapolation = Extrapolation.unbounded(rows.raw.shape[1])
        """For held-out rows. Later ones lie beyond the range of the past, and are predicted as new rows will be."""
        self.parts: list[tuple[Part, Part, Part]] = []
        """For each fold: the rows to learn from, to stop and calibrate on, and to answer for."""
        for learning, checking, held in zip(self.learning, self.checking, self.held, strict=True):
            known = rows.raw[learning], rows.labels[learning]
            taught, means = encoder.taught(*known, self.outputs, inner[learning], self.weights(learning))
            if rows.times is not None:
                past = encoder.with_extrapolation(rows.raw[learning], means, rows.labels[learning], self.outputs)
                self.extrapolation = past.extrapolation
            held_part = Part(held, taught.target_inputs(rows.raw[held]))
            check_part = held_part if checking is held else Part(checking, taught.target_inputs(rows.raw[checking]))
            self.parts.append((Part(learning, means), check_part, held_part))
        self.inputs = encoder.encode(rows.raw[:1], means[:1], "standard").shape[1]
        # Members learn the classes as common as they are. Bayes' rule then makes each count equally.
        counts = np.bincount(rows.labels, rows.relative_weights, self.outputs) if is_balanced else np.ones(self.outputs)
        counts = np.where(counts > 0, counts, 1)
        self.evening = np.log(counts.mean() / counts)

    def __len__(self) -> int:
        return len(self.held)

    def weights(self, positions: np.ndarray) -> np.ndarray | None:
        return relative(part_of(self.rows.weights, positions))

    def train(self, candidate: Candidate, fold: int) -> None:
        genome = candidate.genome
        learning, checking, held = self.parts[fold]

        def encode(part: Part) -> np.ndarray:
            columns = self.rows.raw[part.positions]
            if part is held:
                columns = self.extrapolation.clipped(columns)
            return self.encoder.encode(columns, part.target_means, genome.view)

        inputs = encode(learning)
        checks = encode(checking)
        lesson = Lesson(
            inputs=inputs,
            labels=genome.labels(self.rows.labels[learning.positions]),
            outputs=self.outputs,
            allowance=candidate.allowance,
            check=(checks, genome.labels(self.rows.labels[checking.positions])),
            weights=self.weights(learning.positions),
            check_weights=self.weights(checking.positions),
            loss_name=self.loss.name,
        )
        fit = genome.maker.fit(genome.genes, lesson, stream(self.seed, "member", *candidate.key, fold))
        candidate.fits[fold] = fit._replace(work=fit.work + 2e-3 + 3e-8 * inputs.size)
        answers = genome.answers(fit.model, checks)
        candidate.check_answers[fold] = answers
        candidate.answers[fold] = answers if checking is held else genome.answers(fit.model, encode(held))

    def covered(self, folds: Sequence[int]) -> np.ndarray:
        """The places of these folds' rows among the held-out ones."""
        return np.sort(np.concatenate([self.places[fold] for fold in folds]))

    def member(self, candidate: Candidate) -> Member:
        """As far as it has been trained, and calibrated on those folds."""
        folds = sorted(candidate.fits)
        factor, offsets = self._calibration(candidate, folds)
        offsets = (offsets + self.evening).astype(np.float32)[:, None]
        order = np.concatenate([self.places[fold] for fold in folds]).argsort()
        answers = np.hstack([candidate.answers[fold] for fold in folds])[:, order]
        trend = self.extrapolation.offsets(self.rows.raw[self.held_out[self.covered(folds)]])
        return Member(
            genome=candidate.genome,
            models=tuple(candidate.fits[fold].model for fold in folds),
            factor=factor,
            offsets=offsets,
            unseen=np.ascontiguousarray(factor * answers + offsets + trend, np.float32),
            length=float(np.mean([candidate.fits[fold].length for fold in folds])),
            allowance=candidate.allowance,
            loss_name=self.loss.name,
        )

    def _calibration(self, candidate: Candidate, folds: Sequence[int]) -> tuple[float, np.ndarray]:
        """The factor and the (outputs,) offsets for its raw predictions."""
        positions = np.concatenate([self.checking[fold] for fold in folds])
        order = self.rows.numbers[positions].argsort()
        answers = np.hstack([candidate.check_answers[fold] for fold in folds])[:, order]
        labels = self.rows.labels[positions[order]]
        weights = self.weights(positions[order])
        if self.loss.is_classification:
            return calibration(answers, labels, or_ones(weights, len(labels)))
        if self.loss.is_absolute:
            return median_calibration(answers[0], labels, weights)
        if warp := candidate.genome.warp:  # the mean of a logarithm falls short of the mean
            factor = float(
                np.average(labels - warp.floor, weights=weights) / np.average(answers[0] - warp.floor, weights=weights)
            )
            return factor, np.array([warp.floor * (1 - factor)])
        return 1.0, np.zeros(1)
