"""Extremely randomised trees (Geurts, Ernst and Wehenkel, 2006), by scikit-learn."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np

from evoensemble.data.weights import or_ones, resampled
from evoensemble.members.families.base import Params, Validation
from evoensemble.members.families.target_encoding import indicators
from evoensemble.members.families.trees import Trees
from evoensemble.metrics.losses import Loss

FEWEST_TREES = 20
MOST_TREES = 120
MOST_VALUES = 16_000
"""It bounds a tree's leaves times its outputs, and so the size of the model."""
FLOOR = 0.01
"""A probability that is shared among the classes, so that none is ruled out."""
MEDIAN_LEAF_FACTOR = 2
"""Leaves that hold medians are this many times larger. The mean over trees of tiny leaves would aim at the mean."""


class Forest(Trees):
    """Regression trees, on the target or on each class's indicator."""

    name = "forest"
    search_space: Mapping[str, Sequence[Any]] = {
        "max_features": (0.15, 0.3, 0.5, 0.8),
        # No leaf is smaller. One row's leaves would hold its target, and together their bounds would give its inputs.
        "min_samples_leaf": (3, 4, 6, 10),
    }
    initial_params = ({"max_features": 0.5, "min_samples_leaf": 3},)
    budget_share = 0.3

    def least_work(self, rows: int, inputs: int, outputs: int) -> float:
        return FEWEST_TREES * _tree_work(rows, 0.3 * inputs, outputs)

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
        from sklearn.tree import ExtraTreeRegressor  # predicting does not need it

        rows, inputs = X.shape
        outputs = self.count_outputs(y, loss)
        targets = indicators(y, outputs)
        tried_inputs = max(round(params["max_features"] * inputs), min(inputs, 2))
        tree_work = _tree_work(rows, tried_inputs, outputs)
        # A refit is the model that is kept, so it gets all the trees.
        count = int(np.clip(budget / tree_work, FEWEST_TREES, MOST_TREES)) if validation else MOST_TREES
        least_leaf = params["min_samples_leaf"] * (MEDIAN_LEAF_FACTOR if loss.is_absolute else 1)
        least_leaf = max(least_leaf, rows * outputs // MOST_VALUES)
        distinct, merged_into = _without_copies(X)
        by_column = np.asfortranarray(distinct)

        def grow(seed: int) -> Any:
            """Each tree draws its rows by weight, since a small leaf would hardly heed their weights."""
            drawn = np.arange(rows) if sample_weight is None else resampled(sample_weight, rng)
            counts = np.bincount(merged_into[drawn], minlength=len(distinct))
            sums = [np.bincount(merged_into[drawn], column, len(distinct)) for column in targets[drawn].T]
            means = np.column_stack(sums) / counts.clip(min=1)[:, None]
            tree = ExtraTreeRegressor(max_features=tried_inputs, min_samples_leaf=least_leaf, random_state=seed)
            return tree.fit(by_column, means, counts, check_input=False).tree_

        trees = [grow(seed) for seed in rng.integers(2**31, size=count)]
        if loss.is_absolute:
            values = np.concatenate([_leaf_medians(tree, X, y, sample_weight) for tree in trees])
        else:
            values = np.concatenate([tree.value[..., 0] for tree in trees])
        self.work = count * tree_work
        return self._read_trees(trees, values)

    def _read_trees(self, trees: list[Any], values: np.ndarray) -> Self:
        """Take scikit-learn's `trees`, whose nodes have these `values` (nodes, outputs)."""
        sizes = np.array([tree.node_count for tree in trees])
        roots = sizes.cumsum() - sizes
        within_tree = np.vstack([np.column_stack([tree.children_left, tree.children_right]) for tree in trees])
        is_leaf = within_tree[:, :1] < 0
        nodes = np.arange(len(within_tree))
        return self.set_nodes(
            roots=roots,
            firsts=np.zeros(len(trees)),
            columns=np.concatenate([tree.feature for tree in trees]).clip(0),  # a leaf's is negative
            thresholds=np.concatenate([tree.threshold for tree in trees]),
            children=np.where(is_leaf, nodes[:, None], within_tree + roots.repeat(sizes)[:, None]),
            values=values * is_leaf / len(trees),
            width=values.shape[1],
        )

    def predict_raw(self, X: np.ndarray) -> np.ndarray:
        means = self.sums(X)
        if self.width == 1:
            return means.T
        return np.log(means + np.float32(FLOOR / self.width)).T


def _without_copies(X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rows that count towards a leaf's least size, and (rows,) the one that each row of `X` is merged into.

    Copies of a row are merged, or they could fill a leaf by themselves. But where the inputs' values allow fewer
    combinations than there are rows, different rows must look alike, and each of them counts.
    """
    distinct, merged_into = np.unique(X, axis=0, return_inverse=True)
    if len(distinct) < len(X):
        combinations = math.prod(len(np.unique(column)) for column in distinct.T)
        if combinations < len(X):
            return X, np.arange(len(X))
    return distinct, merged_into


def _tree_work(rows: int, tried_inputs: float, outputs: int) -> float:
    return 1.2e-3 + rows * np.log2(rows + 1) * (8e-8 + 1.2e-8 * outputs + 7e-9 * tried_inputs)


def _leaf_medians(tree: Any, X: np.ndarray, y: np.ndarray, sample_weight: np.ndarray | None) -> np.ndarray:
    """(nodes, 1) the weighted median of `y` in each leaf. Splitting by absolute error would be far slower."""
    leaves = tree.apply(np.ascontiguousarray(X, np.float32))
    weights = or_ones(sample_weight, len(leaves))
    order = np.lexsort((y, leaves))
    totals = np.bincount(leaves, weights, tree.node_count)
    middles = weights[order].cumsum().searchsorted(totals.cumsum() - totals / 2)
    return y[order].take(middles, mode="clip")[:, None]
