"""Figures of the test score against what it is bought with: a diverse pool, and CPU time."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator, NullLocator

from evoensemble.analysis.figures.drawing import method_style
from evoensemble.analysis.figures.layout import add_legend, panels
from evoensemble.analysis.figures.saving import StudyFigure
from evoensemble.analysis.study import DataSetResults, Variant
from evoensemble.analysis.wording import Names, file_name, which_is_better
from evoensemble.reporting.style import GREY
from evoensemble.reporting.text import sentences

HEIGHT = 2.0
"""Of the panel, in inches."""
LEAST_SECONDS = 0.001
"""What `cpu_seconds` is rounded to. A logarithmic axis has no place for 0."""
LOGARITHMIC_RANGE = 10
DECADES_ONLY_RANGE = 300
"""Ratios of the longest time to the shortest, beyond which the axis is logarithmic, and has fewer ticks."""
ABOUT_MARKS = "Small marks are seeds, and large ones their means."


def diversity(data: DataSetResults, names: Names) -> Iterator[StudyFigure]:
    """The test score against the first of the task's measures of diversity."""
    if not data.task.diversity:
        return
    measure, heading = next(iter(data.task.diversity.items()))
    seeds = {}
    for variant in data.headlines:
        pools = data.pool_rows("pools", variant).set_index("seed")[[measure]].dropna()
        rows = pools.join(data.trials(variant)["test_score"], how="inner")
        if len(rows):
            seeds[variant] = rows
    if not seeds:
        return
    drawing, (axes,) = panels(1, width=data.study.show.width, height=HEIGHT)
    drawn = _draw_seeds(axes, data, names, seeds, x=measure)
    axes.set_xlabel(f"{heading.lower()} within the pool")
    add_legend(drawing)
    about_measure = data.task.about_diversity.removesuffix(".").split(". ")[0] + "."  # the first sentence
    yield StudyFigure(
        name=file_name("diversity", data),
        drawing=drawing,
        data=drawn,
        title=names.on("Score against diversity", data),
        caption=sentences(
            f"Each ensemble's test score ({which_is_better(data)}) against the diversity of the pool that it was "
            "chosen from, as a mean over pairs of members on the selection rows.",
            ABOUT_MARKS,
            about_measure,
            names.left_out(seeds, data.headlines, "a pool"),
        ),
    )


def cost(data: DataSetResults, names: Names) -> Iterator[StudyFigure]:
    """The test score against CPU time."""
    seeds = {}
    for variant in data.headlines:
        trials = data.trials(variant)
        seeds[variant] = trials.assign(cpu_seconds=trials["cpu_seconds"].clip(LEAST_SECONDS))
    drawing, (axes,) = panels(1, width=data.study.show.width, height=HEIGHT)
    drawn = _draw_seeds(axes, data, names, seeds, x="cpu_seconds")

    quickest_first = sorted((rows["cpu_seconds"].mean(), rows["test_score"].mean()) for rows in seeds.values())
    seconds, scores = np.transpose(quickest_first)
    best_so_far = data.metric.sign * np.maximum.accumulate(data.metric.sign * scores)
    axes.step(seconds, best_so_far, where="post", color=GREY, linewidth=0.7, zorder=1)

    time_range = drawn["cpu_seconds"].max() / drawn["cpu_seconds"].min()
    if time_range > LOGARITHMIC_RANGE:
        axes.set_xscale("log")
        ticks_in_a_decade = (1,) if time_range > DECADES_ONLY_RANGE else (1, 3)
        axes.xaxis.set(major_locator=LogLocator(subs=ticks_in_a_decade), minor_locator=NullLocator())
        axes.xaxis.set_major_formatter("{x:g}")
    axes.set_xlabel("CPU seconds for one model")
    add_legend(drawing)
    yield StudyFigure(
        name=file_name("cost", data),
        drawing=drawing,
        data=drawn,
        title=names.on("Score against cost", data),
        caption=sentences(
            f"Test score ({which_is_better(data)}) against the CPU time of making a pool, combining it and testing "
            "the ensemble, or of a baseline.",
            ABOUT_MARKS,
            "The line is the best mean score within that CPU time.",
            "Times leave out imports and compiling, and depend on the machine.",
        ),
    )


def _draw_seeds(
    axes: Axes, data: DataSetResults, names: Names, seeds: dict[Variant, pd.DataFrame], *, x: str
) -> pd.DataFrame:
    """Draw each variant's seeds and their mean, and return the seeds."""
    drawn = []
    for variant, rows in seeds.items():
        style = method_style(data.study, variant)
        style["linestyle"] = ""
        label = names.of_variant(variant, data.headlines)
        points = rows[[x, "test_score"]]
        axes.plot(*points.to_numpy().T, markersize=3.5, markeredgewidth=0, alpha=0.5, **style)
        axes.plot(*points.mean(), markersize=7, markeredgecolor="white", zorder=3, label=label, **style)
        drawn.append(points.reset_index().assign(**variant._asdict()))
    axes.set_ylabel(f"test {data.metric.label}")
    return pd.concat(drawn)
