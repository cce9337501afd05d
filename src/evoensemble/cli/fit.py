"""`evoensemble fit`."""

import sys
import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

from evoensemble.cli.main import with_options
from evoensemble.cli.progress import Status
from evoensemble.config.recipes import Recipe
from evoensemble.data.dataset import Dataset, read_dataset
from evoensemble.data.sources import Split, TableSource
from evoensemble.evaluation.explanation import Explanation, explain
from evoensemble.evaluation.labelled import LabelledRows
from evoensemble.evaluation.thresholds import TUNED
from evoensemble.fit.callbacks import Callbacks
from evoensemble.fit.prepare import screen
from evoensemble.fit.run import FitResult, fit
from evoensemble.fit.training import FitConfig
from evoensemble.metrics.custom import resolve_metric
from evoensemble.utils.catalogue import TASKS
from evoensemble.utils.errors import UserError
from evoensemble.utils.plugins import find

BEFORE_FINISHING = 0.9
"""The share of `--max-minutes` after which no new work starts."""
BEFORE_SCORING = 0.7
"""The same for evolving a model that is still to be scored."""
ON_TRAINING_ROWS = (
    "The model learnt from these rows, so a column that only helps it to recall them counts too. Explaining it "
    "on new rows shows what helps it to predict."
)


@dataclass(frozen=True, kw_only=True)
class Fitting:
    plan: Callable[..., Recipe]
    """Gives the recipe, for the `task` and `metric` that only the table can settle."""
    metric: str | dict[str, Any] | None
    threshold: float | str | None
    pos_label: str | None
    seed: int
    threads: int
    max_minutes: float | None
    score: bool
    started: float
    """When the command began, on the monotonic clock."""


def fit_table(source: TableSource, split: Split, how: Fitting, output: Path, report: Path | None, shown: Status) -> str:
    """Returns what there is to print."""
    callbacks = _deadlines(how)
    dataset = screen(read_dataset(source, split))
    for note in filter(None, [dataset.choice, *dataset.notes]):
        print(with_options(note), file=sys.stderr)
    kind = find(TASKS[dataset.task])
    recipe = how.plan(task=kind(), metric=how.metric)
    metric = resolve_metric(how.metric or kind.usual_metric, kind.name)
    config = FitConfig(
        recipe=recipe, metric=metric, threshold=how.threshold, pos_label=how.pos_label, threads=how.threads
    )

    with threadpool_limits(1):
        result = fit(dataset, config, seed=how.seed, callbacks=replace(callbacks, progress=shown.begin("Fitting")))
        model = result.model
        model.save(output)
        members = "1 member" if len(model.members) == 1 else f"{len(model.members)} members"
        saved = f"Saved {output}: {members} for {dataset.task}, fitted on all {len(dataset)} rows."
        facts = model.facts()
        if "positive class" in facts:
            saved += f" The positive class is {facts['positive class']}."
        if "threshold" in facts:
            saved += f" The class {facts['threshold']}."
        if not how.score:
            return saved
        try:
            result.out_of_fold(shown.begin("Cross-validating"))
            card = result.scorecard(shown.begin("Scoring"))
        except UserError as error:
            warnings.warn(f"The model is saved, but it has no scorecard or report. {error}", stacklevel=1)
            return saved
        if report:
            card.to_html(report, _explanation(result, dataset, shown))
            saved += f" The report is {report}."
    return f"{card}\n\n{saved}"


def _explanation(result: FitResult, dataset: Dataset, shown: Status) -> Explanation | None:
    if time.monotonic() > result.callbacks.scoring_deadline:
        warnings.warn("No time was left for the report's importances. `explain` gives them.", stacklevel=1)
        return None
    rows = LabelledRows(dataset.values, result.model.encoding.encode(dataset.labels), dataset.weights)
    return explain(
        result.model, rows, seed=result.seed, progress=shown.begin("Shuffling columns"), note=ON_TRAINING_ROWS
    )


def _deadlines(how: Fitting) -> Callbacks:
    """They count from the start of the command, so loading libraries and reading the table use up time too."""
    if how.max_minutes is None:
        return Callbacks()
    seconds = 60 * how.max_minutes
    is_scored = how.score or how.threshold == TUNED
    return Callbacks(
        deadline=how.started + seconds * (BEFORE_SCORING if is_scored else BEFORE_FINISHING),
        scoring_deadline=how.started + seconds * BEFORE_FINISHING,
    )
