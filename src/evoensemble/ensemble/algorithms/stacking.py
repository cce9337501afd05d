"""Stacked generalisation (Wolpert, 1992): a linear model is trained on the members' outputs, in place of their vote."""

from typing import Annotated

import numpy as np
from annotated_types import Gt

from evoensemble.data.weights import or_ones
from evoensemble.ensemble.selection.base import Choice, Selection
from evoensemble.ensemble.selection.table import TableSelection
from evoensemble.metrics.losses import reweighting
from evoensemble.utils.settings import LABELLED_ROWS, declare

ABSENT_CLASS_LOGIT = -1e4
"""For a class that the selection rows lack."""
REWEIGHTING_ROUNDS = 20
"""Of iteratively reweighted least squares, which makes ridge regression minimise the absolute error."""
MAX_ITERATIONS = 1000


@declare(has_sizes=False, needs=(LABELLED_ROWS,))
def stacking(selection: Selection, *, regularisation: Annotated[float, Gt(0)] = 1.0) -> Choice:
    """A logistic or ridge regression on the members' outputs, with a penalty of `regularisation` for each member."""
    assert isinstance(selection, TableSelection)
    members, classes, rows = selection.outputs.shape
    inputs = selection.outputs.reshape(-1, rows).T.astype(np.float64)
    penalty = regularisation * members
    weights = np.ones(members)

    if not selection.scorer.metric.loss.is_classification:
        return Choice(weights=weights, stack=_ridge_stack(selection, inputs, penalty))
    lacks_a_class = len(np.unique(selection.labels)) < classes
    if lacks_a_class and selection.splitter.times is not None:
        # The class may be new, and only the refit will meet it. A stack would rule it out, which a vote does not.
        return Choice(weights=weights)
    return Choice(weights=weights, stack=_logistic_stack(selection, inputs, penalty))


def _ridge_stack(selection: TableSelection, inputs: np.ndarray, penalty: float) -> np.ndarray:
    """(1, members + 1) coefficients and the intercept, from `inputs` (rows, members)."""
    from sklearn.linear_model import Ridge  # slow to import, and checking a study's options loads this module

    scale = inputs.std() or 1.0
    scaled = inputs / scale
    ridge = Ridge(alpha=penalty).fit(scaled, selection.labels, sample_weight=selection.row_weights)
    if selection.scorer.metric.loss.is_absolute:
        row_weights = or_ones(selection.row_weights, len(inputs))
        for _ in range(REWEIGHTING_ROUNDS):
            errors = ridge.predict(scaled) - selection.labels
            ridge.fit(scaled, selection.labels, sample_weight=row_weights * reweighting(errors))
    return np.append(ridge.coef_ / scale, ridge.intercept_)[None]


def _logistic_stack(selection: TableSelection, inputs: np.ndarray, penalty: float) -> np.ndarray:
    """(classes, members × classes + 1) coefficients and intercepts, from `inputs` (rows, members × classes)."""
    from sklearn.linear_model import LogisticRegression

    classes = selection.outputs.shape[1]
    present = np.unique(selection.labels)
    stack = np.zeros((classes, inputs.shape[1] + 1))
    stack[:, -1] = np.where(np.isin(range(classes), present), 0, ABSENT_CLASS_LOGIT)
    if len(present) == 1:
        return stack

    centre = inputs.mean(axis=0)
    scale = inputs.std() or 1.0
    class_weight = "balanced" if selection.scorer.metric.is_balanced else None
    model = LogisticRegression(C=1 / penalty, class_weight=class_weight, max_iter=MAX_ITERATIONS)
    model.fit((inputs - centre) / scale, selection.labels, sample_weight=selection.row_weights)

    coefficients = model.coef_ / scale
    intercepts = model.intercept_ - coefficients @ centre
    fitted_classes = present[-len(coefficients) :]  # of two classes, scikit-learn gives only the second a logit
    stack[fitted_classes] = np.column_stack([coefficients, intercepts])
    return stack
