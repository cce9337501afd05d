"""Stacked generalisation."""

from typing import Annotated

import numpy as np
from annotated_types import Gt

from evoensemble.data.weights import or_ones
from evoensemble.ensemble.selection import Choice, Selection
from evoensemble.ensemble.table_selection import TableSelection
from evoensemble.metrics.losses import reweighting
from evoensemble.utils.settings import LABELLED_ROWS, declare

IMPOSSIBLE = -1e4
"""The logit of a class that the selection rows lack."""
REWEIGHTINGS = 20
"""Rounds of iteratively reweighted least squares, which turn ridge regression to the absolute error."""


@declare(has_sizes=False, needs=(LABELLED_ROWS,))
def stacking(selection: Selection, *, regularisation: Annotated[float, Gt(0)] = 1.0) -> Choice:
    """A logistic or ridge regression on the members' outputs, with a penalty of `regularisation` for each member."""
    from sklearn.linear_model import LogisticRegression, Ridge  # not at the top: checking options imports this module

    assert isinstance(selection, TableSelection)
    members, classes, rows = selection.outputs.shape
    inputs = selection.outputs.reshape(-1, rows).T.astype(np.float64)
    centre, spread = inputs.mean(axis=0), inputs.std() or 1.0
    loss = selection.scorer.metric.loss
    if not loss.is_classification:
        ridge = Ridge(regularisation * members).fit(inputs / spread, selection.labels, selection.row_weights)
        for _ in range(REWEIGHTINGS if loss.is_absolute else 0):
            errors = ridge.predict(inputs / spread) - selection.labels
            ridge.fit(inputs / spread, selection.labels, or_ones(selection.row_weights, rows) * reweighting(errors))
        return Choice(weights=np.ones(members), stack=np.append(ridge.coef_ / spread, ridge.intercept_)[None])
    stack = np.zeros((classes, members * classes + 1))
    present = np.unique(selection.labels)
    if len(present) < classes and selection.splitter.times is not None:
        # The class may be new, and only the refit will meet it. A stack would rule it out, which a vote does not.
        return Choice(weights=np.ones(members))
    stack[:, -1] = np.where(np.isin(range(classes), present), 0, IMPOSSIBLE)
    if len(present) > 1:
        weight = "balanced" if selection.scorer.metric.is_balanced else None
        model = LogisticRegression(C=1 / (regularisation * members), class_weight=weight, max_iter=1000)
        model.fit((inputs - centre) / spread, selection.labels, selection.row_weights)
        slopes = model.coef_ / spread
        stack[present[-len(slopes) :]] = np.column_stack([slopes, model.intercept_ - slopes @ centre])
    return Choice(weights=np.ones(members), stack=stack)
