"""`python -m evoensemble.pipeline.precompile`: fill the kernel cache, so that no job has to compile."""

import time
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from evoensemble.config.recipes import single_recipe
from evoensemble.data.rows import Rows, Splits
from evoensemble.data.targets import ClassificationTarget, RegressionTarget
from evoensemble.fit.training import FitConfig, train
from evoensemble.metrics.base import as_metric
from evoensemble.tasks.control.selection import compile_episodes
from evoensemble.tasks.tables.kinds import Classification, Regression

ROWS = 40
FEATURES = 6
CLASSES = ("a", "b", "c")
TINY = {"population": 4, "generations": 2}


class Fit(NamedTuple):
    """A tiny fit, which is there for the kernels that it calls."""

    preset: str
    metric: str
    settings: Mapping[str, int] = {}
    algorithm: Any = None


CLASSIFICATION_FITS = [
    Fit("accurate", "roc_auc", settings={"effort": 3}),
    Fit("classic", "accuracy", settings={"gradient_steps": 1}, algorithm="greedy1"),
    Fit("compact", "accuracy", settings={"gradient_steps": 1, "refit_passes": 1}),
    Fit("classic", "f1_macro"),
    Fit("classic", "accuracy", algorithm={"name": "knora", "votes": "hard"}),
    Fit("classic", "accuracy", algorithm={"name": "even", "generations": 1, "votes": "hard"}),
]
REGRESSION_FITS = [
    Fit("accurate", "rmse"),
    Fit("classic", "mae", settings={"gradient_steps": 1}),
]


def precompile() -> None:
    """Compile the kernels that the presets and the built-in algorithms use."""
    features = np.random.default_rng(0).normal(size=(ROWS, FEATURES)).astype(np.float32)
    row_ids = np.arange(ROWS)
    labelled = Rows(features, row_ids % len(CLASSES), ClassificationTarget(CLASSES), row_ids)
    numeric = Rows(features, features[:, 0].astype(np.float64), RegressionTarget(0.0, 1.0), row_ids)
    for fit in CLASSIFICATION_FITS:
        members = _run(fit, Classification(), labelled)
    for fit in REGRESSION_FITS:
        _run(fit, Regression(), numeric)
    compile_episodes(members.take(np.arange(1)))  # any NEAT network serves as a policy


def _run(fit: Fit, task: Classification | Regression, rows: Rows) -> Any:
    """Returns the members of the fitted ensemble."""
    recipe = single_recipe(task, fit.preset, None, fit.algorithm, fit.metric, {**TINY, **fit.settings})
    trained = train(Splits({}, rows, rows), FitConfig(recipe=recipe, metric=as_metric(fit.metric)), seed=0)
    return trained.finalized.ensemble.final


if __name__ == "__main__":
    start = time.process_time()
    precompile()
    print(f"The kernels are ready, after {time.process_time() - start:.0f} CPU seconds.")
