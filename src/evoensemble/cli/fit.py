"""`evoensemble fit`."""

import sys
import warnings
from dataclasses import replace
from pathlib import Path
from time import monotonic
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from evoensemble.cli import options
from evoensemble.cli.printing import counted, with_options
from evoensemble.data.sources import Split, TableSource
from evoensemble.reporting.progress import Stages, show_stages
from evoensemble.utils.errors import UserError

if TYPE_CHECKING:
    from evoensemble.data.dataset import Dataset
    from evoensemble.evaluation.explanation import Explanation
    from evoensemble.evaluation.scorecard import Scorecard
    from evoensemble.fit.callbacks import Callbacks
    from evoensemble.fit.run import FitResult
    from evoensemble.models.table import TableModel

BEFORE_FINISHING = 0.9
"""The share of `--max-minutes` after which no new work starts."""
BEFORE_SCORING = 0.7
"""The same for evolving a model that is still to be scored."""
ON_TRAINING_ROWS = (
    "The model was trained on these rows, so a column that only helps it to recall them counts too. Explaining it "
    "on new rows shows what helps it to predict."
)


def fit(
    table: options.Table,
    target: Annotated[str, Option(help="The column to predict. Without a header, columns are 1, 2, 3 and so on.")],
    output: Annotated[Path, Option(help="The model file to write, such as model.npz.")],
    seed: Annotated[int, Option(min=0, help="The random seed. One seed gives one model.")] = 0,
    preset: Annotated[
        str, Option(help="The recipe: accurate, compact (a few kilobytes), layered or classic (NEAT).")
    ] = "accurate",
    effort: Annotated[float, Option(help="Multiplies the work. 0.1 gives a first look in seconds.")] = 1.0,
    max_minutes: Annotated[
        float | None, Option(min=0, help="Stop by then, with the best model so far. It may differ from run to run.")
    ] = None,
    task: options.Task = None,
    metric: Annotated[
        str | None,
        Option(
            help="By default accuracy, or rmse for a numeric target. Also roc_auc, log_loss, mae, r2, a scikit-learn "
            "scorer, module:function, or a mapping as in a config."
        ),
    ] = None,
    weight: options.Weight = None,
    threshold: Annotated[
        str | None,
        Option(help="Predict the positive class from this probability up. `tuned` is the best for --metric."),
    ] = None,
    pos_label: Annotated[
        str | None, Option(help="The positive one of two classes. By default 1, true or yes, or else the rarer.")
    ] = None,
    report: options.Report = None,
    fitness: Annotated[str | None, Option(help="A fitness function, in place of the preset's.")] = None,
    ensembling: Annotated[
        str | None, Option(help="An algorithm that selects the ensemble, in place of the preset's.")
    ] = None,
    setting: Annotated[
        list[str] | None, Option("--set", help="A setting, as generations=8 or 'class_weight={left: 5}'. Repeatable.")
    ] = None,
    score: Annotated[bool, Option(help="Print a scorecard, beside the baselines.")] = True,
    threads: Annotated[int, Option(min=1, help="The number of threads. The model does not depend on it.")] = 1,
    group: options.Group = None,
    time: options.Time = None,
    force: options.Force = False,
    delimiter: options.Delimiter = None,
    decimal: options.Decimal = None,
    encoding: options.Encoding = None,
    header: options.Header = None,
    skip_rows: options.SkipRows = None,
    sheet: options.Sheet = None,
    missing: options.Missing = None,
    date_format: options.DateFormat = None,
    types: options.Types = None,
) -> None:
    """Fit a model on all rows and save it, then print its scorecard beside the baselines."""
    started = monotonic()
    reading = options.parse_reading(
        delimiter=delimiter,
        decimal=decimal,
        encoding=encoding,
        header=header,
        skip_rows=skip_rows,
        sheet=sheet,
        missing=missing,
        date_format=date_format,
        types=types,
    )
    options.check_outputs(output, report=report, inputs=[table], force=force)
    if report and not score:
        raise UserError("--report shows the scorecard, which --no-score leaves out. Keep one of them.")
    source = TableSource(path=str(table), target=target, task=task, weight=weight, **vars(reading))
    settings = {"effort": effort} | _parse_settings(setting)
    asked_metric = options.parse_value(metric, "--metric") if metric else None

    with show_stages("Reading") as stages:
        from threadpoolctl import threadpool_limits

        from evoensemble.config.recipes import single_recipe
        from evoensemble.evaluation.thresholds import TUNED
        from evoensemble.fit import run
        from evoensemble.fit.training import FitConfig
        from evoensemble.members.families.entries import refuse_unstorable
        from evoensemble.metrics.custom import resolve_metric
        from evoensemble.tasks.tables.kinds import Classification, Regression

        dataset = _read(source, Split(group=group, time=time))
        kind = Classification() if dataset.classes else Regression()
        config = FitConfig(
            recipe=single_recipe(
                kind, preset, fitness=fitness, ensembling=ensembling, metric=asked_metric, settings=settings
            ),
            metric=resolve_metric(asked_metric or kind.usual_metric, kind.name),
            threshold=_parse_threshold(threshold),
            pos_label=pos_label,
            threads=threads,
        )
        refuse_unstorable(config.recipe.settings.families)
        deadlines = _deadlines(started, max_minutes, is_scored=score or threshold == TUNED)
        callbacks = replace(deadlines, progress=stages.begin("Fitting"))

        with threadpool_limits(1):
            result = run.fit(dataset, config, seed=seed, callbacks=callbacks)
            result.model.save(output)
            summary = _summary(result.model, dataset, output)
            scorecard = _scorecard(result, stages) if score else None
            if scorecard and report:
                scorecard.to_html(report, _explanation(result, dataset, stages), result.model.features_)
                summary += f" The report is {report}."

    if scorecard:
        print(scorecard, end="\n\n")
    print(summary)


def _parse_settings(given: list[str] | None) -> dict[str, Any]:
    texts = options.parse_pairs(given, "--set")
    return {name: options.parse_value(text, f"--set {name}") for name, text in texts.items()}


def _parse_threshold(text: str | None) -> float | str | None:
    """A number, or else a word, which the fit checks."""
    if text is None:
        return None
    try:
        return float(text)
    except ValueError:
        return text


def _read(source: TableSource, split: Split) -> "Dataset":
    """Read and screen the table, and say what was inferred or left out."""
    from evoensemble.data.dataset import read_dataset
    from evoensemble.data.leaving_out import screen

    dataset = screen(read_dataset(source, split))
    for note in filter(None, [dataset.choice, *dataset.notes]):
        print(with_options(note), file=sys.stderr)
    return dataset


def _deadlines(started: float, max_minutes: float | None, *, is_scored: bool) -> "Callbacks":
    """They count from the start of the command, so loading libraries and reading the table use up time too."""
    from evoensemble.fit.callbacks import Callbacks

    if max_minutes is None:
        return Callbacks()
    seconds = 60 * max_minutes
    evolving_share = BEFORE_SCORING if is_scored else BEFORE_FINISHING
    return Callbacks(deadline=started + seconds * evolving_share, scoring_deadline=started + seconds * BEFORE_FINISHING)


def _summary(model: "TableModel", dataset: "Dataset", output: Path) -> str:
    members = counted(len(model.members), "member")
    summary = f"Saved {output}: {members} for {dataset.task}, fitted on all {len(dataset)} rows."
    facts = model.facts()
    if "positive class" in facts:
        summary += f" The positive class is {facts['positive class']}."
    if "threshold" in facts:
        summary += f" The class {facts['threshold']}."
    return summary


def _scorecard(result: "FitResult", stages: Stages) -> "Scorecard | None":
    """A table that is too small to score costs only a warning, since the model is saved by then."""
    try:
        result.out_of_fold(stages.begin("Cross-validating"))
        return result.scorecard(stages.begin("Scoring"))
    except UserError as error:
        warnings.warn(f"The model is saved, but it has no scorecard or report. {error}", stacklevel=1)
        return None


def _explanation(result: "FitResult", dataset: "Dataset", stages: Stages) -> "Explanation | None":
    from evoensemble.evaluation.explanation import explain
    from evoensemble.evaluation.labelled import LabelledRows

    if monotonic() > result.callbacks.scoring_deadline:
        warnings.warn("No time was left for the report's importances. `explain` gives them.", stacklevel=1)
        return None
    rows = LabelledRows(dataset.values, result.model.encoding.encode(dataset.labels), dataset.weights)
    progress = stages.begin("Shuffling columns")
    return explain(result.model, rows, seed=result.seed, progress=progress, note=ON_TRAINING_ROWS)
