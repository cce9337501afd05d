"""A saved model and a table for it, as the commands that take both open them."""

from pathlib import Path

import pandas as pd

from evoensemble.data.positive_class import require_two_classes
from evoensemble.models.classifier import ClassificationModel
from evoensemble.models.loading import load
from evoensemble.models.table import TableModel
from evoensemble.utils.errors import UserError


def table_model(path: Path, threshold: float | None = None, pos_label: str | None = None) -> TableModel:
    """A `threshold` or a `pos_label` takes the place of the stored one."""
    model = load(path)
    if not isinstance(model, TableModel):
        raise UserError(
            f"{path} is a policy for a control task, and predicts no table. Play it through evoensemble.load."
        )
    if pos_label is not None:
        require_two_classes("pos_label", model.shape[1])
        assert isinstance(model, ClassificationModel)
        stored_positive = model.positive
        model.pos_label = pos_label
        if model.threshold is not None and model.positive != stored_positive:
            model.threshold = 1 - model.threshold  # it was meant for the other class
    if threshold is not None:
        require_two_classes("threshold", model.shape[1])
        model.set_params(threshold=threshold)
    return model


def by_position(cells: pd.DataFrame, names: list[str], target: str, table: Path) -> pd.DataFrame:
    """Without a header, the columns must be those that the model was fitted on, with or without the target."""
    if cells.shape[1] == len(names):
        return cells.set_axis(names, axis=1)
    if all(name.isdigit() for name in names):
        if target.isdigit() and cells.shape[1] == max(len(names) + 1, *map(int, [*names, target])):
            return cells
        if cells.shape[1] == len(names) + 1:
            return cells if target.isdigit() else cells.set_axis([*cells.columns[:-1], target], axis=1)
    raise UserError(
        f"{table} has no header and {cells.shape[1]} columns. Add a header, or give just the model's {len(names)}: "
        f"{', '.join(names[:20])}."
    )
