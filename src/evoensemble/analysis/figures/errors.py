"""Figures of how predictions of a number err."""

from collections.abc import Iterator

import pandas as pd

from evoensemble.analysis.figures.figure import GREY, Figure, legend, look, panels
from evoensemble.analysis.study import StudyResults
from evoensemble.storage.layout import BASELINE

MOST_PANELS, MOST_POINTS = 3, 3000
POINTS = "Each point is a test row under one seed; of a large table, a sample is drawn."


def _scatter(study: StudyResults, data: str, x: str, y: str, name: str, title: str, caption: str) -> Iterator[Figure]:
    headlines = study.headlines(data)
    points = {variant: study.rows("predictions", data=data, **variant._asdict()) for variant in headlines}
    variants = [variant for variant in headlines if len(points[variant])]
    variants = ([variant for variant in variants if variant.method != BASELINE] or variants)[:MOST_PANELS]
    if not variants:
        return
    drawing, all_axes = panels(len(variants), height=3.4, sharex=True, sharey=True)
    drawn = []
    for axes, variant in zip(all_axes, variants, strict=True):
        rows = points[variant].head(MOST_POINTS).rename(columns={"label": "true", "prediction": "predicted"})
        drawn.append(rows := rows.assign(residual=rows["true"] - rows["predicted"]))
        axes.scatter(rows[x], rows[y], s=9, alpha=0.45, linewidths=0, color=look(study, variant)["color"])
        if y == "residual":
            axes.axhline(0, color="black", linewidth=1)
        else:
            axes.plot(*[[rows[x].min(), rows[x].max()]] * 2, color="black", linewidth=1)
        axes.set(title=study.label(variant, headlines, True), xlabel=x)
        axes.locator_params(nbins=5)
    all_axes[0].set_ylabel(y)
    title, caption = f"{title} on {study.display(data)}", f"{POINTS} {caption}"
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
    drawing, (axes,) = panels(1, height=0.25 * len(means) + 0.9)
    axes.barh(places, rows["team_error"], color=GREY, label="the team's error")
    axes.barh(places, rows["ambiguity"], left=rows["team_error"], color="#CCBB44", label="ambiguity")
    axes.plot(rows["member_error"], places, "k|", markersize=12, markeredgewidth=2, label="members' mean error")
    axes.set_yticks(places, [study.label(variant, study.variants(data), True) for variant in means])
    axes.set(xlabel="mean squared error on the test rows", ylim=(len(means) - 0.4, -0.6))
    axes.use_sticky_edges = False
    axes.set_xlim(left=0)
    legend(drawing)
    caption = (
        "A weighted mean's squared error is its members' mean squared error less their ambiguity, which is their "
        "variance about that mean. So ambiguity is what the team gains over its average member. These are means over "
        "seeds. Stacks and teams that add their members up have no such parts, and are left out."
    )
    title = f"Members' error and ambiguity on {study.display(data)}"
    yield Figure(study.file_name("ambiguity", data), drawing, rows, title, caption)
