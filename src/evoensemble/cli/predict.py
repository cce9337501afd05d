"""`evoensemble predict`."""

import sys
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from evoensemble.core.errors import UserError
from evoensemble.data.files import TableFile
from evoensemble.data.schema import find_column
from evoensemble.data.sources import Reading
from evoensemble.models.loading import load
from evoensemble.models.table import TableModel
from evoensemble.storage.files import atomic
from evoensemble.storage.spreadsheet import quote_frame


def predict_table(
    path: Path,
    table: Path,
    reading: Reading,
    output: Path | None,
    probabilities: bool,
    keep: list[str],
    coverage: float | None = None,
) -> None:
    model = load(path)
    if not isinstance(model, TableModel):
        raise UserError(
            f"{path} is a policy for a control task, and predicts no table. Play it through evoensemble.load."
        )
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
    tally = model.preprocessing.tally()
    for number, chunk in enumerate(file.chunks()):
        cells = chunk if file.has_header else _by_position(chunk, names, model.target, table)
        answers = model.columns(model.features(cells, reading, str(table), tally), probabilities, coverage)
        columns = [cells[find_column(name, cells.columns, str(table))] for name in keep]
        columns += [pd.Series(values, cells.index, name=name) for name, values in answers.items()]
        yield quote_frame(pd.concat(columns, axis=1)).to_csv(index=False, header=number == 0, lineterminator="\n")
    tally.warn()


def _by_position(cells: pd.DataFrame, names: list[str], target: str, table: Path) -> pd.DataFrame:
    """Without a header, the columns must be those that the model was fitted on, with or without the target."""
    if cells.shape[1] == len(names):
        return cells.set_axis(names, axis=1)
    if cells.shape[1] == len(names) + 1 and all(name.isdigit() for name in names):
        return cells if target.isdigit() else cells.iloc[:, :-1]
    raise UserError(
        f"{table} has no header and {cells.shape[1]} columns. Add a header, or give just the model's {len(names)}: "
        f"{', '.join(names[:20])}."
    )
