"""What an ensemble still gets wrong on its rows, and how far a genome would correct that.

As in gradient boosting (Friedman, 2001; Chen and Guestrin, 2016), the loss is expanded to second order around the
ensemble's raw predictions, with g the negative gradient and h the hessian of each row. Adding a genome's centred
output f with the scale a then lowers the loss most at a = Σ g f / (Σ h f² + λ). Its gain is a Σ g f, which is twice
that fall.
"""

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
"""The lengths of a step that are tried, as multiples of the one that the hessians suggest."""
ROWS_PER_THREAD = 500
MOMENTS = 3
"""Σ g f, Σ h f and Σ h f², for each output f of each genome."""
LEAST_IMPORTANCE = 1e-12
LEAST_HESSIAN = 1e-30
FLOAT32_ERROR = 1e-5
"""The least variance, relative to the second moment. Rounding could otherwise inflate a flat output's gain."""


class Sample(NamedTuple):
    """Rows in whole blocks of `LANES`, with derivatives that are weighted to stand for all rows."""

    rows: np.ndarray
    negative_gradients: np.ndarray
    """(outputs, rows)"""
    hessians: np.ndarray
    """(outputs, rows)"""


class Gains(NamedTuple):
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
    """(outputs, rows) float32: the raw predictions."""
    ridge: float
    """λ"""
    loss_name: str | None = None
    """By default, the log loss for classes and the squared error for a numeric target."""

    @classmethod
    def of_best_constant(cls, rows: Rows, shares: np.ndarray, ridge: float, loss_name: str | None = None) -> Self:
        """Before any member has joined. `shares` (rows,) are weights that sum to 1."""
        outputs = rows.target.outputs
        intercept = loss_for(outputs, loss_name).intercept(rows.labels, outputs, shares)
        sums = np.tile(intercept.astype(np.float32)[:, None], len(rows))
        weights = (len(rows) * shares).astype(np.float32)
        return cls(rows=rows, weights=weights, sums=sums, ridge=ridge, loss_name=loss_name)

    @property
    def _loss(self) -> Loss:
        return loss_for(len(self.sums), self.loss_name)

    def loss(self, added: np.ndarray | float = 0.0) -> float:
        """The mean loss, with `added` (outputs, rows) on top of the raw predictions."""
        losses = self._loss.pointwise(self.rows.labels, self.sums + added)
        return float((self.weights * losses).mean(dtype=np.float64))

    def best_step(self, added: np.ndarray) -> float:
        """The one of `STEPS` along `added` with the lowest loss. The loss is convex, so bisection finds it."""
        low = 0
        high = len(STEPS) - 1
        while low < high:
            middle = (low + high) // 2
            if self.loss(STEPS[middle + 1] * added) < self.loss(STEPS[middle] * added):
                low = middle + 1
            else:
                high = middle
        return float(STEPS[low])

    @cached_property
    def everything(self) -> Sample:
        """All rows. The last block is filled up with rows of weight 0."""
        gradients, hessians = self._loss.gradient_hessian(self.rows.labels, self.sums)
        padding = (0, -len(self.rows) % LANES)
        return Sample(
            rows=np.pad(np.arange(len(self.rows)), padding),
            negative_gradients=np.pad(self.weights * -gradients, ((0, 0), padding)),
            hessians=np.pad(self.weights * hessians, ((0, 0), padding)),
        )

    @cached_property
    def _chances(self) -> np.ndarray:
        """(rows,) probabilities of being drawn, by |g| + h: rows that the ensemble fits well say little of a gain."""
        _, gradients, hessians = self.everything
        importance = (np.abs(gradients) + hessians).sum(axis=0, dtype=np.float64)[: len(self.rows)] + LEAST_IMPORTANCE
        return importance / importance.sum()

    @cached_property
    def _cumulative_chances(self) -> np.ndarray:
        return self._chances.cumsum()[:-1]

    def sample(self, count: int, rng: np.random.Generator) -> Sample:
        """At least `count` rows, by stratified importance sampling."""
        count += -count % LANES
        rows = self._cumulative_chances.searchsorted((np.arange(count) + rng.random(count)) / count)
        weights = (1 / (count * self._chances[rows])).astype(np.float32)
        _, gradients, hessians = self.everything
        return Sample(rows, weights * gradients.take(rows, axis=1), weights * hessians.take(rows, axis=1))

    def gains(self, genomes: NeatMembers, sample: Sample, threads: int = 1) -> Gains:
        """What each genome would add, with its best scale and bias for each output."""
        gradient_f, hessian_f, hessian_f_squared = np.moveaxis(self._moments(genomes, sample, threads), 2, 0)
        gradient = sample.negative_gradients.sum(axis=1, dtype=np.float64)
        hessian = sample.hessians.sum(axis=1, dtype=np.float64)

        centres = hessian_f / (hessian + LEAST_HESSIAN)
        covariances = gradient_f - centres * gradient
        variances = np.maximum(hessian_f_squared - centres * hessian_f, FLOAT32_ERROR * hessian_f_squared)
        scales = covariances / (variances + self.ridge)
        gains = np.nan_to_num((scales * covariances).sum(axis=1), posinf=0)
        return Gains(gains, scales, biases=gradient / (hessian + self.ridge) - scales * centres)

    def _moments(self, genomes: NeatMembers, sample: Sample, threads: int) -> np.ndarray:
        """(genomes, outputs, MOMENTS)"""
        wiring = genomes.wiring
        moments = np.zeros((len(genomes), len(self.sums), MOMENTS))
        features = np.ascontiguousarray(self.rows.features, np.float32)

        def measure(first: int, last: int) -> None:
            add_moments(wiring, (first, last), features, *sample, new_values(wiring)[0], moments)

        share(measure, len(genomes), min(threads, len(sample.rows) // ROWS_PER_THREAD))
        return moments
