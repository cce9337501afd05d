"""How good a model is, in tables that say how they were made."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from evoensemble.evaluation import summaries
from evoensemble.evaluation.evolved_features import feature_table
from evoensemble.evaluation.explanation import Explanation
from evoensemble.evaluation.labelled import LabelledRows
from evoensemble.evaluation.predictions import Predictions
from evoensemble.evaluation.protocols import Classifier, Predictor, Regressor
from evoensemble.evaluation.thresholds import decisions, describe_threshold
from evoensemble.metrics.base import Metric, as_metric
from evoensemble.reporting import html
from evoensemble.reporting.table import Table
from evoensemble.reporting.text import number, sentences, span
from evoensemble.utils.errors import UserError
from evoensemble.utils.files import PathLike

MOST_CLASSES_ACROSS = 12
"""With more, the most frequent confusions take the place of the confusion matrix."""
CONFUSIONS_LISTED = 10
LARGE_WEIGHT = 1000
"""From this total weight, the confusion matrix is rounded to whole numbers."""
COVERAGE = 0.9
"""Of the prediction intervals that are checked."""


@dataclass(repr=False, eq=False, kw_only=True)
class Scorecard:
    """A model's scores on some rows. Print it, or take its data frames.

    It holds summaries alone, and none of the rows that were scored.

    Attributes
    ----------
    target : str
        The name of the predicted column.
    rows : int
        How many were scored.
    is_weighted : bool
        Whether the rows had weights.
    pos_label : str, or None unless there are two classes
        The class that the threshold, the curves and the calibration are about.
    notes : list of str
        How the figures were made.
    metrics : DataFrame of shape (metrics, 3)
        Each metric's `value`, and its 95% confidence interval from `low` to `high`.
    definitions : dict of Metric
        By name, how each metric is shown. They hold no code of a user's.
    classes : DataFrame of shape (classes, 7), or None for a numeric target
        Each class's `rows`, `precision` and `recall`, with the bounds of their confidence intervals.
    confusion : DataFrame of shape (classes, classes), or None for a numeric target
        The confusion matrix, with a row for each actual class.
    calibration : DataFrame of shape (bins, 5)
        The mean `predicted` and `actual` values, in bins of the prediction.
    curves : dict of ClassCurves
        By class, its ROC and precision-recall curves. It is empty for a numeric target.
    histograms : Histograms, or None for classes
        Of the predictions and their errors.
    baselines : DataFrame of shape (models, metrics + 2), or None
        From `fit` only. The first column is the chosen metric, and the last two bound the lead over each baseline.
    baseline_note : str
        How the baselines were made.
    """

    target: str
    rows: int
    is_weighted: bool
    pos_label: str | None
    notes: list[str]
    metrics: pd.DataFrame
    definitions: dict[str, Metric]
    classes: pd.DataFrame | None
    confusion: pd.DataFrame | None
    calibration: pd.DataFrame
    curves: dict[str, summaries.ClassCurves]
    histograms: summaries.Histograms | None
    baselines: pd.DataFrame | None = None
    baseline_note: str = ""

    @classmethod
    def of(cls, target: str, predictions: Predictions, notes: list[str], threshold: float | None = None) -> Self:
        """Summarise the `predictions` of the column `target`. Any `threshold` is only reported."""
        notes = list(notes)
        if predictions.weights is not None:
            notes.append("Each row counts by its weight.")
        if predictions.groups is not None:
            notes.append("The confidence intervals resample whole groups.")
        if predictions.pos_label is not None:
            notes.append(f"The positive class is {predictions.pos_label}.")
            if threshold is not None:
                notes.append(f"The class {describe_threshold(predictions.pos_label, threshold)}.")
        has_classes = bool(predictions.class_names)
        return cls(
            target=target,
            rows=len(predictions),
            is_weighted=predictions.weights is not None,
            pos_label=predictions.pos_label,
            notes=notes,
            metrics=summaries.metrics(predictions),
            definitions={metric.name: _without_code(metric) for metric in predictions.metrics},
            classes=summaries.classes(predictions) if has_classes else None,
            confusion=summaries.confusion(predictions) if has_classes else None,
            calibration=summaries.calibration(predictions),
            curves=summaries.class_curves(predictions) if has_classes else {},
            histograms=None if has_classes else summaries.histograms(predictions),
        )

    def beside(self, ours: Predictions, baselines: Mapping[str, Predictions], metric: Metric, note: str) -> Self:
        """With the baselines' predictions for the same rows as `ours`, which this scorecard was made of."""
        return replace(self, baselines=summaries.comparison(ours, baselines, metric), baseline_note=note)

    def __repr__(self) -> str:
        return "\n\n".join(table.text() for table in self._tables())

    def to_html(
        self, path: PathLike, explanation: Explanation | None = None, features: pd.DataFrame | None = None
    ) -> None:
        """Write one page, which needs no network, with the tables and the curves.

        Parameters
        ----------
        path : str or path
        explanation : Explanation, optional
            Of the same model. It follows the curves.
        features : DataFrame, optional
            The model's `features_`, which come last.
        """
        from evoensemble.evaluation import charts  # Matplotlib is slow to import

        drawn = []
        if self.curves:
            drawn += charts.of_classes(self.curves, has_threshold=self.pos_label is not None)
        if self.histograms is not None:
            drawn += charts.of_histograms(self.histograms)
        drawn.append(charts.of_calibration(self.calibration, self.pos_label))

        sections = [table.html("h2") for table in self._tables()]
        sections.append(html.element("h2", "Curves") + charts.as_html(drawn))
        if explanation:
            sections += explanation.html_sections()
        if features is not None and len(features):
            sections.append(feature_table(features).html("h2"))
        html.write_page(path, f"A model of {self.target}", sections)

    def _tables(self) -> list[Table]:
        tables = [self._metric_table()]
        if self.classes is not None and self.confusion is not None:
            tables.append(_class_table(self.classes))
            tables.append(_confusion_table(self.confusion, self.is_weighted))
        tables.append(self._calibration_table())
        if self.baselines is not None:
            tables.append(self._baseline_table(self.baselines))
        return tables

    def _format_of(self, metric: str) -> str:
        """The format specification of its values, whose digits may depend on their size."""
        return self.definitions[metric].number_format(self.metrics["value"].get(metric, 1))

    def _metric_table(self) -> Table:
        rows = []
        for name, (value, low, high) in self.metrics.iterrows():
            form = self._format_of(name)
            rows.append([self.definitions[name].label, number(value, form), span(low, high, form)])
        return Table(
            title=f"Scorecard for {self.target}, on {self.rows:,} rows",
            header=["Metric", "Value", "95% confidence interval"],
            rows=rows,
            caption=sentences(*self.notes),
            text_columns=1,
        )

    def _calibration_table(self) -> Table:
        if self.classes is None:
            mean_form = self._format_of("rmse")
            edge_form = mean_form
            binned_by = "predicted value"
            caption = ""
        else:
            mean_form = ".3f"
            edge_form = ".1f"
            binned_by = "highest probability" if self.pos_label is None else f"probability of {self.pos_label}"
            outcome = "of that class" if self.pos_label is None else self.pos_label
            caption = f"Actual is the share of those rows that were {outcome}. It should be near the prediction."
        rows = [
            [span(low, high, edge_form), f"{count:,}", number(predicted, mean_form), number(actual, mean_form)]
            for low, high, count, predicted, actual in self.calibration.itertuples(index=False)
        ]
        return Table(
            title=f"Calibration, by the {binned_by}",
            header=["Range", "Rows", "Predicted", "Actual"],
            rows=rows,
            caption=caption,
            text_columns=1,
        )

    def _baseline_table(self, models: pd.DataFrame) -> Table:
        chosen, *others = models.columns.drop(["lead_low", "lead_high"])
        if self.classes is not None:  # all of a classifier's metrics would not fit across
            others = [name for name in others if as_metric(name).response == "proba"]
        shown = [chosen, *others]
        rows = []
        for name, row in models.iterrows():
            scores = [number(row[metric], self._format_of(metric)) for metric in shown]
            lead = "" if name == summaries.OURS else span(row["lead_low"], row["lead_high"], self._format_of(chosen))
            rows.append([name, *scores, lead])

        labels = [self.definitions[metric].label for metric in shown]
        meaning = (
            "The lead is evoensemble's over that model, as a 95% confidence interval. One that spans 0 is inconclusive."
        )
        return Table(
            title=f"Held-out {chosen} beside the baselines, on the same {self.rows:,} rows",
            header=["Model", *labels, f"Lead in {labels[0]}"],
            rows=rows,
            caption=sentences(meaning, self.baseline_note),
            text_columns=1,
        )


def _without_code(metric: Metric) -> Metric:
    """Its name, direction and format alone, so that a pickled scorecard needs no plug-in."""
    return Metric.from_details(metric.name, metric.task, metric.details())


def _class_table(classes: pd.DataFrame) -> Table:
    rows = []
    for name, row in classes.iterrows():
        cells = [name, f"{row['rows']:,.0f}"]
        for measure in ("precision", "recall"):
            cells += [number(row[measure]), span(row[f"{measure}_low"], row[f"{measure}_high"])]
        rows.append(cells)
    return Table(
        title="Classes",
        header=["Class", "Rows", "Precision", "95% CI", "Recall", "95% CI"],
        rows=rows,
        caption="Precision is how often a prediction of the class is right. Recall is how much of the class is found.",
        text_columns=1,
    )


def _confusion_table(matrix: pd.DataFrame, is_weighted: bool) -> Table:
    unit = "weight" if is_weighted else "rows"
    form = ".4g" if is_weighted and matrix.to_numpy().sum() < LARGE_WEIGHT else ",.0f"
    if len(matrix) <= MOST_CLASSES_ACROSS:
        rows = [[actual, *(number(count, form) for count in counts)] for actual, counts in matrix.iterrows()]
        return Table(f"Confusion matrix, in {unit}", ["Actual \\ predicted", *matrix.columns], rows, text_columns=1)

    mistakes = matrix.mask(np.eye(len(matrix), dtype=bool), 0)
    most_frequent = mistakes.stack().nlargest(CONFUSIONS_LISTED)
    rows = [[actual, predicted, number(count, form)] for (actual, predicted), count in most_frequent.items() if count]
    return Table(
        title="The most frequent confusions",
        header=["Actual", "Predicted", unit.title()],
        rows=rows,
        caption="" if rows else "There are none.",
        text_columns=2,
    )


def evaluate(model: Predictor, rows: LabelledRows, metric: Metric | None = None) -> Scorecard:
    """The scorecard of a finished model, with any custom `metric` beside the built-in ones."""
    features = model.encoded(rows.values)
    outputs = model.combined(features)
    predictions = Predictions(
        model.encoding, rows.labels, outputs, weights=rows.weights, groups=rows.groups, chosen=metric
    )
    notes = ["These figures are honest only if the model was not trained on these rows."]
    if isinstance(model, Classifier):
        decided = decisions(outputs, model.threshold, model.positive)
        predictions = replace(predictions, decided=decided, positive=model.positive)
        return Scorecard.of(model.target, predictions, notes, threshold=model.threshold)
    assert isinstance(model, Regressor)
    return Scorecard.of(model.target, predictions, notes + _about_coverage(model, features, rows))


def _about_coverage(model: Regressor, features: np.ndarray, rows: LabelledRows) -> list[str]:
    """A note on how often the prediction intervals held, if the model can give any."""
    try:
        lower, upper = model.intervals(features, COVERAGE).T
    except UserError:  # it was calibrated on too few rows for this coverage
        return []
    actual = model.encoding.decode(rows.labels)
    coverage = np.average((lower <= actual) & (actual <= upper), weights=rows.weights)
    return [f"Its {COVERAGE:.0%} prediction intervals hold the true value for {coverage:.1%} of them."]
