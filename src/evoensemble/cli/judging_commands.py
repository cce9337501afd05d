"""The commands that judge a saved model on a labelled table."""

from pathlib import Path
from typing import Annotated

from typer import Option, Typer

from evoensemble.cli import options as o

app = Typer()


@app.command()
def evaluate(
    model: o.Model,
    table: o.Table,
    target: o.TargetColumn = None,
    weight: o.Weight = None,
    group: Annotated[str | None, Option(help="A column, such as the patient, whose rows are not independent.")] = None,
    threshold: o.Threshold = None,
    pos_label: o.PosLabel = None,
    output: Annotated[Path | None, Option(help="A CSV file to write the metrics to.")] = None,
    report: o.Report = None,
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
    """Score a model on rows that it never learnt from: metrics with intervals, each class, and calibration."""
    reading = o.reading_of(locals())
    o.check_outputs(output, report, force, model, table)
    from evoensemble.cli.evaluate import LabelledTable, evaluate_table

    labelled = LabelledTable(table, reading, target, weight, group)
    evaluate_table(model, labelled, threshold=threshold, pos_label=pos_label, output=output, report=report)


@app.command()
def explain(
    model: o.Model,
    table: o.Table,
    target: o.TargetColumn = None,
    weight: o.Weight = None,
    rows: Annotated[
        int | None, Option(min=2, help="The most rows to shuffle. By default 2000, or fewer of a wide table.")
    ] = None,
    seed: Annotated[int, Option(min=0, help="For the sample of rows and the shuffles.")] = 0,
    output: Annotated[Path | None, Option(help="A CSV file to write every column's importance to.")] = None,
    report: o.Report = None,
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
    """Rank your columns by how much the model needs them, and show how its answer moves with them."""
    reading = o.reading_of(locals())
    o.check_outputs(output, report, force, model, table)
    from evoensemble.cli.evaluate import LabelledTable, explain_table

    explain_table(model, LabelledTable(table, reading, target, weight), rows, seed, output, report)
