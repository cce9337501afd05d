"""Decision trees as plain arrays, which are smaller and several times quicker than their makers' own forms."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from evoensemble.members.families.base import Family
from evoensemble.utils.compiled import kernel
from evoensemble.utils.fastmath import use_wide_vectors

ROWS_AT_ONCE, SMALL_TREE = 256, 300
"""Up to that many nodes, it is quicker to put every split to a whole block of rows than to follow each row's path."""


@kernel(inline="always")
def _split_all(block: np.ndarray, first: Any, last: Any, splits: tuple, nodes: np.ndarray) -> None:
    columns, thresholds, children = splits
    for node in range(first, last):
        left, right, here = children[node, 0], children[node, 1], np.uint32(node)
        if left != here:
            values, threshold = block[columns[node]], thresholds[node]
            for i in range(ROWS_AT_ONCE):
                child, now = right if values[i] > threshold else left, nodes[i]
                nodes[i] = child if now == here else now


@kernel(inline="always")
def _follow_paths(block: np.ndarray, splits: tuple, nodes: np.ndarray) -> None:
    """Sixteen rows go side by side, so that none waits for memory."""
    columns, thresholds, children = splits
    for start in range(0, ROWS_AT_ONCE, 16):
        moved = 1
        while moved:
            moved = 0
            for i in range(np.uint32(start), np.uint32(start + 16)):
                node = nodes[i]
                nodes[i] = children[node, np.uint32(block[columns[node], i] > thresholds[node])]
                moved |= nodes[i] ^ node


@kernel
def sum_leaves(
    inputs: np.ndarray, roots: np.ndarray, firsts: np.ndarray, splits: tuple, values: np.ndarray, out: np.ndarray
) -> None:
    """Add to `out` (outputs, rows) the `values` of the leaves that the rows of `inputs` reach."""
    use_wide_vectors()
    block, nodes = np.zeros((inputs.shape[1], ROWS_AT_ONCE), np.float32), np.empty(ROWS_AT_ONCE, np.uint32)
    for start in range(0, len(inputs), ROWS_AT_ONCE):
        rows = min(ROWS_AT_ONCE, len(inputs) - start)
        for i in range(rows):
            for column in range(len(block)):
                block[column, i] = inputs[start + i, column]
        for tree in range(len(roots)):
            first, last = np.int64(roots[tree]), np.int64(roots[tree + 1]) if tree + 1 < len(roots) else len(values)
            nodes[:] = first
            if last - first <= SMALL_TREE:
                _split_all(block, first, last, splits, nodes)
            else:
                _follow_paths(block, splits, nodes)
            for output in range(values.shape[1]):
                sums = out[firsts[tree] + output, start:]
                for i in range(rows):
                    sums[i] += values[nodes[i], output]


@dataclass(frozen=True)
class Trees(Family):
    roots: np.ndarray
    firsts: np.ndarray
    """(trees,) the first of the outputs that each adds to."""
    columns: np.ndarray
    thresholds: np.ndarray
    children: np.ndarray
    """(nodes, 2) for a value up to the threshold, and above it. Both of a leaf's are the leaf itself."""
    values: np.ndarray
    """(nodes, outputs of one tree)"""
    width: int

    @classmethod
    def of(
        cls, roots: Any, firsts: Any, columns: Any, thresholds: np.ndarray, children: Any, values: Any, width: int
    ) -> Self:
        rounded = thresholds.astype(np.float32)  # downwards, so that each float32 input falls on the same side
        rounded = np.where(rounded > thresholds, np.nextafter(rounded, np.float32(-np.inf)), rounded)
        roots, firsts, columns, children = (
            np.array(part, np.uint32, order="C") for part in (roots, firsts, columns, children)
        )
        return cls(roots, firsts, columns, rounded, children, np.array(values, np.float32, order="C"), width)

    def sums(self, inputs: np.ndarray) -> np.ndarray:
        if self.columns.max() >= inputs.shape[1]:
            raise ValueError("the trees do not fit their inputs")
        out = np.zeros((self.width, len(inputs)), np.float32)
        sum_leaves(inputs, self.roots, self.firsts, (self.columns, self.thresholds, self.children), self.values, out)
        return out

    def content(self) -> dict[str, Any]:
        """A child is stored as the step to it, which compresses far better."""
        return vars(self) | {"children": (self.children - np.arange(len(self.children))[:, None]).astype(np.uint32)}

    @classmethod
    def from_content(cls, content: dict[str, Any]) -> Self:
        """The kernel trusts its indices, and ends only because no step leads back."""
        nodes = len(content["columns"])
        children = content["children"].astype(np.uint32) + np.arange(nodes)[:, None]
        trees = cls.of(**content | {"children": children})
        fits = len(trees.thresholds) == len(trees.values) == nodes and len(trees.roots) == len(trees.firsts)
        if not fits or children.shape != (nodes, 2) or max(children.max(), trees.roots.max()) >= nodes:
            raise ValueError("the trees' nodes do not fit together")
        if int(trees.firsts.max()) + trees.values.shape[1] > trees.width:
            raise ValueError("the trees do not fit their outputs")
        return trees
