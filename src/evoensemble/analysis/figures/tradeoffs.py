"""Figures of the test score against what it is bought with: a diverse pool, and CPU time."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator, NullLocator

from evoensemble.analysis.figures.drawing import GREY, MARKERS, legend, look, panels
from evoensemble.analysis.figures.saving import Figure
from evoensemble.analysis.study import StudyResults, Variant

LEAST_SECONDS = 0.001
"""What `cpu_seconds` is rounded to. A logarithmic axis has no place for 0."""
POINTS = "Small marks are seeds, and large ones their means."


def _scatter(axes: Axes, study: StudyResults, data: str, seeds: dict[Variant, pd.DataFrame], x: str) -> pd.DataFrame:
    """Draw each variant's seeds and their mean, and return the seeds."""
    headlines, drawn = study.headlines(data), []
    for variant, rows in seeds.items():
        style = {"color": look(study, variant)["color"], "marker": MARKERS[headlines.index(variant) % len(MARKERS)]}
        points, label = rows[[x, "test_score"]], study.label(variant, headlines, True)
        axes.plot(*points.to_numpy().T, linestyle="", markersize=3.5, markeredgewidth=0, alpha=0.5, **style)
        axes.plot(*points.mean(), linestyle="", markersize=7, markeredgecolor="white", zorder=3, label=label, **style)
        drawn.append(points.reset_index().assign(**variant._asdict()))
    axes.set_ylabel(f"test {study.metric(data)}")
    return pd.concat(drawn)


def diversity(study: StudyResults, data: str) -> Iterator[Figure]:
    task, headlines, seeds = study.task(data), study.headlines(data), {}
    for measure, name in list(task.diversity.items())[:1]:
        for variant in headlines:
            pools = study.pool_rows("pools", data, variant).set_index("seed")[[measure]].dropna()
            if len(rows := pools.join(study.trials(data, variant)["test_score"], how="inner")):
                seeds[variant] = rows
        if not seeds:
            return
        drawing, (axes,) = panels(1, height=2.5)
        drawn = _scatter(axes, study, data, seeds, measure)
        axes.set_xlabel(f"{name.lower()} within the pool")
        legend(drawing)
        how = task.about_diversity.removesuffix(".").split(". ")[0] + "."
        caption = (
            f"Each team's test score ({study.better(data)}) against the diversity of the pool that it was chosen from, "
            f"as a mean over pairs of members on the selection rows. {POINTS} {how} "
            f"{study.left_out(seeds, headlines, 'a pool')}"
        )
        title = f"Score against diversity on {study.display(data)}"
        yield Figure(study.file_name("diversity", data), drawing, drawn, title, caption)


def cost(study: StudyResults, data: str) -> Iterator[Figure]:
    trials = {variant: study.trials(data, variant) for variant in study.headlines(data)}
    seeds = {key: rows.assign(cpu_seconds=rows["cpu_seconds"].clip(LEAST_SECONDS)) for key, rows in trials.items()}
    drawing, (axes,) = panels(1, height=2.5)
    drawn = _scatter(axes, study, data, seeds, "cpu_seconds")
    means = sorted((rows["cpu_seconds"].mean(), rows["test_score"].mean()) for rows in seeds.values())
    seconds, signed = np.array(means).T * [[1], [study.sign(data)]]
    axes.step(seconds, study.sign(data) * np.maximum.accumulate(signed), where="post", color=GREY, lw=0.7, zorder=1)
    if (span := drawn["cpu_seconds"].max() / drawn["cpu_seconds"].min()) > 10:
        axes.set_xscale("log")
        axes.xaxis.set(major_locator=LogLocator(subs=(1,) if span > 300 else (1, 3)), minor_locator=NullLocator())
        axes.xaxis.set_major_formatter("{x:g}")
    axes.set_xlabel("CPU seconds for one model")
    legend(drawing)
    caption = (
        f"Test score ({study.better(data)}) against the CPU time of making a pool, combining it and testing the team, "
        f"or of a baseline. {POINTS} The line is the best mean that so much time buys. Times are each job's own, with "
        "any compiling, and depend on the machine."
    )
    yield Figure(study.file_name("cost", data), drawing, drawn, f"Score against cost on {study.display(data)}", caption)
