"""The curves of a report, as SVG."""

import io
import math
import textwrap
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler
from sklearn.metrics import precision_recall_curve, roc_curve

from evoensemble.evaluation.explanation import Explanation
from evoensemble.evaluation.predictions import Answers
from evoensemble.evaluation.scorecard import Scorecard
from evoensemble.evaluation.sections import printable

COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#332288", "#882255", "#999933", "#44AA99")
STYLE: dict[Any, Any] = {
    "axes.prop_cycle": cycler(color=COLOURS),
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.alpha": 0.25,
    "font.size": 9,
    "legend.fontsize": 8,
    "svg.fonttype": "none",  # the browser draws the text, so any script shows
    "svg.hashsalt": "evoensemble",
    "text.parse_math": False,
}
IDEAL: dict[str, Any] = {"color": "#999999", "linestyle": "--", "linewidth": 1}
MOST_POINTS, MOST_BARS, MOST_MOVED, LONGEST_NAME = 1500, 20, 4, 32


class Chart(NamedTuple):
    title: str
    caption: str
    draw: Callable[[Axes], object]
    size: tuple[float, float] = (3.7, 3.2)

    def svg(self) -> str:
        with matplotlib.rc_context(STYLE), warnings.catch_warnings(action="ignore"):  # of glyphs that its font lacks
            figure = Figure(self.size, layout="constrained")
            self.draw(figure.subplots())
            figure.savefig(
                text := io.StringIO(), format="svg", metadata=dict.fromkeys(["Creator", "Date", "Format", "Type"])
            )
        return text.getvalue()[text.getvalue().index("<svg") :]


def of_scorecard(card: Scorecard) -> Iterator[Chart]:
    answers = card.answers
    if answers.target.outputs == 1:
        yield Chart(
            "Predicted and actual", "Each dot is a row. Nearer the diagonal is better.", partial(_scatter, answers)
        )
        yield Chart("Errors", "Errors to the left of 0 are predictions that fell short.", partial(_errors, answers))
    elif len(np.unique(answers.labels)) > 1:
        yield Chart("ROC curve", "Nearer the top left is better. The diagonal is chance.", partial(_roc, answers))
        yield Chart("Precision and recall", "Nearer the top right is better.", partial(_precision, answers))
        if answers.target.outputs == 2:
            yield Chart(
                "Thresholds", "What each threshold would find, and how often rightly.", partial(_trade, answers)
            )
    yield Chart(
        "Calibration", "Predictions on the diagonal mean what they say.", partial(_calibration, card.calibration)
    )


def of_importances(explanation: Explanation) -> Chart:
    shown = explanation.importances.head(MOST_BARS)
    return Chart("Importance", "The lines are 95% intervals.", partial(_bars, shown), (7.4, 0.7 + 0.24 * len(shown)))


def of_dependence(explanation: Explanation) -> Iterator[Chart]:
    """They share a scale, so that a slight effect looks slight."""
    curves = {name: _most_moved(curve) for name, curve in explanation.dependence.items()}
    values = np.concatenate([curve.to_numpy().ravel() for curve in curves.values()])
    limits = values.min() - 0.05 * np.ptp(values), values.max() + 0.05 * np.ptp(values)
    for name, curve in curves.items():
        label = "Mean prediction" if explanation.dependence[name].shape[1] == 1 else "Mean probability"
        yield Chart(name, "", partial(_dependence, curve, label, limits))


def _most_moved(curve: pd.DataFrame) -> pd.DataFrame:
    """Of two classes, only the second."""
    moved = (curve.max() - curve.min()).nlargest(MOST_MOVED).index
    return curve.iloc[:, -1:] if curve.shape[1] <= 2 else curve.loc[:, curve.columns.isin(moved)]


def _short(name: str) -> str:
    name = printable(name)
    return name if len(name) <= LONGEST_NAME else name[: LONGEST_NAME - 1] + "…"


def _lines(axes: Axes, lines: dict[str, tuple[Any, Any]], **look: Any) -> None:
    """Named by hand, since Matplotlib would hide a name that starts with an underscore."""
    drawn = []
    for x, y in lines.values():
        kept = np.unique(np.linspace(0, len(x) - 1, MOST_POINTS).astype(int))
        drawn += axes.plot(np.asarray(x)[kept], np.asarray(y)[kept], **look)
    names = [_short(name) for name in lines]
    across = min(4, max(1, 36 // (5 + max(map(len, names)))))
    axes.figure.legend(drawn, names, loc="outside upper center", ncols=across, frameon=False)


def _against_rest(answers: Answers, curve: Callable[..., Any]) -> dict[str, Any]:
    """For the second of two classes, or else for each of the most frequent."""
    counts = np.bincount(answers.labels)
    shown = [1] if answers.target.outputs == 2 else np.sort(np.argsort(-counts, kind="stable")[: len(COLOURS)])
    return {
        answers.target.levels["class"][place]: curve(
            answers.labels == place, answers.outputs[:, place], sample_weight=answers.weights
        )
        for place in shown
        if counts[place]
    }


def _roc(answers: Answers, axes: Axes) -> None:
    axes.plot([0, 1], [0, 1], **IDEAL)
    _lines(axes, {name: curve[:2] for name, curve in _against_rest(answers, roc_curve).items()})
    axes.set(xlabel="False positive rate", ylabel="Recall")


def _precision(answers: Answers, axes: Axes) -> None:
    _lines(axes, {name: curve[1::-1] for name, curve in _against_rest(answers, precision_recall_curve).items()})
    axes.set(xlabel="Recall", ylabel="Precision", ylim=(-0.03, 1.03))


def _trade(answers: Answers, axes: Axes) -> None:
    ((name, (precision, recall, thresholds)),) = _against_rest(answers, precision_recall_curve).items()
    _lines(axes, {"Precision": (thresholds, precision), "Recall": (thresholds, recall)}, drawstyle="steps-pre")
    axes.set(xlabel=f"Threshold for {_short(name)}", xlim=(-0.03, 1.03), ylim=(-0.03, 1.03))


def _diagonal(axes: Axes) -> None:
    low, high = min(axes.get_xlim()[0], axes.get_ylim()[0]), max(axes.get_xlim()[1], axes.get_ylim()[1])
    axes.plot([low, high], [low, high], **IDEAL)
    axes.set(xlabel="Predicted", ylabel="Actual", xlim=(low, high), ylim=(low, high))
    axes.locator_params(nbins=5)


def _calibration(bins: pd.DataFrame, axes: Axes) -> None:
    axes.plot(bins["predicted"], bins["actual"], marker="o")
    _diagonal(axes)


def _scatter(answers: Answers, axes: Axes) -> None:
    shown = answers.take(np.arange(0, len(answers), math.ceil(len(answers) / MOST_POINTS)))
    axes.plot(*map(answers.target.in_units, (shown.outputs[:, 0], shown.labels)), ".", alpha=0.4, markeredgewidth=0)
    _diagonal(axes)


def _errors(answers: Answers, axes: Axes) -> None:
    axes.hist(answers.target.spread * (answers.outputs[:, 0] - answers.labels), 40, weights=answers.counts)
    axes.axvline(0, **IDEAL)
    axes.set(xlabel="Predicted minus actual", ylabel="Rows")
    axes.locator_params(nbins=5)


def _bars(table: pd.DataFrame, axes: Axes) -> None:
    places = -np.arange(len(table))
    axes.barh(places, table["importance"], xerr=table["high"] - table["importance"], capsize=2, color=COLOURS[5])
    axes.set_yticks(places, [_short(name) for name in table.index])
    axes.set(xlabel="Rise in loss when shuffled", ylim=(0.4 - len(table), 0.6))
    axes.grid(False, axis="y")


def _dependence(curve: pd.DataFrame, label: str, limits: tuple[float, float], axes: Axes) -> None:
    is_category = pd.api.types.is_string_dtype(curve.index)
    places = np.arange(len(curve)) if is_category else curve.index
    look = {"linestyle": "", "marker": "o"} if is_category else {"marker": "."}
    _lines(axes, {name: (places, line) for name, line in curve.items()}, **look)
    if is_category:
        axes.set_xticks(places, [textwrap.fill(_short(name), 14) for name in curve.index])
        axes.set_xlim(-0.5, len(curve) - 0.5)
    if isinstance(curve.index, pd.DatetimeIndex) or (is_category and sum(map(len, curve.index)) > 30):
        axes.tick_params("x", rotation=60)
    axes.set(ylabel=label, ylim=limits)
