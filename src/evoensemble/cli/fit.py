"""`evoensemble fit`."""

import math
import sys
import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from threadpoolctl import threadpool_limits

from evoensemble.cli.main import with_options
from evoensemble.cli.progress import Status
from evoensemble.config.recipes import Recipe
from evoensemble.data.dataset import read_dataset
from evoensemble.data.preprocessing import Preprocessing
from evoensemble.data.rows import Rows
from evoensemble.data.sources import Split, TableSource
from evoensemble.data.splits import as_rows
from evoensemble.evaluation.explanation import explain
from evoensemble.evaluation.labelled import Labelled
from evoensemble.evaluation.out_of_fold import Unseen
from evoensemble.evaluation.thresholds import check_request
from evoensemble.models.thresholds import TUNED
from evoensemble.models.training import Trained, train
from evoensemble.utils.catalogue import TASKS
from evoensemble.utils.errors import UserError
from evoensemble.utils.plugins import find

BEFORE_FINISHING, BEFORE_SCORING = 0.9, 0.7
"""The shares of `--max-minutes` after which no new work starts: at all, and on a model that is still to be scored."""
ON_TRAINING_ROWS = (
    "The model learnt from these rows, so a column that only helps it to recall them counts too. Explaining it "
    "on new rows shows what helps it to predict."
)


@dataclass(frozen=True)
class Fitting:
    plan: Callable[..., Recipe]
    """Gives the recipe, for the `task` and `metric` that only the table can settle."""
    metric: str | None
    threshold: float | str | None
    seed: int
    threads: int
    max_minutes: float | None
    score: bool


def fit_table(source: TableSource, split: Split, how: Fitting, output: Path, report: Path | None, shown: Status) -> str:
    """Returns what there is to print."""
    start, seconds = time.monotonic(), math.inf if how.max_minutes is None else 60 * how.max_minutes
    deadline, is_tuned = start + seconds * BEFORE_FINISHING, how.threshold == TUNED
    dataset = read_dataset(source, split)
    for note in filter(None, [dataset.choice, *dataset.notes]):
        print(with_options(note), file=sys.stderr)
    kind = find(TASKS[dataset.task])
    recipe = how.plan(task=kind(), metric=(metric := how.metric or kind.usual_metric))
    check_request(how.threshold, dataset.encoding().outputs, metric)

    def fit(rows: Rows, stage: str = "Fitting again, for the score", until: float = deadline) -> Trained:
        return train(
            recipe, rows, rows.take(slice(0)), metric, how.seed, how.threads, shown.begin(stage), deadline=until
        )

    with threadpool_limits(1):
        preprocessing = Preprocessing.fit(dataset.schema, dataset.values)
        rows = as_rows(dataset, preprocessing, dataset.encoding())
        trained = fit(rows, "Fitting", start + seconds * BEFORE_SCORING if how.score or is_tuned else deadline)
        model = find(kind.model).of(trained, preprocessing, dataset.target)
        unseen = Unseen.of(trained, rows, how.seed, fit) if is_tuned else None
        if how.threshold is not None:
            model.threshold = unseen.best_threshold() if unseen else how.threshold
        model.save(output)
        members = f"{len(trained.members)} member{'s' * (len(trained.members) != 1)}"
        saved = f"Saved {output}: {members} for {dataset.task}, fitted on all {len(dataset)} rows."
        saved += f" The class {rule}." if (rule := model.facts().get("threshold")) else ""
        if not how.score:
            return saved
        try:
            shown.begin("Scoring")
            unseen = unseen or Unseen.of(trained, rows, how.seed, fit, deadline)
            text = str(card := unseen.scorecard(dataset.target, how.threshold, deadline, shown.begin("Baselines")))
        except UserError as error:
            warnings.warn(f"The model is saved, but it has no scorecard or report. {error}", stacklevel=1)
            return saved
        if report:
            known, progress = Labelled(dataset.values, rows.labels, rows.weights), shown.begin("Shuffling columns")
            card.to_html(report, explain(model, known, None, how.seed, progress, ON_TRAINING_ROWS))
    return f"{text}\n\n{saved}" + f" The report is {report}." * bool(report)
