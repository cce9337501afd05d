"""The commands and their arguments. Each imports its work only when it runs, which keeps --help quick."""

from contextlib import suppress
from functools import partial
from pathlib import Path
from time import monotonic
from typing import Annotated

from typer import Argument, Exit, Option, Typer

from evoensemble.cli import judging_commands, shipping_commands, study_commands
from evoensemble.cli import options as o
from evoensemble.data.sources import Split, TableSource
from evoensemble.utils.errors import UserError

app = Typer(
    help="Evolve an ensemble of neural networks for your table, and predict with it.",
    epilog="Exit codes: 0 for success, 1 for bad input, 2 for a mistake in the command itself, and 130 for Ctrl-C.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)


def _print_version(is_asked: bool) -> None:
    if is_asked:
        from importlib.metadata import version

        print(f"evoensemble {version('evoensemble')}")
        raise Exit


@app.callback()
def _program(
    version: Annotated[
        bool, Option("--version", callback=_print_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    pass


@app.command()
def fit(
    table: o.Table,
    target: Annotated[str, Option(help="The column to predict. Without a header, columns are 1, 2, 3 and so on.")],
    output: Annotated[Path, Option(help="The model file to write, such as model.npz.")],
    seed: Annotated[int, Option(min=0, help="One seed gives one model.")] = 0,
    preset: Annotated[str, Option(help="accurate, compact for a few kilobytes, or classic.")] = "accurate",
    effort: Annotated[float, Option(help="Multiplies the work. 0.1 gives a first look in seconds.")] = 1.0,
    max_minutes: Annotated[
        float | None, Option(min=0, help="Stop by then, with the best model so far. It may differ from run to run.")
    ] = None,
    task: o.Task = None,
    metric: Annotated[
        str | None,
        Option(
            help="By default accuracy, or rmse for a number. Also roc_auc, log_loss, mae, r2, a scikit-learn scorer, "
            "module:function, or a mapping as in a config."
        ),
    ] = None,
    weight: o.Weight = None,
    threshold: Annotated[
        str | None,
        Option(help="Predict the positive class from this probability up. `tuned` is the best for --metric."),
    ] = None,
    pos_label: Annotated[
        str | None, Option(help="The positive one of two classes. By default 1, true or yes, or else the rarer.")
    ] = None,
    report: o.Report = None,
    fitness: Annotated[str | None, Option(help="A heuristic, in place of the preset's.")] = None,
    ensembling: Annotated[str | None, Option(help="An algorithm, in place of the preset's.")] = None,
    setting: Annotated[
        list[str] | None, Option("--set", help="A setting, as generations=8 or 'class_weight={left: 5}'. Repeatable.")
    ] = None,
    score: Annotated[bool, Option(help="Print a scorecard, beside the baselines.")] = True,
    threads: Annotated[int, Option(min=1, help="The model does not depend on it.")] = 1,
    group: o.Group = None,
    time: o.Time = None,
    force: o.Force = False,
    delimiter: o.Delimiter = None,
    decimal: o.Decimal = None,
    encoding: o.Encoding = None,
    header: o.Header = None,
    skip_rows: o.SkipRows = None,
    sheet: o.Sheet = None,
    missing: o.Missing = None,
    date_format: o.DateFormat = None,
    types: o.Types = None,
) -> None:
    """Fit a model on all rows and save it, then print its scorecard beside the baselines."""
    started = monotonic()
    source = TableSource(path=str(table), target=target, task=task, weight=weight, **vars(o.reading_of(locals())))
    o.check_outputs(output, report, force, table)
    if report and not score:
        raise UserError("--report shows the scorecard, which --no-score leaves out. Keep one of them.")
    from evoensemble.cli.progress import status

    with status("Reading") as shown:
        from evoensemble.cli.fit import Fitting, fit_table
        from evoensemble.config.recipes import single_recipe

        settings = {"effort": effort} | o.settings(setting)
        plan = partial(single_recipe, preset=preset, fitness=fitness, ensembling=ensembling, settings=settings)
        how = Fitting(
            plan=plan,
            metric=metric and o.as_in_config(metric, "--metric"),
            threshold=_number_or_word(threshold),
            pos_label=pos_label,
            seed=seed,
            threads=threads,
            max_minutes=max_minutes,
            score=score,
            started=started,
        )
        said = fit_table(source, Split(group=group, time=time), how, output, report, shown)
    print(said)


@app.command()
def predict(
    model: o.Model,
    table: o.Table,
    output: Annotated[Path | None, Option(help="A CSV file to write, in place of standard output.")] = None,
    probabilities: Annotated[bool, Option("--probabilities", help="Add a column for each class.")] = False,
    threshold: o.Threshold = None,
    pos_label: o.PosLabel = None,
    interval: Annotated[
        float | None, Option(help="For a number: add `lower` and `upper`, with this coverage, such as 0.9.")
    ] = None,
    keep: Annotated[
        list[str] | None, Option(help="A column to copy to the output, such as an identifier. Repeatable.")
    ] = None,
    force: o.Force = False,
    delimiter: o.Delimiter = None,
    decimal: o.Decimal = None,
    encoding: o.Encoding = None,
    header: o.Header = None,
    skip_rows: o.SkipRows = None,
    sheet: o.Sheet = None,
    missing: o.Missing = None,
    date_format: o.DateFormat = None,
) -> None:
    """Write CSV with one row for each row of the table, in order. The answer is in the column `prediction`."""
    reading = o.reading_of(locals())
    if output:
        o.check_output(output, force, model, table)
    from evoensemble.cli.predict import predict_table

    predict_table(
        model,
        table,
        reading,
        output=output,
        probabilities=probabilities,
        keep=keep or [],
        coverage=interval,
        threshold=threshold,
        pos_label=pos_label,
    )


@app.command()
def inspect(
    table: Annotated[Path, Argument(help="A table, or a model file.", show_default=False)],
    target: Annotated[str | None, Option(help="The column to predict, to check it too.")] = None,
    task: o.Task = None,
    group: o.Group = None,
    time: o.Time = None,
    delimiter: o.Delimiter = None,
    decimal: o.Decimal = None,
    encoding: o.Encoding = None,
    header: o.Header = None,
    skip_rows: o.SkipRows = None,
    sheet: o.Sheet = None,
    missing: o.Missing = None,
    date_format: o.DateFormat = None,
    types: o.Types = None,
) -> None:
    """Show how a table is understood, and what in it could mislead a study. Or describe a model."""
    reading = o.reading_of(locals())
    from evoensemble.cli.describe import describe_model, is_model_file
    from evoensemble.cli.inspect import inspect_table

    if is_model_file(table):
        describe_model(table)
    else:
        inspect_table(table, reading, target, Split(group=group, time=time), task)


app.add_typer(judging_commands.app)
app.add_typer(shipping_commands.app)
app.add_typer(study_commands.app)


def _number_or_word(text: str | None) -> float | str | None:
    with suppress(ValueError):
        return None if text is None else float(text)
    return text
