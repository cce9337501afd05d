"""Kernel ridge regression that learns its own distance, as a recursive feature machine (Radhakrishnan et al., 2024).

The model holds its training rows, in encoded form.
"""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from evoensemble.data.weights import or_ones, part_of
from evoensemble.members.families.base import Family, Fitted, Genes, Lesson
from evoensemble.members.families.target_encoding import indicators
from evoensemble.utils.compiled import kernel
from evoensemble.utils.fastmath import F, exp, use_wide_vectors

MOST_ROWS, DISTANCE_ROWS, ROWS_AT_ONCE = 5000, 1000, 256
LOGIT_SCALE, LEAST_RIDGE, POWER = 4.0, 1e-3, 0.35


@kernel
def _likeness(products: np.ndarray, ones: np.ndarray, others: np.ndarray, smooth: float) -> None:
    """Turn rows' `products` into Laplace's kernel or, if `smooth` is 1, Matérn's of order 3/2, given their norms."""
    use_wide_vectors()
    for i in range(len(ones)):
        row = products[i]
        for j in range(len(others)):
            distance = np.sqrt(max(ones[i] + others[j] - F(2) * row[j], F(0)))
            row[j] = (F(1) + F(smooth) * distance) * exp(-min(distance, F(20)))


def likeness(ones: np.ndarray, others: np.ndarray, smooth: bool) -> np.ndarray:
    _likeness(products := ones @ others.T, np.square(ones).sum(axis=1), np.square(others).sum(axis=1), float(smooth))
    return products


def _solve_work(rows: int, inputs: int) -> float:
    return 1e-3 + rows**2 * (1.2e-8 + 4e-11 * inputs + rows * 1.5e-11) + 3e-10 * inputs**3


@dataclass(frozen=True)
class KernelRidge(Family):
    stretch: np.ndarray
    """(inputs, inputs) to the space in which distances are measured."""
    centres: np.ndarray
    weights: np.ndarray
    offsets: np.ndarray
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
    share, refits = 0.6, True

    @staticmethod
    def least_work(rows: int, inputs: int, outputs: int) -> float:
        return _solve_work(rows, inputs) if rows <= 0.8 * MOST_ROWS else np.inf

    @classmethod
    def fit(cls, genes: Genes, lesson: Lesson, rng: np.random.Generator) -> Fitted:
        order = rng.permutation(len(lesson.labels))[:MOST_ROWS]
        inputs, truth = lesson.inputs[order], indicators(lesson.labels[order], lesson.outputs)
        given = part_of(lesson.weights, order)
        usual, counts = np.average(truth, axis=0, weights=given).astype(np.float32), or_ones(given, len(order))
        truth, stretch, unexplained = truth - usual, np.eye(inputs.shape[1], dtype=np.float32), 0.3
        few = slice(min(DISTANCE_ROWS, len(order)))
        for turn in range(genes["rounds"] + 1):
            spread = np.sqrt(2 * (inputs[few] @ stretch).var(axis=0).sum()) or 1
            stretch = stretch * np.float32((1 + genes["smooth"]) / (genes["reach"] * spread))
            part = slice(None) if turn == genes["rounds"] else few
            centres, ridge = inputs[part] @ stretch, LEAST_RIDGE + genes["ridge"] * unexplained
            system = likeness(centres, centres, genes["smooth"]).astype(np.float64)
            # A row that counts twice is two rows' mean, with half their noise.
            ridges = ridge if given is None else np.maximum(ridge / given[part], LEAST_RIDGE)
            system.flat[:: len(system) + 1] = 1 + ridges
            factor = cho_factor(system.T, overwrite_a=True, check_finite=False)
            weights = cho_solve(factor, truth[part], check_finite=False).astype(np.float32)
            if turn < genes["rounds"]:
                # The likeliest variance of the signal, times the ridge, is the noise that this kernel sees.
                squares = counts[part, None].astype(np.float32) * np.square(truth[part])
                noise = (ridge + 0.1) * (weights * truth[part]).sum() / (squares.sum() or 1)
                unexplained, stretch = min(1.0, noise), _stretch(centres, weights, stretch, genes)
        scale, offsets = (1.0, usual) if lesson.outputs == 1 else (LOGIT_SCALE, np.log(usual + 1e-4) / 2)
        work = _solve_work(*inputs.shape) + 2 * genes["rounds"] * _solve_work(few.stop, inputs.shape[1])
        return Fitted(cls(stretch, centres, scale * weights, offsets, genes["smooth"]), work)

    def outputs(self, inputs: np.ndarray) -> np.ndarray:
        points, norms = inputs @ self.stretch, np.square(self.centres).sum(axis=1)
        out = np.empty((len(points), len(self.offsets)), np.float32)
        for start in range(0, len(points), ROWS_AT_ONCE):
            block = points[start : start + ROWS_AT_ONCE]
            _likeness(near := block @ self.centres.T, np.square(block).sum(axis=1), norms, float(self.smooth))
            out[start : start + ROWS_AT_ONCE] = near @ self.weights + self.offsets
        return out.T


def _stretch(centres: np.ndarray, weights: np.ndarray, old: np.ndarray, genes: Genes) -> np.ndarray:
    """A root of the mean outer product of the fit's slopes: directions count as much as the fit changes along them."""
    near = likeness(centres, centres, False)  # the slope of Matérn's kernel, for each unit of distance
    if not genes["smooth"]:
        near = np.where(near < 0.997, near / -np.log(near.clip(max=0.997)), 0)
    products = np.zeros_like(old, np.float64)
    for column in weights.T[:10]:
        slopes = (near @ (column[:, None] * centres) - (near @ column)[:, None] * centres) @ old.T
        products += slopes.T @ slopes
    strengths, directions = np.linalg.eigh(products) if genes["rotates"] else (np.diag(products), np.eye(len(old)))
    return (directions * (strengths.clip(0) / (strengths.max() or 1) + 1e-6) ** POWER).astype(np.float32)
