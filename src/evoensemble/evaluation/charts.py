"""The curves of a report, as SVG."""

import io
import textwrap
import warnings
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any, NamedTuple

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.rcsetup import cycler

from evoensemble.evaluation.sections import printable
from evoensemble.evaluation.tables import ClassCurves, Histograms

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
MOST_BARS = 20
LONGEST_NAME = 32
LARGEST_DOT = 40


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


def of_classes(curves: Mapping[str, ClassCurves], has_threshold: bool) -> Iterator[Chart]:
    if not curves:
        return
    yield Chart("ROC curve", "Nearer the top left is better. The diagonal is chance.", partial(_roc, curves))
    yield Chart("Precision and recall", "Nearer the top right is better.", partial(_precision, curves))
    if has_threshold:
        yield Chart("Thresholds", "What each threshold would find, and how often rightly.", partial(_trade, curves))


def of_histograms(histograms: Histograms | None) -> Iterator[Chart]:
    if histograms is None:
        return
    joint, errors = histograms
    yield Chart("Predicted and actual", "Larger dots are more rows. On the diagonal is best.", partial(_dots, joint))
    yield Chart("Errors", "Errors to the left of 0 are predictions that fell short.", partial(_errors, errors))


def of_calibration(bins: pd.DataFrame, pos_label: str | None) -> Chart:
    title = "Calibration" if pos_label is None else f"Calibration for {_short(pos_label)}"
    return Chart(title, "Predictions on the diagonal mean what they say.", partial(_calibration, bins))


def of_importances(importances: pd.DataFrame) -> Chart:
    shown = importances.head(MOST_BARS)
    return Chart("Importance", "The lines are 95% intervals.", partial(_bars, shown), (7.4, 0.7 + 0.24 * len(shown)))


def of_dependence(curves: Mapping[str, pd.DataFrame], label: str) -> list[Chart]:
    """They share a scale, so that a slight effect looks slight."""
    values = np.concatenate([curve.to_numpy().ravel() for curve in curves.values()])
    margin = 0.05 * np.ptp(values)
    limits = values.min() - margin, values.max() + margin
    charts = []
    for name, curve in curves.items():
        caption = "A dotted line is for a missing value." if curve.index.hasnans else ""
        charts.append(Chart(name, caption, partial(_dependence, curve, label, limits)))
    return charts


def _short(name: str) -> str:
    name = printable(name)
    return name if len(name) <= LONGEST_NAME else name[: LONGEST_NAME - 1] + "…"


def _lines(axes: Axes, lines: dict[str, tuple[Any, Any]], **look: Any) -> list[Line2D]:
    """Named by hand, since Matplotlib would hide a name that starts with an underscore."""
    drawn = [axes.plot(np.asarray(x), np.asarray(y), **look)[0] for x, y in lines.values()]
    names = [_short(name) for name in lines]
    across = min(4, max(1, 36 // (5 + max(map(len, names)))))
    axes.figure.legend(drawn, names, loc="outside upper center", ncols=across, frameon=False)
    return drawn


def _roc(curves: Mapping[str, ClassCurves], axes: Axes) -> None:
    axes.plot([0, 1], [0, 1], **IDEAL)
    _lines(axes, {name: (roc["false_positive_rate"], roc["recall"]) for name, (roc, _) in curves.items()})
    axes.set(xlabel="False positive rate", ylabel="Recall")


def _precision(curves: Mapping[str, ClassCurves], axes: Axes) -> None:
    _lines(axes, {name: (points["recall"], points["precision"]) for name, (_, points) in curves.items()})
    axes.set(xlabel="Recall", ylabel="Precision", ylim=(-0.03, 1.03))


def _trade(curves: Mapping[str, ClassCurves], axes: Axes) -> None:
    ((name, (_, points)),) = curves.items()
    _lines(axes, {measure.title(): (points.index, points[measure]) for measure in points}, drawstyle="steps-pre")
    axes.set(xlabel=f"Threshold for {_short(name)}", xlim=(-0.03, 1.03), ylim=(-0.03, 1.03))


def _diagonal(axes: Axes) -> None:
    low = min(axes.get_xlim()[0], axes.get_ylim()[0])
    high = max(axes.get_xlim()[1], axes.get_ylim()[1])
    axes.plot([low, high], [low, high], **IDEAL)
    axes.set(xlabel="Predicted", ylabel="Actual", xlim=(low, high), ylim=(low, high))
    axes.locator_params(nbins=5)


def _calibration(bins: pd.DataFrame, axes: Axes) -> None:
    axes.plot(bins["predicted"], bins["actual"], marker="o")
    _diagonal(axes)


def _dots(joint: pd.DataFrame, axes: Axes) -> None:
    areas = LARGEST_DOT * np.sqrt(joint["rows"] / joint["rows"].max())
    axes.scatter(joint["predicted"], joint["actual"], areas, alpha=0.5, linewidths=0)
    _diagonal(axes)


def _errors(counts: pd.Series, axes: Axes) -> None:
    axes.bar(counts.index, counts, width=counts.index[1] - counts.index[0])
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
    when_missing = curve[curve.index.isna()]
    curve = curve[curve.index.notna()]
    is_category = pd.api.types.is_string_dtype(curve.index)
    places = np.arange(len(curve)) if is_category else curve.index
    look = {"linestyle": "", "marker": "o"} if is_category else {"marker": "."}
    drawn = _lines(axes, {name: (places, line) for name, line in curve.items()}, **look)
    for levels in when_missing.to_numpy():
        for line, level in zip(drawn, levels, strict=True):
            axes.axhline(level, color=line.get_color(), linestyle=":")
    if is_category:
        axes.set_xticks(places, [textwrap.fill(_short(name), 14) for name in curve.index])
        axes.set_xlim(-0.5, len(curve) - 0.5)
    if isinstance(curve.index, pd.DatetimeIndex) or (is_category and sum(map(len, curve.index)) > 30):
        axes.tick_params("x", rotation=60)
    axes.set(ylabel=label, ylim=limits)
