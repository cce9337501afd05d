"""Figures of how predictions err."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from evoensemble.analysis.figures.drawing import GREY, PAGE, columns_of, heading, legend, look, panels, rows_panel
from evoensemble.analysis.figures.saving import Figure
from evoensemble.analysis.study import StudyResults, Variant

MOST_POINTS, MOST_COUNTED_CLASSES, MOST_NAMED_CLASSES, LONGEST_CLASS = 3000, 12, 26, 14
POINTS = "Each point is a test row under one seed; of a large table, a sample is drawn."


def _predictions(study: StudyResults, data: str, tidy: str) -> tuple[dict[Variant, pd.DataFrame], str]:
    """Each method's and baseline's, and a sentence on those that have none."""
    headlines = study.headlines(data)
    found = {variant: rows for variant in headlines if len(rows := study.rows(tidy, data=data, **variant._asdict()))}
    return found, study.left_out(found, headlines, "one team's predictions")


def confusion(study: StudyResults, data: str) -> Iterator[Figure]:
    cells, absent = _predictions(study, data, "confusion")
    if not cells:
        return
    drawn = pd.concat(cells.values())
    classes = sorted({*drawn["true"], *drawn["predicted"]}, key=lambda name: (len(name) * name.isdigit(), name))
    named, place = range(0, len(classes), -(-len(classes) // MOST_NAMED_CLASSES)), pd.Index(classes).get_indexer
    names, side = [classes[row][:LONGEST_CLASS] for row in named], 1.5 if len(classes) <= 3 else 2.1
    columns, size = 4 if len(classes) <= 3 else 3, 8 if len(classes) <= 6 else 6
    is_turned, margin = len(names) * max(map(len, names)) > 20, 0.06 * max(map(len, names))
    width = min(PAGE, len(cells) * side + margin + 0.4)
    drawing, all_axes = panels(len(cells), columns, side, width)
    drawing.set_figheight(drawing.get_figheight() + margin * is_turned + 0.1)
    columns = columns_of(all_axes)
    for number, (axes, (variant, rows)) in enumerate(zip(all_axes, cells.items(), strict=True)):
        counts = np.zeros((len(classes), len(classes)))
        np.add.at(counts, (place(rows["true"]), place(rows["predicted"])), rows["rows"])
        shares = counts / np.where(counts.any(axis=1), counts.sum(axis=1), 1)[:, None]
        axes.pcolormesh(*[np.arange(len(classes) + 1) - 0.5] * 2, shares, cmap="Blues", vmin=0, vmax=1)
        axes.set(xticks=[], yticks=[], ylim=(len(classes) - 0.5, -0.5))
        axes.set_title(heading(study.label(variant, study.headlines(data), True), round(13 * side)))
        axes.grid(False)
        if number % columns == 0:
            axes.set_yticks(named, names, size=size + 1)
            axes.set_ylabel("true")
        if number + columns >= len(cells):
            axes.set_xticks(named, names, size=size + 1, rotation=90 * is_turned)
            axes.set_xlabel("predicted")
        for row, column in np.argwhere(shares >= 0.005) if len(classes) <= MOST_COUNTED_CLASSES else ():
            ink, text = "white" if shares[row, column] > 0.5 else "black", f"{100 * shares[row, column]:.0f}"
            axes.text(column, row, text, ha="center", va="center", size=size, color=ink, in_layout=False)
    caption = (
        "Each row is a true class, and shows in percent what its test rows were predicted to be, over all seeds. A "
        f"dark diagonal is good, and a blank cell is 0. {absent}"
    )
    yield Figure(study.file_name("confusion", data), drawing, drawn, f"Confusion on {study.display(data)}", caption)


def _scatter(study: StudyResults, data: str, x: str, y: str, name: str, title: str, caption: str) -> Iterator[Figure]:
    points, absent = _predictions(study, data, "predictions")
    if not points:
        return
    drawing, all_axes = panels(len(points), columns=4, height=1.9, sharex=True, sharey=True)
    drawn, columns = [], columns_of(all_axes)
    for axes, (variant, rows) in zip(all_axes, points.items(), strict=True):
        rows = rows.head(MOST_POINTS).rename(columns={"label": "true", "prediction": "predicted"})
        drawn.append(rows := rows.assign(residual=rows["true"] - rows["predicted"]))
        axes.plot(rows[x], rows[y], "o", markersize=2.2, mew=0, alpha=0.5, color=look(study, variant)["color"])
        if y == "residual":
            axes.axhline(0, color="black", linewidth=0.8)
        else:
            axes.plot(*[[rows[x].min(), rows[x].max()]] * 2, color="black", linewidth=0.8)
        axes.set(title=heading(study.label(variant, study.headlines(data), True), 90 // max(3, columns)), xlabel=x)
        axes.locator_params(axis="x", nbins=4)
    for axes in all_axes[::columns]:
        axes.set_ylabel(y)
    title, caption = f"{title} on {study.display(data)}", f"{POINTS} {caption} {absent}"
    yield Figure(study.file_name(name, data), drawing, pd.concat(drawn), title, caption)


def predicted(study: StudyResults, data: str) -> Iterator[Figure]:
    caption = "The line is perfect prediction. Where much is noise, even the best model's cloud is flatter than it."
    return _scatter(study, data, "true", "predicted", "predicted", "Predicted against true", caption)


def residuals(study: StudyResults, data: str) -> Iterator[Figure]:
    caption = (
        "A residual is the true value less the predicted one. A slope or a curve is something that the model has "
        "missed, and a funnel means that errors grow with the prediction."
    )
    return _scatter(study, data, "predicted", "residual", "residuals", "Residuals", caption)


def ambiguity(study: StudyResults, data: str) -> Iterator[Figure]:
    parts = ["member_error", "ambiguity", "team_error"]
    trials = {variant: study.rows("ambiguity", data=data, **variant._asdict()) for variant in study.variants(data)}
    means = {variant: rows[parts].mean() for variant, rows in trials.items() if len(rows)}
    if not means:
        return
    rows, places = pd.DataFrame([variant._asdict() | dict(mean) for variant, mean in means.items()]), range(len(means))
    drawing, axes = rows_panel([study.label(variant, list(trials), True) for variant in means])
    axes.barh(places, rows["team_error"], color=GREY, label="the team's error")
    axes.barh(places, rows["ambiguity"], left=rows["team_error"], color="#CCBB44", label="ambiguity")
    axes.plot(rows["member_error"], places, "k|", markersize=9, markeredgewidth=1.5, label="members' mean error")
    axes.set_xlabel("mean squared error on the test rows")
    axes.use_sticky_edges = False
    axes.set_xlim(left=0)
    legend(drawing)
    caption = (
        "A weighted mean's squared error is its members' mean squared error less their ambiguity, which is their "
        "variance about that mean. So ambiguity is what the team gains over its average member. These are means over "
        f"seeds. {study.left_out(means, list(trials), 'such a mean', algorithm=True)}"
    )
    title = f"Members' error and ambiguity on {study.display(data)}"
    yield Figure(study.file_name("ambiguity", data), drawing, rows, title, caption)
