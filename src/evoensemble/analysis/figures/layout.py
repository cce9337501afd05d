"""Fitting a figure to its width: panels, wrapped text, ticks and the legend.

A figure is drawn at the size that it is printed at, so that its letters keep theirs. Its width and the height of its
panels are fixed. Text that is too wide for its place is wrapped, never cut or shrunk, and the figure grows taller.
All lengths are in inches.
"""

import math
import re
from collections.abc import Callable, Iterable
from functools import cache
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import RendererAgg
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.layout_engine import TightLayoutEngine
from matplotlib.text import Text
from matplotlib.ticker import MaxNLocator
from matplotlib.transforms import offset_copy

PAGE_WIDTH = 7.0
SINGLE_PANEL_WIDTH = 4.5
"""The widths of a figure with several panels in a row and with one, unless `show.width` gives another."""
PAGE_HEIGHT = 8.0
"""What a page leaves for a figure above its caption."""
PANEL_HEIGHT = 1.45
ROOMY_PANEL_WIDTH = 2.2
LEAST_PANEL_WIDTH = 1.6
"""With its labels. Panels get the first of these unless there are too many for a page."""
LABELS_HEIGHT = 0.55
"""About what a title, ticks and an axis label add to a row of panels."""
SPARE_HEIGHT = 8.0
"""For each row's labels while they are measured. What they do not need is taken away again."""
GAP = 0.06
"""The least space between two texts, or between a text and the figure's edge."""
LINE_SPACING = 1.15
"""In font sizes. It is set on every wrapped text, since a font's own may be much looser."""
LEGEND_HANDLE_EMS = 2.8
"""Long enough to show a pattern of dashes on both sides of a marker."""
LEGEND_SPACING_EMS = 1.0
MOST_FITTING_ROUNDS = 3
MOST_TICK_INTERVALS = 5
ROUND_STEPS = [1, 2, 5, 10]
POINTS_PER_INCH = 72
DPI = 150

# Where a line may break, in order of preference: after a space, after a mark within a name, and anywhere.
PIECES = (re.compile(r"\S+\s*|\s+"), re.compile(r"[^_.\-/]+[_.\-/]*|[_.\-/]+"), re.compile(r"."))
RULER = RendererAgg(1, 1, DPI)


def text_width(text: str, size: float | str | None = None) -> float:
    """The width of its longest line, in the current font. `size` is in points, or a name such as `small`."""
    return _width_in(FontProperties(size=size), text)


@cache
def _width_in(font: FontProperties, text: str) -> float:
    return max(RULER.get_text_width_height_descent(line, font, ismath=False)[0] for line in text.split("\n")) / DPI


def line_height(size: float | str | None = None) -> float:
    return LINE_SPACING * FontProperties(size=size).get_size_in_points() / POINTS_PER_INCH


def line_count(texts: Iterable[str]) -> int:
    """The number of lines of the tallest text."""
    return max((text.count("\n") + 1 for text in texts), default=1)


def wrap_lines(text: str, room: float, measure: Callable[[str], float]) -> list[str]:
    """Break `text` into lines whose `measure` is at most `room`. Only the spaces at the breaks are lost."""

    def pieces(part: str, level: int) -> list[str]:
        if level == len(PIECES) or measure(part.rstrip()) <= room:
            return [part]
        return [piece for smaller in PIECES[level].findall(part) for piece in pieces(smaller, level + 1)]

    lines = [""]
    for piece in pieces(text, 0):
        if lines[-1] and measure((lines[-1] + piece).rstrip()) > room:
            lines.append("")
        lines[-1] += piece
    return [line.rstrip() for line in lines]


def wrapped(text: str, room: float, size: float | str | None = None) -> str:
    """The text with line breaks, so that it is no wider than `room`."""
    return _wrapped_in(FontProperties(size=size), text, room)


def _wrapped_in(font: FontProperties, text: str, room: float) -> str:
    return "\n".join(wrap_lines(text, room, lambda line: _width_in(font, line)))


def columns_that_fit(count: int, *, width: float | None, height: float = PANEL_HEIGHT, most: int = 3) -> int:
    """How many of `count` panels to put in a row."""
    if width is None or width >= PAGE_WIDTH:
        return most
    roomy = min(most, max(1, int(width / ROOMY_PANEL_WIDTH)))
    if math.ceil(count / roomy) * (height + LABELS_HEIGHT) <= PAGE_HEIGHT * 3 / 4:
        return roomy
    return min(most, int(width / LEAST_PANEL_WIDTH))


def panels(
    count: int, *, width: float | None, height: float = PANEL_HEIGHT, columns: int | None = None, **shared: Any
) -> tuple[Figure, list[Axes]]:
    """Make a figure of panels, in rows that are as even as they can be.

    Parameters
    ----------
    count : int
    width : float or None
        Of the whole figure. None chooses one by the number of columns.
    height : float
        Of one panel, without its labels, for which `lay_out` adds room.
    columns : int, optional
        The most panels in a row. By default up to three, as the width allows.
    **shared
        Matplotlib's `sharex` and `sharey`.
    """
    columns = columns or columns_that_fit(count, width=width, height=height)
    rows = math.ceil(count / columns)
    columns = math.ceil(count / rows)
    width = width or (PAGE_WIDTH if columns > 1 else SINGLE_PANEL_WIDTH)
    drawing = Figure((width, rows * height), DPI)
    grid = list(drawing.subplots(rows, columns, squeeze=False, **shared).flat)
    used = grid[:count]
    for spare in grid[count:]:
        spare.remove()
    for axes in used:
        axes.locator_params(nbins=MOST_TICK_INTERVALS, steps=ROUND_STEPS)
    if shared.get("sharex"):  # Matplotlib would label only the last row, which may have holes
        for axes in used:
            axes.tick_params(labelbottom=True)
    return drawing, used


def column_count(all_axes: list[Axes]) -> int:
    return _grid_shape(all_axes[0])[1]


def _grid_shape(axes: Axes) -> tuple[int, int]:
    grid = axes.get_gridspec()
    assert grid is not None
    return grid.get_geometry()


def leftmost(all_axes: list[Axes]) -> list[Axes]:
    """The first panel of each row."""
    return all_axes[:: column_count(all_axes)]


def row_labels(names: Iterable[str], room: float) -> tuple[list[str], float]:
    """Names for the rows of a panel, wrapped to `room`, and the height that the panel needs for them."""
    size = matplotlib.rcParams["ytick.labelsize"]
    labels = [wrapped(name, room, size) for name in names]
    row_height = line_count(labels) * line_height(size) + GAP / 2
    return labels, row_height * (len(labels) + 1 / 2)


def legend_options(labels: list[str], room: float) -> dict[str, Any]:
    """Matplotlib's options for a legend of these labels that is no wider than `room`, in as few rows as fit."""
    size = matplotlib.rcParams["legend.fontsize"]
    em = line_height(size) / LINE_SPACING
    beside_label = em * (LEGEND_HANDLE_EMS + 1 / 2 + LEGEND_SPACING_EMS)
    labels = [wrapped(label, room - beside_label, size) for label in labels]
    entry_width = beside_label + max(text_width(label, size) for label in labels)
    rows = math.ceil(len(labels) / max(1, room // entry_width))
    return {
        "labels": labels,
        "ncols": math.ceil(len(labels) / rows),
        "handlelength": LEGEND_HANDLE_EMS,
        "handletextpad": 1 / 2,
        "columnspacing": LEGEND_SPACING_EMS,
        "labelspacing": 1 / 4,
        "borderpad": 1 / 4,
        "borderaxespad": 0,
    }


def add_legend(drawing: Figure) -> None:
    """Add one legend below all panels, with each label once."""
    handles = {}
    for axes in drawing.axes:
        for handle, label in zip(*axes.get_legend_handles_labels(), strict=True):
            handles[label] = handle
    if handles:
        options = legend_options(list(handles), drawing.get_figwidth())
        drawing.legend(handles=list(handles.values()), loc="lower center", **options)


def lay_out(drawing: Figure, margin: float = 0) -> None:
    """Fit the labels of a figure from `panels` to its width, and give it the height that they need.

    This is done once. Left to itself, Matplotlib would measure every tick anew for each file. `margin` is left blank
    on either side of the panels.
    """
    rows, _ = _grid_shape(drawing.axes[0])
    panel_height = drawing.get_figheight() / rows
    drawing.set_figheight(rows * (panel_height + SPARE_HEIGHT))
    for text in drawing.findobj(Text):
        if "\n" in text.get_text():
            text.set_linespacing(LINE_SPACING)
    for axes in drawing.axes:
        _rewrap(axes.yaxis.label, axes.get_ylabel(), panel_height + 2 * GAP)
        for spine in axes.spines.values():
            spine.set_in_layout(False)

    margin_share = margin / drawing.get_figwidth()
    engine = TightLayoutEngine(pad=0.6, h_pad=0.8, w_pad=0.8, rect=(margin_share, 0, 1 - margin_share, 1))
    unwrapped = {text: text.get_text() for axes in drawing.axes for text in (axes.title, axes.xaxis.label)}
    for rounds_left in reversed(range(MOST_FITTING_ROUNDS)):
        measured_boxes = [axes.bbox.frozen() for axes in drawing.axes]
        engine.execute(drawing)
        if not rounds_left:
            break
        changes = [_fit_to_width(axes, unwrapped) for axes in drawing.axes]
        if not any(changes):
            break

    for axes, box in zip(drawing.axes, measured_boxes, strict=True):  # each label keeps the distance that was measured
        edge = 1 if axes.xaxis.get_label_position() == "top" else 0
        rise = (axes.xaxis.label.get_position()[1] - box.intervaly[edge]) / drawing.dpi
        shift = (axes.yaxis.label.get_position()[0] - box.x0) / drawing.dpi
        axes.xaxis.set_label_coords(0.5, edge, offset_copy(axes.transAxes, drawing, y=rise))
        axes.yaxis.set_label_coords(0, 0.5, offset_copy(axes.transAxes, drawing, x=shift))
    _set_panel_height(drawing, rows, panel_height)


def _rewrap(text: Text, unwrapped: str, room: float) -> bool:
    """Return whether the text has changed."""
    before = text.get_text()
    text.set_text(_wrapped_in(text.get_fontproperties().copy(), unwrapped, room))
    if "\n" in text.get_text():
        text.set_linespacing(LINE_SPACING)
    return text.get_text() != before


def _fit_to_width(axes: Axes, unwrapped: dict[Text, str]) -> bool:
    """Wrap a panel's title and x-label, and thin its ticks. Return whether anything has changed."""
    drawing = axes.get_figure(root=True)
    assert drawing is not None
    width = axes.bbox.width / drawing.dpi
    centre = axes.bbox.intervalx.mean() / drawing.dpi
    room = 2 * (min(centre, drawing.get_figwidth() - centre) - GAP)
    if column_count([axes]) > 1:
        room = min(room, width * (1 + drawing.subplotpars.wspace) - 2 * GAP)

    changes = [_thin_ticks(axes, width)]
    for text, axis in (axes.title, axes.yaxis), (axes.xaxis.label, axes.xaxis):
        multiplier = axis.get_offset_text().get_text()  # such as 1e6, at the end of the same line
        own_room = min(room, width - 2 * (text_width(multiplier) + GAP)) if multiplier else room
        changes.append(_rewrap(text, unwrapped[text], own_room))
    return any(changes)


def _thin_ticks(axes: Axes, width: float) -> bool:
    """Use fewer ticks on the x-axis until their labels stand apart. Return whether any were dropped."""
    locator = axes.xaxis.get_major_locator()
    if not isinstance(locator, MaxNLocator) or not _ticks_collide(axes, width):
        return False
    for intervals in range(MOST_TICK_INTERVALS - 1, 0, -1):
        locator.set_params(nbins=intervals)
        if not _ticks_collide(axes, width):
            break
    else:
        locator.set_params(min_n_ticks=1)
    return True


def _ticks_collide(axes: Axes, width: float) -> bool:
    low, high = axes.get_xlim()
    ticks = axes.xaxis.get_majorticklocs()
    labels = axes.xaxis.get_major_formatter().format_ticks(list(ticks))
    size = matplotlib.rcParams["xtick.labelsize"]
    widths = [text_width(label, size) for tick, label in zip(ticks, labels, strict=True) if low <= tick <= high]
    return len(widths) > 1 and max(widths) + GAP > np.diff(ticks).min() / (high - low) * width


def _set_panel_height(drawing: Figure, rows: int, panel_height: float) -> None:
    """Resize the figure, keeping the room around the panels that was measured, and adding that of the legend."""
    measured = drawing.subplotpars
    old_height = drawing.get_figheight()
    legend_height = sum(legend.get_window_extent().height for legend in drawing.legends) / drawing.dpi
    above = (1 - measured.top) * old_height
    below = measured.bottom * old_height + legend_height
    between = measured.hspace * drawing.axes[0].bbox.height / drawing.dpi
    height = above + rows * panel_height + (rows - 1) * between + below
    drawing.set_figheight(height)
    drawing.subplots_adjust(top=1 - above / height, bottom=below / height, hspace=between / panel_height)
