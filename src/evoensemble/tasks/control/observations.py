"""Observation spaces as plain values, which a model file can hold."""

from typing import Any

import numpy as np
from gymnasium import spaces

from evoensemble.utils.errors import UserError


def layout_of(space: spaces.Space) -> Any:
    if isinstance(space, spaces.Dict):
        return {"dict": [[key, layout_of(part)] for key, part in space.items()]}
    if isinstance(space, spaces.Tuple):
        return {"tuple": [layout_of(part) for part in space]}
    if isinstance(space, spaces.Discrete):
        return {"discrete": [int(space.n), int(space.start)]}
    if isinstance(space, spaces.MultiDiscrete):
        return {"multi_discrete": [space.nvec.tolist(), space.start.tolist()]}
    if isinstance(space, spaces.Box | spaces.MultiBinary):
        return None
    raise UserError(
        f"gym: observations in {space} are not supported. Wrap the environment to give arrays or Discrete values."
    )


def space_of(layout: Any) -> spaces.Space:
    if layout is None:
        return spaces.Box(-np.inf, np.inf, dtype=np.float64)  # flattening reads only its type
    ((kind, parts),) = layout.items()
    if kind == "dict":
        return spaces.Dict([(key, space_of(part)) for key, part in parts])
    if kind == "tuple":
        return spaces.Tuple(map(space_of, parts))
    space = spaces.Discrete if kind == "discrete" else spaces.MultiDiscrete
    return space(parts[0], start=parts[1])
