"""`python -m evoensemble.pipeline.precompile`: fill the kernel cache, so that no job has to compile."""

import time
from typing import Any

import numpy as np

from evoensemble.config.recipes import single_recipe
from evoensemble.data.rows import Rows, Splits
from evoensemble.data.targets import Classes, Numbers
from evoensemble.fit.training import FitConfig, train
from evoensemble.tasks.classification.kind import Classification
from evoensemble.tasks.control.selection import compile_episodes
from evoensemble.tasks.regression.kind import Regression

TINY = {"population": 4, "generations": 2}
RUNS: list[tuple[str, str, Any, dict[str, int]]] = [
    ("accurate", "roc_auc", None, {"effort": 3}),
    ("classic", "accuracy", "greedy1", {"gradient_steps": 1}),
    ("compact", "accuracy", None, {"gradient_steps": 1, "refit_passes": 1}),
    ("classic", "f1_macro", None, {}),
    ("classic", "accuracy", {"name": "knora", "votes": "hard"}, {}),
    ("classic", "accuracy", {"name": "even", "generations": 1, "votes": "hard"}, {}),
]


def precompile() -> None:
    features = np.random.default_rng(0).normal(size=(40, 6)).astype(np.float32)
    rows = Rows(features, np.arange(40) % 3, Classes(("a", "b", "c")), np.arange(40))
    for preset, metric, algorithm, more in RUNS:
        recipe = single_recipe(Classification(), preset, None, algorithm, metric, TINY | more)
        trained = train(Splits({}, rows, rows), FitConfig(recipe=recipe, metric=metric), seed=0)
    numeric = Rows(features, features[:, 0].astype(np.float64), Numbers(0.0, 1.0), np.arange(40))
    for preset, metric, more in ("accurate", "rmse", {}), ("classic", "mae", {"gradient_steps": 1}):
        recipe = single_recipe(Regression(), preset, None, None, metric, TINY | more)
        train(Splits({}, numeric, numeric), FitConfig(recipe=recipe, metric=metric), seed=0)
    compile_episodes(trained.finalized.team.final.take(np.arange(1)))


if __name__ == "__main__":
    start = time.process_time()
    precompile()
    print(f"The kernels are ready, after {time.process_time() - start:.0f} CPU seconds.")
