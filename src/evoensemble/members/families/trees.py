"""Decision trees as plain arrays, which are smaller and several times quicker than the libraries' own forms.

The kernels take `splits`, which is `Trees`' (columns, thresholds, children). They work on a `block` (inputs,
ROWS_AT_ONCE) of rows, and move each row's entry of `nodes` (ROWS_AT_ONCE,) from a root down to its leaf.
"""

from typing import Any, Self

import numpy as np

from evoensemble.members.families.base import BaseFamily
from evoensemble.utils.compiled import kernel
from evoensemble.utils.fastmath import use_wide_vectors

ROWS_AT_ONCE = 256
SMALL_TREE = 300
"""Up to that many nodes, it is quicker to put every split to a whole block of rows than to follow each row's path."""
PATHS_AT_ONCE = 16
"""So many rows go down a large tree side by side, so that none waits for memory."""


@kernel(inline="always")
def _split_all(block: np.ndarray, first: Any, last: Any, splits: tuple, nodes: np.ndarray) -> None:
    """Put each split in turn to all rows, and move those that are at it. A child always comes after its parent."""
    columns, thresholds, children = splits
    for node in range(first, last):
        left = children[node, 0]
        right = children[node, 1]
        here = np.uint32(node)
        if left != here:
            values = block[columns[node]]
            threshold = thresholds[node]
            for i in range(ROWS_AT_ONCE):
                child = right if values[i] > threshold else left
                current = nodes[i]
                nodes[i] = child if current == here else current


@kernel(inline="always")
def _follow_paths(block: np.ndarray, rows: int, splits: tuple, nodes: np.ndarray) -> None:
    """Move each of the first `rows` down a step at a time, until none moves."""
    columns, thresholds, children = splits
    for start in range(0, rows, PATHS_AT_ONCE):
        moved = 1
        while moved:
            moved = 0
            for i in range(np.uint32(start), np.uint32(min(start + PATHS_AT_ONCE, rows))):
                node = nodes[i]
                nodes[i] = children[node, np.uint32(block[columns[node], i] > thresholds[node])]
                moved |= nodes[i] ^ node


@kernel
def sum_leaves(
    inputs: np.ndarray, roots: np.ndarray, firsts: np.ndarray, splits: tuple, values: np.ndarray, out: np.ndarray
) -> None:
    """Add to `out` (outputs, rows) the `values` of the leaves that the rows of `inputs` reach."""
    use_wide_vectors()
    block = np.empty((inputs.shape[1], ROWS_AT_ONCE), np.float32)
    nodes = np.empty(ROWS_AT_ONCE, np.uint32)
    for start in range(0, len(inputs), ROWS_AT_ONCE):
        rows = min(ROWS_AT_ONCE, len(inputs) - start)
        for i in range(rows):
            for column in range(len(block)):
                block[column, i] = inputs[start + i, column]
        for tree in range(len(roots)):
            first = np.int64(roots[tree])
            last = np.int64(roots[tree + 1]) if tree + 1 < len(roots) else len(values)
            nodes[:] = first
            if last - first <= SMALL_TREE and rows > PATHS_AT_ONCE:
                _split_all(block, first, last, splits, nodes)
            else:
                _follow_paths(block, rows, splits, nodes)
            for output in range(values.shape[1]):
                sums = out[firsts[tree] + output, start:]
                for i in range(rows):
                    sums[i] += values[nodes[i], output]


class Trees(BaseFamily):
    """What boosting and forests share: a sum over trees, whose nodes lie end to end.

    Attributes
    ----------
    roots : ndarray of shape (trees,)
        Each tree's first node.
    firsts : ndarray of shape (trees,)
        The first of the outputs that each tree adds to.
    columns, thresholds : ndarray of shape (nodes,)
        The input that each node reads, and what it is compared with.
    children : ndarray of shape (nodes, 2)
        For a value up to the threshold, and above it. Both of a leaf's are the leaf itself.
    values : ndarray of shape (nodes, outputs of one tree)
    width : int
        The number of outputs.
    """

    may_use_blas = False
    stored_attributes = ("roots", "firsts", "columns", "thresholds", "children", "values", "width")

    def set_nodes(
        self,
        *,
        roots: np.ndarray,
        firsts: np.ndarray,
        columns: np.ndarray,
        thresholds: np.ndarray,
        children: np.ndarray,
        values: np.ndarray,
        width: int,
    ) -> Self:
        """Take the attributes, in the types that the kernel needs."""
        self.roots = np.array(roots, np.uint32)
        self.firsts = np.array(firsts, np.uint32)
        self.columns = np.array(columns, np.uint32)
        # Rounded downwards, so that each float32 input falls on the same side as before.
        nearest = thresholds.astype(np.float32)
        self.thresholds = np.where(nearest > thresholds, np.nextafter(nearest, np.float32(-np.inf)), nearest)
        self.children = np.array(children, np.uint32, order="C")
        self.values = np.array(values, np.float32, order="C")
        self.width = width
        return self

    def sums(self, X: np.ndarray) -> np.ndarray:
        """(outputs, rows) the sum of the leaves that each row reaches."""
        if self.columns.max() >= X.shape[1]:
            raise ValueError("the trees do not fit their inputs")
        out = np.zeros((self.width, len(X)), np.float32)
        splits = (self.columns, self.thresholds, self.children)
        sum_leaves(X, self.roots, self.firsts, splits, self.values, out)
        return out

    def to_dict(self) -> dict[str, Any]:
        """A child is stored as the step to it, which compresses far better."""
        steps = self.children - np.arange(len(self.children))[:, None]
        return super().to_dict() | {"children": steps.astype(np.uint32)}

    @classmethod
    def from_dict(cls, state: dict[str, Any]) -> Self:
        """The indices are checked, since the kernel trusts them. It ends because an unsigned step cannot lead back."""
        nodes = len(state["columns"])
        children = state["children"].astype(np.uint32) + np.arange(nodes)[:, None]
        trees = cls().set_nodes(**state | {"children": children})
        lengths_agree = len(trees.thresholds) == len(trees.values) == nodes and len(trees.roots) == len(trees.firsts)
        if not lengths_agree or children.shape != (nodes, 2) or max(children.max(), trees.roots.max()) >= nodes:
            raise ValueError("the trees' nodes do not fit together")
        if int(trees.firsts.max()) + trees.values.shape[1] > trees.width:
            raise ValueError("the trees do not fit their outputs")
        return trees
