"""Observation spaces as plain values, which a model file can hold, and the scaling of observations."""

from typing import Any

import numpy as np
from gymnasium import spaces

from evoensemble.utils.errors import UserError

SMALLEST_SPREAD = 0.01
"""In Gymnasium's own tasks, whose units are such that a smaller variation means little."""
SHARE_OF_RANGE = 0.01
"""The most that the spread of a constant reading may be, as a share of the range that its space declares."""
ROUNDING_ERROR = 4 * np.finfo(np.float64).eps
"""A reading that varies by no more than this share of its size is constant."""
COARSEST_ROUNDING = 1e-3
"""The share of a reading's spread that single precision may lose."""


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


def measure_scaling(readings: np.ndarray, ranges: np.ndarray, has_known_units: bool) -> tuple[np.ndarray, np.ndarray]:
    """Find the centre and spread of each reading, from its finite values.

    Parameters
    ----------
    readings : ndarray of shape (steps, inputs)
        What random play observed.
    ranges : ndarray of shape (inputs,)
        The distance between each reading's declared bounds, which may be infinite.
    has_known_units : bool
        Whether `SMALLEST_SPREAD` applies. Otherwise, a change of units leaves the standardised readings as they are.

    Returns
    -------
    centre, spread : ndarray of shape (inputs,)
    """
    is_finite = np.isfinite(readings)
    counts = np.maximum(is_finite.sum(axis=0), 1)
    centre = np.where(is_finite, readings, 0).sum(axis=0) / counts
    filled = np.where(is_finite, readings, centre)
    spread = np.sqrt(np.square(filled - centre).sum(axis=0) / counts)
    if has_known_units:
        return centre, np.maximum(spread, SMALLEST_SPREAD)

    lowest = readings.min(axis=0, where=is_finite, initial=np.inf)
    highest = readings.max(axis=0, where=is_finite, initial=-np.inf)
    varies = highest - lowest > ROUNDING_ERROR * np.abs(centre)
    # A reading that random play leaves constant may move under a better policy, so its spread has to be guessed.
    # The guess errs on the small side: an input that is too large is still seen, and one that is too small is not.
    typical_spread = np.median(spread[varies]) if varies.any() else SMALLEST_SPREAD
    guess = np.minimum(typical_spread, np.where(ranges > 0, SHARE_OF_RANGE * ranges, np.inf))
    return centre, np.where(varies, spread, guess)


def needed_dtype(readings: np.ndarray, centre: np.ndarray, spread: np.ndarray) -> str:
    """`float32`, or `float64` if single precision would blur one of `readings` (steps, inputs), such as a timestamp."""
    if np.can_cast(readings.dtype, np.float32):
        return "float32"
    with np.errstate(over="ignore", invalid="ignore"):  # beyond the range of float32, the spacing is NaN
        spacing = np.spacing((np.abs(centre) + spread).astype(np.float32))
    return "float32" if np.all(spacing <= COARSEST_ROUNDING * spread) else "float64"
