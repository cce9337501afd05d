"""Which of two classes is the positive one: the one that thresholds, curves and calibration are about."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from evoensemble.data.parsing.labels import number_in, respelt
from evoensemble.utils.errors import UserError, listed

AFFIRMATIVES = ("true", "yes")
OPPOSITE_INITIALS = {"t": "f", "y": "n"}
"""A lone letter means true or yes only beside its opposite: of the classes `x` and `y`, neither does."""


def default_positive(classes: Sequence[str], labels: np.ndarray, weights: np.ndarray | None = None) -> int:
    """The position of the class that means 1, true or yes, or else of the rarer one.

    Parameters
    ----------
    classes : sequence of two names
    labels : ndarray of shape (rows,)
        Positions in `classes`.
    weights : ndarray of shape (rows,), optional
        They settle a tie in the number of rows. If the tie remains, the second class is positive.
    """
    first, second = [name.strip().casefold() for name in classes]
    is_affirmative = [_is_affirmative(first, second), _is_affirmative(second, first)]
    if sum(is_affirmative) == 1:
        return is_affirmative.index(True)
    row_counts = np.bincount(labels, minlength=2)
    total_weights = np.bincount(labels, weights, minlength=2)
    for totals in (row_counts, total_weights):
        if not math.isclose(totals[0], totals[1]):
            return int(totals.argmin())
    return 1


def _is_affirmative(name: str, other: str) -> bool:
    return name in AFFIRMATIVES or number_in(name) == 1 or OPPOSITE_INITIALS.get(name) == other


def named_positive(pos_label: Any, classes: Sequence[str]) -> int:
    """The position of the class that a user names, in any type: the number 1 names the class "1.0"."""
    require_two_classes("pos_label", len(classes))
    names = list(classes)
    (name,) = respelt(pd.Series([str(pos_label)], dtype="str"), names)
    if name not in names:
        raise UserError(f"`pos_label`: {str(pos_label)!r} is not a class of the target. Give one of {listed(names)}.")
    return names.index(name)


def require_two_classes(setting: str, class_count: int) -> None:
    """Refuse a `setting` that only means something for two classes. A numeric target counts as fewer."""
    if class_count != 2:
        found = "is a number" if class_count < 2 else f"has {class_count}"
        raise UserError(f"`{setting}` needs a target of two classes, and this one {found}. Leave it out.")
