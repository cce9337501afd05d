"""`evoensemble predict`."""

import sys
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from evoensemble.cli.model_input import by_position, table_model
from evoensemble.data.io.table_file import TableFile
from evoensemble.data.schema import find_column
from evoensemble.data.sources import Reading
from evoensemble.models.table import TableModel
from evoensemble.storage.spreadsheet import quote_frame
from evoensemble.utils.files import atomic


def predict_table(
    path: Path,
    table: Path,
    reading: Reading,
    output: Path | None,
    probabilities: bool,
    keep: list[str],
    coverage: float | None = None,
    threshold: float | None = None,
    pos_label: str | None = None,
) -> None:
    model = table_model(path, threshold, pos_label)
    if rule := model.facts().get("threshold"):
        print(f"The class {rule}.", file=sys.stderr)
    texts = _predictions(model, table, reading, probabilities, keep, coverage)
    if output is None:
        sys.stdout.flush()
        sys.stdout.buffer.writelines(text.encode() for text in texts)
        return
    with atomic(output) as partial, partial.open("w", encoding="utf-8", newline="") as file:
        file.writelines(texts)


def _predictions(
    model: TableModel, table: Path, reading: Reading, probabilities: bool, keep: list[str], coverage: float | None
) -> Iterator[str]:
    """CSV, a chunk of rows at a time."""
    names = [column.name for column in model.preprocessing.schema.columns]
    file = TableFile(table, reading, [*names, model.target], every_row=True)
    monitor = model.preprocessing.drift_monitor()
    for number, chunk in enumerate(file.chunks()):
        cells = chunk if file.has_header else by_position(chunk, names, model.target, table)
        answers = model.columns(model.features(cells, reading, str(table), monitor), probabilities, coverage)
        columns = [cells[find_column(name, cells.columns, str(table))] for name in keep]
        columns += [pd.Series(values, cells.index, name=name) for name, values in answers.items()]
        yield quote_frame(pd.concat(columns, axis=1)).to_csv(index=False, header=number == 0, lineterminator="\n")
    monitor.warn()
