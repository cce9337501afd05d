"""The pool: what makers of members write, and what combiners read."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np

from evoensemble.data.rows import Rows
from evoensemble.ensemble.combiners.vote import Combiner
from evoensemble.members.base import Members, pack, reads_columns, unpack
from evoensemble.storage.formats import POOL
from evoensemble.storage.records import Content, Description, Record
from evoensemble.utils.files import PathLike


@dataclass(frozen=True)
class Pool:
    members: Members
    description: Description
    held_out: np.ndarray | None = None
    """Positions of the training rows that no gradient saw."""
    record: Record = field(default_factory=Record)
    """What it was made from, and at what cost."""

    def save(self, path: PathLike) -> None:
        POOL.save(path, vars(self) | {"members": pack(self.members)})

    @classmethod
    def load(cls, path: PathLike) -> Self:
        content = POOL.load(path)
        return cls(unpack(content.pop("members")), **content)


def selection_rows(train: Rows, validation: Rows | None, held_out: np.ndarray | None) -> Rows:
    """The validation rows; failing those, the training rows that no gradient saw; failing those, all training rows."""
    if validation is not None and len(validation):
        return validation
    return train if held_out is None else train.take(held_out)


def without_training_rows(members: Members) -> Members:
    """As a finished model has them. In a pool, cross-validated members remember which rows they were scored on."""
    return members.for_new_rows() if hasattr(members, "for_new_rows") else members


def model_content(members: Members, combiner: Combiner, description: Description) -> Content:
    """What a table's model file holds. The rarer categories can be thousands, so they stay only where they are read."""
    preprocessing = description["preprocessing"] | ({} if reads_columns(members) else {"rarer": None})
    members = without_training_rows(members)
    return {"members": pack(members), "combiner": combiner.content(), **description, "preprocessing": preprocessing}
