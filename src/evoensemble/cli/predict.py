"""`evoensemble predict`."""

import sys
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from evoensemble.core.errors import UserError
from evoensemble.data.files import TableFile
from evoensemble.data.schema import find_column
from evoensemble.data.sources import Reading
from evoensemble.models.classifier import Model
from evoensemble.models.loading import load
from evoensemble.storage.files import atomic
from evoensemble.storage.spreadsheet import quote_frame


def predict_table(
    path: Path, table: Path, reading: Reading, output: Path | None, probabilities: bool, keep: list[str]
) -> None:
    model = load(path)
    if not isinstance(model, Model):
        raise UserError(
            f"{path} is a policy for a control task, and predicts no table. Play it through evoensemble.load."
        )
    texts = _predictions(model, table, reading, probabilities, keep)
    if output is None:
        sys.stdout.flush()
        sys.stdout.buffer.writelines(text.encode() for text in texts)
        return
    with atomic(output) as partial, partial.open("w", encoding="utf-8", newline="") as file:
        file.writelines(texts)


def _predictions(model: Model, table: Path, reading: Reading, probabilities: bool, keep: list[str]) -> Iterator[str]:
    """CSV, a chunk of rows at a time."""
    names = [column.name for column in model.preprocessing.schema.columns]
    file = TableFile(table, reading, [*names, model.target], every_row=True)
    tally = model.preprocessing.tally()
    for number, chunk in enumerate(file.chunks()):
        cells = chunk if file.has_header else _by_position(chunk, names, model.target, table)
        chances = model.probabilities(cells, reading, str(table), tally)
        columns = [cells[find_column(name, cells.columns, str(table))] for name in keep]
        columns.append(pd.Series(model.classes_[chances.argmax(axis=1)], cells.index, name="prediction"))
        if probabilities:
            columns += [
                pd.Series(own, cells.index, name=f"probability_{name}")
                for name, own in zip(model.classes_, chances.T.round(6), strict=True)
            ]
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
