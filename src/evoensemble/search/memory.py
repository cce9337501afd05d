"""A heuristic's memory as a checkpoint holds it. JSON alone would bring a tuple back as a list, and a key as text."""

from typing import Any

import numpy as np

CONTAINERS = {"list": list, "tuple": tuple, "set": set, "dict": dict}


def stored(value: Any) -> Any:
    if type(value) in CONTAINERS.values():
        return [type(value).__name__, [stored(item) for item in (value.items() if type(value) is dict else value)]]
    if isinstance(value, np.generic):
        return ["scalar", stored(np.asarray(value))]
    if type(value) in (type(None), bool, int, float, str) or (type(value) is np.ndarray and value.dtype != object):
        return value
    raise TypeError(type(value).__name__)


def restored(value: Any) -> Any:
    if not isinstance(value, list):
        return value
    kind, content = value
    return content[()] if kind == "scalar" else CONTAINERS[kind](map(restored, content))
