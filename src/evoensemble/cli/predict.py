"""`evoensemble predict`."""

import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import BadParameter, Option

from evoensemble.cli import options
from evoensemble.data.sources import Reading
from evoensemble.utils.errors import UserError
from evoensemble.utils.files import atomic

if TYPE_CHECKING:
    import numpy as np

    from evoensemble.models.table import TableModel


def predict(
    model: options.Model,
    table: options.Table,
    output: Annotated[Path | None, Option(help="A CSV file to write, in place of standard output.")] = None,
    probabilities: Annotated[bool, Option("--probabilities", help="Add each class's probability.")] = False,
    threshold: options.Threshold = None,
    pos_label: options.PosLabel = None,
    interval: Annotated[
        float | None, Option(help="Regression: add a prediction interval with this coverage, such as 0.9.")
    ] = None,
    quantiles: Annotated[
        str | None, Option(help="Regression: add a column for each of these quantiles, such as 0.1,0.9.")
    ] = None,
    set_coverage: Annotated[
        float | None,
        Option(help="Classification: add the conformal prediction set of this coverage, such as 0.9."),
    ] = None,
    why: Annotated[int | None, Option(min=1, help="Add each row's largest Shapley values, so many of them.")] = None,
    keep: Annotated[
        list[str] | None, Option(help="A column to copy to the output, such as an identifier. Repeatable.")
    ] = None,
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
    """Write CSV with one row for each row of the table, in order. The answer is in the column `prediction`."""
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
    options.check_outputs(output, inputs=[model, table], force=force)
    predict_table(
        model,
        table,
        reading,
        output=output,
        probabilities=probabilities,
        keep=keep or [],
        coverage=interval,
        quantiles=_parse_quantiles(quantiles),
        set_coverage=set_coverage,
        why=why,
        threshold=threshold,
        pos_label=pos_label,
    )


def _parse_quantiles(text: str | None) -> list[float]:
    if text is None:
        return []
    try:
        return [float(part) for part in text.split(",")]
    except ValueError:
        raise BadParameter(
            "give numbers with commas between them, such as 0.1,0.9.", param_hint="--quantiles"
        ) from None


def predict_table(
    model_file: Path,
    table: Path,
    reading: Reading,
    output: Path | None,
    probabilities: bool = False,
    keep: Sequence[str] = (),
    *,
    coverage: float | None = None,
    quantiles: Sequence[float] = (),
    set_coverage: float | None = None,
    why: int | None = None,
    threshold: float | None = None,
    pos_label: str | None = None,
) -> None:
    """Write the predictions for a table to `output`, or else to standard output."""
    from evoensemble.cli.model_input import load_table_model

    model = load_table_model(model_file, threshold=threshold, pos_label=pos_label)
    if rule := model.facts().get("threshold"):
        print(f"The class {rule}.", file=sys.stderr)
    chunks = _csv_chunks(
        model,
        table,
        reading,
        probabilities=probabilities,
        keep=keep,
        coverage=coverage,
        quantiles=quantiles,
        set_coverage=set_coverage,
        why=why,
    )
    if output is None:
        sys.stdout.flush()
        sys.stdout.buffer.writelines(chunk.encode() for chunk in chunks)  # UTF-8, whatever the locale
    else:
        with atomic(output) as unfinished, unfinished.open("w", encoding="utf-8", newline="") as file:
            file.writelines(chunks)


def _csv_chunks(
    model: "TableModel",
    table: Path,
    reading: Reading,
    *,
    probabilities: bool,
    keep: Sequence[str],
    coverage: float | None,
    quantiles: Sequence[float],
    set_coverage: float | None,
    why: int | None,
) -> Iterator[str]:
    """The output, some rows at a time, so that a table of any length fits in memory."""
    import pandas as pd

    from evoensemble.cli.model_input import name_by_position
    from evoensemble.data.io.table_file import TableFile
    from evoensemble.data.schema import find_column
    from evoensemble.storage.spreadsheet import quote_frame

    names = [column.name for column in model.preprocessing.schema.columns]
    file = TableFile(table, reading, [*names, model.target], every_row=True)
    drift = model.preprocessing.drift_monitor()
    for number, chunk in enumerate(file.chunks()):
        cells = chunk if file.has_header else name_by_position(chunk, names, model.target, table)
        features = model.features(cells, reading, str(table), drift)
        predictions = model.columns(features, probabilities, coverage)
        if quantiles:
            predictions |= _quantile_columns(model, features, quantiles)
        if set_coverage is not None:
            predictions |= _set_columns(model, features, set_coverage)
        if why:
            from evoensemble.evaluation.contributions import main_reasons  # predicting starts sooner without it

            predictions |= main_reasons(model, features, cells, why)

        columns = [cells[find_column(name, cells.columns, str(table))] for name in keep]
        columns += [pd.Series(values, cells.index, name=name) for name, values in predictions.items()]
        yield quote_frame(pd.concat(columns, axis=1)).to_csv(index=False, header=number == 0, lineterminator="\n")
    drift.warn()


def _quantile_columns(
    model: "TableModel", features: "np.ndarray", quantiles: Sequence[float]
) -> dict[str, "np.ndarray"]:
    from evoensemble.models.regressor import RegressionModel

    if not isinstance(model, RegressionModel):
        raise UserError("--quantiles needs a model of a number, and this one predicts classes. Use --set-coverage.")
    columns = model.quantiles(features, quantiles).T
    return {f"quantile_{share}": column for share, column in zip(quantiles, columns, strict=True)}


def _set_columns(model: "TableModel", features: "np.ndarray", coverage: float) -> dict[str, "np.ndarray"]:
    from evoensemble.models.classifier import ClassificationModel

    if not isinstance(model, ClassificationModel):
        raise UserError("--set-coverage needs a model of classes, and this one predicts a number. Use --interval.")
    columns = model.sets(features, coverage).T
    return {f"in_set_{name}": column for name, column in zip(model.classes_, columns, strict=True)}
