"""`evoensemble explain`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from evoensemble.cli import options
from evoensemble.reporting.progress import show_stages


def explain(
    model: options.Model,
    table: options.Table,
    target: options.TargetColumn = None,
    weight: options.Weight = None,
    rows: Annotated[
        int | None, Option(min=2, help="The most rows to shuffle. By default 2000, or fewer of a wide table.")
    ] = None,
    seed: Annotated[int, Option(min=0, help="The seed for the sample of rows and the shuffles.")] = 0,
    output: Annotated[Path | None, Option(help="A CSV file to write every column's importance to.")] = None,
    report: options.Report = None,
    force: options.Force = False,
    delimiter: options.Delimiter = None,
    decimal: options.Decimal = None,
    encoding: options.Encoding = None,
    header: options.Header = None,
    skip_rows: options.SkipRows = None,
    sheet: options.Sheet = None,
    missing: options.Missing = None,
    date_format: options.DateFormat = None,
) -> None:
    """Rank your columns by permutation importance, and show the partial dependence on those that matter."""
    reading = options.parse_reading(
        delimiter=delimiter,
        decimal=decimal,
        encoding=encoding,
        header=header,
        skip_rows=skip_rows,
        sheet=sheet,
        missing=missing,
        date_format=date_format,
    )
    options.check_outputs(output, report=report, inputs=[model, table], force=force)

    from threadpoolctl import threadpool_limits

    from evoensemble.cli.model_input import load_table_model, read_labelled_rows
    from evoensemble.evaluation import explanation
    from evoensemble.storage.spreadsheet import write_csv

    with show_stages("Reading") as stages, threadpool_limits(1):
        loaded = load_table_model(model)
        labelled = read_labelled_rows(loaded, table, reading, target=target, weight=weight)
        progress = stages.begin("Shuffling columns")
        explained = explanation.explain(loaded, labelled, most_rows=rows, seed=seed, progress=progress, shows_rows=True)
        if output:
            write_csv(output, explained.importances.reset_index())
        if report:
            stages.begin("Explaining rows")
            explained.to_html(report)
    print(explained)
