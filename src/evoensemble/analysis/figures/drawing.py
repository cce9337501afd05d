"""What a study's figures share: each method's colour, dashes and marker, and lines with bands."""

from collections.abc import Iterable
from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from evoensemble.analysis.figures.layout import (
    MOST_TICK_INTERVALS,
    ROUND_STEPS,
    SINGLE_PANEL_WIDTH,
    panels,
    row_labels,
)
from evoensemble.analysis.study import StudyResults, Variant
from evoensemble.reporting.style import GREY, LINE_STYLES, MARKERS, OTHER_COLOURS, PALETTE

USUAL_METHODS = ("control", "ensemble", "warmup", "island", "team", "oet1", "oet2", "heterogeneous")
USUAL_COLOURS = dict(zip(USUAL_METHODS, PALETTE, strict=False))

ROW_LABELS_SHARE = 0.55
"""The most of a figure's width that the names of its rows may take."""
FEW_POINTS = 8
"""A line of no more has a marker on each point."""
MARKER_SPACING = 0.2
"""Between the markers of a longer line, as a share of its panel's diagonal."""
MARKER_PHASES = 4
"""So many lines in turn start their markers at different places, to show where the lines cover each other."""
ABOUT_BANDS = "Lines are means over seeds. Bands are one standard deviation over seeds, not confidence intervals."


def rows_panel(names: list[str], width: float | None) -> tuple[Figure, Axes]:
    """One panel with a row for each name, from the top down."""
    labels, height = row_labels(names, ROW_LABELS_SHARE * (width or SINGLE_PANEL_WIDTH))
    drawing, (axes,) = panels(1, width=width, height=height)
    axes.set_yticks(range(len(labels)), labels)
    axes.set_ylim(len(labels) - 0.25, -0.75)
    return drawing, axes


def count_axis(axes: Axes, label: str) -> None:
    """Give the x-axis this label, and whole numbers for ticks."""
    axes.set_xlabel(label)
    axes.xaxis.set_major_locator(MaxNLocator(MOST_TICK_INTERVALS, steps=ROUND_STEPS, integer=True, min_n_ticks=1))


def line_style(number: int, colour: str) -> dict[str, Any]:
    """Each `number` has dashes and a marker of its own, so that lines can be told apart without their colours."""
    dashes: Any = (0, (number, 1, 1, 1, 1, 1))  # an ever longer dash, and two dots
    if number < len(LINE_STYLES):
        dashes = LINE_STYLES[number]
    return {"color": colour, "linestyle": dashes, "marker": MARKERS[number % len(MARKERS)]}


def method_style(study: StudyResults, variant: Variant) -> dict[str, Any]:
    """The line style of a variant's pool or baseline, which is the same in each of the study's figures."""
    if variant.is_baseline:
        baselines = [other for other in study.headlines if other.is_baseline]
        number = len(study.pools) + baselines.index(variant)
    else:
        number = study.pools.index(variant.pool)
    return line_style(number, method_colour(study, variant))


def method_colour(study: StudyResults, variant: Variant) -> str:
    """A method keeps its colour in every figure, and the usual ones in every study.

    Where there is one method, it is the configs that are compared, and they get the colours.
    """
    if variant.is_baseline:
        return GREY
    methods = list(dict.fromkeys(method for _, method in study.pools))
    if variant.method in USUAL_COLOURS:
        colour = USUAL_COLOURS[variant.method]
    else:
        taken = [USUAL_COLOURS.get(method) for method in methods]
        free = [colour for colour in PALETTE if colour not in taken]
        unusual = [method for method in methods if method not in USUAL_COLOURS]
        colour = free[unusual.index(variant.method) % len(free)]
    if len(methods) == 1:
        return PALETTE[(PALETTE.index(colour) + study.pools.index(variant.pool)) % len(PALETTE)]
    return colour


def styles_in_turn(keys: Iterable[Any]) -> dict[Any, dict[str, Any]]:
    """A line style for each key, for lines that are not methods."""
    return {key: line_style(number, OTHER_COLOURS[number % len(OTHER_COLOURS)]) for number, key in enumerate(keys)}


def draw_band(axes: Axes, rows: pd.DataFrame, *, x: str, y: str, label: str, style: dict[str, Any]) -> pd.DataFrame:
    """Draw the mean of column `y` against `x`, with one standard deviation around it, and return what was drawn."""
    line = rows[y].groupby(rows[x]).agg(mean="mean", sd="std", trials="count").reset_index()
    positions = line[x].to_numpy()
    mean = line["mean"].to_numpy()
    sd = line["sd"].to_numpy()
    first_marker = MARKER_SPACING * (len(axes.lines) % MARKER_PHASES) / MARKER_PHASES
    marked = (first_marker, MARKER_SPACING) if len(line) > FEW_POINTS else None
    options: dict[str, Any] = {"linewidth": 1.1, "markersize": 3.5, "markeredgewidth": 0, "markevery": marked}
    axes.plot(positions, mean, label=label, **options | style)
    axes.fill_between(positions, mean - sd, mean + sd, color=style["color"], alpha=0.15, linewidth=0)
    return line.assign(line=label, quantity=y)
