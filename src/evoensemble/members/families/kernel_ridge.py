"""Kernel ridge regression that learns its own distance, as a recursive feature machine (Radhakrishnan et al., 2024).

Exact kernel ridge regression centres a kernel on each training row, so its model is a copy of the table. Here the
centres are random points, each drawn around the mean of a group of similar rows, and their weights are fitted to all
rows by Nyström's method (Williams and Seeger, 2001). The model holds no training row.
"""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from evoensemble.data.weights import or_ones, part_of
from evoensemble.members.families.base import BaseFamily, Params, Validation
from evoensemble.members.families.target_encoding import indicators
from evoensemble.metrics.losses import Loss, reweighting
from evoensemble.utils.compiled import kernel
from evoensemble.utils.fastmath import F, exp, use_wide_vectors

MOST_ROWS = 5000
ROWS_AT_ONCE = 256
LOGIT_SCALE = 4.0
"""From a difference in probability to one in logits: the inverse of the logistic function's slope at 0."""
LEAST_RIDGE = 1e-3
REWEIGHTINGS = 4
"""Further solves, under the absolute error."""

DISTANCE_ROWS = 1000
"""The most rows that the distance is learnt from."""
DISTANCE_OUTPUTS = 10
"""The most outputs that it is learnt from."""
FIRST_NOISE = 0.3
"""The share of the target's variance that is taken for noise, until a fit has measured it."""
SAME_POINT = 0.997
"""Points whose kernel is higher count as one, since Laplace's kernel has no gradient at its peak."""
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


class KernelRidge(BaseFamily):
    """A weighted sum of kernels around `centres`, plus `offsets`.

    Attributes
    ----------
    stretch : ndarray of shape (inputs, inputs)
        To the space in which distances are measured.
    centres : ndarray of shape (centres, inputs)
        In that space.
    weights : ndarray of shape (centres, outputs)
    offsets : ndarray of shape (outputs,)
    smooth : bool
        Whether the kernel is Matérn's of order 3/2, and not Laplace's.
    """

    name = "kernel"
    search_space: Mapping[str, Sequence[Any]] = {
        "view": ("standard", "normal"),
        "smooth": (False, True),
        "reach": (0.25, 0.5, 1.0, 2.0, 4.0),
        "ridge": (0.01, 0.03, 0.1, 0.3, 1.0),
        "rounds": (0, 1, 2, 4),
        "rotates": (False, True),
    }
    initial_params = ({"view": "normal", "smooth": False, "reach": 2.0, "ridge": 0.1, "rounds": 2, "rotates": False},)
    budget_share = 0.6
    stored_attributes = ("stretch", "centres", "weights", "offsets", "smooth")

    def least_work(self, rows: int, inputs: int, outputs: int) -> float:
        """A fold has four fifths of the rows, and the refit must be able to take them all."""
        return _solve_work(rows, inputs) if rows <= 0.8 * MOST_ROWS else np.inf

    def fit(
        self,
        X: np.ndarray,
        y: np.ndarray,
        *,
        params: Params,
        loss: Loss,
        sample_weight: np.ndarray | None,
        validation: Validation | None,
        budget: float,
        rng: np.random.Generator,
    ) -> Self:
        outputs = self.count_outputs(y, loss)
        order = rng.permutation(len(y))[:MOST_ROWS]
        inputs = X[order]
        labels = y[order]
        row_weights = or_ones(part_of(sample_weight, order), len(order))
        targets = indicators(labels, outputs)
        if loss.is_classification:
            baseline = np.average(targets, axis=0, weights=row_weights).astype(np.float32)
            scale = LOGIT_SCALE
            self.offsets = np.log(baseline + 1e-4) / 2  # a rough start: members are calibrated afterwards
        else:
            baseline = loss.intercept(labels, outputs, row_weights).astype(np.float32)
            scale = 1.0
            self.offsets = baseline
        targets -= baseline

        few = slice(min(DISTANCE_ROWS, len(order)))
        self.smooth = params["smooth"]
        self.stretch, ridge = _learn_distance(inputs[few], targets[few], row_weights[few], params)
        self.centres = draw_centres(inputs, self.stretch, rng) @ self.stretch

        design = kernel_matrix(inputs @ self.stretch, self.centres, self.smooth)
        penalty = ridge * _gram_matrix(self.centres, self.smooth)
        penalty[np.diag_indices_from(penalty)] += ridge * LEAST_RIDGE
        weights = _least_squares(design, targets, row_weights, penalty)
        reweightings = REWEIGHTINGS if loss.is_absolute else 0
        for _ in range(reweightings):
            errors = (design @ weights - targets)[:, 0]
            # With the typical row's weight at 1, the ridge holds the fit back as much as before.
            robust_weights = reweighting(errors) * np.median(np.abs(errors))
            weights = _least_squares(design, targets, row_weights * robust_weights, penalty)
        self.weights = scale * weights

        self.work = (1 + reweightings / 2) * _solve_work(*inputs.shape)
        self.work += 2 * params["rounds"] * _solve_work(few.stop, inputs.shape[1])
        return self

    def predict_raw(self, X: np.ndarray) -> np.ndarray:
        points = X @ self.stretch
        centre_norms = np.square(self.centres).sum(axis=1)
        out = np.empty((len(points), len(self.offsets)), np.float32)
        for start in range(0, len(points), ROWS_AT_ONCE):
            block = points[start : start + ROWS_AT_ONCE]
            kernels = block @ self.centres.T
            _products_to_kernel(kernels, np.square(block).sum(axis=1), centre_norms, float(self.smooth))
            out[start : start + ROWS_AT_ONCE] = kernels @ self.weights + self.offsets
        return out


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
    count = max(FEWEST_CENTRES, int(CENTRES_PER_ROW * len(distinct)))
    homes = np.arange(count) % len(groups)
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
    inputs: np.ndarray, targets: np.ndarray, row_weights: np.ndarray, params: Params
) -> tuple[np.ndarray, float]:
    """The (inputs, inputs) stretch and the ridge, from exact fits that are then thrown away."""
    stretch = _scaled_to_reach(np.eye(inputs.shape[1], dtype=np.float32), inputs, params)
    ridge = LEAST_RIDGE + params["ridge"] * FIRST_NOISE
    total_squares = (row_weights[:, None] * np.square(targets)).sum() or 1
    for _ in range(params["rounds"]):
        points = inputs @ stretch
        system = _gram_matrix(points, params["smooth"])
        # A row that counts twice is two rows' mean, with half their noise.
        system[np.diag_indices_from(system)] = 1 + np.maximum(ridge / row_weights, LEAST_RIDGE)
        weights = _solve(system, targets)
        # The likeliest variance of the signal, times the ridge, is the noise that this kernel sees.
        noise = (ridge + 0.1) * float((weights * targets).sum() / total_squares)
        ridge = LEAST_RIDGE + params["ridge"] * min(1.0, noise)
        stretch = _scaled_to_reach(_gradient_stretch(points, weights, stretch, params), inputs, params)
    return stretch, ridge


def _scaled_to_reach(stretch: np.ndarray, inputs: np.ndarray, params: Params) -> np.ndarray:
    """So that the gene `reach` is the kernel's width, in typical distances between two rows."""
    typical_distance = np.sqrt(2 * (inputs @ stretch).var(axis=0, dtype=np.float64).sum()) or 1
    return stretch * np.float32((1 + params["smooth"]) / (params["reach"] * typical_distance))


def _gradient_stretch(points: np.ndarray, weights: np.ndarray, stretch: np.ndarray, params: Params) -> np.ndarray:
    """A root of the mean outer product of a fit's gradients: a direction counts as much as the fit changes along it."""
    # The kernel's derivative by distance, over that distance. For Matérn's kernel, that is Laplace's.
    slopes = kernel_matrix(points, points, smooth=False)
    if not params["smooth"]:
        distances = -np.log(slopes.clip(max=SAME_POINT))
        slopes = np.where(slopes < SAME_POINT, slopes / distances, 0)
    products = np.zeros_like(stretch, np.float64)
    for column in weights.T[:DISTANCE_OUTPUTS]:
        gradients = (slopes @ (column[:, None] * points) - (slopes @ column)[:, None] * points) @ stretch.T
        products += gradients.T @ gradients
    if params["rotates"]:
        strengths, directions = np.linalg.eigh(products)
    else:
        strengths = np.diag(products)
        directions = np.eye(len(stretch))
    relative_strengths = strengths.clip(0) / (strengths.max() or 1) + 1e-6  # no direction vanishes altogether
    return (directions * relative_strengths**POWER).astype(np.float32)
