"""What a practitioner would try first, on the rows that a scorecard is made of."""

import time
import warnings
from collections.abc import Iterator

import numpy as np

from evoensemble.data.rows import Rows
from evoensemble.members.base import reads_columns
from evoensemble.members.sklearn.boosters import with_typed_columns
from evoensemble.members.sklearn.fitting import Agent, fit_and_predict
from evoensemble.search.base import Progress
from evoensemble.tasks.base import task_kind_of
from evoensemble.utils.plugins import find

SPELT_OUT = {"majority": "majority class", "lightgbm": "LightGBM"}
FOREST_ROWS = 5000
"""Deep trees on more rows would take longer than the model that they stand beside."""


def baseline_outputs(
    rows: Rows, parts: list[np.ndarray], metric: str, seed: int, deadline: float, progress: Progress
) -> Iterator[tuple[str, np.ndarray]]:
    """Each baseline's name, and its outputs for each of the `parts` in turn, learnt from all the other `rows`."""
    kind = task_kind_of(metric)
    names = sorted([*kind.usual_baselines, "lightgbm"], key="random_forest".__eq__)  # the slowest comes last
    for place, name in enumerate(names):
        shown, outputs = SPELT_OUT.get(name, name.replace("_", " ")), []
        for number, part in enumerate(parts):
            if time.monotonic() > deadline:
                warnings.warn("No time was left for all of the baselines.", stacklevel=1)
                return
            progress(place * len(parts) + number, len(names) * len(parts))
            known, unknown = rows.take(np.setdiff1d(np.arange(len(rows)), part)), rows.take(part)
            is_limited = name == "random_forest" and len(known) > FOREST_ROWS
            agent = Agent(find(kind.baselines[name])(**{"max_samples": FOREST_ROWS} if is_limited else {}))
            if reads_columns(agent.estimator):
                known, unknown = with_typed_columns(known), with_typed_columns(unknown)
            with warnings.catch_warnings(action="ignore"):
                outputs.append(fit_and_predict(shown, agent, known, unknown.features, seed)[1])
        yield shown, np.concatenate(outputs)


def about_baselines(rows: Rows, parts: list[np.ndarray]) -> str:
    is_limited = len(rows) - min(map(len, parts)) > FOREST_ROWS
    but = f", but for the forest's trees, which each learn from {FOREST_ROWS:,} rows" * is_limited
    return f"The baselines have their default settings{but}."
