"""Opening a model file."""

from typing import TYPE_CHECKING, Any, TypeAlias, cast

from evoensemble.data.background import Background
from evoensemble.ensemble.combiners.vote import Combiner
from evoensemble.ensemble.pool import without_training_rows
from evoensemble.members.base import Members, unpack
from evoensemble.storage.container import MISFIT
from evoensemble.storage.formats import MODEL
from evoensemble.storage.records import Description
from evoensemble.utils.catalogue import POLICY
from evoensemble.utils.errors import UserError
from evoensemble.utils.files import PathLike
from evoensemble.utils.plugins import find

if TYPE_CHECKING:
    from evoensemble.models.classifier import ClassificationModel
    from evoensemble.models.policy import Policy
    from evoensemble.models.regressor import RegressionModel

AnyModel: TypeAlias = "ClassificationModel | RegressionModel | Policy"


def load(path: PathLike) -> AnyModel:
    """Open a saved ensemble, from this release or any earlier one.

    The file holds only arrays and JSON, and no code in it is run. A model with a family of your own needs that
    family's module to be imported already, or named in the environment variable `EVOENSEMBLE_FAMILIES`.

    Parameters
    ----------
    path : str or Path
        A file from `evoensemble fit`, from a model's `save`, or from a study.

    Returns
    -------
    ClassificationModel, RegressionModel or Policy
        The first two have `predict`, and `predict_proba` or `predict_interval`. A policy is called with an observation.
    """
    content = MODEL.load(path)
    try:
        members = unpack(content["members"])
        combiner = Combiner.from_content(content["combiner"])
        model = assemble(members, combiner, cast(Description, content))
    except MISFIT:
        raise UserError(f"{path} is damaged: its parts do not fit together. Restore it, or make it again.") from None
    if hasattr(model.members, "open_user_families"):
        model.members.open_user_families()
    return model


def assemble(members: Members, combiner: Combiner, description: Description) -> AnyModel:
    """Make a model of its parts. `description` is that of the split or the environment which the members come from."""
    model = _model_class(description["task"]).assembled(without_training_rows(members), combiner, description)
    if getattr(members, "shape", None) != model.shape or combiner.weights.shape != (len(members),):
        raise ValueError("the members do not fit their inputs, outputs or weights")
    if "background" in description:
        model.background = Background(description["background"])
    return model


def _model_class(task: str) -> Any:
    """Only the one that is needed is imported, so that a table's model starts without Gymnasium."""
    if task == "classification":
        from evoensemble.models.classifier import ClassificationModel

        return ClassificationModel
    if task == "regression":
        from evoensemble.models.regressor import RegressionModel

        return RegressionModel
    if task == "control":
        return find(POLICY)
    raise ValueError(f"there is no task {task!r}")
