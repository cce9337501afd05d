"""What the estimators make of `sample_weight` and `class_weight`."""

from collections.abc import Mapping
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.utils import _safe_indexing, check_consistent_length

from evoensemble.data.class_weights import class_weights
from evoensemble.data.parsing.numerals import LARGEST
from evoensemble.data.weights import evened, or_ones, part_of
from evoensemble.estimators.inputs import checked_target
from evoensemble.utils.errors import UserError


class Counted(NamedTuple):
    """The arguments of `fit`, less the rows of weight 0, so that those leave no trace."""

    rows: Any
    y: Any
    groups: Any
    weights: np.ndarray | None
    kept: np.ndarray
    """Whether each of the given rows is among them."""

    def without(self, is_dropped: np.ndarray) -> "Counted":
        """Less the rows that these (rows,) booleans mark."""
        y = self.y if isinstance(self.y, pd.Series) else np.asarray(self.y)  # a series keeps its type
        groups = None if self.groups is None else np.asarray(self.groups)
        check_consistent_length(is_dropped, y, groups)
        positions = np.flatnonzero(~is_dropped)
        kept = self.kept.copy()
        kept[self.kept] = ~is_dropped
        return Counted(
            rows=_safe_indexing(self.rows, positions),
            y=_safe_indexing(y, positions),
            groups=None if groups is None else groups[positions],
            weights=part_of(self.weights, positions),
            kept=kept,
        )


def counted(
    estimator: Any, rows: Any, y: Any, groups: Any, sample_weight: Any, *, applies_class_weight: bool = True
) -> Counted:
    """The rows that count in a fit, and their weights: `sample_weight` times the estimator's `class_weight`.

    Without `applies_class_weight`, class weights only leave out the classes of weight 0.
    """
    found = Counted(rows, y, groups, weights=None, kept=np.ones(len(rows), bool))
    if sample_weight is not None and y is not None:
        found = _with_weights(found, _checked(sample_weight, len(rows)), "sample_weight")
    if (class_weight := getattr(estimator, "class_weight", None)) is not None:
        labels, classes = pd.factorize(checked_target(estimator, found.rows, found.y))
        weights = or_ones(found.weights, len(labels))
        if isinstance(class_weight, str) and class_weight == "balanced":
            factors = evened(labels, weights) / weights
        else:
            factors = class_weights(_by_name(class_weight), [str(name) for name in classes])[labels]
        if applies_class_weight:
            found = _with_weights(found, weights * factors, "class_weight")
        elif not factors.all():
            found = _with_weights(found, weights * (factors > 0), "class_weight")
    return found


def class_weight_setting(class_weight: Any) -> str | dict[str, float] | None:
    """The estimators' parameter as the setting of the same name, for rows that `counted` has been through."""
    if class_weight is None or (isinstance(class_weight, str) and class_weight == "balanced"):
        return class_weight
    return {name: weight for name, weight in _by_name(class_weight).items() if weight > 0}


def _checked(sample_weight: Any, count: int) -> np.ndarray:
    given = np.asarray(sample_weight)
    if given.shape != (count,):
        raise UserError(f"sample_weight has the shape {given.shape}, and X has {count} rows. Give one weight for each.")
    if given.dtype.kind not in "biuf" and (faults := [value for value in given.tolist() if not _is_weight(value)]):
        raise UserError(f"sample_weight holds {faults[0]!r}. Each weight should be a finite number, from 0.")
    weights = given.astype(np.float64)
    wrong = np.flatnonzero(~((weights >= 0) & (weights <= LARGEST)))  # which finds NaN too
    if len(wrong):
        found = f"{weights[wrong[0]]:g} at position {wrong[0]}"
        raise UserError(f"sample_weight holds {found}. Each weight should be a finite number, from 0.")
    return weights


def _is_weight(value: Any) -> bool:
    return isinstance(value, Real) and 0 <= float(value) <= LARGEST


def _by_name(class_weight: Any) -> dict[str, float]:
    if not isinstance(class_weight, Mapping) or not all(map(_is_weight, class_weight.values())):
        raise UserError(
            f"class_weight: {class_weight!r} is not valid. It should be None, 'balanced', or a mapping from classes "
            "to finite numbers, from 0."
        )
    return {str(name): float(weight) for name, weight in class_weight.items()}


def _with_weights(given: Counted, weights: np.ndarray, source: str) -> Counted:
    """With these `weights`, and without the rows for which they are 0. `source` is the parameter to blame."""
    if weights.all():
        return given._replace(weights=weights)
    if not weights.any():
        raise UserError(f"{source}: every weight is zero. Give some rows a positive one.")
    found = given._replace(weights=weights).without(weights == 0)
    if len(pd.unique(np.asarray(found.y).ravel())) < 2:
        raise UserError(f"{source} leaves only one class or value of y. Give rows of another a positive weight.")
    return found
