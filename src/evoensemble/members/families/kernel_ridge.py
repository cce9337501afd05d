"""Kernel ridge regression that learns its own distance, as a recursive feature machine (Radhakrishnan et al., 2024).

Exact kernel ridge regression centres a kernel on each training row, so its model is a copy of the table. Here the
centres are random points, each drawn around the mean of a group of similar rows, and their weights are fitted to all
rows by Nyström's method (Williams and Seeger, 2001). The model holds no training row.
"""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from evoensemble.data.weights import or_ones, part_of
from evoensemble.members.families.base import Family, Fitted, Genes, Lesson
from evoensemble.members.families.target_encoding import indicators
from evoensemble.metrics.losses import reweighting
from evoensemble.utils.compiled import kernel
from evoensemble.utils.fastmath import F, exp, use_wide_vectors

MOST_ROWS = 5000
ROWS_AT_ONCE = 256
LOGIT_SCALE = 4.0
LEAST_RIDGE = 1e-3
REWEIGHTINGS = 4
"""Further solves, under the absolute error."""

DISTANCE_ROWS = 1000
"""The most rows that the distance is learnt from."""
DISTANCE_OUTPUTS = 10
"""The most outputs that it is learnt from."""
FIRST_NOISE = 0.3
"""The share of the target's variance that is taken for noise, until a fit has measured it."""
POWER = 0.35
"""Of the gradients' mean outer product. At 0.5, a direction is stretched in proportion to its gradient."""

GROUP_ROWS = 10
"""The fewest distinct rows in a group whose mean gives centres, unless the whole table has fewer."""
CENTRES_PER_ROW = 0.7
FEWEST_CENTRES = 150
SCATTER = 0.9
"""How far centres lie from their group's mean, in the group's standard deviations."""
LEAST_SPREAD = 0.1
"""Of a group, in the table's standard deviations. The mean of rows that are nearly alike would be one of them."""


@kernel
def _products_to_kernel(products: np.ndarray, row_norms: np.ndarray, centre_norms: np.ndarray, smooth: float) -> None:
    """Turn dot `products` into Laplace's kernel or, if `smooth` is 1, Matérn's of order 3/2, given squared norms."""
    use_wide_vectors()
    for i in range(len(row_norms)):
        row = products[i]
        for j in range(len(centre_norms)):
            distance = np.sqrt(max(F(row_norms[i] + centre_norms[j] - F(2) * row[j]), F(0)))
            row[j] = (F(1) + F(smooth) * distance) * exp(-min(distance, F(20)))


def kernel_matrix(points: np.ndarray, centres: np.ndarray, smooth: bool) -> np.ndarray:
    """(points, centres), in the precision of the arguments."""
    products = points @ centres.T
    _products_to_kernel(products, np.square(points).sum(axis=1), np.square(centres).sum(axis=1), float(smooth))
    return products


def _gram_matrix(points: np.ndarray, smooth: bool) -> np.ndarray:
    """(points, points) float64, and positive semi-definite to well within LEAST_RIDGE.

    In float32, the distances inside a tight cluster are mostly rounding error, and the matrix cannot be factorised.
    """
    centred = points - points.mean(axis=0, dtype=np.float64)
    return kernel_matrix(centred, centred, smooth)


def _solve(system: np.ndarray, right_side: np.ndarray) -> np.ndarray:
    """For a positive definite `system`, which is overwritten."""
    factor = cho_factor(system.T, overwrite_a=True, check_finite=False)
    return cho_solve(factor, right_side, check_finite=False).astype(np.float32)


def _solve_work(rows: int, inputs: int) -> float:
    return 1e-3 + rows**2 * (1.2e-8 + 4e-11 * inputs + rows * 1.5e-11) + 3e-10 * inputs**3


@dataclass(frozen=True)
class KernelRidge(Family):
    """A weighted sum of kernels around `centres`, plus `offsets`."""

    stretch: np.ndarray
    """(inputs, inputs) to the space in which distances are measured."""
    centres: np.ndarray
    """(centres, inputs) in that space."""
    weights: np.ndarray
    """(centres, outputs)"""
    offsets: np.ndarray
    """(outputs,)"""
    smooth: bool

    genes: ClassVar = {
        "view": ("standard", "normal"),
        "smooth": (False, True),
        "reach": (0.25, 0.5, 1.0, 2.0, 4.0),
        "ridge": (0.01, 0.03, 0.1, 0.3, 1.0),
        "rounds": (0, 1, 2, 4),
        "rotates": (False, True),
    }
    founders: ClassVar = (dict(zip(genes, ("standard", False, 2.0, 0.1, 2, False), strict=True)),)
    share = 0.6
    refits = True

    @staticmethod
    def least_work(rows: int, inputs: int, outputs: int) -> float:
        return _solve_work(rows, inputs) if rows <= 0.8 * MOST_ROWS else np.inf

    @classmethod
    def fit(cls, genes: Genes, lesson: Lesson, rng: np.random.Generator) -> Fitted:
        order = rng.permutation(len(lesson.labels))[:MOST_ROWS]
        inputs = lesson.inputs[order]
        labels = lesson.labels[order]
        row_weights = or_ones(part_of(lesson.weights, order), len(order))
        targets = indicators(labels, lesson.outputs)
        if lesson.loss.is_classification:
            baseline = np.average(targets, axis=0, weights=row_weights).astype(np.float32)
            scale = LOGIT_SCALE
            offsets = np.log(baseline + 1e-4) / 2
        else:
            baseline = lesson.loss.intercept(labels, lesson.outputs, row_weights).astype(np.float32)
            scale = 1.0
            offsets = baseline
        targets -= baseline

        few = slice(min(DISTANCE_ROWS, len(order)))
        stretch, ridge = _learn_distance(inputs[few], targets[few], row_weights[few], genes)
        centres = draw_centres(inputs, stretch, rng) @ stretch
        design = kernel_matrix(inputs @ stretch, centres, genes["smooth"])
        penalty = ridge * _gram_matrix(centres, genes["smooth"])
        penalty.flat[:: len(centres) + 1] += ridge * LEAST_RIDGE
        weights = _least_squares(design, targets, row_weights, penalty)
        reweightings = REWEIGHTINGS if lesson.loss.is_absolute else 0
        for _ in range(reweightings):
            errors = (design @ weights - targets)[:, 0]
            # With the typical row's weight at 1, the ridge holds the fit back as much as before.
            robust_weights = reweighting(errors) * np.median(np.abs(errors))
            weights = _least_squares(design, targets, row_weights * robust_weights, penalty)

        work = (1 + reweightings / 2) * _solve_work(*inputs.shape)
        work += 2 * genes["rounds"] * _solve_work(few.stop, inputs.shape[1])
        return Fitted(cls(stretch, centres, scale * weights, offsets, genes["smooth"]), work)

    def outputs(self, inputs: np.ndarray) -> np.ndarray:
        points = inputs @ self.stretch
        centre_norms = np.square(self.centres).sum(axis=1)
        out = np.empty((len(points), len(self.offsets)), np.float32)
        for start in range(0, len(points), ROWS_AT_ONCE):
            block = points[start : start + ROWS_AT_ONCE]
            kernels = block @ self.centres.T
            _products_to_kernel(kernels, np.square(block).sum(axis=1), centre_norms, float(self.smooth))
            out[start : start + ROWS_AT_ONCE] = kernels @ self.weights + self.offsets
        return out.T


def _least_squares(design: np.ndarray, targets: np.ndarray, row_weights: np.ndarray, penalty: np.ndarray) -> np.ndarray:
    """(centres, outputs) w with the least weighted squared error of `design` @ w, plus wᵀ `penalty` w."""
    roots = np.sqrt(row_weights, dtype=np.float64)[:, None]
    weighted = roots * design
    return _solve(weighted.T @ weighted + penalty, weighted.T @ (roots * targets))


def draw_centres(inputs: np.ndarray, stretch: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """(centres, inputs) random points that lie where the rows do, and are none of them.

    They depend on the rows only through the means and standard deviations of groups that are close after `stretch`.
    Copies of a row count once, since their mean would be that row.
    """
    as_bytes = np.ascontiguousarray(inputs).view(f"V{inputs.shape[1] * inputs.itemsize}")
    distinct = inputs[np.unique(as_bytes, return_index=True)[1]]
    groups = _similar_groups(distinct @ stretch)
    sizes = np.array([len(group) for group in groups])
    starts = sizes.cumsum() - sizes
    grouped = distinct[np.concatenate(groups)].astype(np.float64)
    means = np.add.reduceat(grouped, starts) / sizes[:, None]
    variances = np.add.reduceat(np.square(grouped - means.repeat(sizes, axis=0)), starts) / sizes[:, None]
    spreads = np.maximum(np.sqrt(variances), LEAST_SPREAD * grouped.std(axis=0))
    homes = np.arange(max(FEWEST_CENTRES, int(CENTRES_PER_ROW * len(distinct)))) % len(groups)
    return rng.normal(means[homes], SCATTER * spreads[homes]).astype(np.float32)


def _similar_groups(points: np.ndarray) -> list[np.ndarray]:
    """Positions in groups of GROUP_ROWS or more, found by cutting each part in two across its widest direction."""
    groups = []
    parts = [np.arange(len(points))]
    while parts:
        part = parts.pop()
        group_count = len(part) // GROUP_ROWS
        if group_count < 2:
            groups.append(part)
            continue
        centred = points[part] - points[part].mean(axis=0, dtype=np.float64)
        farthest = centred[np.square(centred).sum(axis=1).argmax()]
        direction = centred.T @ (centred @ farthest)  # one step of the power method, to the first principal axis
        ordered = part[np.argsort(centred @ direction, kind="stable")]
        cut = len(part) * (group_count // 2) // group_count
        parts += [ordered[:cut], ordered[cut:]]
    return groups


def _learn_distance(
    inputs: np.ndarray, targets: np.ndarray, row_weights: np.ndarray, genes: Genes
) -> tuple[np.ndarray, float]:
    """The (inputs, inputs) stretch and the ridge, from exact fits that are then thrown away."""
    stretch = _scaled_to_reach(np.eye(inputs.shape[1], dtype=np.float32), inputs, genes)
    ridge = LEAST_RIDGE + genes["ridge"] * FIRST_NOISE
    total_squares = (row_weights[:, None] * np.square(targets)).sum() or 1
    for _ in range(genes["rounds"]):
        points = inputs @ stretch
        system = _gram_matrix(points, genes["smooth"])
        # A row that counts twice is two rows' mean, with half their noise.
        system.flat[:: len(system) + 1] = 1 + np.maximum(ridge / row_weights, LEAST_RIDGE)
        weights = _solve(system, targets)
        # The likeliest variance of the signal, times the ridge, is the noise that this kernel sees.
        noise = (ridge + 0.1) * float((weights * targets).sum() / total_squares)
        ridge = LEAST_RIDGE + genes["ridge"] * min(1.0, noise)
        stretch = _scaled_to_reach(_gradient_stretch(points, weights, stretch, genes), inputs, genes)
    return stretch, ridge


def _scaled_to_reach(stretch: np.ndarray, inputs: np.ndarray, genes: Genes) -> np.ndarray:
    """So that the gene `reach` is the kernel's width, in typical distances between two rows."""
    typical_distance = np.sqrt(2 * (inputs @ stretch).var(axis=0, dtype=np.float64).sum()) or 1
    return stretch * np.float32((1 + genes["smooth"]) / (genes["reach"] * typical_distance))


def _gradient_stretch(points: np.ndarray, weights: np.ndarray, stretch: np.ndarray, genes: Genes) -> np.ndarray:
    """A root of the mean outer product of a fit's gradients: a direction counts as much as the fit changes along it."""
    slopes = kernel_matrix(points, points, False)  # those of Matérn's kernel, for each unit of distance
    if not genes["smooth"]:
        slopes = np.where(slopes < 0.997, slopes / -np.log(slopes.clip(max=0.997)), 0)
    products = np.zeros_like(stretch, np.float64)
    for column in weights.T[:DISTANCE_OUTPUTS]:
        gradients = (slopes @ (column[:, None] * points) - (slopes @ column)[:, None] * points) @ stretch.T
        products += gradients.T @ gradients
    if genes["rotates"]:
        strengths, directions = np.linalg.eigh(products)
    else:
        strengths = np.diag(products)
        directions = np.eye(len(stretch))
    return (directions * (strengths.clip(0) / (strengths.max() or 1) + 1e-6) ** POWER).astype(np.float32)


likeness = kernel_matrix
