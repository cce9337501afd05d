"""Checks of what the estimators are given: `X`, `y`, weights, groups, times and `random_state`."""

from collections.abc import Mapping
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.utils import _safe_indexing, check_consistent_length, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, validate_data

from evoensemble.data.class_weights import class_weights
from evoensemble.data.dataset import time_ranks
from evoensemble.data.frames import are_records, in_pandas, is_named
from evoensemble.data.parsing.numerals import LARGEST, Numerals
from evoensemble.data.schema import find_column
from evoensemble.data.sources import NO_COLUMN, Reading
from evoensemble.data.weights import class_balanced, or_ones, part_of
from evoensemble.utils.errors import UserError

SEED_LIMIT = 2**31
REMEDIES_IN_PYTHON = {
    "set `group` to none": 'pass groups="none" to `fit`',
    "set `time` to none": 'pass times="none" to `fit`',
    "name it as the `group`": "pass it to `fit` as `groups`",
}
INDEX = "the index"
"""What notes call a data frame's index, where that holds the times."""


def seed_of(random_state: Any) -> int:
    """One integer from any `random_state`. None gives fresh randomness, and leaves NumPy's global generator alone."""
    if isinstance(random_state, int | np.integer) and random_state >= 0:
        return int(random_state)
    if isinstance(random_state, np.random.RandomState):
        return int(random_state.randint(SEED_LIMIT))
    if random_state is None or isinstance(random_state, np.random.Generator):
        return int(np.random.default_rng(random_state).integers(SEED_LIMIT))
    raise UserError(
        f"random_state: {random_state!r} is not valid. It should be None, a generator, or a whole number from 0."
    )


def checked_rows(estimator: Any, X: Any, reset: bool) -> Any:
    """Any library's data frame, or a list of dictionaries, as a pandas frame; anything else as an array.

    With `reset`, the `estimator` records the columns. Without it, they are compared with those of its fit.
    """
    rows = in_pandas(X)
    if not reset and isinstance(rows, pd.DataFrame) and hasattr(estimator, "feature_names_in_"):
        names = estimator.feature_names_in_.tolist()
        if are_records(X) and not is_named(rows, names):  # keys have no order, and further ones are passed over
            rows = rows.rename(columns=str)
            rows = rows[[find_column(name, rows.columns, "X") for name in names]].set_axis(names, axis=1)
        if len(rows) and is_named(rows, names):
            return rows  # scikit-learn's check would take longer than a row's prediction
    if not isinstance(rows, pd.DataFrame):
        if isinstance(X, list | tuple) and np.asarray(X).dtype.kind == "U":
            X = np.array(X, object)  # or NumPy would turn the numbers into text too
        rows = check_array(X, dtype=None, ensure_all_finite=False, estimator=estimator)
    elif not rows.size:
        raise UserError(f"X has the shape {rows.shape}. At least one row and one column are needed.")
    elif len({type(name) is str for name in rows.columns}) > 1:  # scikit-learn refuses text beside other names
        rows = rows.set_axis([str(name) for name in rows.columns], axis=1)
    validate_data(estimator, rows, reset=reset, skip_check_array=True)
    return rows


def checked_target(estimator: Any, rows: Any, y: Any) -> np.ndarray:
    """(rows,) `y`, with no value missing."""
    if y is None:
        raise UserError(f"{type(estimator).__name__} requires y to be passed, but the target y is None.")
    y = column_or_1d(y, warn=True)
    check_consistent_length(rows, y)
    if pd.isna(y).any() or (y.dtype.kind == "f" and np.isinf(y).any()):
        raise UserError("y holds NaN or an infinity. Leave out the rows that have no label.")
    return y


def checked_numbers(estimator: Any, rows: Any, y: Any) -> np.ndarray:
    """(rows,) `y` as finite floats."""
    y = checked_target(estimator, rows, y)
    # Text may spell numbers, but complex numbers and dates are refused.
    try:
        values = y.astype(np.float64, casting="unsafe" if y.dtype.kind in "OTU" else "same_kind")
    except (TypeError, ValueError) as error:
        raise UserError(
            f"y should hold real numbers ({error}). Convert it or, for classes, use a classifier."
        ) from None
    if not (np.abs(values) <= LARGEST).all():
        raise UserError(f"y holds NaN, an infinity or a number beyond {LARGEST:g}. Leave those rows out.")
    return values


def encoded_labels(estimator: Any, rows: Any, y: Any) -> tuple[np.ndarray, np.ndarray]:
    """The classes, and each row's position among them."""
    y = checked_target(estimator, rows, y)
    check_classification_targets(y)
    classes, labels = np.unique(y, return_inverse=True)
    if len(classes) < 2:
        raise UserError("y has only one class. At least two are needed.")
    return classes, labels


def is_turned_off(given: Any) -> bool:
    """Whether `groups` or `times` is the word "none", which turns their inference off."""
    return isinstance(given, str) and given == NO_COLUMN


def roles_to_infer(groups: Any, times: Any) -> list[str]:
    """Those of "group" and "time" that `fit` was told nothing of."""
    return [role for role, given in {"group": groups, "time": times}.items() if given is None]


def worded_for_python(note: str) -> str:
    """A note about a table, with the arguments of `fit` in place of a study's keys."""
    for in_study, in_python in REMEDIES_IN_PYTHON.items():
        note = note.replace(in_study, in_python)
    return note


def checked_groups(groups: Any, kept: np.ndarray) -> np.ndarray | None:
    """Integer codes for the rows that are `kept`, a mask over those that were given."""
    if groups is None or is_turned_off(groups):
        return None
    codes, _ = pd.factorize(_one_for_each_row(groups, kept, "groups"))
    return codes


def checked_times(times: Any, kept: np.ndarray) -> np.ndarray | None:
    """Ranks in time for the rows that are `kept`. Text is read as a table's dates are, and not in its own order."""
    if times is None or is_turned_off(times):
        return None
    cells = Numerals(_one_for_each_row(times, kept, "times"), Reading(), "times")
    return time_ranks([cells], np.arange(kept.sum()))


def _one_for_each_row(values: Any, kept: np.ndarray, name: str) -> pd.Series:
    if np.shape(values) not in ((len(kept),), (len(kept), 1)):
        raise UserError(f"{name} has the shape {np.shape(values)}, and X has {len(kept)} rows. Give one for each.")
    series = pd.Series(np.ravel(values), name=name).infer_objects()[kept]
    if series.isna().any():
        raise UserError(f"{name} has no value at position {series.isna().idxmax()}. Fill it in, or remove the row.")
    return series


class KeptRows(NamedTuple):
    """The arguments of `fit`, less the rows that are left out, so that those leave no trace."""

    rows: Any
    y: Any
    groups: Any
    weights: np.ndarray | None
    kept: np.ndarray
    """(given rows,) whether each is among them."""

    def without(self, is_dropped: np.ndarray) -> "KeptRows":
        """Less the rows that these (rows,) booleans mark."""
        y = self.y if isinstance(self.y, pd.Series) else np.asarray(self.y)  # a series keeps its type
        groups = None if self.groups is None else np.asarray(self.groups)
        check_consistent_length(is_dropped, y, groups)
        positions = np.flatnonzero(~is_dropped)
        kept = self.kept.copy()
        kept[self.kept] = ~is_dropped
        return KeptRows(
            rows=_safe_indexing(self.rows, positions),
            y=_safe_indexing(y, positions),
            groups=part_of(groups, positions),
            weights=part_of(self.weights, positions),
            kept=kept,
        )


def weighted_rows(
    estimator: Any, rows: Any, y: Any, *, sample_weight: Any, groups: Any = None, applies_class_weight: bool = True
) -> KeptRows:
    """The rows with a positive weight, which is `sample_weight` times the estimator's `class_weight`.

    Without `applies_class_weight`, class weights only leave out the classes of weight 0.
    """
    given = KeptRows(rows, y, groups, weights=None, kept=np.ones(len(rows), bool))
    if sample_weight is not None and y is not None:  # a missing `y` is refused later, in scikit-learn's words
        given = _with_weights(given, _checked_sample_weight(sample_weight, len(rows)), "sample_weight")
    class_weight = getattr(estimator, "class_weight", None)
    if class_weight is None:
        return given

    labels, classes = pd.factorize(checked_target(estimator, given.rows, given.y))
    weights = or_ones(given.weights, len(labels))
    if _is_balanced(class_weight):
        factors = class_balanced(labels, weights) / weights
    else:
        factors = class_weights(_checked_class_weight(class_weight), [str(name) for name in classes])[labels]
    if applies_class_weight:
        return _with_weights(given, weights * factors, "class_weight")
    if factors.all():
        return given
    return _with_weights(given, np.where(factors > 0, weights, 0.0), "class_weight")


def class_weight_setting(class_weight: Any) -> str | dict[str, float] | None:
    """The estimators' parameter as the setting of the same name, less the classes that `weighted_rows` leaves out."""
    if class_weight is None or _is_balanced(class_weight):
        return class_weight
    return {name: weight for name, weight in _checked_class_weight(class_weight).items() if weight > 0}


def _is_balanced(class_weight: Any) -> bool:
    return isinstance(class_weight, str) and class_weight == "balanced"


def _is_weight(value: Any) -> bool:
    return isinstance(value, Real) and 0 <= float(value) <= LARGEST


def _checked_sample_weight(sample_weight: Any, count: int) -> np.ndarray:
    given = np.asarray(sample_weight)
    if given.shape != (count,):
        raise UserError(f"sample_weight has the shape {given.shape}, and X has {count} rows. Give one weight for each.")
    if given.dtype.kind not in "biuf":
        for value in given.tolist():
            if not _is_weight(value):
                raise UserError(f"sample_weight holds {value!r}. Each weight should be a finite number, from 0.")
    weights = given.astype(np.float64)
    is_valid = (weights >= 0) & (weights <= LARGEST)  # which NaN is not
    if not is_valid.all():
        first = np.argmin(is_valid)
        raise UserError(
            f"sample_weight holds {weights[first]:g} at position {first}. "
            "Each weight should be a finite number, from 0."
        )
    return weights


def _checked_class_weight(class_weight: Any) -> dict[str, float]:
    """By each class's name as text."""
    if not isinstance(class_weight, Mapping) or not all(map(_is_weight, class_weight.values())):
        raise UserError(
            f"class_weight: {class_weight!r} is not valid. It should be None, 'balanced', or a mapping from classes "
            "to finite numbers, from 0."
        )
    return {str(name): float(weight) for name, weight in class_weight.items()}


def _with_weights(given: KeptRows, weights: np.ndarray, parameter: str) -> KeptRows:
    """With these `weights`, and without the rows for which they are 0. An error blames the `parameter`."""
    weighted = given._replace(weights=weights)
    if weights.all():
        return weighted
    if not weights.any():
        raise UserError(f"{parameter}: every weight is zero. Give some rows a positive one.")
    remaining = weighted.without(weights == 0)
    if len(pd.unique(np.asarray(remaining.y).ravel())) < 2:
        raise UserError(f"{parameter} leaves only one class or value of y. Give rows of another a positive weight.")
    return remaining
