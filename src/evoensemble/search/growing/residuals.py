"""What a team still gets wrong on its rows, and how far a genome would mend that."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from evoensemble.data.rows import Rows
from evoensemble.members.neat.forward import LANES, new_values
from evoensemble.members.neat.gains import add_moments
from evoensemble.members.neat.members import NeatMembers
from evoensemble.metrics.losses import Loss, loss_for
from evoensemble.utils.parallel import share

STEPS = (2 ** np.arange(-6, 2.1, 0.25)).astype(np.float32)
"""The lengths of a step that are tried, as multiples of the one that the curvature suggests."""
ROWS_PER_THREAD = 500


class Sample(NamedTuple):
    """Rows in whole blocks, with (outputs, rows) g and h that are weighted to stand for all rows."""

    rows: np.ndarray
    slopes: np.ndarray
    curvatures: np.ndarray


class Offers(NamedTuple):
    """(genomes,) gains, and the (genomes, outputs) scales and biases that give them."""

    gains: np.ndarray
    scales: np.ndarray
    biases: np.ndarray


@dataclass(frozen=True)
class Residuals:
    """The ensemble's raw predictions on its rows, and the derivatives of its loss there."""

    rows: Rows
    weights: np.ndarray
    """(rows,) float32, with a mean of 1."""
    sums: np.ndarray
    """(outputs, rows) float32: the team's."""
    ridge: float
    loss_name: str | None = None
    """By default, the log loss for classes and the squared error for a number."""

    @classmethod
    def of_no_team(cls, rows: Rows, shares: np.ndarray, ridge: float, loss_name: str | None = None) -> Self:
        """At the best constant prediction."""
        outputs = rows.target.outputs
        start = loss_for(outputs, loss_name).intercept(rows.labels, outputs, shares)
        sums = np.tile(start.astype(np.float32)[:, None], len(rows))
        return cls(rows, (len(rows) * shares).astype(np.float32), sums, ridge, loss_name)

    @property
    def _loss(self) -> Loss:
        return loss_for(len(self.sums), self.loss_name)

    def loss(self, added: np.ndarray | float = 0.0) -> float:
        """The mean, with `added` on top of the team's sums."""
        losses = self._loss.pointwise(self.rows.labels, self.sums + added)
        return float((self.weights * losses).mean(dtype=np.float64))

    def best_step(self, added: np.ndarray) -> float:
        """The one of STEPS with the lowest loss, by bisection, as the loss is convex."""
        low, high = 0, len(STEPS) - 1
        while low < high:
            middle = (low + high) // 2
            is_falling = self.loss(STEPS[middle + 1] * added) < self.loss(STEPS[middle] * added)
            low, high = (middle + 1, high) if is_falling else (low, middle)
        return float(STEPS[low])

    @cached_property
    def everything(self) -> Sample:
        labels, padding = self.rows.labels, (0, -len(self.rows) % LANES)
        gradients, hessians = self._loss.gradient_hessian(labels, self.sums)
        padded = (np.pad(self.weights * part, ((0, 0), padding)) for part in (-gradients, hessians))
        return Sample(np.pad(np.arange(len(labels)), padding), *padded)

    @cached_property
    def _importance(self) -> tuple[np.ndarray, np.ndarray]:
        """Each row's chance of being drawn, and the running sum of those."""
        _, slopes, curvatures = self.everything
        sizes = (np.abs(slopes) + curvatures).sum(axis=0, dtype=np.float64)[: len(self.rows)] + 1e-12
        return sizes / sizes.sum(), (sizes / sizes.sum()).cumsum()[:-1]

    def sample(self, count: int, rng: np.random.Generator) -> Sample:
        """Rows that the team has mastered say little about a gain, so rows are drawn by |g| + h."""
        (chances, running), (_, slopes, curvatures) = self._importance, self.everything
        count += -count % LANES
        rows = running.searchsorted((np.arange(count) + rng.random(count)) / count)
        weights = (1 / (count * chances[rows])).astype(np.float32)
        return Sample(rows, weights * slopes.take(rows, axis=1), weights * curvatures.take(rows, axis=1))

    def offers(self, genomes: NeatMembers, sample: Sample, threads: int = 1) -> Offers:
        wiring, moments = genomes.wiring, np.zeros((len(genomes), len(self.sums), 3))
        features = np.ascontiguousarray(self.rows.features, np.float32)

        def measure(first: int, last: int) -> None:
            add_moments(wiring, (first, last), features, *sample, new_values(wiring)[0], moments)

        share(measure, len(genomes), min(threads, len(sample.rows) // ROWS_PER_THREAD))
        along, first, second = np.moveaxis(moments, 2, 0)
        slope, curvature = (part.sum(axis=1, dtype=np.float64) for part in sample[1:])
        centres = first / (curvature + 1e-30)
        along = along - centres * slope
        # The last term outweighs float32's error in the difference, which could flatter an output that hardly varies.
        scales = along / (np.maximum(second - centres * first, 1e-5 * second) + self.ridge)
        gains = np.nan_to_num((scales * along).sum(axis=1), posinf=0)
        return Offers(gains, scales, slope / (curvature + self.ridge) - scales * centres)
