"""Target leakage: finding columns that restate the target, and so cannot be known before it is.

A column that predicts well is not enough. A restatement is the target itself in another spelling: it has no noise,
and no detail beyond the target's own.
"""

import numpy as np
import pandas as pd

from evoensemble.data.cv import Splitter
from evoensemble.data.parsing.cells import WEAKLY_MISSING
from evoensemble.data.parsing.values import has_fractions
from evoensemble.data.screening.probes import (
    input_matrix,
    is_numeric,
    out_of_fold_residuals,
    shuffled_rows,
    target_matrix,
    words_of,
)

FEWEST_ROWS = 30
MOST_ROWS = 5000
MOST_WRONG = 0.03
MOST_WRONG_IF_NAMED = 0.1
"""For a column that bears the target's name, such as `churn_code` beside `churn`."""
MOST_WRONG_OF_MINORITY = 1 / 3
"""Without this, a constant column would restate any target that has a rare class."""
FEWEST_TELLING_ROWS = 12
"""With fewer rows for or against it, an agreement with the target could be chance."""
PLACEHOLDERS = WEAKLY_MISSING | {"not applicable"}
MANY_VALUES = 20
FEWEST_BANDS = 4
"""A band is the range of the target that goes with one value of a column, as with a rounded copy."""
FAR_IN_RANK = 0.04
"""A row that is out of order by this share of the rows is a wrong cell, and not noise."""
FEWEST_PLACES_FAR = 3
LEAST_FILL = 0.8
"""How much of its width a band of the target must cover, on average."""
MOST_DECIMALS = 12
SINGLE_PRECISION = 1e-6
FOLDS = 3
STANDARD_ERRORS = 2.5


def find_restatements(values: pd.DataFrame, labels: np.ndarray, target: str) -> list[str]:
    """The names of the columns that restate the target.

    Parameters
    ----------
    values : DataFrame of shape (rows, columns)
    labels : ndarray of shape (rows,)
        Integer classes, or floats.
    target : str
        The target's name.
    """
    if len(labels) < FEWEST_ROWS:
        return []
    rows = shuffled_rows(len(labels))[:MOST_ROWS]
    values = values.iloc[rows]
    labels = labels[rows]
    is_number = labels.dtype.kind == "f"
    # Of a numeric target, a column's presence can give away whether it has its usual value, such as no claim.
    classes = (labels != pd.Series(labels).mode()[0]).astype(int) if is_number else labels
    found = []
    for name, column in values.items():
        if is_number:
            is_copy = _copies_number(column, labels)
        else:
            is_copy = _relabels_classes(column, labels, is_named=bears_name(str(name), target))
        if is_copy or _is_present_for_one_class(column, classes):
            found.append(str(name))
    return found


def bears_name(column: str, target: str) -> bool:
    """Whether a column's name has all the words of the target's."""
    return bool(words_of(target)) and words_of(target) <= words_of(column)


def can_predict(values: pd.DataFrame, labels: np.ndarray) -> bool:
    """Whether these columns say anything at all about the target."""
    rows = shuffled_rows(len(labels))[:MOST_ROWS]
    target = target_matrix(labels[rows])
    inputs = input_matrix(values.iloc[rows])
    if not inputs.shape[1]:
        return False
    parts = Splitter.for_labels(labels[rows]).partition(FOLDS, np.random.default_rng(0))
    predictions = target - out_of_fold_residuals(inputs, target, parts)
    products = (target * (predictions - predictions.mean(axis=0))).sum(axis=1)
    return bool(products.sum() > STANDARD_ERRORS * np.linalg.norm(products))


def _relabels_classes(column: pd.Series, labels: np.ndarray, is_named: bool) -> bool:
    """Whether each class has one value of its own. A column that bears the target's name may have several."""
    codes = pd.factorize(column)[0]
    is_present = codes >= 0
    if is_present.sum() < max(FEWEST_ROWS, len(codes) / 2) or codes.max() >= is_present.sum() / 2:
        return False
    counts = np.zeros((codes.max() + 1, labels.max() + 1), int)  # (values, classes)
    np.add.at(counts, (codes[is_present], labels[is_present]), 1)
    right = counts.max(axis=1).sum()  # rows whose class follows from their value
    may_have_several_values = is_named and not is_numeric(column) and len(counts) <= MANY_VALUES
    if not may_have_several_values:
        right = min(right, counts.max(axis=0).sum())  # rows whose value follows from their class
    minority = counts.sum() - counts.sum(axis=0).max()
    allowed = (MOST_WRONG_IF_NAMED if is_named else MOST_WRONG) * counts.sum()
    wrong = counts.sum() - right
    return bool(minority >= FEWEST_TELLING_ROWS / 2 and wrong <= min(allowed, MOST_WRONG_OF_MINORITY * minority))


def _is_present_for_one_class(column: pd.Series, classes: np.ndarray) -> bool:
    """As a date of cancellation is. A refund of 0, or the reason `none`, counts as absent."""
    if is_numeric(column):
        numbers = column.to_numpy()
        is_present = ~np.isnan(numbers)
        is_amount = is_present.all() and has_fractions(numbers) and len(np.unique(numbers)) > MANY_VALUES
        if is_amount:  # a sensor that reads 0 for most of a class is only a good predictor, so this must be exact
            is_nonzero = numbers != 0
            return np.array_equal(is_nonzero, classes == classes[is_nonzero][0])
    else:
        is_present = (column.notna() & ~column.isin(PLACEHOLDERS)).to_numpy()
    if is_present.all() or not is_present.any():
        return False
    sizes = np.bincount(classes)
    counts = np.bincount(classes[is_present], minlength=len(sizes))
    shares = counts / np.maximum(sizes, 1)
    one = np.argmax(shares)
    expected_elsewhere = shares[one] * (len(classes) - sizes[one])
    elsewhere = counts.sum() - counts[one]
    if shares[one] < 0.5 or min(counts[one], expected_elsewhere) < FEWEST_TELLING_ROWS:
        return False
    return bool(elsewhere <= min(MOST_WRONG * expected_elsewhere, MOST_WRONG_OF_MINORITY * counts[one]))


def _copies_number(column: pd.Series, labels: np.ndarray) -> bool:
    """Whether the column is a monotone function of the target, but for a few cells that are missing or far off."""
    is_present = column.notna().to_numpy()
    if is_present.sum() < max(FEWEST_ROWS, len(labels) / 2):
        return False
    y = labels[is_present]
    if is_numeric(column):
        x = column.to_numpy()[is_present]
    else:  # bands of the target, such as "low" to "high"
        x = pd.Series(y).groupby(column.to_numpy()[is_present]).transform("median").to_numpy()
    # Cheap, and it rules out nearly every column: the target must mostly move one way as the column grows.
    order = np.lexsort((y, x))
    lower, upper = np.array_split(y[order], 2)
    if np.median(lower) > np.median(upper):
        x = -x
        order = np.lexsort((y, x))
    if (np.diff(y[order]) < 0).mean() > 2 * MOST_WRONG:
        return False
    rows = order[_on_rising_curve(y[order])]
    return len(rows) > 0 and _has_no_detail_of_its_own(x[rows], y[rows], is_number=is_numeric(column))


def _on_rising_curve(y: np.ndarray) -> np.ndarray:
    """Positions of the rows that rise without a break, or none if more than a few wrong cells break the rise.

    A wrong cell lands anywhere, while noise swaps neighbours.
    """
    ranks = y.argsort(kind="stable").argsort()
    is_far = np.abs(ranks - np.arange(len(y))) > max(FAR_IN_RANK * len(y), FEWEST_PLACES_FAR)
    rows = np.flatnonzero(~is_far)
    falls = (np.diff(y[rows]) < 0).sum()
    is_rising = is_far.mean() <= 2 * MOST_WRONG and falls <= np.ceil(is_far.sum() / 2)
    return rows if is_rising else rows[:0]


def _has_no_detail_of_its_own(x: np.ndarray, y: np.ndarray, is_number: bool) -> bool:
    """For rows in rising order, whether `x` is a copy of `y`. A cause with little noise would keep the order too."""
    x_steps = np.diff(x)
    y_steps = np.diff(y)
    between = y_steps[(x_steps > 0) & (y_steps > 0)]
    within = y_steps[(x_steps == 0) & (y_steps > 0)]
    if len(between) + 1 < FEWEST_BANDS:
        return False
    if len(within) > MOST_WRONG * len(y):
        return _fills_its_bands(x, y, is_number)
    if not is_number:
        return False  # a price list: each category has its price
    if len(between) < MANY_VALUES:
        return (x_steps > 0).sum() <= 2 * len(between)  # or else the target is a few steps of a measurement
    return not _is_line_with_noise(x, y)


def _fills_its_bands(x: np.ndarray, y: np.ndarray, is_number: bool) -> bool:
    """A rounded copy cuts the target's range into bands that touch. A cause's values leave gaps between clusters."""
    bands = pd.Series(y).groupby(x).agg(["min", "max", "nunique"])
    low, high, counts = bands.to_numpy().T
    spacings = np.diff((low + high) / 2)
    if is_number:  # some of the column's values may not occur
        x_steps = np.diff(bands.index)
        spacings *= x_steps.min() / x_steps
    spacings[spacings <= 0] = np.inf
    widths = np.minimum(np.r_[np.inf, spacings], np.r_[spacings, np.inf])
    has_spread = counts > 1
    # The range of n uniform values is (n - 1) / (n + 1) of their band's width, on average.
    fills = ((high - low) / widths * (counts + 1))[has_spread] / (counts[has_spread] - 1)
    return bool(np.average(fills, weights=counts[has_spread]) >= LEAST_FILL)


def _is_line_with_noise(x: np.ndarray, y: np.ndarray) -> bool:
    """Whether the rows scatter about a straight line by more than rounding explains. A curve does not scatter."""
    line = np.polynomial.Polynomial.fit(x, y, 1)
    residuals = y - line(x)
    slope = np.ptp(y) / np.ptp(x)
    rounding = _resolution(y) + slope * _resolution(x)
    return bool(np.median(np.abs(np.diff(residuals))) > max(rounding, np.median(np.abs(residuals)) / 2))


def _resolution(numbers: np.ndarray) -> float:
    """The step that these numbers were rounded to."""
    floor = SINGLE_PRECISION * np.abs(numbers).max()
    for decimals in range(-MOST_DECIMALS, MOST_DECIMALS):
        if np.allclose(numbers.round(decimals), numbers, rtol=1e-12, atol=0):
            return max(floor, 10.0**-decimals)
    return floor
