"""Figures of how the finished ensembles score."""

from collections.abc import Iterator

import pandas as pd

from evoensemble.analysis.figures.drawing import (
    SPREAD,
    band,
    columns_of,
    count_along,
    heading,
    legend,
    look,
    panels,
    rows_panel,
)
from evoensemble.analysis.figures.saving import Figure
from evoensemble.analysis.study import StudyResults, Variant


def scores(study: StudyResults, data: str) -> Iterator[Figure]:
    """Bars for a control task, as in the report's Figure 5. For a table, points: accuracy has no natural zero."""
    variants, as_bars = study.variants(data), study.task(data).draws_bars
    drawing, axes = rows_panel([study.label(variant, variants, True) for variant in variants])
    rows = []
    for variant in variants:
        values, mean = study.trials(data, variant)["test_score"], study.mean(data, variant)
        ends = {"low": mean.low, "high": mean.high, "min": values.min(), "max": values.max()}
        rows.append(variant._asdict() | {"mean": mean.mean} | ends)
    drawn, colours = pd.DataFrame(rows), [look(study, variant)["color"] for variant in variants]
    if as_bars:
        axes.barh(drawn.index, drawn["mean"], color=colours)
        axes.hlines(drawn.index, drawn["min"], drawn["max"], color="black", linewidth=1)
    else:
        axes.hlines(drawn.index, drawn["low"], drawn["high"], color=colours, linewidth=1.2)
        axes.scatter(drawn["mean"], drawn.index, 16, colours)
    axes.set_xlabel(f"test {study.metric(data)} ({study.better(data)})")
    marks = (
        "Bars are means over seeds, and lines run from the worst seed to the best."
        if as_bars
        else f"Points are means over seeds, and lines their intervals. {study.how_intervals(data)}"
    )
    caption = (
        f"{marks} {study.how_tested(data)}Methods share their seeds, so judge differences by the paired tests, and "
        "not by overlap."
    )
    yield Figure(study.file_name("scores", data), drawing, drawn, f"Scores on {study.display(data)}", caption)


def sizes(study: StudyResults, data: str) -> Iterator[Figure]:
    """The report's Figures 2 and 12: a panel for each algorithm, with the methods overlaid."""
    headlines, curves = study.headlines(data), dict[str, dict[Variant, pd.DataFrame]]()
    for pool in headlines:
        for algorithm, curve in study.pool_rows("curves", data, pool).groupby("algorithm", sort=False):
            if curve["size"].nunique() > 1:
                curves.setdefault(str(algorithm), {})[pool] = curve
    absent = study.left_out([pool for pools in curves.values() for pool in pools], headlines, "a curve over sizes")
    single = dict.fromkeys(variant.algorithm for variant in study.variants(data) if variant.family == variant.method)
    if unsized := ", ".join(study.display(algorithm) for algorithm in single if algorithm not in curves):
        absent += f" These algorithms give one team, and have no panel: {unsized}."
    for part in ("selection", "test") if curves else ():
        drawing, all_axes = panels(len(curves), height=1.9, sharey=True)
        drawn = []
        for axes, (algorithm, pools) in zip(all_axes, curves.items(), strict=True):
            axes.set(title=heading(study.display(algorithm)) * (len(curves) > 1), ylabel=f"{part} {study.metric(data)}")
            axes.yaxis.label.set_visible(axes in all_axes[:: columns_of(all_axes)])
            count_along(axes, "members")
            for pool, curve in pools.items():
                dots = {"marker": ".", "markersize": 4} if curve["size"].nunique() < curve["size"].max() else {}
                line = band(
                    axes, curve, "size", f"{part}_score", study.label(pool, headlines), look(study, pool) | dots
                )
                drawn.append(line.assign(config=pool.config, method=pool.method, algorithm=algorithm))
        legend(drawing)
        use = (
            "Sizes are chosen from these curves, which therefore flatter."
            if part == "selection"
            else "No size is chosen from these curves."
        )
        title = f"Score against size on {study.display(data)}: {part} {study.task(data).cases}"
        caption = (
            f"The teams of each size that are chosen by {', '.join(map(study.display, curves))}. {SPREAD} Where sizes "
            f"were skipped, dots mark those that were measured. {use} {absent}"
        )
        yield Figure(study.file_name(f"size_{part}", data), drawing, pd.concat(drawn), title, caption)
