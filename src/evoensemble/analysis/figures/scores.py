"""Figures of how the finished ensembles score."""

from collections.abc import Iterator

import pandas as pd

from evoensemble.analysis.comparisons import mean_score
from evoensemble.analysis.figures.drawing import (
    ABOUT_BANDS,
    count_axis,
    draw_band,
    method_colour,
    method_style,
    rows_panel,
)
from evoensemble.analysis.figures.layout import add_legend, leftmost, panels
from evoensemble.analysis.figures.saving import StudyFigure
from evoensemble.analysis.study import DataSetResults, Variant
from evoensemble.analysis.wording import (
    Names,
    about_intervals,
    about_test_environment,
    file_name,
    seeds_text,
    which_is_better,
)
from evoensemble.reporting.text import sentences

USE_OF_CURVES = {
    "selection": "Sizes are chosen from these curves, which are therefore optimistic.",
    "test": "No size is chosen from these curves.",
}

Curves = dict[str, dict[Variant, pd.DataFrame]]
"""By algorithm and then by pool, the scores at each size."""


def scores(data: DataSetResults, names: Names) -> Iterator[StudyFigure]:
    """Bars for a control task, as in Figure 5 of Horn et al. For a table, points: accuracy has no natural zero."""
    rows = []
    for variant in data.variants:
        values = data.trials(variant)["test_score"]
        mean = mean_score(data, variant)
        summary = {"mean": mean.mean, "low": mean.low, "high": mean.high, "min": values.min(), "max": values.max()}
        rows.append(variant._asdict() | summary)
    drawn = pd.DataFrame(rows)
    colours = [method_colour(data.study, variant) for variant in data.variants]

    labels = [names.of_variant(variant, data.variants) for variant in data.variants]
    drawing, axes = rows_panel(labels, data.study.show.width)
    if data.task.draws_bars:
        axes.barh(drawn.index, drawn["mean"], color=colours)
        axes.hlines(drawn.index, drawn["min"], drawn["max"], color="black", linewidth=1)
        about_marks = f"Bars are means over {seeds_text(data)}, and lines run from the worst seed to the best."
    else:
        axes.hlines(drawn.index, drawn["low"], drawn["high"], color=colours, linewidth=1.2)
        axes.scatter(drawn["mean"], drawn.index, s=16, c=colours)
        about_marks = f"Points are means, and lines their confidence intervals. {about_intervals(data)}"
    axes.set_xlabel(f"test {data.metric.label} ({which_is_better(data)})")
    yield StudyFigure(
        name=file_name("scores", data),
        drawing=drawing,
        data=drawn,
        title=names.on("Scores", data),
        caption=sentences(
            about_marks,
            about_test_environment(data),
            "Methods share their seeds, so judge differences by the paired tests, and not by overlap.",
        ),
    )


def sizes(data: DataSetResults, names: Names) -> Iterator[StudyFigure]:
    """Figures 2 and 12 of Horn et al.: a panel for each algorithm, with the methods overlaid."""
    curves: Curves = {}
    for pool in data.headlines:
        for algorithm, curve in data.pool_rows("curves", pool).groupby("algorithm", sort=False):
            if curve["size"].nunique() > 1:
                curves.setdefault(str(algorithm), {})[pool] = curve
    if curves:
        for part in USE_OF_CURVES:
            yield _sizes_on(data, names, curves, part)


def _sizes_on(data: DataSetResults, names: Names, curves: Curves, part: str) -> StudyFigure:
    drawing, all_axes = panels(len(curves), width=data.study.show.width, sharey=True)
    drawn = []
    for axes, (algorithm, pools) in zip(all_axes, curves.items(), strict=True):
        if len(curves) > 1:
            axes.set_title(names.spell(algorithm))
        count_axis(axes, "members")
        for pool, curve in pools.items():
            style = method_style(data.study, pool)
            label = names.of_pool(pool, data.headlines)
            line = draw_band(axes, curve, x="size", y=f"{part}_score", label=label, style=style)
            drawn.append(line.assign(config=pool.config, method=pool.method, algorithm=algorithm))
    for axes in leftmost(all_axes):
        axes.set_ylabel(f"{part} {data.metric.label}")
    add_legend(drawing)

    shown_pools = [pool for pools in curves.values() for pool in pools]
    algorithms = dict.fromkeys(variant.algorithm for variant in data.variants if not variant.is_baseline)
    without_sizes = ", ".join(names.spell(algorithm) for algorithm in algorithms if algorithm not in curves)
    return StudyFigure(
        name=file_name(f"size_{part}", data),
        drawing=drawing,
        data=pd.concat(drawn),
        title=f"{names.on('Score against size', data)}: {part} {data.task.cases}",
        caption=sentences(
            f"The ensembles of each size that are chosen by {', '.join(map(names.spell, curves))}.",
            ABOUT_BANDS,
            "Markers stand on sizes that were measured.",
            USE_OF_CURVES[part],
            names.left_out(shown_pools, data.headlines, "a curve over sizes"),
            f"These algorithms give one ensemble, and have no panel: {without_sizes}." if without_sizes else "",
        ),
    )
