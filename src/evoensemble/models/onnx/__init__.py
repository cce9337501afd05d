"""Finished ensembles as ONNX files, which run without this package."""

from importlib.util import find_spec
from typing import TYPE_CHECKING

from evoensemble.utils.errors import UserError
from evoensemble.utils.files import PathLike

if TYPE_CHECKING:
    from evoensemble.models.policy import Policy
    from evoensemble.models.table import TableModel


def to_onnx(model: "TableModel | Policy", path: PathLike) -> None:
    """Write the whole of `model`, from the raw columns or the observation to the answer."""
    if not find_spec("onnx"):
        raise UserError("Exporting needs the onnx package. Install evoensemble with its `onnx` extra.")
    from evoensemble.models.onnx.export import graph_of

    graph_of(model).save(path)
