"""What a practitioner would try first, cross-validated on the folds that a scorecard is made of."""

import time
import warnings
from collections.abc import Iterator, Sequence

import numpy as np

from evoensemble.data.cv import Fold
from evoensemble.data.rows import Rows
from evoensemble.members.base import reads_columns
from evoensemble.members.sklearn.boosters import with_typed_columns
from evoensemble.members.sklearn.fitting import Agent, fit_and_predict
from evoensemble.search.base import Progress
from evoensemble.tasks.base import task_kind
from evoensemble.utils.errors import UserError
from evoensemble.utils.plugins import find

DISPLAY_NAMES = {"majority": "majority class", "lightgbm": "LightGBM"}
FOREST = "random_forest"
FOREST_ROWS = 5000
"""Deep trees on more rows would take longer than the model that they stand beside."""


def baseline_outputs(
    rows: Rows,
    folds: Sequence[Fold],
    *,
    class_weighted: Rows,
    seed: int,
    deadline: float,
    progress: Progress,
) -> Iterator[tuple[str, np.ndarray]]:
    """Each baseline's name, and its (rows, outputs) predictions for the test rows of each fold in turn.

    Parameters
    ----------
    rows : Rows
    folds : sequence of Fold
        Positions in `rows`.
    class_weighted : Rows
        The same rows with any class weights. All baselines train on these, but for the majority class.
    seed : int
    deadline : float
        On the monotonic clock. No fit starts after it.
    progress : callable
    """
    kind = task_kind(rows.target.task)
    names = sorted([*kind.usual_baselines, "lightgbm"], key=lambda name: name == FOREST)  # the slowest comes last
    for position, name in enumerate(names):
        display_name = DISPLAY_NAMES.get(name, name.replace("_", " "))
        training_rows = rows if name == "majority" else class_weighted
        make_estimator = find(kind.baselines[name])
        outputs = []
        try:
            for number, fold in enumerate(folds):
                if time.monotonic() > deadline:
                    warnings.warn("No time was left for all of the baselines.", stacklevel=1)
                    return
                progress(position * len(folds) + number, len(names) * len(folds))
                is_large_forest = name == FOREST and len(fold.train) > FOREST_ROWS
                estimator = make_estimator(max_samples=FOREST_ROWS) if is_large_forest else make_estimator()
                outputs.append(_predict(Agent(estimator), training_rows, fold, name=display_name, seed=seed))
        except UserError as error:  # such as a linear model whose fold has one class
            warnings.warn(f"A baseline is left out of the scorecard. {error}", stacklevel=1)
        else:
            yield display_name, np.concatenate(outputs)


def _predict(agent: Agent, rows: Rows, fold: Fold, *, name: str, seed: int) -> np.ndarray:
    """(test rows, outputs), after training on the rest of the fold."""
    train = rows.take(fold.train)
    test = rows.take(fold.test)
    if reads_columns(agent.estimator):
        train = with_typed_columns(train)
        test = with_typed_columns(test)
    with warnings.catch_warnings(action="ignore"):  # the user did not choose these models, and cannot tune them
        _, outputs = fit_and_predict(name, agent, train, test.features, seed)
    return outputs


def about_baselines(folds: Sequence[Fold]) -> str:
    """The scorecard's note on their settings."""
    if max(len(fold.train) for fold in folds) <= FOREST_ROWS:
        return "The baselines have their default settings."
    return f"The baselines have their default settings, but each tree of the forest is trained on {FOREST_ROWS:,} rows."
