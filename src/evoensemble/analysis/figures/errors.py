"""Figures of how predictions err."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from evoensemble.analysis.figures.drawing import method_colour, rows_panel
from evoensemble.analysis.figures.layout import (
    GAP,
    PAGE_HEIGHT,
    PAGE_WIDTH,
    POINTS_PER_INCH,
    SINGLE_PANEL_WIDTH,
    add_legend,
    column_count,
    columns_that_fit,
    leftmost,
    line_count,
    line_height,
    panels,
    text_width,
    wrapped,
)
from evoensemble.analysis.figures.saving import StudyFigure
from evoensemble.analysis.study import DataSetResults, Variant
from evoensemble.analysis.wording import Names, file_name
from evoensemble.reporting.style import GREY
from evoensemble.reporting.text import sentences

MOST_POINTS = 3000
SCATTER_HEIGHT = 1.25
CLASS_NAME_SIZE = 7
CELL_TEXT_SIZE = 6.5
"""In points. The other lengths are in inches."""
CLASS_NAME_ROOM = 0.95
LEAST_MATRIX_SIDE = 0.85
ROOMY_MATRIX_SIDE = 1.6
MOST_MATRICES_IN_A_ROW = 4
CONFUSION_UNIT = "% of the true class's test rows"
CONFUSION_COLOURS = "Blues"
KEYED_PERCENTAGES = (0, 25, 50, 75, 100)


def _predictions(data: DataSetResults, names: Names, tidy: str) -> tuple[dict[Variant, pd.DataFrame], str]:
    """The rows of the file `tidy` for each method and baseline, and a sentence on those that have none."""
    rows = {variant: data.variant_rows(tidy, variant) for variant in data.headlines}
    found = {variant: frame for variant, frame in rows.items() if len(frame)}
    return found, names.left_out(found, data.headlines, "one ensemble's predictions")


def confusion(data: DataSetResults, names: Names) -> Iterator[StudyFigure]:
    """A confusion matrix for each method."""
    cells, left_out = _predictions(data, names, "confusion")
    if not cells:
        return
    all_cells = pd.concat(cells.values())
    classes = sorted({*all_cells["true"], *all_cells["predicted"]}, key=_natural_order)
    labels = [wrapped(name, CLASS_NAME_ROOM, CLASS_NAME_SIZE) for name in classes]
    grid = _matrix_grid(len(cells), labels, data.study.show.width)
    cell_side = grid.side / len(classes)
    ticks = range(0, len(classes), math.ceil(round(_label_height(labels) / cell_side, 6)))
    shown_labels = [labels[tick] for tick in ticks]
    is_turned = _label_width(labels) + GAP > cell_side * ticks.step

    drawing, all_axes = panels(len(cells), width=grid.width, height=grid.side, columns=grid.columns)
    for axes, (variant, rows) in zip(all_axes, cells.items(), strict=True):
        _draw_matrix(axes, _row_shares(rows, classes), cell_side)
        axes.set_title(names.of_variant(variant, data.headlines))
    for axes in leftmost(all_axes):
        axes.set_yticks(ticks, shown_labels, size=CLASS_NAME_SIZE)
        axes.set_ylabel("true")
    for axes in all_axes[-column_count(all_axes) :]:
        axes.set_xticks(ticks, shown_labels, size=CLASS_NAME_SIZE, rotation=90 if is_turned else 0)
        axes.set_xlabel("predicted")
    _add_colour_key(drawing)
    yield StudyFigure(
        name=file_name("confusion", data),
        drawing=drawing,
        data=all_cells,
        title=names.on("Confusion", data),
        caption=(
            "Each row is a true class, and shows in percent what its test rows were predicted to be, over all seeds. "
            f"A dark diagonal is good, and a blank cell is 0. {left_out}"
        ),
        margin=grid.margin,
    )


class MatrixGrid(NamedTuple):
    """How square matrices fill a figure. Lengths are in inches."""

    width: float
    columns: int
    side: float
    margin: float


def _label_width(labels: list[str]) -> float:
    return max(text_width(label, CLASS_NAME_SIZE) for label in labels)


def _label_height(labels: list[str]) -> float:
    """The least distance between two rows that have such names."""
    further_lines = line_count(labels) - 1
    return CLASS_NAME_SIZE / POINTS_PER_INCH + further_lines * line_height(CLASS_NAME_SIZE) + GAP / 6


def _matrix_grid(count: int, labels: list[str], width: float | None) -> MatrixGrid:
    """As many matrices in a row as leave each the room to name every class, and to print its percentages."""
    width = width or (PAGE_WIDTH if count > 1 else SINGLE_PANEL_WIDTH)
    room = width - _label_width(labels) - line_height() - 2 * GAP
    between = 2 * GAP
    cell_side = max(_label_height(labels), _number_width("100"))
    needed_side = max(LEAST_MATRIX_SIDE, len(labels) * cell_side)
    most_columns = np.clip(room // (needed_side + between), 1, MOST_MATRICES_IN_A_ROW)
    columns = math.ceil(count / math.ceil(count / most_columns))
    side_on_a_page = (PAGE_HEIGHT - _label_width(labels)) / math.ceil(count / columns) - 3 * line_height()
    side = min(room / columns - between, max(needed_side, min(ROOMY_MATRIX_SIDE, side_on_a_page)))
    return MatrixGrid(width, columns, side, margin=(room - columns * (side + between)) / 2)


def _number_width(text: str) -> float:
    return text_width(text, CELL_TEXT_SIZE) + GAP / 3


def _add_colour_key(drawing: Figure) -> None:
    """It gives the unit, for a reader who has the figure without its caption."""
    colours = matplotlib.colormaps[CONFUSION_COLOURS]
    swatches = [
        Patch(facecolor=colours(percentage / 100), edgecolor=GREY, linewidth=0.4, label=str(percentage))
        for percentage in KEYED_PERCENTAGES
    ]
    spacing = {"handlelength": 1, "handletextpad": 0.3, "columnspacing": 1, "borderaxespad": 0}
    drawing.legend(handles=swatches, title=CONFUSION_UNIT, loc="lower center", ncols=len(swatches), **spacing)


def _natural_order(name: str) -> tuple[int, str]:
    """A sort key under which 2 comes before 10."""
    return len(name) if name.isdigit() else 0, name


def _row_shares(cells: pd.DataFrame, classes: list[str]) -> np.ndarray:
    """(true classes, predicted classes) counts, as shares of each true class."""
    positions_of = pd.Index(classes).get_indexer
    counts = np.zeros((len(classes), len(classes)))
    np.add.at(counts, (positions_of(cells["true"]), positions_of(cells["predicted"])), cells["rows"])
    return counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)


def _draw_matrix(axes: Axes, shares: np.ndarray, cell_side: float) -> None:
    edges = np.arange(len(shares) + 1) - 0.5
    axes.pcolormesh(edges, edges, shares, cmap=CONFUSION_COLOURS, vmin=0, vmax=1)
    axes.set(xticks=[], yticks=[], ylim=(edges[-1], edges[0]))
    axes.grid(False)
    if round(cell_side / _number_width("100"), 6) < 1:
        return
    unit = "%" if cell_side >= _number_width("100%") else ""
    size = CLASS_NAME_SIZE + 1 if cell_side >= 1.5 * _number_width("100%") else CELL_TEXT_SIZE
    for row, column in np.argwhere(shares >= 0.005):  # a smaller share would be printed as 0%
        share = shares[row, column]
        colour = "white" if share > 0.5 else "black"
        percent = f"{100 * share:.0f}{unit}"
        axes.text(column, row, percent, ha="center", va="center", size=size, color=colour, in_layout=False)


def predicted(data: DataSetResults, names: Names) -> Iterator[StudyFigure]:
    """Predicted against true values, for each method of a regression."""
    caption = "The line is perfect prediction. On noisy data, even the best model's points lie flatter than it."
    subject = "Predicted against true"
    return _scatter(data, names, x="true", y="predicted", name="predicted", subject=subject, caption=caption)


def residuals(data: DataSetResults, names: Names) -> Iterator[StudyFigure]:
    """Residuals against predicted values, for each method of a regression."""
    caption = (
        "A residual is the true value minus the predicted one. A slope or a curve is something that the model has "
        "missed, and a funnel means that errors grow with the prediction."
    )
    return _scatter(data, names, x="predicted", y="residual", name="residuals", subject="Residuals", caption=caption)


def _scatter(
    data: DataSetResults, names: Names, *, x: str, y: str, name: str, subject: str, caption: str
) -> Iterator[StudyFigure]:
    points, left_out = _predictions(data, names, "predictions")
    if not points:
        return
    width = data.study.show.width
    columns = columns_that_fit(len(points), width=width, height=SCATTER_HEIGHT, most=4)
    drawing, all_axes = panels(
        len(points), width=width, height=SCATTER_HEIGHT, columns=columns, sharex=True, sharey=True
    )
    drawn = []
    for axes, (variant, rows) in zip(all_axes, points.items(), strict=True):
        rows = rows.head(MOST_POINTS).rename(columns={"label": "true", "prediction": "predicted"})
        rows = rows.assign(residual=rows["true"] - rows["predicted"])
        drawn.append(rows)
        colour = method_colour(data.study, variant)
        axes.plot(rows[x], rows[y], "o", markersize=2.2, markeredgewidth=0, alpha=0.5, color=colour)
        if y == "residual":
            axes.axhline(0, color="black", linewidth=0.8)
        else:
            ends = [rows[x].min(), rows[x].max()]
            axes.plot(ends, ends, color="black", linewidth=0.8)
        axes.set(title=names.of_variant(variant, data.headlines), xlabel=x)
    for axes in leftmost(all_axes):
        axes.set_ylabel(y)
    yield StudyFigure(
        name=file_name(name, data),
        drawing=drawing,
        data=pd.concat(drawn),
        title=names.on(subject, data),
        caption=sentences(
            "Each point is a test row under one seed; of a large table, a sample is drawn.", caption, left_out
        ),
    )


def ambiguity(data: DataSetResults, names: Names) -> Iterator[StudyFigure]:
    """Krogh and Vedelsby's decomposition of a mean's squared error."""
    parts = ["member_error", "ambiguity", "team_error"]
    trials = {variant: data.variant_rows("ambiguity", variant) for variant in data.variants}
    means = {variant: rows[parts].mean() for variant, rows in trials.items() if len(rows)}
    if not means:
        return
    bars = pd.DataFrame([variant._asdict() | dict(mean) for variant, mean in means.items()])
    drawing, axes = rows_panel([names.of_variant(variant, data.variants) for variant in means], data.study.show.width)
    axes.barh(bars.index, bars["team_error"], color=GREY, label="the ensemble's error")
    axes.barh(bars.index, bars["ambiguity"], left=bars["team_error"], color="#CCBB44", label="ambiguity")
    axes.plot(bars["member_error"], bars.index, "k|", markersize=9, markeredgewidth=1.5, label="members' mean error")
    axes.set_xlabel("mean squared error on the test rows")
    axes.use_sticky_edges = False
    axes.set_xlim(left=0)
    add_legend(drawing)
    yield StudyFigure(
        name=file_name("ambiguity", data),
        drawing=drawing,
        data=bars,
        title=names.on("Members' error and ambiguity", data),
        caption=sentences(
            "A weighted mean's squared error is its members' mean squared error minus their ambiguity, which is their "
            "variance about that mean. So ambiguity is what the ensemble gains over its average member.",
            "These are means over seeds.",
            names.left_out(means, data.variants, "such a mean", with_algorithm=True),
        ),
    )
