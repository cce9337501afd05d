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
from evoensemble.tasks.base import task_kind_for
from evoensemble.utils.errors import UserError
from evoensemble.utils.plugins import find

SPELT_OUT = {"majority": "majority class", "lightgbm": "LightGBM"}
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
        The same rows with any class weights. All baselines learn from these, but for the majority class.
    deadline : float
        On the monotonic clock. No fit starts after it.
    """
    kind = task_kind_for(rows.target)
    names = sorted([*kind.usual_baselines, "lightgbm"], key=lambda name: name == FOREST)  # the slowest comes last
    for place, name in enumerate(names):
        shown = SPELT_OUT.get(name, name.replace("_", " "))
        source = rows if name == "majority" else class_weighted
        outputs = []
        try:
            for number, fold in enumerate(folds):
                if time.monotonic() > deadline:
                    warnings.warn("No time was left for all of the baselines.", stacklevel=1)
                    return
                progress(place * len(folds) + number, len(names) * len(folds))
                options = {"max_samples": FOREST_ROWS} if name == FOREST and len(fold.train) > FOREST_ROWS else {}
                outputs.append(_predict(shown, Agent(find(kind.baselines[name])(**options)), source, fold, seed))
        except UserError as error:  # such as a linear model whose fold has one class
            warnings.warn(f"A baseline is left out of the scorecard. {error}", stacklevel=1)
        else:
            yield shown, np.concatenate(outputs)


def _predict(name: str, agent: Agent, rows: Rows, fold: Fold, seed: int) -> np.ndarray:
    if reads_columns(agent.estimator):
        train = with_typed_columns(rows.take(fold.train))
        test = with_typed_columns(rows.take(fold.test))
    else:
        train = rows.take(fold.train)
        test = rows.take(fold.test)
    with warnings.catch_warnings(action="ignore"):
        return fit_and_predict(name, agent, train, test.features, seed)[1]


def about_baselines(folds: Sequence[Fold]) -> str:
    if max(len(fold.train) for fold in folds) <= FOREST_ROWS:
        return "The baselines have their default settings."
    return f"The baselines have their default settings, but each tree of the forest learns from {FOREST_ROWS:,} rows."
