"""What the estimators make of `X`, `y` and `random_state`."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import check_consistent_length, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, validate_data

from evoensemble.data.dataset import time_ranks
from evoensemble.data.frames import in_pandas
from evoensemble.data.parsing.numerals import LARGEST, Numerals
from evoensemble.data.sources import Reading
from evoensemble.utils.errors import UserError


def seed_of(random_state: Any) -> int:
    """None gives fresh randomness, and leaves NumPy's global generator alone."""
    if isinstance(random_state, int | np.integer) and random_state >= 0:
        return int(random_state)
    if isinstance(random_state, np.random.RandomState):
        return int(random_state.randint(2**31))
    if random_state is None or isinstance(random_state, np.random.Generator):
        return int(np.random.default_rng(random_state).integers(2**31))
    raise UserError(
        f"random_state: {random_state!r} is not valid. It should be None, a generator, or a whole number from 0."
    )


def checked_rows(estimator: Any, X: Any, reset: bool) -> Any:
    """Any library's data frame as a pandas one, with its types; anything else as an array."""
    rows = in_pandas(X)
    if not isinstance(rows, pd.DataFrame):
        mixed = isinstance(X, list | tuple) and np.asarray(X).dtype.kind == "U"
        rows = check_array(
            np.array(X, object) if mixed else X, dtype=None, ensure_all_finite=False, estimator=estimator
        )
    elif not rows.size:
        raise UserError(f"X has the shape {rows.shape}. At least one row and one column are needed.")
    elif len({type(name) is str for name in rows.columns}) > 1:  # scikit-learn refuses a mixture
        rows = rows.set_axis([str(name) for name in rows.columns], axis=1)
    validate_data(estimator, rows, reset=reset, skip_check_array=True)
    return rows


def checked_target(estimator: Any, rows: Any, y: Any) -> np.ndarray:
    if y is None:
        raise UserError(f"{type(estimator).__name__} requires y to be passed, but the target y is None.")
    y = column_or_1d(y, warn=True)
    check_consistent_length(rows, y)
    if pd.isna(y).any() or (y.dtype.kind == "f" and np.isinf(y).any()):
        raise UserError("y holds NaN or an infinity. Leave out the rows that have no label.")
    return y


def checked_numbers(estimator: Any, rows: Any, y: Any) -> np.ndarray:
    y = checked_target(estimator, rows, y)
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
    check_classification_targets(y := checked_target(estimator, rows, y))
    classes, labels = np.unique(y, return_inverse=True)
    if len(classes) < 2:
        raise UserError("y has only one class. At least two are needed.")
    return classes, labels


def checked_groups(groups: Any, kept: np.ndarray) -> np.ndarray | None:
    """Integer codes for the rows that are `kept`, a mask over those that were given."""
    return None if groups is None else pd.factorize(_one_for_each_row(groups, kept, "groups"))[0]


def checked_times(times: Any, kept: np.ndarray) -> np.ndarray | None:
    """Ranks in time for the rows that are `kept`. Text is read as a table's dates are, and not in its own order."""
    if times is None:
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
