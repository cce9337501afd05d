"""Why a row gets its prediction: the contribution of each of the user's own columns."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from evoensemble.data.schema import find_column
from evoensemble.evaluation.protocols import Classifier, Predictor
from evoensemble.evaluation.shapley import Game
from evoensemble.utils.errors import UserError

BASE = "base"
WRITTEN_DIGITS = 4
"""The significant digits of the contributions that `evoensemble predict` writes."""
NO_BACKGROUND = (
    "This model was made by an earlier release, and lacks the background (a summary of the training rows) that "
    "contributions are measured against. Fit it again to get them."
)


@dataclass(frozen=True)
class Contributions:
    """Shapley values of some rows.

    Attributes
    ----------
    values : DataFrame of shape (rows, columns)
        By the name of each of the user's columns. One that the model leaves out has 0.
    base : ndarray of shape (rows,)
        The mean of the explained output over the background.
    outputs : ndarray of shape (rows,)
        Which output is explained, as a position in the model's `output_names`.
    """

    values: pd.DataFrame
    base: np.ndarray
    outputs: np.ndarray

    def frame(self) -> pd.DataFrame:
        """`base`, and then the `values`. It becomes `base_` if the user has a column of that name."""
        name = BASE
        while name in self.values:
            name += "_"
        return pd.concat([pd.Series(self.base, name=name), self.values], axis=1)

    def largest(self, count: int) -> np.ndarray:
        """(rows, count) the positions of each row's largest values, whether they raise or lower its prediction."""
        return np.argsort(-self.values.abs().to_numpy(), axis=1, kind="stable")[:, :count]


def contributions(model: Predictor, features: np.ndarray) -> Contributions:
    """Explain the prediction, the positive class's probability or, with more classes, the predicted class's.

    Parameters
    ----------
    model : Predictor
    features : ndarray of shape (rows, features)
        As the model has `encoded` them.

    Raises
    ------
    UserError
        If the model has no background.
    """
    if model.background is None:
        raise UserError(NO_BACKGROUND)
    schema = model.preprocessing.schema
    unheeded = model.preprocessing.drift_monitor()  # made-up rows are no reason to warn of drift
    background = model.encoded(model.background.values(schema), unheeded)
    owners = model.owners()
    used = [column.name for column in schema.used]

    def predict(output: int, rows: np.ndarray) -> np.ndarray:
        return model.encoding.in_units(model.combined(rows)[:, output]).astype(np.float64)

    outputs = _explained_outputs(model, features)
    bases = {output: predict(output, background).mean() for output in np.unique(outputs)}
    values = np.empty((len(features), len(used)))
    # Row by row, since matrix products round a prediction according to what is predicted with it.
    for position, (row, output) in enumerate(zip(features, outputs, strict=True)):
        game = Game(partial(predict, output), row=row, background=background, owners=owners, columns=len(used))
        values[position] = game.shapley_values()

    names = [column.name for column in schema.columns]
    return Contributions(
        values=pd.DataFrame(values, columns=used).reindex(columns=names, fill_value=0.0),
        base=np.array([bases[output] for output in outputs], np.float64),
        outputs=outputs,
    )


def _explained_outputs(model: Predictor, features: np.ndarray) -> np.ndarray:
    if not isinstance(model, Classifier):
        return np.zeros(len(features), np.int64)
    if len(model.output_names) == 2:
        return np.full(len(features), model.positive)
    return model.combined(features).argmax(axis=1)


def main_reasons(model: Predictor, features: np.ndarray, cells: pd.DataFrame, count: int) -> dict[str, np.ndarray]:
    """What `evoensemble predict --why` writes, by heading.

    Parameters
    ----------
    model : Predictor
    features : ndarray of shape (rows, features)
    cells : DataFrame
        The same rows, as the user wrote them.
    count : int
        How many reasons each row gets, if the model uses so many columns.

    Returns
    -------
    dict of ndarray of shape (rows,)
        For each reason: its column, the row's cell there, and its contribution. One that contributes nothing is empty.
    """
    found = contributions(model, features)
    used = [column.name for column in model.preprocessing.schema.used]
    used_cells = cells[[find_column(name, cells.columns, "The table") for name in used]].set_axis(used, axis=1)
    written = used_cells.reindex(columns=found.values.columns).to_numpy(object)
    rows = np.arange(len(features))

    reasons: dict[str, np.ndarray] = {}
    for rank, columns in enumerate(found.largest(min(count, len(used))).T, start=1):
        values = found.values.to_numpy()[rows, columns]
        parts = {
            f"reason_{rank}": found.values.columns.to_numpy()[columns],
            f"reason_{rank}_value": written[rows, columns],
            f"reason_{rank}_contribution": np.array([float(f"{value:.{WRITTEN_DIGITS}g}") for value in values]),
        }
        reasons |= {heading: pd.Series(part).where(values != 0).to_numpy() for heading, part in parts.items()}
    return reasons
