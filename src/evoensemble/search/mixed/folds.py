"""Training genomes fold by fold, so that a weak one can be stopped after the first."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from evoensemble.data.rows import Rows
from evoensemble.data.weights import or_ones, part_of, relative
from evoensemble.members.families.base import Fitted, Lesson
from evoensemble.members.families.encoding import Encoder
from evoensemble.members.families.members import Genome, Member, inner_folds
from evoensemble.metrics.calibration import calibration, median_calibration
from evoensemble.metrics.losses import Loss
from evoensemble.utils.seeds import stream

FOLDS, MOST_FOLDED_ROWS, MOST_HELD_ROWS = 5, 100_000, 50_000


@dataclass
class Candidate:
    genome: Genome
    key: tuple[int, int]
    """Its generation and its number in it, from which its random streams come."""
    allowance: float
    """For each fold."""
    fits: dict[int, Fitted] = field(default_factory=dict)
    answers: dict[int, np.ndarray] = field(default_factory=dict)

    @property
    def work(self) -> float:
        return sum(fit.work for _, fit in sorted(self.fits.items()))


class Folds:
    """Rows in time order, which a fold would learn the future of, and very many rows have one held-out part."""

    def __init__(self, rows: Rows, seed: int, is_balanced: bool, loss: Loss) -> None:
        self.loss = loss
        self.rows, self.seed, self.outputs, rng = rows, seed, rows.target.outputs, stream(seed, "fitness rows")
        if rows.times is None and len(rows) <= MOST_FOLDED_ROWS:
            folds = rows.splitter.folds(FOLDS, rng)
        else:
            folds = [rows.splitter.holdout(min(max(1, len(rows) // FOLDS), MOST_HELD_ROWS), rng)]
        self.held = [fold.test for fold in folds]
        everyone = np.concatenate(self.held)
        self.held_out = everyone[rows.numbers[everyone].argsort()]
        self.places = [rows.numbers[self.held_out].searchsorted(rows.numbers[held]) for held in self.held]
        self.learning = [fold.train for fold in folds]
        inner, encoder = inner_folds(rows, rng), Encoder.fit(rows.raw, np.array(rows.raw_levels))
        self.encoder = encoder.taught(rows.raw, rows.labels, self.outputs, inner, rows.relative_weights)[0]
        self.means = []
        for learning, held in zip(self.learning, self.held, strict=True):
            known = rows.raw[learning], rows.labels[learning]
            taught, means = encoder.taught(*known, self.outputs, inner[learning], self.weights(learning))
            self.means.append((means, taught.target_inputs(rows.raw[held])))
        self.inputs = encoder.encode(rows.raw[:1], self.means[0][0][:1], "standard").shape[1]
        # Members learn the classes as common as they are. Bayes' rule then makes each count equally.
        counts = np.bincount(rows.labels, rows.relative_weights, self.outputs) if is_balanced else np.ones(self.outputs)
        counts = np.where(counts > 0, counts, 1)
        self.evening = np.log(counts.mean() / counts)

    def __len__(self) -> int:
        return len(self.held)

    def weights(self, positions: np.ndarray) -> np.ndarray | None:
        return relative(part_of(self.rows.weights, positions))

    def train(self, candidate: Candidate, fold: int) -> None:
        genome, rows, parts = candidate.genome, self.rows, (self.learning[fold], self.held[fold])
        inputs, checks = (
            self.encoder.encode(rows.raw[part], means, genome.view)
            for part, means in zip(parts, self.means[fold], strict=True)
        )
        labels, checked = (genome.labels(rows.labels[part]) for part in parts)
        lesson = Lesson(inputs, labels, self.outputs, candidate.allowance, (checks, checked), loss_name=self.loss.name)
        lesson = lesson._replace(weights=self.weights(parts[0]), check_weights=self.weights(parts[1]))
        fit = genome.maker.fit(genome.genes, lesson, stream(self.seed, "member", *candidate.key, fold))
        candidate.fits[fold] = fit._replace(work=fit.work + 2e-3 + 3e-8 * inputs.size)
        candidate.answers[fold] = genome.answers(fit.model, checks)

    def covered(self, folds: Sequence[int]) -> np.ndarray:
        """The places of these folds' rows among the held-out ones."""
        return np.sort(np.concatenate([self.places[fold] for fold in folds]))

    def member(self, candidate: Candidate) -> Member:
        """As far as it has been trained, and calibrated on those folds."""
        folds = sorted(candidate.fits)
        order = np.concatenate([self.places[fold] for fold in folds]).argsort()
        answers = np.hstack([candidate.answers[fold] for fold in folds])[:, order]
        factor, offsets = 1.0, np.zeros(1)
        positions = self.held_out[self.covered(folds)]
        labels, weights = self.rows.labels[positions], self.weights(positions)
        if self.loss.is_classification:
            factor, offsets = calibration(answers, labels, or_ones(weights, len(labels)))
        elif self.loss.is_absolute:
            factor, offsets = median_calibration(answers[0], labels, weights)
        elif warp := candidate.genome.warp:  # the mean of a logarithm falls short of the mean
            factor = float(
                np.average(labels - warp.floor, weights=weights) / np.average(answers[0] - warp.floor, weights=weights)
            )
            offsets += warp.floor * (1 - factor)
        offsets = (offsets + self.evening).astype(np.float32)[:, None]
        models, lengths = ([getattr(candidate.fits[fold], part) for fold in folds] for part in ("model", "length"))
        unseen = np.ascontiguousarray(factor * answers + offsets, np.float32)
        return Member(
            candidate.genome, tuple(models), factor, offsets, unseen, float(np.mean(lengths)), candidate.allowance
        )
