"""How good a model is, in tables that say how they were made."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from evoensemble.evaluation import measures
from evoensemble.evaluation.labelled import Labelled
from evoensemble.evaluation.predictions import Answers, judges_decisions
from evoensemble.evaluation.sections import Section, as_text, number, span
from evoensemble.metrics.base import metric_named
from evoensemble.models.regressor import RegressionModel
from evoensemble.models.table import TableModel
from evoensemble.utils.files import PathLike

if TYPE_CHECKING:
    from evoensemble.evaluation.explanation import Explanation

MOST_CLASSES_ACROSS, MISTAKES_LISTED, COVERAGE = 12, 10, 0.9


@dataclass(repr=False, eq=False)
class Scorecard:
    """Print it, or take its data frames. `low` and `high` bound 95% intervals."""

    target: str
    answers: Answers
    notes: list[str]
    """How the figures were made."""
    baselines: pd.DataFrame | None = None
    """From `fit` only. The first column is the chosen metric."""
    baseline_rows: int = 0
    baseline_note: str = ""

    @cached_property
    def metrics(self) -> pd.DataFrame:
        return measures.metrics(self.answers)

    @cached_property
    def classes(self) -> pd.DataFrame | None:
        """Each class's precision and recall."""
        return measures.classes(self.answers) if self.answers.target.outputs > 1 else None

    @cached_property
    def confusion(self) -> pd.DataFrame | None:
        return measures.confusion(self.answers) if self.answers.target.outputs > 1 else None

    @cached_property
    def calibration(self) -> pd.DataFrame:
        return measures.calibration(self.answers)

    def beside(self, models: Mapping[str, Answers], metric: str, note: str) -> "Scorecard":
        table = measures.comparison(models, metric)
        return replace(self, baselines=table, baseline_rows=len(models[measures.OURS]), baseline_note=note)

    def to_html(self, path: PathLike, explanation: "Explanation | None" = None) -> None:
        """Write one offline page, with the curves and any `explanation`."""
        from evoensemble.evaluation.page import write_page  # Matplotlib is slow to import

        write_page(path, self.target, self, explanation)

    def __repr__(self) -> str:
        return as_text(self.sections())

    def sections(self) -> Iterator[Section]:
        yield self._metrics()
        if self.classes is not None and self.confusion is not None:
            yield _classes(self.classes)
            yield _confusion(self.confusion, self.answers.weights is not None)
        yield self._calibration()
        if self.baselines is not None:
            yield self._baselines(self.baselines)

    def _form(self, metric: str) -> str:
        return metric_named(metric).number_format(self.metrics["value"].get(metric, 1))

    def _metrics(self) -> Section:
        table = [("Metric", "Value", "95% interval")]
        for name, (value, low, high) in self.metrics.iterrows():
            table.append((metric_named(name).label, number(value, self._form(name)), span(low, high, self._form(name))))
        notes = self.notes + ["Each row counts by its weight."] * (self.answers.weights is not None)
        notes += ["The intervals resample whole groups."] * (self.answers.groups is not None)
        return Section(f"Scorecard for {self.target}, on {len(self.answers):,} rows", table, [" ".join(notes)])

    def _calibration(self) -> Section:
        bins, outputs = self.calibration, self.answers.target.outputs
        if outputs == 1:
            form, about, remarks = self._form("rmse"), "predicted value", []
        else:
            second = self.answers.target.levels["class"][1]
            form, about = ".3f", f"probability of {second}" if outputs == 2 else "highest probability"
            meaning = f"were {second}" if outputs == 2 else "were of that class"
            remarks = [f"Actual is the share of those rows that {meaning}. It should be near the prediction."]
        table: list[tuple[str, ...]] = [("Range", "Rows", "Predicted", "Actual")]
        for low, high, rows, *means in bins.itertuples(index=False):
            edges = span(low, high, form if outputs == 1 else ".1f")
            table.append((edges, f"{rows:,}", *(number(mean, form) for mean in means)))
        return Section(f"Calibration, by the {about}", table, remarks)

    def _baselines(self, models: pd.DataFrame) -> Section:
        chosen, *others = models.columns[:-2]
        is_numeric = self.answers.target.outputs == 1
        shown = [chosen, *(name for name in others if is_numeric or not judges_decisions(name))]
        table = [("Model", *(metric_named(name).label for name in shown), f"Lead in {metric_named(chosen).label}")]
        for name, row in models.iterrows():
            lead = "" if name == measures.OURS else span(row["lead_low"], row["lead_high"], self._form(chosen))
            table.append((name, *(number(row[metric], self._form(metric)) for metric in shown), lead))
        lead = "The lead is evoensemble's over that model, as a 95% interval. One that spans 0 shows no difference."
        title = f"Held-out {chosen} beside the baselines, on the same {self.baseline_rows:,} rows"
        return Section(title, table, [f"{lead} {self.baseline_note}"])


def _classes(classes: pd.DataFrame) -> Section:
    table = [("Class", "Rows", "Precision", "95% interval", "Recall", "95% interval")]
    for name, rows, precision, *precise, recall, low, high in classes.itertuples():
        table.append((name, f"{rows:,}", number(precision), span(*precise), number(recall), span(low, high)))
    meaning = "Precision is how often a prediction of the class is right. Recall is how much of the class is found."
    return Section("Classes", table, [meaning])


def _confusion(cells: pd.DataFrame, is_weighted: bool) -> Section:
    unit, form = ("weight", ",.0f" if cells.to_numpy().sum() >= 1000 else ".4g") if is_weighted else ("rows", ",.0f")
    if len(cells) <= MOST_CLASSES_ACROSS:
        rows = [(name, *(number(cell, form) for cell in row)) for name, *row in cells.itertuples()]
        return Section(f"Confusion matrix, in {unit}", [("Actual \\ predicted", *cells.columns), *rows])
    mistakes = cells.where(~np.eye(len(cells), dtype=bool), 0).stack().nlargest(MISTAKES_LISTED)
    rows = [(*names, number(cell, form)) for names, cell in mistakes.items() if cell]
    return Section("The most frequent confusions", [("Actual", "Predicted", unit.title()), *rows], labels=2)


def evaluate(model: TableModel, rows: Labelled) -> Scorecard:
    features = model.encoded(rows.values)
    outputs = model.combined(features)
    answers = Answers(model.encoding, rows.labels, outputs, rows.weights, rows.groups)
    notes = ["These figures are honest only if the model never learnt from these rows."]
    if not isinstance(model, RegressionModel):
        answers = replace(answers, decided=model.decide(outputs))
        notes += [f"The class {rule}."] if (rule := model.facts().get("threshold")) else []
    elif len(model.calibration.scores) * (1 - COVERAGE) >= 1:
        (lower, upper), actual = model.intervals(features, COVERAGE).T, model.units.decode(rows.labels)
        held = np.average((lower <= actual) & (actual <= upper), weights=rows.weights)
        notes.append(f"Its {COVERAGE:.0%} prediction intervals hold the true value for {held:.1%} of them.")
    return Scorecard(model.target, answers, notes)
