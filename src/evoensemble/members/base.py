"""What every kind of member offers, so that whatever makes members need not know what combines them."""

from typing import Any, Protocol, Self

import numpy as np

from evoensemble.data.rows import Rows
from evoensemble.metrics.votes import Vote
from evoensemble.utils.catalogue import MEMBERS
from evoensemble.utils.plugins import find


class Members(Protocol):
    """Networks or agents, in a fixed order."""

    @property
    def kind(self) -> str:
        """Names the class in stored files: one of the catalogue's."""

    @property
    def vote(self) -> Vote: ...

    def __len__(self) -> int: ...

    def outputs(self, features: np.ndarray, row_ids: np.ndarray | None = None, threads: int = 1) -> np.ndarray:
        """(members, outputs, rows) float32: an output for each class, or one for a standardised number.

        Networks read `features` (rows, features); stored predictions look the `row_ids` up, and so do
        cross-validated networks, to tell which of them never saw a row.
        """

    def take(self, positions: np.ndarray) -> Self:
        """The members at these positions, in that order."""

    def join(self, other: Self) -> Self:
        """These members, followed by those of `other`."""

    def content(self) -> dict[str, Any]:
        """Everything `from_content` needs, as JSON-like values and arrays."""

    @classmethod
    def from_content(cls, content: dict[str, Any]) -> Self: ...


def reads_columns(reader: object) -> bool:
    """Whether it takes the rows' columns as they come, in place of the encoded features."""
    return getattr(reader, "reads_columns", False)


def outputs_on(members: Members, rows: Rows, threads: int = 1) -> np.ndarray:
    """(members, outputs, rows). For a row that some of a member's folds learnt from, another fold answers."""
    return members.outputs(rows.raw if reads_columns(members) else rows.features, rows.row_ids, threads)


def pack(members: Members) -> dict[str, Any]:
    return {"kind": members.kind} | members.content()


def unpack(content: dict[str, Any]) -> Members:
    """Only the kind that is stored is imported, and a file can name no other class than these."""
    return find(MEMBERS[content["kind"]]).from_content(content)
