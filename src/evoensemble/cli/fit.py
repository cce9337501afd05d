"""`evoensemble fit`."""

import math
import sys
import time
import warnings
from collections.abc import Callable
from pathlib import Path

from threadpoolctl import threadpool_limits

from evoensemble.cli.main import with_options
from evoensemble.core.catalogue import TASKS
from evoensemble.core.metrics import direction, metric_named
from evoensemble.core.plugins import find
from evoensemble.core.tasks import task_kind_of
from evoensemble.data.dataset import Dataset, read_dataset
from evoensemble.data.preprocessing import Preprocessing
from evoensemble.data.sources import Split, TableSource
from evoensemble.data.splits import as_rows, prepare
from evoensemble.ensembling.scoring import score_probabilities
from evoensemble.ensembling.testing import TableTest
from evoensemble.members.agents.fitting import Agent, fit_and_predict
from evoensemble.models.training import progress_bar, train
from evoensemble.settings.recipes import Recipe

BEFORE_FINISHING = 0.9
"""The share of `--max-minutes` after which no new work starts."""
SPELT_OUT = {"majority": "majority class"}


def fit_table(
    source: TableSource,
    split: Split,
    plan: Callable[..., Recipe],
    metric: str | None,
    seed: int,
    threads: int,
    score: bool,
    output: Path,
    max_minutes: float | None = None,
) -> None:
    """`plan` gives the recipe, for the `task` and `metric` that only the table can settle."""
    deadline = math.inf if max_minutes is None else time.monotonic() + 60 * max_minutes * BEFORE_FINISHING
    dataset = read_dataset(source, split)
    for note in filter(None, [dataset.choice, *dataset.notes]):
        print(with_options(note), file=sys.stderr)
    kind = find(TASKS[dataset.task])
    recipe = plan(task=kind(), metric=(metric := metric or kind.usual_metric))
    with threadpool_limits(1):
        if score:
            _print_scores(dataset, split, recipe, metric, seed, threads, (time.monotonic() + deadline) / 2)
        preprocessing = Preprocessing.fit(dataset.schema, dataset.values)
        rows = as_rows(dataset, preprocessing, dataset.encoding())
        with progress_bar("Fitting on all rows") as progress:
            trained = train(recipe, rows, rows.take(slice(0)), metric, seed, threads, progress, deadline=deadline)
        find(kind.model).of(trained, preprocessing, dataset.target).save(output)
    members = f"{len(trained.members)} member{'s' * (len(trained.members) != 1)}"
    print(f"Saved {output}: {members} for {dataset.task}, fitted on all {len(dataset)} rows.")


def _print_scores(
    dataset: Dataset, split: Split, recipe: Recipe, metric: str, seed: int, threads: int, deadline: float
) -> None:
    prepared = prepare(dataset, split, seed)
    rows, test = prepared.train, prepared.test
    with progress_bar("Fitting for the score") as progress:
        trained = train(recipe, rows, prepared.validation, metric, seed, threads, progress, deadline=deadline)
    scores = {"evoensemble": TableTest(trained.members, test, metric).result(trained.combiner)[0]}
    kind = task_kind_of(metric)
    for baseline in kind.usual_baselines:
        if time.monotonic() > deadline:  # the time that is left is the saved model's
            warnings.warn("No time was left for all of the baselines.", stacklevel=1)
            break
        name, make = SPELT_OUT.get(baseline, baseline.replace("_", " ")), find(kind.baselines[baseline])
        with warnings.catch_warnings(action="ignore"):
            chances = fit_and_predict(name, Agent(make()), rows, test.features, seed)[1]
        scores[name] = score_probabilities(chances, test.labels, metric)
    print(f"Held-out {metric} on {len(test)} rows. It is one split, so small differences are noise:")
    values = {name: direction(metric, test.target.spread) * score for name, score in scores.items()}
    form = metric_named(metric).number_format(min(values.values()))
    for name, value in values.items():
        print(f"  {name:<20} {value:{form}}")
