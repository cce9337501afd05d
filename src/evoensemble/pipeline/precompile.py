"""`python -m evoensemble.pipeline.precompile`: fill the kernel cache, so that no job has to compile."""

import time
from collections.abc import Mapping
from concurrent.futures import ProcessPoolExecutor
from typing import Any, NamedTuple

import numpy as np

from evoensemble.config.recipes import single_recipe
from evoensemble.data.rows import Rows, Splits
from evoensemble.data.targets import ClassificationTarget, RegressionTarget
from evoensemble.fit.training import FitConfig, train
from evoensemble.metrics.base import as_metric
from evoensemble.tasks.control.selection import compile_episodes
from evoensemble.tasks.tables.kinds import Classification, Regression
from evoensemble.utils import compiled

FEATURES = 6
CLASSES = ("a", "b", "c")
TINY = {"population": 4, "generations": 2}
PROCESSES = 2
"""Most fits share the kernels of NEAT, so further processes would only compile the same ones side by side."""


class Fit(NamedTuple):
    """A tiny fit, which is there for the kernels that it calls."""

    preset: str
    metric: str
    settings: Mapping[str, float] = {}
    algorithm: Any = None
    is_regression: bool = False
    plays_episodes: bool = False
    rows: int = 40


# One process starts on NEAT, and the other on the mixed families. By the time that the second needs a kernel of the
# first, it is in the cache. The longest fits come first, so that the two finish together.
FITS = [
    Fit("classic", "accuracy", settings={"gradient_steps": 1}, algorithm="greedy1"),
    Fit("accurate", "roc_auc", settings={"effort": 3}),
    Fit("accurate", "rmse", settings={"effort": 0.1}, is_regression=True, rows=300),  # enough for features
    Fit("classic", "f1_macro", plays_episodes=True),
    Fit("compact", "accuracy", settings={"gradient_steps": 1, "refit_passes": 1}),
    Fit("classic", "accuracy", algorithm={"name": "knora", "votes": "hard"}),
    Fit("classic", "accuracy", algorithm={"name": "even", "generations": 1, "votes": "hard"}),
    Fit("classic", "mae", settings={"gradient_steps": 1}, is_regression=True),
]


def precompile() -> None:
    """Compile the kernels that the presets and the built-in algorithms use."""
    with ProcessPoolExecutor(PROCESSES) as processes:
        list(processes.map(run, FITS))


def run(fit: Fit) -> None:
    """Make one of the `FITS`, on random rows."""
    compiled.LOGGER.disabled = True
    features = np.random.default_rng(0).normal(size=(fit.rows, FEATURES)).astype(np.float32)
    row_ids = np.arange(fit.rows)
    if fit.is_regression:
        rows = Rows(features, features[:, 0].astype(np.float64), RegressionTarget(0.0, 1.0), row_ids)
    else:
        rows = Rows(features, row_ids % len(CLASSES), ClassificationTarget(CLASSES), row_ids)
    task = Regression() if fit.is_regression else Classification()
    recipe = single_recipe(task, fit.preset, None, fit.algorithm, fit.metric, {**TINY, **fit.settings})
    trained = train(Splits({}, rows, rows), FitConfig(recipe=recipe, metric=as_metric(fit.metric)), seed=0)
    if fit.plays_episodes:
        compile_episodes(trained.finalized.ensemble.final.take(np.arange(1)))  # any NEAT network serves as a policy


if __name__ == "__main__":
    print("Compiling the kernels for this machine.", flush=True)
    start = time.monotonic()
    precompile()
    print(f"The kernels are ready, after {time.monotonic() - start:.0f} seconds.")
