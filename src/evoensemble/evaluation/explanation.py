"""Which of the user's own columns a model relies on, and how its prediction moves with them."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from evoensemble.data.parsing.cells import Column
from evoensemble.evaluation import permutation_importance
from evoensemble.evaluation.labelled import LabelledRows
from evoensemble.evaluation.protocols import Classifier, Predictor
from evoensemble.evaluation.sections import Section, as_text, number, span
from evoensemble.search.base import Progress
from evoensemble.utils.files import PathLike
from evoensemble.utils.seeds import stream

MOST_LISTED = 30
MOST_FOLLOWED = 6
"""Columns that get their partial dependence."""
MOST_CLASSES_DRAWN = 4
DEPENDENCE_ROWS = 250
QUANTILES = np.linspace(0.02, 0.98, 13)
MOST_LEVELS = 8
POINTS_PRINTED = 5
MISSING = "(missing)"
SECONDS_IN_A_DAY = 86400
ON_NEW_ROWS = "On rows that the model learnt from, a column that only helps it to recall them counts too."


@dataclass(repr=False, eq=False)
class Explanation:
    """Print it, or take its data frames."""

    target: str
    importances: pd.DataFrame
    """By column, greatest first: the `importance`, its standard `error`, and a 95% interval from `low` to `high`."""
    dependence: dict[str, pd.DataFrame]
    """For the columns that matter most: by their value, each class's mean probability or the mean prediction.

    A column with missing values has a last row for those: NaN among numbers and dates, and "(missing)" among text.
    """
    notes: list[str]
    pos_label: str | None = None
    """Of two classes, the one whose probability is shown."""

    def to_html(self, path: PathLike) -> None:
        """Write one offline page."""
        from evoensemble.evaluation import page  # Matplotlib is slow to import

        page.write(path, self.target, self.html_parts())

    def html_parts(self) -> list[str]:
        from evoensemble.evaluation import charts, page

        importances, *dependence = self.sections()
        parts = [page.section(importances, [charts.of_importances(self.importances)])]
        if dependence:
            curves = {name: self._shown(curve, MOST_CLASSES_DRAWN) for name, curve in self.dependence.items()}
            label = "Mean prediction" if self._is_numeric else "Mean probability"
            parts.append(page.section(dependence[0]._replace(table=()), charts.of_dependence(curves, label)))
        return parts

    def __repr__(self) -> str:
        return as_text(self.sections())

    def sections(self) -> Iterator[Section]:
        table = [("Column", "Importance", "95% interval")]
        for name, importance, _, low, high in self.importances.head(MOST_LISTED).itertuples():
            table.append((name, number(importance, ".4f"), span(low, high, ".4f")))
        more = [f"{left} more columns matter less."] if (left := len(self.importances) - MOST_LISTED) > 0 else []
        yield Section(f"The columns that matter for {self.target}", table, [" ".join(more + self.notes)])
        if self.dependence:
            moves = [("Column", "Mean of", "Value: answer"), *map(self._moves, self.dependence)]
            meaning = "Each is the mean answer once every row is given that value. It shows the model, not a cause."
            yield Section("How the answer moves (partial dependence)", moves, [meaning], labels=3)

    @property
    def _is_numeric(self) -> bool:
        return all(curve.shape[1] == 1 for curve in self.dependence.values())

    def _shown(self, curve: pd.DataFrame, count: int) -> pd.DataFrame:
        """The positive class, or else up to `count` outputs that move the most."""
        if self.pos_label is not None:
            return curve[[self.pos_label]]
        most_moved = (curve.max() - curve.min()).nlargest(count).index
        return curve.loc[:, curve.columns.isin(most_moved)]

    def _moves(self, name: str) -> tuple[str, str, str]:
        line = self._shown(self.dependence[name], 1).iloc[:, 0]
        is_missing = line.index.isna() | line.index.isin([MISSING])
        present = line[~is_missing]
        printed = np.unique(np.linspace(0, len(present) - 1, min(POINTS_PRINTED, len(present))).round().astype(int))
        about = "prediction" if self._is_numeric else f"P({line.name})"
        form = ".5g" if self._is_numeric else ".2f"
        points = [f"{_spelt(value)}: {mean:{form}}" for value, mean in present.iloc[printed].items()]
        points += [f"{MISSING}: {mean:{form}}" for mean in line[is_missing]]
        return name, about, " | ".join(points)


def _spelt(value: object) -> str:
    return f"{value:.5g}" if isinstance(value, float) else str(value).removesuffix(" 00:00:00")


def explain(
    model: Predictor,
    rows: LabelledRows,
    most_rows: int | None = None,
    seed: int = 0,
    progress: Progress | None = None,
    note: str = ON_NEW_ROWS,
) -> Explanation:
    """Permutation importances on up to `most_rows` of the rows, and the partial dependence of the top columns."""
    used = model.preprocessing.schema.used
    sample = rows.sample(most_rows or permutation_importance.usual_rows(len(used)), stream(seed, "explained rows"))
    predict = _predictor(model, sample)
    table = _importances(model, predict, sample, seed, progress)
    table = table.sort_values("importance", ascending=False, kind="stable")

    places = {column.name: place for place, column in enumerate(used)}
    shape = min(len(sample), DEPENDENCE_ROWS), len(used)
    curves = {}
    for name in table.index[table["low"] > 0][:MOST_FOLLOWED]:
        lenders = _grid(sample.values[name], used[places[name]])
        means = permutation_importance.dependence(predict, shape, places[name], lenders.to_numpy(), sample.weights)
        curves[name] = pd.DataFrame(model.encoding.in_units(means), lenders.index.rename(name), model.output_names)

    names = model.output_names
    pos_label = names[model.positive] if isinstance(model, Classifier) and len(names) == 2 else None
    measure = "log loss" if len(names) > 1 else "squared error, as a share of the target's variance,"
    shuffles = permutation_importance.shuffles(len(sample))
    notes = [
        f"Importance is the rise in {measure} when a column is shuffled, over {shuffles} "
        f"shuffles of {len(sample):,} rows. Columns that tell the same story can hide each other.",
        note,
    ]
    return Explanation(model.target, table, curves, notes, pos_label)


def column_importances(model: Predictor, sample: LabelledRows, seed: int) -> pd.DataFrame:
    """In the order of the columns."""
    return _importances(model, _predictor(model, sample), sample, seed, None)


def _importances(
    model: Predictor,
    predict: permutation_importance.Predict,
    sample: LabelledRows,
    seed: int,
    progress: Progress | None,
) -> pd.DataFrame:
    """A column that the model leaves out has none."""
    schema = model.preprocessing.schema
    table = permutation_importance.importances(predict, len(schema.used), sample.labels, sample.weights, seed, progress)
    names = pd.Index([column.name for column in schema.columns], name="column")
    return table.set_axis([column.name for column in schema.used]).reindex(names, fill_value=0.0)


def _predictor(model: Predictor, sample: LabelledRows) -> permutation_importance.Predict:
    features = model.encoded(sample.values)
    owners = model.owners()
    inputs = np.arange(len(owners))
    return lambda lenders: model.combined(np.ascontiguousarray(features[lenders[:, owners], inputs]))


def _grid(values: pd.Series, column: Column) -> pd.Series:
    """By each value to try, the position of a row that has it. A missing value comes last."""
    present = values.dropna()
    if column.kind == "category":
        tried = present.value_counts().index[:MOST_LEVELS].sort_values()
    elif present.nunique() <= len(QUANTILES):
        tried = pd.Index(np.unique(present))
    else:
        tried = pd.Index(np.unique(np.quantile(present, QUANTILES, method="nearest")))
    lenders = [int(np.argmax(values == value)) for value in tried]

    if column.kind == "date":
        tried = pd.DatetimeIndex(np.round(tried * SECONDS_IN_A_DAY).astype(np.int64).to_numpy("M8[s]"))
    elif column.kind == "boolean":
        tried = pd.Index(["true" if value else "false" for value in tried])
    if len(present) < len(values):
        lenders.append(int(np.argmax(values.isna())))
        tried = tried.insert(len(tried), MISSING if column.kind in ("category", "boolean") else np.nan)
    return pd.Series(lenders, tried)
