"""Opening a model file."""

from typing import TYPE_CHECKING, cast

from evoensemble.ensemble.combiners.vote import Combiner
from evoensemble.ensemble.pool import without_training_rows
from evoensemble.members.base import Members, unpack
from evoensemble.storage.formats import MODEL
from evoensemble.storage.records import Description
from evoensemble.tasks.base import kind_described
from evoensemble.utils.errors import UserError
from evoensemble.utils.files import PathLike
from evoensemble.utils.plugins import find

if TYPE_CHECKING:
    from evoensemble.models.classifier import Model
    from evoensemble.models.policy import Policy
    from evoensemble.models.regressor import RegressionModel

MODELS = {
    "classification": "evoensemble.models.classifier:Model",
    "regression": "evoensemble.models.regressor:RegressionModel",
    "control": "evoensemble.models.policy:Policy",
}
"""For each kind of task, the class of its models. It is found by name, so that a table's model loads no Gymnasium."""


def load(path: PathLike) -> "Model | RegressionModel | Policy":
    """A saved ensemble: a classifier, a regressor, or a policy to call with an observation.

    The first two have `predict`, and `predict_proba` or `predict_interval`.
    The file holds only arrays and JSON, and no code in it is run.
    """
    content = MODEL.load(path)
    try:
        members, combiner = unpack(content["members"]), Combiner.from_content(content["combiner"])
        return assemble(members, combiner, cast(Description, content))
    except (KeyError, IndexError, TypeError, ValueError, AttributeError):
        raise UserError(f"{path} is damaged: its parts do not fit together. Restore it, or make it again.") from None


def assemble(members: Members, combiner: Combiner, description: Description) -> "Model | RegressionModel | Policy":
    """`description` is that of the split or the environment spec which the members come from."""
    model_class = find(MODELS[kind_described(description).name])
    model = model_class.assembled(without_training_rows(members), combiner, description)
    if getattr(members, "shape", None) != model.shape or combiner.weights.shape != (len(members),):
        raise ValueError("the members do not fit their inputs, outputs or weights")
    return model
