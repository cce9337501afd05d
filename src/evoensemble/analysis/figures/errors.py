"""Figures of how predictions err."""

import math
from collections.abc import Iterator

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from evoensemble.analysis.figures.drawing import (
    PAGE_WIDTH,
    add_legend,
    column_count,
    leftmost,
    method_colour,
    panels,
    rows_panel,
    wrapped,
)
from evoensemble.analysis.figures.saving import StudyFigure
from evoensemble.analysis.study import DataSetResults, Variant
from evoensemble.analysis.wording import Names, file_name
from evoensemble.reporting.style import GREY
from evoensemble.reporting.text import sentences

MOST_POINTS = 3000
MOST_COUNTED_CLASSES = 12
MOST_NAMED_CLASSES = 26
LONGEST_CLASS = 14
MOST_LEVEL_LETTERS = 20
"""Class names with more letters in all are turned upright."""
TITLE_LETTERS_PER_INCH = 13
TITLE_LETTERS_PER_PAGE = 90


def _predictions(data: DataSetResults, names: Names, tidy: str) -> tuple[dict[Variant, pd.DataFrame], str]:
    """Each method's and baseline's, and a sentence on those that have none."""
    rows = {variant: data.variant_rows(tidy, variant) for variant in data.headlines}
    found = {variant: frame for variant, frame in rows.items() if len(frame)}
    return found, names.left_out(found, data.headlines, "one team's predictions")


def confusion(data: DataSetResults, names: Names) -> Iterator[StudyFigure]:
    cells, left_out = _predictions(data, names, "confusion")
    if not cells:
        return
    all_cells = pd.concat(cells.values())
    classes = sorted({*all_cells["true"], *all_cells["predicted"]}, key=_natural_order)
    ticks = range(0, len(classes), math.ceil(len(classes) / MOST_NAMED_CLASSES))
    labels = [classes[tick][:LONGEST_CLASS] for tick in ticks]
    longest_label = max(map(len, labels))
    is_turned = len(labels) * longest_label > MOST_LEVEL_LETTERS
    label_inches = 0.06 * longest_label
    is_small = len(classes) <= 3
    side = 1.5 if is_small else 2.1
    font_size = 8 if len(classes) <= 6 else 6

    width = min(PAGE_WIDTH, len(cells) * side + label_inches + 0.4)
    drawing, all_axes = panels(len(cells), columns=4 if is_small else 3, height=side, width=width)
    drawing.set_figheight(drawing.get_figheight() + (label_inches if is_turned else 0) + 0.1)
    for axes, (variant, rows) in zip(all_axes, cells.items(), strict=True):
        _draw_matrix(axes, _row_shares(rows, classes), font_size)
        axes.set_title(wrapped(names.of_variant(variant, data.headlines), round(TITLE_LETTERS_PER_INCH * side)))
    for axes in leftmost(all_axes):
        axes.set_yticks(ticks, labels, size=font_size + 1)
        axes.set_ylabel("true")
    for axes in all_axes[-column_count(all_axes) :]:
        axes.set_xticks(ticks, labels, size=font_size + 1, rotation=90 if is_turned else 0)
        axes.set_xlabel("predicted")
    yield StudyFigure(
        name=file_name("confusion", data),
        drawing=drawing,
        data=all_cells,
        title=names.on("Confusion", data),
        caption=(
            "Each row is a true class, and shows in percent what its test rows were predicted to be, over all seeds. "
            f"A dark diagonal is good, and a blank cell is 0. {left_out}"
        ),
    )


def _natural_order(name: str) -> tuple[int, str]:
    """So that 2 comes before 10."""
    return len(name) if name.isdigit() else 0, name


def _row_shares(cells: pd.DataFrame, classes: list[str]) -> np.ndarray:
    """(true classes, predicted classes)"""
    positions_of = pd.Index(classes).get_indexer
    counts = np.zeros((len(classes), len(classes)))
    np.add.at(counts, (positions_of(cells["true"]), positions_of(cells["predicted"])), cells["rows"])
    return counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)


def _draw_matrix(axes: Axes, shares: np.ndarray, font_size: int) -> None:
    edges = np.arange(len(shares) + 1) - 0.5
    axes.pcolormesh(edges, edges, shares, cmap="Blues", vmin=0, vmax=1)
    axes.set(xticks=[], yticks=[], ylim=(edges[-1], edges[0]))
    axes.grid(False)
    if len(shares) > MOST_COUNTED_CLASSES:
        return
    for row, column in np.argwhere(shares >= 0.005):  # a smaller share would be printed as 0%
        share = shares[row, column]
        colour = "white" if share > 0.5 else "black"
        percent = f"{100 * share:.0f}"
        axes.text(column, row, percent, ha="center", va="center", size=font_size, color=colour, in_layout=False)


def predicted(data: DataSetResults, names: Names) -> Iterator[StudyFigure]:
    caption = "The line is perfect prediction. Where much is noise, even the best model's cloud is flatter than it."
    subject = "Predicted against true"
    return _scatter(data, names, x="true", y="predicted", name="predicted", subject=subject, caption=caption)


def residuals(data: DataSetResults, names: Names) -> Iterator[StudyFigure]:
    caption = (
        "A residual is the true value less the predicted one. A slope or a curve is something that the model has "
        "missed, and a funnel means that errors grow with the prediction."
    )
    return _scatter(data, names, x="predicted", y="residual", name="residuals", subject="Residuals", caption=caption)


def _scatter(
    data: DataSetResults, names: Names, *, x: str, y: str, name: str, subject: str, caption: str
) -> Iterator[StudyFigure]:
    points, left_out = _predictions(data, names, "predictions")
    if not points:
        return
    drawing, all_axes = panels(len(points), columns=4, height=1.9, sharex=True, sharey=True)
    title_letters = TITLE_LETTERS_PER_PAGE // max(3, column_count(all_axes))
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
        axes.set(title=wrapped(names.of_variant(variant, data.headlines), title_letters), xlabel=x)
        axes.locator_params(axis="x", nbins=4)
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
    drawing, axes = rows_panel([names.of_variant(variant, data.variants) for variant in means])
    axes.barh(bars.index, bars["team_error"], color=GREY, label="the team's error")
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
            "A weighted mean's squared error is its members' mean squared error less their ambiguity, which is their "
            "variance about that mean. So ambiguity is what the team gains over its average member.",
            "These are means over seeds.",
            names.left_out(means, data.variants, "such a mean", with_algorithm=True),
        ),
    )
