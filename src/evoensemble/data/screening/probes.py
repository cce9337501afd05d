"""Quick models of the target, and the words of a column's name. The checks of a table share them."""

import re

import numpy as np
import pandas as pd

MOST_LEVELS = 20
MOST_CLASSES = 10
MOST_INPUTS = 50
ROWS_PER_INPUT = 10
MOST_TRAINING_ROWS = 2000
TREES = 20
LEAF_ROWS = 5
RIDGE_PENALTIES = (0.01, 1.0, 100.0, 10_000.0)


def words_of(name: str) -> set[str]:
    """`patient` and `id`, for `patient_id`, `PatientID` or `patient id`."""
    return {word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)}


def is_numeric(column: pd.Series) -> bool:
    """Whether a parsed column holds floats, as every kind but a category does."""
    return column.dtype.kind == "f"


def shuffled_rows(count: int) -> np.ndarray:
    """(count,) positions in an order that owes nothing to the file's, and is the same for every seed."""
    return np.random.default_rng(0).permutation(count)


def input_matrix(values: pd.DataFrame) -> np.ndarray:
    """(rows, inputs) standardised numbers, and indicators of the commonest categories."""
    inputs = [np.zeros((len(values), 0))]
    for _, column in values.items():
        if is_numeric(column):
            inputs.append(_standardised(column.to_numpy())[:, None])
        else:
            indicators = _indicators(pd.factorize(column, use_na_sentinel=False)[0], MOST_LEVELS)
            inputs += [_standardised(indicator)[:, None] for indicator in indicators.T]
    return np.hstack(inputs)


def target_matrix(labels: np.ndarray) -> np.ndarray:
    """(rows, outputs) centred: a numeric target, or indicators of the commonest classes."""
    if labels.dtype.kind == "f":
        return _standardised(labels)[:, None]
    indicators = _indicators(labels, MOST_CLASSES)
    return indicators - indicators.mean(axis=0)


def out_of_fold_residuals(inputs: np.ndarray, target: np.ndarray, parts: np.ndarray) -> np.ndarray:
    """What is left of the target after a linear model, and after a forest too if that leaves less.

    Parameters
    ----------
    inputs : ndarray of shape (rows, inputs)
    target : ndarray of shape (rows, outputs)
    parts : ndarray of shape (rows,)
        Each part is predicted from the others.

    Returns
    -------
    ndarray of shape (rows, outputs)
    """
    # These are slow to import, and most tables never get here.
    from sklearn.ensemble import ExtraTreesRegressor
    from sklearn.linear_model import RidgeCV

    if not inputs.shape[1]:
        return target
    relevance = np.abs(inputs.T @ target).max(axis=1)
    input_count = min(MOST_INPUTS, len(target) // ROWS_PER_INPUT)
    inputs = inputs[:, np.argsort(-relevance, kind="stable")[:input_count]]
    order = shuffled_rows(len(target))
    after_line = np.empty_like(target)
    after_forest = np.empty_like(target)
    for part in np.unique(parts):
        held = parts == part
        train = order[~held[order]][:MOST_TRAINING_ROWS]
        line = RidgeCV(RIDGE_PENALTIES).fit(inputs[train], target[train])
        residuals = target - line.predict(inputs).reshape(target.shape)
        forest = ExtraTreesRegressor(TREES, min_samples_leaf=LEAF_ROWS, random_state=0)
        forest.fit(inputs[train], residuals[train].squeeze())
        after_line[held] = residuals[held]
        after_forest[held] = residuals[held] - forest.predict(inputs[held]).reshape(held.sum(), -1)
    return min(after_line, after_forest, key=lambda residuals: np.square(residuals).sum())


def _indicators(codes: np.ndarray, most: int) -> np.ndarray:
    commonest = np.argsort(-np.bincount(codes), kind="stable")[:most]
    return (codes[:, None] == commonest).astype(float)


def _standardised(numbers: np.ndarray) -> np.ndarray:
    """Missing values become the mean, and the few numbers far beyond the rest are drawn in."""
    present = numbers[~np.isnan(numbers)]
    if not len(present):
        return np.zeros(len(numbers))
    low, high = np.quantile(present, [0.01, 0.99])
    if low == high:
        return np.zeros(len(numbers))
    scaled = ((numbers - low) / (high - low)).clip(-1, 2)
    return np.nan_to_num((scaled - np.nanmean(scaled)) / np.nanstd(scaled))
