"""The charts on the page of a scorecard or an explanation, drawn as inline SVG."""

import io
import textwrap
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from evoensemble.evaluation.summaries import ClassCurves, Histograms
from evoensemble.reporting import html
from evoensemble.reporting.style import FOR_WEB, GREY, PALETTE
from evoensemble.reporting.text import printable

# Sizes of figures are in inches.
WIDTH = 3.7
HEIGHT = 3.2
HEIGHT_OF_A_BAR = 0.24
HEIGHT_OF_A_REASON = 0.36
HEIGHT_OF_AN_AXIS = 0.7
# Widths of text are in characters.
LONGEST_NAME = 32
LONGEST_REASON = 22
LEGEND_WIDTH = 36
LEGEND_KEY_WIDTH = 5
TICK_LABEL_WIDTH = 14
AXIS_WIDTH = 30

MOST_LEGEND_COLUMNS = 4
MOST_BARS = 20
MOST_TICKS = 5
LARGEST_DOT = 40
MARGIN = 0.05
"""Around the values on an axis, as a share of their range."""
UNIT_RANGE = (-0.03, 1.03)
"""For a share, so that a line along 0 or 1 stays in view."""
BAR_COLOUR = PALETTE[5]
"""A light one, on which error bars show."""
LOW_COLOUR = PALETTE[0]
HIGH_COLOUR = PALETTE[1]
LOW_TO_HIGH = LinearSegmentedColormap.from_list("low to high", [LOW_COLOUR, HIGH_COLOUR]).with_extremes(bad="#aaaaaa")
JITTER = 0.3
"""How far a dot may lie from its line, so that equal values do not hide each other."""
REFERENCE_LINE: dict[str, Any] = {"color": GREY, "linestyle": "--", "linewidth": 1}
NO_METADATA = dict.fromkeys(["Creator", "Date", "Format", "Type"])


class Chart(NamedTuple):
    """A figure that is drawn only when its SVG is asked for."""

    title: str
    caption: str
    draw: Callable[[Axes], None]
    size: tuple[float, float] = (WIDTH, HEIGHT)

    def svg(self) -> str:
        """The element alone, without the XML prologue."""
        buffer = io.StringIO()
        # Matplotlib warns of glyphs that its own font lacks, though it is the browser that draws them.
        with matplotlib.rc_context(FOR_WEB), warnings.catch_warnings(action="ignore"):
            figure = Figure(self.size, layout="constrained")
            self.draw(figure.subplots())
            figure.savefig(buffer, format="svg", metadata=NO_METADATA)
        document = buffer.getvalue()
        return document[document.index("<svg") :]


def as_html(charts: Iterable[Chart]) -> str:
    """The charts side by side, each with its title and caption."""
    return html.figure_row(html.figure(chart.title, chart.svg(), chart.caption) for chart in charts)


def of_classes(curves: Mapping[str, ClassCurves], has_threshold: bool) -> list[Chart]:
    """The ROC and precision-recall curves of these classes. With `has_threshold`, there is just the positive one."""
    charts = [
        Chart("ROC curve", "Nearer the top left is better. The diagonal is chance.", partial(_draw_roc, curves)),
        Chart("Precision and recall", "Nearer the top right is better.", partial(_draw_precision_recall, curves)),
    ]
    if has_threshold:
        caption = "What each threshold would find, and how often rightly."
        charts.append(Chart("Thresholds", caption, partial(_draw_thresholds, curves)))
    return charts


def of_histograms(histograms: Histograms) -> list[Chart]:
    """A numeric target's predictions against its values, and their errors."""
    joint = partial(_draw_joint, histograms.joint)
    errors = partial(_draw_errors, histograms.errors)
    return [
        Chart("Predicted and actual", "Larger dots are more rows. On the diagonal is best.", joint),
        Chart("Errors", "Errors to the left of 0 are predictions that fell short.", errors),
    ]


def of_calibration(bins: pd.DataFrame, pos_label: str | None) -> Chart:
    """A reliability diagram, from a scorecard's `calibration`."""
    title = "Calibration" if pos_label is None else f"Calibration for {_shortened(pos_label)}"
    return Chart(title, "Predictions on the diagonal mean what they say.", partial(_draw_calibration, bins))


def of_importances(importances: pd.DataFrame) -> Chart:
    """A bar for each of the first columns in an explanation's `importances`."""
    shown = importances.head(MOST_BARS)
    size = (2 * WIDTH, HEIGHT_OF_AN_AXIS + HEIGHT_OF_A_BAR * len(shown))
    return Chart("Importance", "The lines are 95% confidence intervals.", partial(_draw_importances, shown), size)


def of_dependence(curves: Mapping[str, pd.DataFrame], label: str) -> list[Chart]:
    """Each column's partial dependence. They share a scale, so that a slight effect looks slight."""
    values = np.concatenate([curve.to_numpy().ravel() for curve in curves.values()])
    margin = MARGIN * np.ptp(values)
    limits = (values.min() - margin, values.max() + margin)
    charts = []
    for name, curve in curves.items():
        caption = "A dotted line is for a missing value." if curve.index.hasnans else ""
        charts.append(Chart(name, caption, partial(_draw_dependence, curve, label, limits)))
    return charts


def of_contributions(contributions: pd.DataFrame, shades: pd.DataFrame, answer: str) -> Chart:
    """A dot for each row in the first columns. `shades` rank its value from 0 to 1, or are NaN if it has no rank."""
    shown = contributions.iloc[:, :MOST_BARS]
    caption = (
        f"Each dot is one of {len(shown)} rows. Orange is a high value in that column, and blue a low one. Grey is a "
        "category or a missing value."
    )
    size = (2 * WIDTH, HEIGHT_OF_AN_AXIS + HEIGHT_OF_A_BAR * shown.shape[1])
    return Chart("Contributions", caption, partial(_draw_contributions, shown, shades[shown.columns], answer), size)


def of_reasons(title: str, caption: str, reasons: Sequence[tuple[str, str, float]]) -> Chart:
    """A bar for each of one row's `reasons`: a column, the row's value there, and its contribution."""
    size = (WIDTH, HEIGHT_OF_AN_AXIS + HEIGHT_OF_A_REASON * len(reasons))
    return Chart(title, caption, partial(_draw_reasons, reasons), size)


def _shortened(name: str, longest: int = LONGEST_NAME) -> str:
    name = printable(name)
    return name if len(name) <= longest else name[: longest - 1] + "…"


def _draw_lines(axes: Axes, lines: dict[str, tuple[Any, Any]], **look: Any) -> list[Line2D]:
    """Each line's x and y by its name, under a legend."""
    drawn = [axes.plot(np.asarray(x), np.asarray(y), **look)[0] for x, y in lines.values()]
    names = [_shortened(name) for name in lines]
    entry_width = LEGEND_KEY_WIDTH + max(len(name) for name in names)
    columns = min(max(LEGEND_WIDTH // entry_width, 1), MOST_LEGEND_COLUMNS)
    # The names are passed here, since Matplotlib would hide a line's label that starts with an underscore.
    axes.figure.legend(drawn, names, loc="outside upper center", ncols=columns)
    return drawn


def _draw_roc(curves: Mapping[str, ClassCurves], axes: Axes) -> None:
    axes.plot([0, 1], [0, 1], **REFERENCE_LINE)
    _draw_lines(axes, {name: (roc["false_positive_rate"], roc["recall"]) for name, (roc, _) in curves.items()})
    axes.set(xlabel="False positive rate", ylabel="Recall")


def _draw_precision_recall(curves: Mapping[str, ClassCurves], axes: Axes) -> None:
    _draw_lines(axes, {name: (points["recall"], points["precision"]) for name, (_, points) in curves.items()})
    axes.set(xlabel="Recall", ylabel="Precision", ylim=UNIT_RANGE)


def _draw_thresholds(curves: Mapping[str, ClassCurves], axes: Axes) -> None:
    [pos_label] = curves
    points = curves[pos_label].precision_recall
    lines = {"Precision": (points.index, points["precision"]), "Recall": (points.index, points["recall"])}
    _draw_lines(axes, lines, drawstyle="steps-pre")
    axes.set(xlabel=f"Threshold for {_shortened(pos_label)}", xlim=UNIT_RANGE, ylim=UNIT_RANGE)


def _draw_diagonal(axes: Axes) -> None:
    """Where a prediction equals the actual value. Both axes get the range of all that is drawn already."""
    limits = [*axes.get_xlim(), *axes.get_ylim()]
    ends = (min(limits), max(limits))
    axes.plot(ends, ends, **REFERENCE_LINE)
    axes.set(xlabel="Predicted", ylabel="Actual", xlim=ends, ylim=ends)
    axes.locator_params(nbins=MOST_TICKS)


def _draw_calibration(bins: pd.DataFrame, axes: Axes) -> None:
    axes.plot(bins["predicted"], bins["actual"], marker="o")
    _draw_diagonal(axes)


def _draw_joint(joint: pd.DataFrame, axes: Axes) -> None:
    areas = LARGEST_DOT * np.sqrt(joint["rows"] / joint["rows"].max())
    axes.scatter(joint["predicted"], joint["actual"], areas, alpha=0.5, linewidths=0)
    _draw_diagonal(axes)


def _draw_errors(counts: pd.Series, axes: Axes) -> None:
    axes.bar(counts.index, counts, width=counts.index[1] - counts.index[0])
    axes.axvline(0, **REFERENCE_LINE)
    axes.set(xlabel="Predicted minus actual", ylabel="Rows")
    axes.locator_params(nbins=MOST_TICKS)


def _draw_importances(importances: pd.DataFrame, axes: Axes) -> None:
    positions = np.arange(len(importances))
    half_widths = importances["high"] - importances["importance"]
    axes.barh(positions, importances["importance"], xerr=half_widths, capsize=2, color=BAR_COLOUR)
    _label_lines(axes, [_shortened(name) for name in importances.index])
    axes.set(xlabel="Rise in loss when shuffled")


def _draw_contributions(contributions: pd.DataFrame, shades: pd.DataFrame, answer: str, axes: Axes) -> None:
    heights = np.linspace(-JITTER, JITTER, len(contributions))[:, None] + np.arange(contributions.shape[1])
    colours = LOW_TO_HIGH(shades.to_numpy(float).ravel())
    axes.axvline(0, **REFERENCE_LINE)
    axes.scatter(contributions.to_numpy().ravel(), heights.ravel(), s=10, c=colours, linewidths=0)
    _label_lines(axes, [_shortened(name) for name in contributions])
    axes.set(xlabel=f"Contribution to {_shortened(answer, 2 * LONGEST_NAME)}")


def _draw_reasons(reasons: Sequence[tuple[str, str, float]], axes: Axes) -> None:
    amounts = [amount for _, _, amount in reasons]
    axes.barh(range(len(amounts)), amounts, color=[HIGH_COLOUR if amount > 0 else LOW_COLOUR for amount in amounts])
    axes.axvline(0, **REFERENCE_LINE)
    labels = []
    for name, value, _ in reasons:
        label = _shortened(name, LONGEST_REASON)
        labels.append(f"{label}\n= {_shortened(value, LONGEST_REASON)}" if value else label)
    _label_lines(axes, labels)
    axes.set(xlabel="Contribution")
    axes.locator_params("x", nbins=MOST_TICKS - 1)


def _label_lines(axes: Axes, labels: list[str]) -> None:
    """For what is drawn at the heights 0, 1, 2 and so on. The first is at the top."""
    axes.set_yticks(range(len(labels)), labels)
    axes.set_ylim(len(labels) - 0.5, -0.5)
    axes.grid(False, axis="y")


def _draw_dependence(curve: pd.DataFrame, label: str, limits: tuple[float, float], axes: Axes) -> None:
    when_missing = curve[curve.index.isna()]
    curve = curve[curve.index.notna()]
    if pd.api.types.is_string_dtype(curve.index):
        positions = np.arange(len(curve))
        drawn = _draw_lines(axes, {name: (positions, line) for name, line in curve.items()}, linestyle="", marker="o")
        axes.set_xticks(positions, [textwrap.fill(_shortened(level), TICK_LABEL_WIDTH) for level in curve.index])
        axes.set_xlim(-0.5, len(curve) - 0.5)
        is_crowded = sum(len(level) for level in curve.index) > AXIS_WIDTH
    else:
        drawn = _draw_lines(axes, {name: (curve.index, line) for name, line in curve.items()}, marker=".")
        is_crowded = isinstance(curve.index, pd.DatetimeIndex)
    if is_crowded:
        axes.tick_params("x", rotation=60)

    for means in when_missing.to_numpy():
        for line, mean in zip(drawn, means, strict=True):
            axes.axhline(mean, color=line.get_color(), linestyle=":")
    axes.set(ylabel=label, ylim=limits)
