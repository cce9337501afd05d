"""Finished ensembles as ONNX graphs, which run without this package.

Each module mirrors one part of a model. They are given the parts, and know nothing of the models' classes.
"""

from importlib.util import find_spec

from evoensemble.utils.errors import UserError


def require_onnx() -> None:
    """Call it before importing any other module here, since they need an optional package."""
    if not find_spec("onnx"):
        raise UserError("Exporting needs the onnx package. Install evoensemble with its `onnx` extra.")
