"""A saved model and a table for it, as `predict`, `evaluate` and `explain` open them."""

from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from evoensemble.data.io.table_file import TableFile
from evoensemble.data.positive_class import require_two_classes
from evoensemble.data.schema import find_column
from evoensemble.data.sources import Reading
from evoensemble.data.weight_column import read_weights
from evoensemble.models.classifier import ClassificationModel
from evoensemble.models.loading import load
from evoensemble.models.table import TableModel
from evoensemble.utils.errors import UserError

if TYPE_CHECKING:
    from evoensemble.evaluation.labelled import LabelledRows

MOST_NAMES_LISTED = 20


def load_table_model(path: Path, *, threshold: float | None = None, pos_label: str | None = None) -> TableModel:
    """Load a classifier or a regressor. A `threshold` or a `pos_label` takes the place of the stored one."""
    model = load(path)
    if not isinstance(model, TableModel):
        raise UserError(
            f"{path} is a policy for a control task, and predicts no table. Play it through evoensemble.load."
        )
    _, outputs = model.shape
    if pos_label is not None:
        require_two_classes("pos_label", outputs)
        assert isinstance(model, ClassificationModel)
        stored_positive = model.positive
        model.pos_label = pos_label
        if model.threshold is not None and model.positive != stored_positive:
            model.threshold = 1 - model.threshold  # it was meant for the other class
    if threshold is not None:
        require_two_classes("threshold", outputs)
        model.set_params(threshold=threshold)
    return model


def read_labelled_rows(
    model: TableModel,
    table: Path,
    reading: Reading,
    *,
    target: str | None,
    weight: str | None,
    group: str | None = None,
) -> "LabelledRows":
    """Read a table that has the true labels. `target`, `weight` and `group` name columns of it."""
    from evoensemble.evaluation.labelled import from_cells  # it imports scikit-learn, which `predict` does without

    source = str(table)
    target = target or model.target
    names = [column.name for column in model.preprocessing.schema.columns]
    file = TableFile(table, reading, [*names, target, *filter(None, [weight, group])])
    cells = file.read()
    delimiter = file.facts.get("delimiter")
    if not file.has_header and not {*names, target}.issubset(cells.columns):
        cells = name_by_position(cells, names, target, table)
    try:
        target = find_column(target, cells.columns, source)
    except UserError as error:
        raise UserError(f"{error} The true answers are needed: name their column with --target.") from None

    weighted = read_weights([(source, cells)], weight, reading, delimiter)
    _, cells = weighted.tables[0]
    return from_cells(
        model,
        cells,
        cells[target],
        weights_of=weighted.weights_of,
        groups=cells[find_column(group, cells.columns, source)] if group else None,
        reading=reading,
        source=source,
        delimiter=delimiter,
    )


def name_by_position(cells: pd.DataFrame, names: list[str], target: str, table: Path) -> pd.DataFrame:
    """Give a table without a header the `names` of the model's columns. It must have those, and may have the target."""
    width = cells.shape[1]
    if width == len(names):
        return cells.set_axis(names, axis=1)

    # If the training table had no header either, then its columns are named by their places, as these are.
    if all(name.isdigit() for name in names):
        width_with_target = len(names) + 1
        if target.isdigit():
            last_place = max(int(name) for name in [*names, target])
            if width in (width_with_target, max(width_with_target, last_place)):
                return cells
        elif width == width_with_target:
            return cells.set_axis([*cells.columns[:-1], target], axis=1)
    raise UserError(
        f"{table} has no header and {width} columns. Add a header, or give just the model's {len(names)}: "
        f"{', '.join(names[:MOST_NAMES_LISTED])}."
    )
