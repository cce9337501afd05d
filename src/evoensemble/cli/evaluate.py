"""`evoensemble evaluate`."""

import warnings
from pathlib import Path
from typing import Annotated

from typer import Option

from evoensemble.cli import options
from evoensemble.reporting.progress import show_stages


def evaluate(
    model: options.Model,
    table: options.Table,
    target: options.TargetColumn = None,
    weight: options.Weight = None,
    group: Annotated[str | None, Option(help="A column, such as the patient, whose rows are not independent.")] = None,
    threshold: options.Threshold = None,
    pos_label: options.PosLabel = None,
    output: Annotated[Path | None, Option(help="A CSV file to write the metrics to.")] = None,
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
    """Score a model on new rows: metrics with confidence intervals, precision and recall, and calibration."""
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
    from evoensemble.data.drift import DRIFT_WARNING
    from evoensemble.evaluation import explanation, scorecard
    from evoensemble.storage.spreadsheet import write_csv

    with show_stages("Reading") as stages, threadpool_limits(1):
        loaded = load_table_model(model, threshold=threshold, pos_label=pos_label)
        labelled = read_labelled_rows(loaded, table, reading, target=target, weight=weight, group=group)
        stages.begin("Scoring")
        card = scorecard.evaluate(loaded, labelled)
        if output:
            write_csv(output, card.metrics.reset_index())
        if report:
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", DRIFT_WARNING)  # scoring has given those, for all rows
                explained = explanation.explain(loaded, labelled, progress=stages.begin("Shuffling columns"))
            card.to_html(report, explained)
    print(card)
