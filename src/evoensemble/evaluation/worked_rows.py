"""The contributions on the page of an explanation: a summary of some rows, and a few of them worked through."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from evoensemble.data.background import unparsed
from evoensemble.evaluation import charts
from evoensemble.evaluation.contributions import NO_BACKGROUND, Contributions, contributions
from evoensemble.evaluation.protocols import Predictor
from evoensemble.reporting.table import Table
from evoensemble.reporting.text import number

TITLE = "Why a row gets its prediction (Shapley values)"
METHOD = (
    "A contribution is how far a column moves one row's prediction from the base, which is the mean prediction for "
    "made-up rows with each training column's distribution. It shows the model, not a cause."
)
FEWEST_ROWS = 5
MOST_ROWS = 100
MOST_CELLS = 1000
"""A row costs more the more columns it has, so fewer rows of a wide table are explained."""
MOST_REASONS = 6
EXAMPLES = {"The lowest prediction": 0.0, "A middling prediction": 0.5, "The highest prediction": 1.0}
"""By title, the quantile of the predictions at which a row is worked through."""


def html_section(model: Predictor, values: pd.DataFrame) -> str:
    """For the first of these parsed rows, which should be in a random order."""
    if model.background is None:
        return Table(TITLE, caption=NO_BACKGROUND).html("h2")
    values = values.head(min(max(MOST_CELLS // values.shape[1], FEWEST_ROWS), MOST_ROWS))
    features = model.encoded(values, model.preprocessing.drift_monitor())  # the importances have warned of drift
    rows = ExplainedRows(model, values, contributions(model, features))
    figures = charts.as_html([rows.summary()]) + charts.as_html(rows.examples())
    return Table(TITLE, caption=METHOD).html("h2", figures=figures)


@dataclass(frozen=True)
class ExplainedRows:
    """Parsed rows, with the contributions that were `found` for them."""

    model: Predictor
    values: pd.DataFrame
    found: Contributions

    def summary(self) -> charts.Chart:
        """A dot for each row and column."""
        sizes = self.found.values[self.values.columns].abs().mean()
        largest_first = sizes.sort_values(ascending=False, kind="stable").index
        ranks = self.values.select_dtypes("number").rank()
        shades = ((ranks - 0.5) / ranks.count()).reindex(columns=largest_first)
        has_one_output = len(self.model.output_names) <= 2
        answer = self._answer_name(0) if has_one_output else "the predicted class's probability"
        return charts.of_contributions(self.found.values[largest_first], shades, answer)

    def examples(self) -> list[charts.Chart]:
        """The main reasons of a few rows."""
        answers = self.found.base + self.found.values.sum(axis=1).to_numpy()
        lowest_first = np.argsort(answers, kind="stable")
        titles = {lowest_first[round(quantile * (len(answers) - 1))]: title for title, quantile in EXAMPLES.items()}
        return [self._example(row, title) for row, title in titles.items()]

    def _example(self, row: int, title: str) -> charts.Chart:
        cells = unparsed(self.values, self.model.preprocessing.schema).iloc[[row]]
        amounts = self.found.values.iloc[row][self.values.columns]
        main = amounts[amounts.abs().nlargest(MOST_REASONS).index]
        reasons = [(name, _cell_text(cells[name].item()), amount) for name, amount in main.items()]
        if len(amounts) > len(main):
            reasons.append(("All other columns", "", amounts.drop(main.index).sum()))

        form = ".5g" if len(self.model.output_names) == 1 else ".3f"
        base = self.found.base[row]
        answer = number(base + amounts.sum(), form)
        caption = f"The bars take {self._answer_name(row)} from its base of {number(base, form)} to {answer}."
        return charts.of_reasons(title, caption, reasons)

    def _answer_name(self, row: int) -> str:
        names = self.model.output_names
        return "the prediction" if len(names) == 1 else f"P({names[self.found.outputs[row]]})"


def _cell_text(cell: object) -> str:
    if pd.isna(cell):
        return "(missing)"
    return f"{cell:.7g}" if isinstance(cell, float) else str(cell).removesuffix(" 00:00:00")
