"""Figures of evolution over the generations, and over a control task's steps."""

import math
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.ticker import EngFormatter

from evoensemble.analysis.figures.drawing import ABOUT_BANDS, count_axis, draw_band, method_style
from evoensemble.analysis.figures.layout import add_legend, panels
from evoensemble.analysis.figures.saving import StudyFigure
from evoensemble.analysis.study import DataSetResults, Variant
from evoensemble.analysis.wording import Names, file_name
from evoensemble.reporting.text import sentences

MOST_GENERATIONS = 400
MOST_STRETCHES = 100
FITNESS_STYLES: dict[str, dict[str, Any]] = {
    "best_fitness": {"linestyle": "-", "marker": "^"},
    "mean_fitness": {"linestyle": ":", "marker": "o"},
}


def learning(data: DataSetResults, names: Names) -> Iterator[StudyFigure]:
    """Learning curves of the ensemble's score, as in Figure 6 of Horn et al."""
    return _over_generations(
        data,
        names,
        tidy="snapshots",
        labels={"selection_score": f"selection {data.metric.label}", "test_score": f"test {data.metric.label}"},
        name="learning",
        subject="Score against generation",
        caption=(
            "The Greedy 2 ensemble of the population at each saved generation. A widening gap between the panels is "
            "overfitting. No generation is chosen from this."
        ),
        shares_scale=True,
    )


def training(data: DataSetResults, names: Names) -> Iterator[StudyFigure]:
    """Fitness against generation."""
    labels, caption = data.task.training_figure(data.description["source"])
    return _over_generations(
        data,
        names,
        tidy="histories",
        labels=labels,
        name="training",
        subject="Training",
        caption=f"Each method's fitness is on an axis of its own. {caption}",
    )


def species(data: DataSetResults, names: Names) -> Iterator[StudyFigure]:
    """The number of species and the networks' sizes, against generation."""
    figures = _over_generations(
        data,
        names,
        tidy="histories",
        labels={
            "species": "species",
            "mean_hidden_nodes": "hidden nodes in a network",
            "mean_connections": "connections in a network",
        },
        name="species",
        subject="Species and network sizes",
        caption="Where the number of species is flat, it has reached species_budget, and the lines overlap.",
    )
    for figure in figures:
        for axes in figure.drawing.axes:
            axes.set_ylim(0, 1.05 * axes.get_ylim()[1])
        yield figure


def _runs(data: DataSetResults, tidy: str, columns: Iterable[str]) -> dict[Variant, pd.DataFrame]:
    """The rows of the file `tidy`, for each pool that has any of these columns."""
    present = [column for column in columns if column in data.study.files[tidy]]
    runs = {variant: data.pool_rows(tidy, variant) for variant in data.headlines}
    return {variant: rows for variant, rows in runs.items() if rows[present].notna().any(axis=None)}


def _thinned(runs: pd.DataFrame, column: str) -> pd.DataFrame:
    """Thousands of generations would be a blur, so each seed's are averaged with their neighbours."""
    stride = math.ceil(runs["generation"].max() / MOST_GENERATIONS)
    runs = runs[["seed", "generation", column]].dropna()
    if stride <= 1:
        return runs
    last_of_stride = (runs["generation"] + stride - 1) // stride * stride
    return runs.groupby(["seed", last_of_stride])[[column]].mean().reset_index()


def _over_generations(
    data: DataSetResults,
    names: Names,
    *,
    tidy: str,
    labels: dict[str, str],
    name: str,
    subject: str,
    caption: str,
    shares_scale: bool = False,
) -> Iterator[StudyFigure]:
    """A panel for each column in `labels`, with the pools overlaid. But fitness has a panel for each pool."""
    runs = _runs(data, tidy, labels)
    if not runs:
        return
    fitness_columns = [column for column in FITNESS_STYLES if column in labels]
    fitness_runs = runs if fitness_columns else {}
    overlaid = {
        column: column_runs
        for column in labels
        if column not in fitness_columns and (column_runs := _runs(data, tidy, [column]))
    }
    drawing, all_axes = panels(len(fitness_runs) + len(overlaid), width=data.study.show.width, sharey=shares_scale)
    drawn = []

    for axes, (variant, rows) in zip(all_axes, fitness_runs.items(), strict=False):
        pool = names.of_pool(variant, data.headlines)
        axes.set(title=pool, ylabel=labels[fitness_columns[0]] if len(fitness_columns) == 1 else "fitness")
        for column in fitness_columns:
            style = method_style(data.study, variant) | FITNESS_STYLES[column]
            line = draw_band(axes, _thinned(rows, column), x="generation", y=column, label="", style=style)
            drawn.append(line.assign(line=pool))
    if len(fitness_columns) > 1:
        for column in fitness_columns:  # empty lines, which put the dashes in the legend
            all_axes[0].plot(
                [], color="black", linewidth=1.1, markersize=3, label=labels[column], **FITNESS_STYLES[column]
            )

    for axes, (column, column_runs) in zip(all_axes[len(fitness_runs) :], overlaid.items(), strict=True):
        axes.set_ylabel(labels[column])
        for variant, rows in column_runs.items():
            pool = names.of_pool(variant, data.headlines)
            style = method_style(data.study, variant)
            drawn.append(draw_band(axes, _thinned(rows, column), x="generation", y=column, label=pool, style=style))

    for axes in all_axes:
        count_axis(axes, "generation")
    add_legend(drawing)
    is_thinned = max(rows["generation"].max() for rows in runs.values()) > MOST_GENERATIONS
    yield StudyFigure(
        name=file_name(name, data),
        drawing=drawing,
        data=pd.concat(drawn),
        title=names.on(subject, data),
        caption=sentences(
            caption,
            ABOUT_BANDS,
            "A long run is averaged over neighbouring generations." if is_thinned else "",
            names.left_out(runs, data.headlines, "a training history"),
        ),
    )


def against_steps(data: DataSetResults, names: Names) -> Iterator[StudyFigure]:
    """Training reward against environment steps, for a control task."""
    runs = _runs(data, "histories", ["mean_reward"])
    if not runs:
        return
    labels = {"best_reward": "best training reward", "mean_reward": "mean training reward"}
    drawing, all_axes = panels(len(labels), width=data.study.show.width, sharex=True)
    drawn = []
    for axes, (column, label) in zip(all_axes, labels.items(), strict=True):
        axes.set(xlabel="environment steps", ylabel=label)
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
        for variant, rows in runs.items():
            pool = names.of_pool(variant, data.headlines)
            style = method_style(data.study, variant)
            drawn.append(draw_band(axes, _by_stretch(rows, column), x="steps", y=column, label=pool, style=style))
    add_legend(drawing)
    parts = [
        "The best and the mean reward of the policies and ensembles that played in a generation, averaged over "
        "equal stretches of steps, as far as every seed ran.",
        ABOUT_BANDS,
        "These are training episodes, and the end of a budget of steps cuts the last of them short.",
    ]
    if _runs(data, "histories", ["restarts"]):
        parts.append(
            "The evolution strategy also cuts its episodes short early in each run, so its early rewards are sums "
            "over fewer steps, and a restart shows as a jump."
        )
    yield StudyFigure(
        name=file_name("learning_steps", data),
        drawing=drawing,
        data=pd.concat(drawn),
        title=names.on("Reward against steps", data),
        caption=sentences(*parts, names.left_out(runs, data.headlines, "training")),
    )


def _by_stretch(runs: pd.DataFrame, column: str) -> pd.DataFrame:
    """Each seed's mean over the same stretches of steps, as far as all seeds go. A generation counts by its steps."""
    seeds = runs.dropna(subset=column).groupby("seed")
    stretches = min(MOST_STRETCHES, seeds.size().min())
    edges = np.linspace(0, seeds["steps"].max().min(), stretches + 1)
    means = []
    for _, run in seeds:
        steps = np.append(0, run["steps"])
        integral = np.append(0, np.cumsum(np.diff(steps) * run[column]))
        means.append(np.diff(np.interp(edges, steps, integral)) / np.diff(edges))
    return pd.DataFrame({"steps": np.tile(edges[1:], len(means)), column: np.concatenate(means)})
