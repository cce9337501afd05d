"""Which of the user's own columns a model relies on, and how its answer moves with them."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from evoensemble.data.parsing.cells import Column
from evoensemble.evaluation import permutation_importance as shuffling
from evoensemble.evaluation.labelled import Labelled
from evoensemble.evaluation.sections import Section, as_text, number, span
from evoensemble.models.table import TableModel
from evoensemble.search.base import Progress
from evoensemble.utils.files import PathLike
from evoensemble.utils.seeds import stream

MOST_LISTED, MOST_FOLLOWED, DEPENDENCE_ROWS = 30, 6, 250
QUANTILES, MOST_LEVELS, POINTS_PRINTED = np.linspace(0.02, 0.98, 13), 8, 5
ON_NEW_ROWS = "On rows that the model learnt from, a column that only helps it to recall them counts too."


@dataclass(repr=False, eq=False)
class Explanation:
    """Print it, or take its data frames."""

    target: str
    importances: pd.DataFrame
    """By column, greatest first: the `importance`, its standard `error`, and a 95% interval from `low` to `high`."""
    dependence: dict[str, pd.DataFrame]
    """For the columns that matter most: by their value, each class's mean probability or the mean prediction."""
    notes: list[str]

    def to_html(self, path: PathLike) -> None:
        """Write one offline page."""
        from evoensemble.evaluation.page import write_page  # Matplotlib is slow to import

        write_page(path, self.target, None, self)

    def __repr__(self) -> str:
        return as_text(self.sections())

    def sections(self) -> Iterator[Section]:
        table = [("Column", "Importance", "95% interval")]
        for name, importance, _, low, high in self.importances.head(MOST_LISTED).itertuples():
            table.append((name, number(importance, ".4f"), span(low, high, ".4f")))
        more = [f"{left} more columns matter less."] if (left := len(self.importances) - MOST_LISTED) > 0 else []
        yield Section(f"The columns that matter for {self.target}", table, [" ".join(more + self.notes)])
        if self.dependence:
            moves = [("Column", "Mean of", "Value: answer"), *(_moves(*entry) for entry in self.dependence.items())]
            meaning = "Each is the mean answer once every row is given that value. It shows the model, not a cause."
            yield Section("How the answer moves (partial dependence)", moves, [meaning], labels=3)


def _moves(name: str, curve: pd.DataFrame) -> tuple[str, str, str]:
    """Of several classes, that which moves the most."""
    line = curve.iloc[:, -1] if curve.shape[1] <= 2 else curve[(curve.max() - curve.min()).idxmax()]
    line = line.iloc[np.unique(np.linspace(0, len(line) - 1, POINTS_PRINTED).round().astype(int))]
    about, form = ("prediction", ".5g") if curve.shape[1] == 1 else (f"P({line.name})", ".2f")
    points = (f"{_spelt(value)}: {answer:{form}}" for value, answer in line.items())
    return name, about, " | ".join(points)


def _spelt(value: object) -> str:
    return f"{value:.5g}" if isinstance(value, float) else str(value).removesuffix(" 00:00:00")


def explain(
    model: TableModel,
    rows: Labelled,
    most_rows: int | None = None,
    seed: int = 0,
    progress: Progress | None = None,
    note: str = ON_NEW_ROWS,
) -> Explanation:
    used = model.preprocessing.schema.used
    sample = rows.sample(most_rows or shuffling.usual_rows(len(used)), stream(seed, "explained rows"))
    answer = _answer(model, sample)
    table = _importances(model, answer, sample, seed, progress).sort_values(
        "importance", ascending=False, kind="stable"
    )
    places, curves = {column.name: place for place, column in enumerate(used)}, {}
    for name in table.index[table["low"] > 0][:MOST_FOLLOWED]:
        lenders, shape = _grid(sample.values[name], used[places[name]]), (min(len(sample), DEPENDENCE_ROWS), len(used))
        means = shuffling.dependence(answer, shape, places[name], lenders.to_numpy(), sample.weights)
        curves[name] = pd.DataFrame(model.encoding.in_units(means), lenders.index.rename(name), model.output_names)
    measure = "log loss" if model.shape[1] > 1 else "squared error, as a share of the target's variance,"
    notes = [
        f"Importance is the rise in {measure} when a column is shuffled, over {shuffling.shuffles(len(sample))} "
        f"shuffles of {len(sample):,} rows. Columns that tell the same story can hide each other.",
        note,
    ]
    return Explanation(model.target, table, curves, notes)


def column_importances(model: TableModel, sample: Labelled, seed: int) -> pd.DataFrame:
    """In the order of the columns."""
    return _importances(model, _answer(model, sample), sample, seed, None)


def _importances(
    model: TableModel, answer: shuffling.Answer, sample: Labelled, seed: int, progress: Progress | None
) -> pd.DataFrame:
    """A column that the model leaves out has none."""
    schema = model.preprocessing.schema
    table = shuffling.importances(answer, len(schema.used), sample.labels, sample.weights, seed, progress)
    names = pd.Index([column.name for column in schema.columns], name="column")
    return table.set_axis([column.name for column in schema.used]).reindex(names, fill_value=0.0)


def _answer(model: TableModel, sample: Labelled) -> shuffling.Answer:
    features, owners = model.encoded(sample.values), model.owners()
    inputs = np.arange(len(owners))
    return lambda lenders: model.combined(np.ascontiguousarray(features[lenders[:, owners], inputs]))


def _grid(values: pd.Series, column: Column) -> pd.Series:
    """By each value to try, the position of a row that has it."""
    if column.kind == "category":
        values = values.fillna("(missing)")
        tried = values.value_counts().index[:MOST_LEVELS].sort_values()
    elif values.nunique() <= len(QUANTILES):
        tried = pd.Index(np.unique(values.dropna()))
    else:
        tried = pd.Index(np.unique(np.nanquantile(values, QUANTILES, method="nearest")))
    lenders = [int(np.argmax(values == value)) for value in tried]
    if column.kind == "date":
        return pd.Series(lenders, pd.DatetimeIndex(np.round(tried * 86400).astype(np.int64).to_numpy("M8[s]")))
    return pd.Series(
        lenders, tried.map({0.0: "false", 1.0: "true"}).fillna("true") if column.kind == "boolean" else tried
    )
