"""The two kinds of feature, as plain data. Neither knows of the target."""

import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

Token = int | float | str
"""A column's position, a constant, or one of `OPERATORS`."""
Tree = tuple[Token, ...]
"""In postfix order, so that `(0, 1, "+", 2.5, "*")` is 2.5 times the sum of the first two columns."""
OPERATORS = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv}
PRECEDENCE = {"+": 1, "-": 1, "*": 2, "/": 2}
LEAF_PRECEDENCE = 3


@dataclass(frozen=True)
class Formula:
    """Arithmetic on numeric columns, in the user's units. Models read it by rank, so x / 0 is simply the highest."""

    tree: Tree

    def compute(self, column: Callable[[int], Any]) -> Any:
        """Its value, in whatever type `column` gives for a position: an array, or a tensor of a graph."""
        stack: list[Any] = []
        for token in self.tree:
            if isinstance(token, str):
                right = stack.pop()
                stack.append(OPERATORS[token](stack.pop(), right))
            else:
                stack.append(column(token) if isinstance(token, int) else token)
        return stack.pop()

    def values(self, columns: np.ndarray) -> np.ndarray:
        """(rows,) float64 from `columns` (rows, columns). It is NaN where a column is missing, and for 0 / 0."""
        with np.errstate(all="ignore"):
            return self.compute(lambda position: columns[:, position].astype(np.float64))

    def text(self, names: Sequence[str]) -> str:
        """With the `names` of the columns, and only the brackets that it needs."""
        stack: list[tuple[str, int]] = []
        for token in self.tree:
            if not isinstance(token, str):
                stack.append((_quoted(names[token]) if isinstance(token, int) else f"{token:g}", LEAF_PRECEDENCE))
                continue
            right, right_precedence = stack.pop()
            left, left_precedence = stack.pop()
            if left_precedence < PRECEDENCE[token]:
                left = f"({left})"
            if right_precedence < PRECEDENCE[token] or (right_precedence == PRECEDENCE[token] and token in "-/"):
                right = f"({right})"
            stack.append((f"{left} {token} {right}", PRECEDENCE[token]))
        return stack.pop()[0]


class KeyPart(NamedTuple):
    """One column of a key.

    Attributes
    ----------
    column : int
    levels : int
        A category's number of values, and 0 for a numeric column.
    edges : tuple of float
        Where a numeric column is cut into bins. A value at an edge is in the bin above it.
    """

    column: int
    levels: int
    edges: tuple[float, ...] = ()

    @property
    def size(self) -> int:
        """The number of its codes, of which 0 is for a missing number or an unseen category."""
        return 1 + (self.levels or len(self.edges) + 1)

    def codes(self, columns: np.ndarray) -> np.ndarray:
        """(rows,) int64, from `columns` (rows, columns)."""
        values = columns[:, self.column]
        if self.levels:
            return values.astype(np.int64) + 1
        return np.where(np.isnan(values), 0, np.searchsorted(self.edges, values, "right") + 1)


@dataclass(frozen=True)
class Key:
    """A few columns that put rows in groups. Models read how common a row's group is, and its mean target."""

    parts: tuple[KeyPart, ...]

    def values(self, columns: np.ndarray) -> np.ndarray:
        """(rows,) int64: a number for each combination of the parts' codes."""
        keys = np.zeros(len(columns), np.int64)
        for part in self.parts:
            keys = keys * part.size + part.codes(columns)
        return keys

    def text(self, names: Sequence[str]) -> str:
        """With the `names` of the columns."""
        parts = [
            _quoted(names[part.column]) + ("" if part.levels else f" in {len(part.edges) + 1} bins")
            for part in self.parts
        ]
        return f"mean target by {', '.join(parts)}"


Feature = Formula | Key


def feature_content(feature: Feature) -> dict[str, Any]:
    """As plain values, for a file."""
    if isinstance(feature, Formula):
        return {"kind": "formula", "tree": list(feature.tree)}
    return {"kind": "key", "parts": [[part.column, part.levels, np.array(part.edges)] for part in feature.parts]}


def feature_from_content(content: dict[str, Any]) -> Feature:
    """The inverse of `feature_content`."""
    if content["kind"] == "formula":
        return Formula(tuple(content["tree"]))
    return Key(tuple(KeyPart(column, levels, tuple(edges.tolist())) for column, levels, edges in content["parts"]))


def _quoted(name: str) -> str:
    """A name that could be misread as a number or as arithmetic goes in backticks, as in pandas' `eval`."""
    return name if name.isidentifier() else f"`{name}`"
