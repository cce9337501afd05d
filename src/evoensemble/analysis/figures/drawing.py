"""What a study's figures share: panels, each method's colour, bands and legends."""

import math
import textwrap
from collections.abc import Iterable
from typing import Any

import matplotlib
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from evoensemble.analysis.study import StudyResults, Variant
from evoensemble.reporting.style import GREY, LINE_STYLES, OTHER_COLOURS, PALETTE

USUAL_METHODS = ("control", "ensemble", "warmup", "island", "team", "oet1", "oet2", "heterogeneous")
USUAL_COLOURS = dict(zip(USUAL_METHODS, PALETTE, strict=False))

# Lengths are in inches. A figure is drawn at the size that it is printed at, so that its letters keep theirs.
PAGE_WIDTH = 7.0
COLUMN_WIDTH = 4.5
LABEL_HEIGHT = 0.3
ROW_HEIGHT = 0.16
LETTER_WIDTH = 0.07
POINTS_PER_INCH = 72
DPI = 150

ROUND_STEPS = [1, 2, 5, 10]
ABOUT_BANDS = "Lines are means over seeds, and bands one standard deviation of the seeds: no interval."


def panels(
    count: int, *, columns: int = 3, height: float = 2.1, width: float | None = None, **shared: Any
) -> tuple[Figure, list[Axes]]:
    """In rows of up to `columns` that are as even as they can be. `shared` is Matplotlib's `sharex` and `sharey`."""
    rows = math.ceil(count / columns)
    columns = math.ceil(count / rows)
    width = width or (PAGE_WIDTH if columns > 1 else COLUMN_WIDTH)
    drawing = Figure((width, rows * height + LABEL_HEIGHT), DPI)
    grid = list(drawing.subplots(rows, columns, squeeze=False, **shared).flat)
    used = grid[:count]
    for spare in grid[count:]:
        spare.remove()
    for axes in used:
        axes.locator_params(nbins=5, steps=ROUND_STEPS)
    if len(grid) > count:  # a shared axis has its labels on the last row, which now has holes
        for axes in used[-columns:]:
            axes.tick_params(labelbottom=True)
    return drawing, used


def column_count(all_axes: list[Axes]) -> int:
    first_row = all_axes[0].get_position().y0
    return sum(axes.get_position().y0 == first_row for axes in all_axes)


def leftmost(all_axes: list[Axes]) -> list[Axes]:
    """The first panel of each row."""
    return all_axes[:: column_count(all_axes)]


def rows_panel(labels: list[str]) -> tuple[Figure, Axes]:
    """One panel with a row for each label, from the top down."""
    width = max(COLUMN_WIDTH, 3 + LETTER_WIDTH * max(map(len, labels)))
    drawing, (axes,) = panels(1, height=ROW_HEIGHT * len(labels) + 0.4, width=width)
    axes.set_yticks(range(len(labels)), labels)
    axes.set_ylim(len(labels) - 0.4, -0.6)
    return drawing, axes


def wrapped(text: str, letters: int = 30) -> str:
    """To fit a panel, by default one of three in a row."""
    return textwrap.fill(text, letters)


def count_axis(axes: Axes, label: str) -> None:
    """Give the x-axis this label, and whole numbers for ticks."""
    axes.set_xlabel(label)
    axes.xaxis.set_major_locator(MaxNLocator(5, steps=ROUND_STEPS, integer=True, min_n_ticks=1))


def add_legend(drawing: Figure) -> None:
    """One below all panels, with each label once, in as few rows as fit."""
    handles = {}
    for axes in drawing.axes:
        for handle, label in zip(*axes.get_legend_handles_labels(), strict=True):
            handles[label] = handle
    if not handles:
        return
    entry_ems = 0.5 * max(map(len, handles)) + 4  # half an em for a letter, and four for the handle and spacing
    entry_width = entry_ems * matplotlib.rcParams["font.size"] / POINTS_PER_INCH
    rows = math.ceil(len(handles) / max(1, drawing.get_figwidth() // entry_width))
    drawing.legend(handles.values(), handles, loc="lower center", ncols=math.ceil(len(handles) / rows), borderaxespad=0)


def method_style(study: StudyResults, variant: Variant) -> dict[str, Any]:
    """A method keeps its colour in every figure, and the usual ones in every study. Configs differ by their dashes.

    Where there is one method, it is the configs that are compared, and they get the colours.
    """
    if variant.is_baseline:
        return {"color": GREY, "linestyle": "-"}
    methods = list(dict.fromkeys(method for _, method in study.pools))
    config_number = [config for config, method in study.pools if method == variant.method].index(variant.config)
    colour, colour_reuses = _method_colour(variant.method, methods)
    if len(methods) == 1:
        colour = PALETTE[(PALETTE.index(colour) + config_number) % len(PALETTE)]
    configs = len({config for config, _ in study.pools})
    style_number = config_number + colour_reuses * configs
    if style_number < len(LINE_STYLES):
        return {"color": colour, "linestyle": LINE_STYLES[style_number]}
    return {"color": colour, "linestyle": (0, (style_number, 1, 1, 1, 1, 1))}  # an ever longer dash, and two dots


def _method_colour(method: str, methods: list[str]) -> tuple[str, int]:
    """Its colour, and how many earlier methods have that too."""
    if method in USUAL_COLOURS:
        return USUAL_COLOURS[method], 0
    taken = [USUAL_COLOURS.get(other) for other in methods]
    free = [colour for colour in PALETTE if colour not in taken]
    unusual = [other for other in methods if other not in USUAL_COLOURS]
    reuses, position = divmod(unusual.index(method), len(free))
    return free[position], reuses


def method_colour(study: StudyResults, variant: Variant) -> str:
    return method_style(study, variant)["color"]


def styles_in_turn(keys: Iterable[Any]) -> dict[Any, dict[str, Any]]:
    """For lines that are not methods."""
    styles = {}
    for number, key in enumerate(keys):
        reuses, position = divmod(number, len(OTHER_COLOURS))
        styles[key] = {"color": OTHER_COLOURS[position], "linestyle": LINE_STYLES[reuses % len(LINE_STYLES)]}
    return styles


def draw_band(axes: Axes, rows: pd.DataFrame, *, x: str, y: str, label: str, style: dict[str, Any]) -> pd.DataFrame:
    """Draw the mean of column `y` against `x`, with one standard deviation around it, and return what was drawn."""
    line = rows[y].groupby(rows[x]).agg(mean="mean", sd="std", trials="count").reset_index()
    positions, mean, sd = (line[column].to_numpy() for column in (x, "mean", "sd"))
    if len(line) == 1:  # a line of one point would not show
        style = style | {"marker": "o"}
    axes.plot(positions, mean, label=label, linewidth=1.2, **style)
    axes.fill_between(positions, mean - sd, mean + sd, color=style["color"], alpha=0.15, linewidth=0)
    return line.assign(line=label, quantity=y)
