"""Opening a model file."""

from typing import TYPE_CHECKING, Any

import numpy as np

from evoensemble.core.errors import UserError
from evoensemble.core.members import Members, unpack
from evoensemble.core.plugins import find
from evoensemble.data.preprocessing import Preprocessing
from evoensemble.ensembling.voting import Combiner
from evoensemble.models.classifier import Model
from evoensemble.storage.files import PathLike
from evoensemble.storage.formats import MODEL

if TYPE_CHECKING:
    from evoensemble.tasks.control.policy import Policy


def load(path: PathLike) -> "Model | Policy":
    """A saved ensemble: a classifier with `predict` and `predict_proba`, or a policy to call with an observation.

    The file holds only arrays and JSON, and no code in it is run.
    """
    content = MODEL.load(path)
    try:
        return assemble(unpack(content["members"]), Combiner(**content["combiner"]), content)
    except (KeyError, IndexError, TypeError, ValueError, AttributeError):
        raise UserError(f"{path} is damaged: its parts do not fit together. Restore it, or make it again.") from None


def assemble(members: Members, combiner: Combiner, description: dict[str, Any]) -> "Model | Policy":
    """`description` is that of the split or the arena which the members come from."""
    if "arena" in description:
        arena = find("evoensemble.tasks.control.arena:Arena").from_content(description["arena"])
        model, shape = (
            find("evoensemble.tasks.control.policy:Policy")(members, combiner, arena),
            (len(arena.spread), arena.outputs),
        )
    else:
        preprocessing, classes = (
            Preprocessing.from_content(description["preprocessing"]),
            np.array(description["classes"]),
        )
        model, shape = (
            Model(members, combiner, preprocessing, classes, description["target"]),
            (len(preprocessing.names), len(classes)),
        )
    if getattr(members, "shape", None) != shape or combiner.weights.shape != (len(members),):
        raise ValueError("the members do not fit their inputs, outputs or weights")
    return model
