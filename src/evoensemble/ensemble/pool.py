"""The pool: the members that a search leaves behind, from which an ensemble is selected."""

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
    """Members to select from, and what is needed to make a model of them.

    Attributes
    ----------
    members : Members
    description : Description
        What they were trained on: a table's preprocessing and target, or a control task's environment.
    held_out : ndarray of shape (rows,), optional
        Positions of the training rows that no member was fitted to.
    record : Record
        What the pool was made from, and at what cost.
    """

    members: Members
    description: Description
    held_out: np.ndarray | None = None
    record: Record = field(default_factory=Record)

    def save(self, path: PathLike) -> None:
        POOL.save(path, vars(self) | {"members": pack(self.members)})

    @classmethod
    def load(cls, path: PathLike) -> Self:
        content = POOL.load(path)
        members = unpack(content.pop("members"))
        return cls(members, **content)


def selection_rows(train: Rows, validation: Rows | None, held_out: np.ndarray | None) -> Rows:
    """The rows to select on: the validation rows, or else the `held_out` training rows, or else all training rows."""
    if validation is not None and len(validation):
        return validation
    return train if held_out is None else train.take(held_out)


def without_training_rows(members: Members) -> Members:
    """The members as a model has them. In a pool, cross-validated members remember which fold each row was in."""
    return members.for_new_rows() if hasattr(members, "for_new_rows") else members


def model_content(members: Members, combiner: Combiner, description: Description) -> Content:
    """What the file of a table's model holds."""
    preprocessing = description["preprocessing"]
    if not reads_columns(members):  # only such members use the rarer categories, of which there can be thousands
        preprocessing = preprocessing | {"rarer": None}
    return {
        "members": pack(without_training_rows(members)),
        "combiner": combiner.content(),
        **description,
        "preprocessing": preprocessing,
    }
