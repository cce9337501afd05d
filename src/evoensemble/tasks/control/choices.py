"""Actions that are one choice or several: Discrete, MultiDiscrete and MultiBinary, with their masks.

An action has *parts*, each of which takes one of a few values. A network has an output for each value of each part,
part after part, and each part takes the allowed value whose output is largest.
"""

import reprlib
from collections.abc import Mapping
from itertools import pairwise
from typing import Any, Self

import numpy as np
from gymnasium import spaces

from evoensemble.utils.errors import UserError

MASK_KEY = "action_mask"
"""Where Gymnasium's environments put a mask in their `info`."""
FORCED_OFF = 0
FORCED_ON = 1
"""In Gymnasium's mask for MultiBinary, where 2 leaves a part free."""


class Choices:
    """The values that each part of an action can take.

    Parameters
    ----------
    bounds : ndarray of shape (2, *action_shape)
        Each part's lowest and highest value, in the type of an action.

    Attributes
    ----------
    outputs : int
        The values of all parts together.
    parts : list of slice
        Each part's outputs.
    """

    def __init__(self, bounds: np.ndarray) -> None:
        self.bounds = bounds
        self.shape = bounds.shape[1:]
        self.lowest, highest = bounds.reshape(2, -1).astype(np.int64)
        self._counts = highest - self.lowest + 1
        self._edges = np.concatenate([[0], self._counts.cumsum()])
        self.outputs = int(self._edges[-1])
        self.parts = [slice(start, stop) for start, stop in pairwise(self._edges.tolist())]

    @classmethod
    def of(cls, space: spaces.Space) -> Self | None:
        """None if the space is not one of choices."""
        if isinstance(space, spaces.Discrete):
            return cls(np.array([space.start, space.start + space.n - 1], np.int64))
        if isinstance(space, spaces.MultiDiscrete):
            return cls(np.array([space.start, space.start + space.nvec - 1], space.dtype))
        if isinstance(space, spaces.MultiBinary):
            return cls(np.array([np.zeros(space.shape), np.ones(space.shape)], space.dtype))
        return None

    def pick(self, outputs: np.ndarray, allowed: np.ndarray | None = None) -> np.ndarray:
        """(rows, *action_shape) actions, from `outputs` and `allowed` (rows, outputs).

        A part with no allowed value takes its lowest, as Gymnasium's `sample` does.
        """
        if allowed is not None:
            outputs = np.where(allowed, outputs, -np.inf)
        positions = np.empty((len(outputs), len(self.parts)), np.int64)
        for number, part in enumerate(self.parts):
            positions[:, number] = outputs[:, part].argmax(axis=1)
        return (positions + self.lowest).astype(self.bounds.dtype).reshape(len(outputs), *self.shape)

    def one_hot(self, actions: np.ndarray) -> np.ndarray:
        """(rows, outputs) with a 1 for the value that each part of `actions` (rows, *action_shape) has."""
        positions = actions.reshape(len(actions), -1).astype(np.int64) - self.lowest + self._edges[:-1]
        encoded = np.zeros((len(actions), self.outputs))
        np.put_along_axis(encoded, positions, 1, axis=1)
        return encoded

    def allowed(self, mask: Any) -> np.ndarray:
        """(outputs,) booleans, from a mask as Gymnasium's `sample` takes it, or with its parts end to end.

        None allows everything. For parts that are on or off, a boolean for each says whether it may be on.
        """
        if mask is None:
            return np.ones(self.outputs, bool)
        flat = _flatten(mask)
        if flat.dtype.kind in "biuf":
            if len(flat) == self.outputs:
                return flat != 0
            if len(flat) == len(self.parts) and self.shape and (self._counts == 2).all():
                may_be_off = np.ones(len(flat), bool) if flat.dtype == bool else flat != FORCED_ON
                return np.column_stack([may_be_off, flat != FORCED_OFF]).ravel()
        raise UserError(
            f"The action mask {reprlib.repr(mask)} does not fit the actions. It needs {self.outputs} entries: a 1 for "
            "each choice that is allowed, and a 0 for each that is not."
        )


def mask_in(info: Any) -> Any:
    """The action mask in a step's `info`, or None."""
    return info.get(MASK_KEY) if isinstance(info, Mapping) else None


def _flatten(mask: Any) -> np.ndarray:
    """The parts of a MultiDiscrete mask may differ in length, and be nested."""
    if isinstance(mask, tuple | list) and len(mask) and not np.isscalar(mask[0]):
        return np.concatenate([_flatten(part) for part in mask])
    return np.ravel(mask)
