"""Which of the user's own columns a model relies on, and how its prediction moves with them."""

from copy import copy
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from evoensemble.evaluation.labelled import LabelledRows
from evoensemble.evaluation.permutation_importance import Predict, dependence, importances, sample_size, shuffle_count
from evoensemble.evaluation.protocols import Classifier, Predictor
from evoensemble.reporting import html
from evoensemble.reporting.table import Table
from evoensemble.reporting.text import number, sentences, span
from evoensemble.search.base import Progress
from evoensemble.utils.files import PathLike
from evoensemble.utils.seeds import stream

MOST_COLUMNS_LISTED = 30

# Partial dependence.
MOST_CURVES = 6
MOST_CLASSES_DRAWN = 4
DEPENDENCE_ROWS = 250
QUANTILES_TRIED = np.linspace(0.02, 0.98, 13)
MOST_LEVELS_TRIED = 8
POINTS_PRINTED = 5

MISSING = "(missing)"
SECONDS_IN_A_DAY = 86400
ON_NEW_ROWS = "On rows that the model was trained on, a column that only helps it to recall them counts too."


@dataclass(repr=False, eq=False)
class Explanation:
    """Permutation importances and partial dependence. Print it, or take its data frames.

    Attributes
    ----------
    target : str
        The name of the predicted column.
    importances : DataFrame of shape (columns, 4)
        Greatest first: the `importance`, its standard `error`, and a 95% confidence interval from `low` to `high`.
    dependence : dict of DataFrame of shape (values, outputs)
        For each of the columns that matter most: by its value, each class's mean probability or the mean prediction.
        A column with missing values has a last row for those: NaN among numbers and dates, and "(missing)" among text.
    notes : list of str
        How the figures were made.
    pos_label : str, or None unless there are two classes
        The class whose probability is shown.
    """

    target: str
    importances: pd.DataFrame
    dependence: dict[str, pd.DataFrame]
    notes: list[str]
    pos_label: str | None = None
    _to_work_through: tuple[Predictor, pd.DataFrame] | None = None
    """A model and parsed rows. Their contributions are costly, and so are left until a page is asked for."""

    def __repr__(self) -> str:
        tables = [self._importance_table()]
        if self.dependence:
            tables.append(self._dependence_table())
        return "\n\n".join(table.text() for table in tables)

    def to_html(self, path: PathLike) -> None:
        """Write one page, which needs no network, to the file `path`."""
        html.write_page(path, f"A model of {self.target}", self.html_sections())

    def html_sections(self) -> list[str]:
        """Its part of a page."""
        from evoensemble.evaluation import charts, worked_rows  # Matplotlib is slow to import

        bars = charts.as_html([charts.of_importances(self.importances)])
        sections = [self._importance_table().html("h2", figures=bars)]
        if self.dependence:
            curves = {name: self._main_outputs(curve, MOST_CLASSES_DRAWN) for name, curve in self.dependence.items()}
            label = "Mean prediction" if self._is_regression else "Mean probability"
            lines = charts.as_html(charts.of_dependence(curves, label))
            without_cells = replace(self._dependence_table(), rows=())  # the curves show the same, and more
            sections.append(without_cells.html("h2", figures=lines))
        if self._to_work_through:
            sections.append(worked_rows.html_section(*self._to_work_through))
        return sections

    @property
    def _is_regression(self) -> bool:
        return all(curve.shape[1] == 1 for curve in self.dependence.values())

    def _importance_table(self) -> Table:
        rows = [
            [name, number(row["importance"], ".4f"), span(row["low"], row["high"], ".4f")]
            for name, row in self.importances.head(MOST_COLUMNS_LISTED).iterrows()
        ]
        unlisted = len(self.importances) - len(rows)
        about_unlisted = f"{unlisted} more columns matter less." if unlisted else ""
        return Table(
            title=f"The columns that matter for {self.target}",
            header=["Column", "Importance", "95% confidence interval"],
            rows=rows,
            caption=sentences(about_unlisted, *self.notes),
            text_columns=1,
        )

    def _dependence_table(self) -> Table:
        return Table(
            title="How the prediction moves (partial dependence)",
            header=["Column", "Mean of", "Value: prediction"],
            rows=[self._dependence_row(name) for name in self.dependence],
            caption="Each is the mean prediction once every row is given that value. It shows the model, not a cause.",
            text_columns=3,
        )

    def _dependence_row(self, name: str) -> list[str]:
        """A few evenly spaced points of one column's curve."""
        means = self._main_outputs(self.dependence[name], 1).iloc[:, 0]
        is_missing = means.index.isna() | means.index.isin([MISSING])
        present = means[~is_missing]
        spaced = np.linspace(0, len(present) - 1, min(POINTS_PRINTED, len(present)))
        printed = present.iloc[np.unique(spaced.round().astype(int))]

        output = "prediction" if self._is_regression else f"P({means.name})"
        form = ".5g" if self._is_regression else ".2f"
        points = [f"{_as_text(value)}: {mean:{form}}" for value, mean in printed.items()]
        points += [f"{MISSING}: {mean:{form}}" for mean in means[is_missing]]
        return [name, output, " | ".join(points)]

    def _main_outputs(self, curve: pd.DataFrame, count: int) -> pd.DataFrame:
        """The positive class, or else up to `count` outputs that move the most."""
        if self.pos_label is not None:
            return curve[[self.pos_label]]
        most_moved = (curve.max() - curve.min()).nlargest(count).index
        return curve.loc[:, curve.columns.isin(most_moved)]


def _as_text(value: object) -> str:
    return f"{value:.5g}" if isinstance(value, float) else str(value).removesuffix(" 00:00:00")


def explain(
    model: Predictor,
    rows: LabelledRows,
    *,
    most_rows: int | None = None,
    seed: int = 0,
    progress: Progress | None = None,
    note: str = ON_NEW_ROWS,
    shows_rows: bool = False,
) -> Explanation:
    """Permutation importances on a sample of the rows, and the partial dependence of the columns that matter most.

    Parameters
    ----------
    model : Predictor
    rows : LabelledRows
    most_rows : int, optional
        The size of the sample. By default it depends on the number of columns.
    seed : int
        For the sample and the shuffles.
    progress : callable, optional
    note : str
        What the reader should know of these rows.
    shows_rows : bool
        Whether its page has the contributions of single rows, which give some of their values away.
    """
    size = most_rows or sample_size(len(model.preprocessing.schema.used))
    sample = rows.sample(size, stream(seed, "explained rows"))
    predict = _predictor(model, sample)
    ranked = _importances(model, predict, sample, seed=seed, progress=progress)
    ranked = ranked.sort_values("importance", ascending=False, kind="stable")
    significant = ranked.index[ranked["low"] > 0]
    curves = {name: _dependence(model, predict, sample, name) for name in significant[:MOST_CURVES]}

    outputs = model.output_names
    pos_label = outputs[model.positive] if isinstance(model, Classifier) and len(outputs) == 2 else None
    loss = "log loss" if len(outputs) > 1 else "squared error, as a share of the target's variance,"
    method = (
        f"Importance is the rise in {loss} when a column is shuffled, over {shuffle_count(len(sample))} "
        f"shuffles of {len(sample):,} rows. Columns that tell the same story can hide each other."
    )
    return Explanation(
        target=model.target,
        importances=ranked,
        dependence=curves,
        notes=[method, note],
        pos_label=pos_label,
        _to_work_through=(copy(model), sample.values) if shows_rows else None,
    )


def column_importances(model: Predictor, sample: LabelledRows, seed: int) -> pd.DataFrame:
    """An explanation's `importances` alone, on the whole `sample` and in the order of the columns."""
    return _importances(model, _predictor(model, sample), sample, seed=seed, progress=None)


def _predictor(model: Predictor, sample: LabelledRows) -> Predict:
    """Encodes the `sample` once, and then predicts from any mixture of its rows."""
    features = model.encoded(sample.values)
    column_of_feature = model.owners()
    every_feature = np.arange(len(column_of_feature))

    def predict(source_rows: np.ndarray) -> np.ndarray:
        mixed = features[source_rows[:, column_of_feature], every_feature]
        return model.combined(np.ascontiguousarray(mixed))

    return predict


def _importances(
    model: Predictor, predict: Predict, sample: LabelledRows, *, seed: int, progress: Progress | None
) -> pd.DataFrame:
    """By the name of each column. One that the model leaves out gets 0."""
    schema = model.preprocessing.schema
    of_used = importances(predict, sample, columns=len(schema.used), seed=seed, progress=progress)
    of_used = of_used.set_axis([column.name for column in schema.used])
    return of_used.reindex(pd.Index([column.name for column in schema.columns], name="column"), fill_value=0.0)


def _dependence(model: Predictor, predict: Predict, sample: LabelledRows, name: str) -> pd.DataFrame:
    """(values, outputs) for the column of that `name`, in the target's units."""
    used = model.preprocessing.schema.used
    position = [column.name for column in used].index(name)
    grid = _grid(sample.values[name], used[position].kind)
    averaged = sample.take(np.arange(min(len(sample), DEPENDENCE_ROWS)))
    means = dependence(predict, averaged, columns=len(used), column=position, source_rows=grid.to_numpy())
    return pd.DataFrame(model.encoding.in_units(means), index=grid.index.rename(name), columns=model.output_names)


def _grid(values: pd.Series, kind: str) -> pd.Series:
    """By each value to try, the position of a row that has it. A missing value comes last."""
    present = values.dropna()
    if kind == "category":
        tried = present.value_counts().index[:MOST_LEVELS_TRIED].sort_values()
    elif present.nunique() <= len(QUANTILES_TRIED):
        tried = pd.Index(np.unique(present))
    else:
        tried = pd.Index(np.unique(np.quantile(present, QUANTILES_TRIED, method="nearest")))
    source_rows = [int(np.argmax(values == value)) for value in tried]

    # Dates and booleans were parsed into numbers, and are shown as the user knows them.
    if kind == "date":
        seconds = np.round(tried * SECONDS_IN_A_DAY).astype(np.int64)
        tried = pd.DatetimeIndex(seconds.to_numpy("datetime64[s]"))
    elif kind == "boolean":
        tried = pd.Index(["true" if value else "false" for value in tried])

    if len(present) < len(values):
        source_rows.append(int(np.argmax(values.isna())))
        tried = tried.insert(len(tried), MISSING if kind in ("category", "boolean") else np.nan)
    return pd.Series(source_rows, index=tried)
