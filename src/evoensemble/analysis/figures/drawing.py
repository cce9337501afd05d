"""What all figures share: panels, colours, bands and legends."""

import math
import textwrap
from collections.abc import Iterable
from typing import Any

import matplotlib.figure
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from evoensemble.analysis.study import StudyResults, Variant
from evoensemble.storage.layout import BASELINE

PALETTE = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#332288", "#882255", "#999933", "#44AA99")
"""Okabe and Ito's colours, and four of Paul Tol's, which stay distinct under colour blindness."""
OTHER_COLOURS = ("#000000", "#4477AA", "#EE6677", "#228833", "#CCBB44", "#66CCEE", "#AA3377", "#999999")
"""Tol's bright ones, for what is not a method."""
USUAL_METHODS = ("control", "ensemble", "warmup", "island", "team", "oet1", "oet2", "heterogeneous")
GREY, DASHES, MARKERS = "#666666", ("-", "--", ":", "-."), "os^vD<>pPX*hd8H"
PAGE, COLUMN, DPI = 7.0, 4.5, 150
"""Widths in inches. A figure is drawn at the size that it is printed at, so that its letters keep theirs."""
SIZES: dict[Any, Any] = {"font.size": 9} | dict.fromkeys(
    ["axes.titlesize", "axes.labelsize", "legend.fontsize"], "medium"
)
STYLE: dict[Any, Any] = {
    "font.family": ["STIXGeneral", "DejaVu Sans"],  # like Times, and three times as quick to embed as the second
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "xtick.bottom": False,
    "ytick.left": False,
    "xtick.major.pad": 1,
    "ytick.major.pad": 0,
    "grid.color": "#e4e4e4",
    "legend.frameon": False,
}
ALWAYS: dict[Any, Any] = {
    "text.parse_math": False,  # a dollar sign in a user's name is not mathematics
    "svg.hashsalt": "evoensemble",
    "pdf.fonttype": 42,  # publishers refuse Type 3
    "axes.titley": 1.0,  # to place a title by itself, matplotlib measures every tick
    "figure.autolayout": False,
    "figure.constrained_layout.use": False,
}
SPREAD = "Lines are means over seeds, and bands one standard deviation of the seeds: no interval."


def panels(
    count: int, columns: int = 3, height: float = 2.1, width: float | None = None, **shared: Any
) -> tuple[matplotlib.figure.Figure, list[Axes]]:
    """In rows that are as even as they can be."""
    rows = math.ceil(count / columns)
    columns = math.ceil(count / rows)
    drawing = matplotlib.figure.Figure((width or (PAGE if columns > 1 else COLUMN), rows * height + 0.3), DPI)
    axes = list(drawing.subplots(rows, columns, squeeze=False, **shared).flat)
    for spare in axes[count:]:
        spare.remove()
    for panel in axes[:count]:
        panel.locator_params(nbins=5, steps=[1, 2, 5, 10])
    for lowest in axes[count - columns : count] if len(axes) > count else ():
        lowest.tick_params(labelbottom=True)
    return drawing, axes[:count]


def columns_of(all_axes: list[Axes]) -> int:
    return sum(axes.get_position().y0 == all_axes[0].get_position().y0 for axes in all_axes)


def rows_panel(labels: list[str]) -> tuple[matplotlib.figure.Figure, Axes]:
    """One panel with a row for each label, from the top down."""
    drawing, (axes,) = panels(1, height=0.16 * len(labels) + 0.4, width=max(COLUMN, 3 + 0.07 * max(map(len, labels))))
    axes.set_yticks(range(len(labels)), labels)
    axes.set_ylim(len(labels) - 0.4, -0.6)
    return drawing, axes


def heading(text: str, letters: int = 30) -> str:
    """Wrapped to fit a panel, by default one of three in a row."""
    return textwrap.fill(text, letters)


def count_along(axes: Axes, label: str) -> None:
    axes.set_xlabel(label)
    axes.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10], integer=True, min_n_ticks=1))


def legend(drawing: matplotlib.figure.Figure) -> None:
    entries = {
        label: handle for axes in drawing.axes for handle, label in zip(*axes.get_legend_handles_labels(), strict=True)
    }
    if not entries:
        return
    entry_width = (0.5 * max(map(len, entries)) + 4) * matplotlib.rcParams["font.size"] / 72
    rows = math.ceil(len(entries) / max(1, drawing.get_figwidth() // entry_width))
    drawing.legend(entries.values(), entries, loc="lower center", ncols=math.ceil(len(entries) / rows), borderaxespad=0)


def look(study: StudyResults, variant: Variant) -> dict[str, Any]:
    """A method keeps its colour in every figure, and the usual ones in every study. Configs differ by their dashes.

    Where there is one method, it is the configs that are compared, and they get the colours.
    """
    if variant.method == BASELINE:
        return {"color": GREY, "linestyle": "-"}
    methods = list(dict.fromkeys(method for _, method in study.pools))
    place = [config for config, method in study.pools if method == variant.method].index(variant.config)
    usual = dict(zip(USUAL_METHODS, PALETTE, strict=False))
    free = [colour for colour in PALETTE if colour not in map(usual.get, methods)]
    others = [method for method in methods if method not in usual]
    turn, spare = divmod(others.index(variant.method) if variant.method in others else 0, len(free))
    colour = usual.get(variant.method, free[spare])
    if len(methods) == 1:
        colour = PALETTE[(PALETTE.index(colour) + place) % len(PALETTE)]
    place += turn * len({config for config, _ in study.pools})
    return {"color": colour, "linestyle": DASHES[place] if place < len(DASHES) else (0, (place, 1, 1, 1, 1, 1))}


def in_turn(names: Iterable[Any]) -> dict[Any, dict[str, Any]]:
    """Looks for things that are not methods."""
    return {
        name: {
            "color": OTHER_COLOURS[place % len(OTHER_COLOURS)],
            "linestyle": DASHES[place // len(OTHER_COLOURS) % len(DASHES)],
        }
        for place, name in enumerate(names)
    }


def band(axes: Axes, rows: pd.DataFrame, x: str, y: str, label: str, style: dict[str, Any]) -> pd.DataFrame:
    """Draw the mean of `y` against `x`, with one standard deviation around it, and return what was drawn."""
    values = rows[y].groupby(rows[x])
    mean, spread = values.mean(), values.std()
    at, middle, reach = mean.index.to_numpy(), mean.to_numpy(), spread.to_numpy()
    marked: dict[str, Any] = style | {"marker": "o"} if len(at) == 1 else style
    axes.plot(at, middle, label=label, linewidth=1.2, **marked)
    axes.fill_between(at, middle - reach, middle + reach, color=style["color"], alpha=0.15, linewidth=0)
    line = {x: at, "mean": middle, "sd": reach, "trials": values.count().to_numpy(), "line": label, "quantity": y}
    return pd.DataFrame(line)
