"""What every kind of member offers, so that whatever makes members need not know what combines them."""

from typing import Any, Literal, Protocol, Self

import numpy as np

from evoensemble.utils.catalogue import MEMBERS
from evoensemble.utils.plugins import find

Vote = Literal["sum", "mean", "share", "total", "average"]
"""How weighted outputs become an answer. Probabilities are the softmax of their `sum`, or of their `mean`; or, where
the outputs are already probabilities or one-hot labels, each class's `share` of the weight. A number is the `total` of
members that each add a part of it, or else their `average`."""
SUMMED, NUMERIC = ("sum", "total"), ("total", "average")


class Members(Protocol):
    """Networks or agents, in a fixed order."""

    @property
    def kind(self) -> str:
        """Names the class in stored files: one of the catalogue's."""

    @property
    def vote(self) -> Vote: ...

    def __len__(self) -> int: ...

    def outputs(self, features: np.ndarray, numbers: np.ndarray | None = None, threads: int = 1) -> np.ndarray:
        """(members, outputs, rows) float32: an output for each class, or one for a standardised number.

        Networks read `features` (rows, features); stored predictions look the row `numbers` up, and so do
        cross-validated networks, to tell which of them never saw a row.
        """

    def take(self, positions: np.ndarray) -> Self: ...

    def join(self, other: Self) -> Self: ...

    def content(self) -> dict[str, Any]:
        """Everything `from_content` needs, as JSON-like values and arrays."""

    @classmethod
    def from_content(cls, content: dict[str, Any]) -> Self: ...


def reads_columns(reader: object) -> bool:
    """Whether it takes the rows' columns as they come, in place of the encoded features."""
    return getattr(reader, "reads_columns", False)


def pack(members: Members) -> dict[str, Any]:
    return {"kind": members.kind} | members.content()


def unpack(content: dict[str, Any]) -> Members:
    """Only the kind that is stored is imported, and a file can name no other class than these."""
    return find(MEMBERS[content["kind"]]).from_content(content)
