"""The probability from which the second of two classes is predicted."""

from numbers import Real
from typing import Any

import numpy as np

from evoensemble.utils.errors import UserError

TUNED = "tuned"
"""Asks `fit` for the threshold that is best out of fold."""


def checked_threshold(threshold: Any, outputs: int) -> float | None:
    if threshold is None:
        return None
    need_two_classes(outputs)
    if isinstance(threshold, bool) or not (isinstance(threshold, Real) and 0 <= float(threshold) <= 1):
        raise UserError(f"`threshold`: {threshold!r} is not valid. It should be a probability from 0 to 1.")
    return float(threshold)


def need_two_classes(outputs: int) -> None:
    if outputs != 2:
        found = "is a number" if outputs == 1 else f"has {outputs}"
        raise UserError(f"`threshold` needs a target of two classes, and this one {found}. Leave it out.")


def decisions(chances: np.ndarray, threshold: float | None) -> np.ndarray:
    """(rows,) classes, from `chances` (rows, classes)."""
    return chances.argmax(axis=1) if threshold is None else (chances[:, 1] >= threshold).astype(np.int64)
