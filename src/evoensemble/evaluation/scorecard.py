"""How good a model is, in tables that say how they were made."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from evoensemble.evaluation import tables
from evoensemble.evaluation.explanation import Explanation
from evoensemble.evaluation.labelled import LabelledRows
from evoensemble.evaluation.predictions import Predictions
from evoensemble.evaluation.protocols import Classifier, Predictor, Regressor
from evoensemble.evaluation.sections import Section, as_text, number, span
from evoensemble.evaluation.thresholds import decisions, describe_threshold
from evoensemble.metrics.base import Metric, as_metric
from evoensemble.utils.errors import UserError
from evoensemble.utils.files import PathLike

MOST_CLASSES_ACROSS = 12
MISTAKES_LISTED = 10
COVERAGE = 0.9


@dataclass(repr=False, eq=False, kw_only=True)
class Scorecard:
    """Print it, or take its data frames. It holds summaries alone, and none of the rows that were scored.

    Attributes
    ----------
    metrics : DataFrame
        Each metric's `value`, and its 95% confidence interval from `low` to `high`.
    classes, confusion : DataFrame, or None for a numeric target
        Each class's precision and recall, and the confusion matrix.
    calibration : DataFrame
        The mean `predicted` and `actual` values, in bins of the prediction.
    baselines : DataFrame, or None
        From `fit` only. The first column is the chosen metric.
    pos_label : str, or None unless there are two classes
        The class that the threshold, the curves and the calibration are about.
    notes : list of str
        How the figures were made.
    """

    target: str
    rows: int
    is_weighted: bool
    pos_label: str | None
    notes: list[str]
    metrics: pd.DataFrame
    definitions: dict[str, Metric]
    """By name, how each metric is shown. They hold no code of a user's."""
    classes: pd.DataFrame | None
    confusion: pd.DataFrame | None
    calibration: pd.DataFrame
    curves: dict[str, tables.ClassCurves]
    histograms: tables.Histograms | None
    baselines: pd.DataFrame | None = None
    baseline_note: str = ""

    @classmethod
    def of(cls, target: str, predictions: Predictions, notes: list[str], threshold: float | None = None) -> Self:
        """Summarise the `predictions` of the column `target`. Any `threshold` is only reported."""
        notes = list(notes)
        if predictions.weights is not None:
            notes.append("Each row counts by its weight.")
        if predictions.groups is not None:
            notes.append("The intervals resample whole groups.")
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
            metrics=tables.metrics(predictions),
            definitions={
                metric.name: Metric.from_details(metric.name, metric.task, metric.details())
                for metric in predictions.metrics
            },
            classes=tables.classes(predictions) if has_classes else None,
            confusion=tables.confusion(predictions) if has_classes else None,
            calibration=tables.calibration(predictions),
            curves=tables.class_curves(predictions) if has_classes else {},
            histograms=None if has_classes else tables.histograms(predictions),
        )

    def beside(self, ours: Predictions, baselines: Mapping[str, Predictions], metric: Metric, note: str) -> Self:
        """With the baselines' predictions for the same rows as `ours`, which this scorecard was made of."""
        return replace(self, baselines=tables.comparison(ours, baselines, metric), baseline_note=note)

    def to_html(self, path: PathLike, explanation: Explanation | None = None) -> None:
        """Write one offline page, with the curves and any `explanation`."""
        from evoensemble.evaluation import charts, page  # Matplotlib is slow to import

        shown = [
            *charts.of_classes(self.curves, has_threshold=self.pos_label is not None),
            *charts.of_histograms(self.histograms),
            charts.of_calibration(self.calibration, self.pos_label),
        ]
        parts = [*map(page.section, self.sections()), page.section(Section("Curves"), shown)]
        page.write(path, self.target, parts + (explanation.html_parts() if explanation else []))

    def __repr__(self) -> str:
        return as_text(self.sections())

    def sections(self) -> Iterator[Section]:
        yield self._metrics()
        if self.classes is not None and self.confusion is not None:
            yield _classes(self.classes)
            yield _confusion(self.confusion, self.is_weighted)
        yield self._calibration()
        if self.baselines is not None:
            yield self._baselines(self.baselines)

    def _form(self, metric: str) -> str:
        return self.definitions[metric].number_format(self.metrics["value"].get(metric, 1))

    def _metrics(self) -> Section:
        table = [("Metric", "Value", "95% interval")]
        for name, (value, low, high) in self.metrics.iterrows():
            form = self._form(name)
            table.append((self.definitions[name].label, number(value, form), span(low, high, form)))
        return Section(f"Scorecard for {self.target}, on {self.rows:,} rows", table, [" ".join(self.notes)])

    def _calibration(self) -> Section:
        if self.classes is None:
            form = edge_form = self._form("rmse")
            about = "predicted value"
            remarks = []
        else:
            form = ".3f"
            edge_form = ".1f"
            about = "highest probability" if self.pos_label is None else f"probability of {self.pos_label}"
            meant = "of that class" if self.pos_label is None else self.pos_label
            remarks = [f"Actual is the share of those rows that were {meant}. It should be near the prediction."]
        table: list[tuple[str, ...]] = [("Range", "Rows", "Predicted", "Actual")]
        for low, high, rows, *means in self.calibration.itertuples(index=False):
            table.append((span(low, high, edge_form), f"{rows:,}", *(number(mean, form) for mean in means)))
        return Section(f"Calibration, by the {about}", table, remarks)

    def _baselines(self, models: pd.DataFrame) -> Section:
        chosen, *others = models.columns[:-2]
        is_numeric = self.classes is None
        shown = [chosen, *(name for name in others if is_numeric or as_metric(name).response == "proba")]
        labels = [self.definitions[name].label for name in shown]
        table = [("Model", *labels, f"Lead in {labels[0]}")]
        for name, row in models.iterrows():
            lead = "" if name == tables.OURS else span(row["lead_low"], row["lead_high"], self._form(chosen))
            table.append((name, *(number(row[metric], self._form(metric)) for metric in shown), lead))
        lead = "The lead is evoensemble's over that model, as a 95% interval. One that spans 0 shows no difference."
        title = f"Held-out {chosen} beside the baselines, on the same {self.rows:,} rows"
        return Section(title, table, [f"{lead} {self.baseline_note}"])


def _classes(classes: pd.DataFrame) -> Section:
    table = [("Class", "Rows", "Precision", "95% interval", "Recall", "95% interval")]
    for name, rows, precision, *precise, recall, low, high in classes.itertuples():
        table.append((name, f"{rows:,}", number(precision), span(*precise), number(recall), span(low, high)))
    meaning = "Precision is how often a prediction of the class is right. Recall is how much of the class is found."
    return Section("Classes", table, [meaning])


def _confusion(cells: pd.DataFrame, is_weighted: bool) -> Section:
    unit = "weight" if is_weighted else "rows"
    form = ".4g" if is_weighted and cells.to_numpy().sum() < 1000 else ",.0f"
    if len(cells) <= MOST_CLASSES_ACROSS:
        rows = [(name, *(number(cell, form) for cell in row)) for name, *row in cells.itertuples()]
        return Section(f"Confusion matrix, in {unit}", [("Actual \\ predicted", *cells.columns), *rows])
    mistakes = cells.where(~np.eye(len(cells), dtype=bool), 0).stack().nlargest(MISTAKES_LISTED)
    rows = [(*names, number(cell, form)) for names, cell in mistakes.items() if cell]
    return Section("The most frequent confusions", [("Actual", "Predicted", unit.title()), *rows], labels=2)


def evaluate(model: Predictor, rows: LabelledRows, metric: Metric | None = None) -> Scorecard:
    """The scorecard of a finished model, with any custom `metric` beside the built-in ones."""
    features = model.encoded(rows.values)
    outputs = model.combined(features)
    predictions = Predictions(
        model.encoding, rows.labels, outputs, weights=rows.weights, groups=rows.groups, chosen=metric
    )
    notes = ["These figures are honest only if the model never learnt from these rows."]
    if isinstance(model, Classifier):
        decided = decisions(outputs, model.threshold, model.positive)
        predictions = replace(predictions, decided=decided, positive=model.positive)
        return Scorecard.of(model.target, predictions, notes, threshold=model.threshold)
    assert isinstance(model, Regressor)
    return Scorecard.of(model.target, predictions, notes + _about_coverage(model, features, rows))


def _about_coverage(model: Regressor, features: np.ndarray, rows: LabelledRows) -> list[str]:
    try:
        lower, upper = model.intervals(features, COVERAGE).T
    except UserError:  # it was calibrated on too few rows for this coverage
        return []
    actual = model.encoding.decode(rows.labels)
    held = np.average((lower <= actual) & (actual <= upper), weights=rows.weights)
    return [f"Its {COVERAGE:.0%} prediction intervals hold the true value for {held:.1%} of them."]
