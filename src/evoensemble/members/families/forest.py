"""Extremely randomised trees (Geurts, Ernst and Wehenkel, 2006), by scikit-learn."""

from typing import Any, ClassVar

import numpy as np

from evoensemble.data.weights import or_ones, resampled
from evoensemble.members.families.base import Fitted, Genes, Lesson
from evoensemble.members.families.target_encoding import indicators
from evoensemble.members.families.trees import Trees

FEWEST_TREES, MOST_TREES, MOST_VALUES = 20, 120, 16_000
"""The last bounds a tree's leaves times its outputs, and so the size of the model."""
FLOOR = 0.01
"""Shared among the classes, so that none is ruled out."""
MEDIAN_LEAF_FACTOR = 2
"""Leaves that hold medians are this many times larger. The mean over trees of tiny leaves would aim at the mean."""


def _tree_work(rows: int, tried: float, outputs: int) -> float:
    return 1.2e-3 + rows * np.log2(rows + 1) * (8e-8 + 1.2e-8 * outputs + 7e-9 * tried)


def _leaf_medians(tree: Any, lesson: Lesson) -> np.ndarray:
    """(nodes, 1) the weighted median of the labels in each leaf. Splitting by absolute error would be far slower."""
    leaves = tree.apply(np.ascontiguousarray(lesson.inputs, np.float32))
    weights = or_ones(lesson.weights, len(leaves))
    order = np.lexsort((lesson.labels, leaves))
    totals = np.bincount(leaves, weights, tree.node_count)
    middles = weights[order].cumsum().searchsorted(totals.cumsum() - totals / 2)
    return lesson.labels[order].take(middles, mode="clip")[:, None]


class Forest(Trees):
    genes: ClassVar = {"max_features": (0.15, 0.3, 0.5, 0.8), "min_samples_leaf": (3, 4, 6, 10)}
    """No leaf is smaller. One row's leaves would hold its target, and together their bounds would give its inputs."""
    founders: ClassVar = ({"max_features": 0.5, "min_samples_leaf": 3},)
    share, refits = 0.3, True

    @staticmethod
    def least_work(rows: int, inputs: int, outputs: int) -> float:
        return FEWEST_TREES * _tree_work(rows, 0.3 * inputs, outputs)

    @classmethod
    def fit(cls, genes: Genes, lesson: Lesson, rng: np.random.Generator) -> Fitted:
        from sklearn.tree import ExtraTreeRegressor  # predicting does not need it

        (rows, inputs), truth = lesson.inputs.shape, indicators(lesson.labels, lesson.outputs)
        tried = max(round(genes["max_features"] * inputs), min(inputs, 2))
        each = _tree_work(rows, tried, lesson.outputs)
        count = int(np.clip(lesson.allowance / each, FEWEST_TREES, MOST_TREES)) if lesson.check else MOST_TREES
        least_leaf = genes["min_samples_leaf"] * (MEDIAN_LEAF_FACTOR if lesson.loss.is_absolute else 1)
        leaf = max(least_leaf, rows * lesson.outputs // MOST_VALUES)
        # Copies of a row are merged, or they could fill a leaf by themselves.
        distinct, merged_into = np.unique(lesson.inputs, axis=0, return_inverse=True)
        by_column = np.asfortranarray(distinct)

        def grow(seed: int) -> Any:
            """Each tree draws its rows by weight, since a small leaf would hardly heed their weights."""
            drawn = np.arange(rows) if lesson.weights is None else resampled(lesson.weights, rng)
            counts = np.bincount(merged_into[drawn], minlength=len(distinct))
            sums = [np.bincount(merged_into[drawn], column, len(distinct)) for column in truth[drawn].T]
            means = np.column_stack(sums) / counts.clip(min=1)[:, None]
            tree = ExtraTreeRegressor(max_features=tried, min_samples_leaf=leaf, random_state=seed)
            return tree.fit(by_column, means, counts, check_input=False).tree_

        trees = [grow(seed) for seed in rng.integers(2**31, size=count)]
        sizes = np.array([tree.node_count for tree in trees])
        columns, thresholds, left, right, values = (
            np.concatenate([getattr(tree, name) for tree in trees])
            for name in ("feature", "threshold", "children_left", "children_right", "value")
        )
        values = values[..., 0]
        if lesson.loss.is_absolute:
            values = np.concatenate([_leaf_medians(tree, lesson) for tree in trees])
        roots, is_leaf = sizes.cumsum() - sizes, (left < 0)[:, None]
        children = np.where(is_leaf, np.arange(len(left))[:, None], np.add([left, right], roots.repeat(sizes)).T)
        nodes = columns.clip(0), thresholds, children, values * is_leaf / count
        return Fitted(cls.of(roots, np.zeros(count), *nodes, lesson.outputs), count * each)

    def outputs(self, inputs: np.ndarray) -> np.ndarray:
        sums = self.sums(inputs)
        return sums if self.width == 1 else np.log(sums + np.float32(FLOOR / self.width))
