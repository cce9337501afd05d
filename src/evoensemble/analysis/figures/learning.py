"""Figures of evolution over the generations, and over a control task's steps."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from matplotlib.ticker import EngFormatter

from evoensemble.analysis.figures.drawing import SPREAD, band, count_along, heading, legend, look, panels
from evoensemble.analysis.figures.saving import Figure
from evoensemble.analysis.study import StudyResults, Variant

MOST_GENERATIONS, MOST_STRETCHES = 400, 100
FITNESS = {"best_fitness": "-", "mean_fitness": ":"}
"""Each with its dashes."""


def _runs(study: StudyResults, data: str, tidy: str, columns: list[str]) -> dict[Variant, pd.DataFrame]:
    """Of the pools that have any of these columns."""
    columns = [column for column in columns if column in study.frame(tidy)]
    runs = {variant: study.pool_rows(tidy, data, variant) for variant in study.headlines(data)}
    return {variant: rows for variant, rows in runs.items() if rows[columns].notna().any(axis=None)}


def _thinned(runs: pd.DataFrame, column: str) -> pd.DataFrame:
    """Thousands of generations would be a blur, so each seed's are averaged with their neighbours."""
    runs, stride = runs[["seed", "generation", column]].dropna(), -(-runs["generation"].max() // MOST_GENERATIONS)
    if stride <= 1:
        return runs
    return runs.groupby(["seed", -(-runs["generation"] // stride) * stride])[[column]].mean().reset_index()


def _over_generations(
    study: StudyResults, data: str, tidy: str, quantities: dict[str, str], name: str, title: str, caption: str
) -> Iterator[Figure]:
    """A panel for each quantity, with the pools overlaid. But fitness has a panel, and a scale, for each pool."""
    runs, variants = _runs(study, data, tidy, list(quantities)), study.headlines(data)
    if not runs:
        return
    having = {column: _runs(study, data, tidy, [column]) for column in quantities if column not in FITNESS}
    overlaid, fitness = [column for column in having if having[column]], [key for key in FITNESS if key in quantities]
    apart = list(runs) if fitness else []
    drawing, all_axes = panels(len(apart) + len(overlaid), sharey=name == "learning")
    drawn = []
    for axes, variant in zip(all_axes, apart, strict=False):
        label = study.label(variant, variants)
        axes.set(title=heading(label), ylabel=quantities[fitness[0]] if len(fitness) == 1 else "fitness")
        for column in fitness:
            style = look(study, variant) | {"linestyle": FITNESS[column]}
            line = band(axes, _thinned(runs[variant], column), "generation", column, "", style)
            drawn.append(line.assign(line=label))
    for column in fitness if len(fitness) > 1 else ():
        all_axes[0].plot([], FITNESS[column], color="black", linewidth=1.2, label=quantities[column])
    for axes, column in zip(all_axes[len(apart) :], overlaid, strict=True):
        axes.set_ylabel(heading(quantities[column]))
        for variant, rows in having[column].items():
            label = study.label(variant, variants)
            drawn.append(band(axes, _thinned(rows, column), "generation", column, label, look(study, variant)))
    for axes in all_axes:
        count_along(axes, "generation")
    legend(drawing)
    is_thinned = max(rows["generation"].max() for rows in runs.values()) > MOST_GENERATIONS
    caption += f" {SPREAD} {'A long run is averaged over neighbouring generations.' * int(is_thinned)} "
    caption += study.left_out(runs, variants, "such a history")
    yield Figure(study.file_name(name, data), drawing, pd.concat(drawn), f"{title} on {study.display(data)}", caption)


def learning(study: StudyResults, data: str) -> Iterator[Figure]:
    """The report's Figure 6."""
    metric = study.metric(data)
    caption = (
        "The Greedy 2 ensemble of the population at each saved generation. A widening gap between the panels is "
        "overfitting. No generation is chosen from this."
    )
    names = {"selection_score": f"selection {metric}", "test_score": f"test {metric}"}
    return _over_generations(study, data, "snapshots", names, "learning", "Score against generation", caption)


def training(study: StudyResults, data: str) -> Iterator[Figure]:
    names, caption = study.task(data).training_figure(study.experiments[data]["source"])
    caption = f"Each method's fitness is on an axis of its own. {caption}"
    return _over_generations(study, data, "histories", names, "training", "Training", caption)


def species(study: StudyResults, data: str) -> Iterator[Figure]:
    names = {
        "species": "species",
        "mean_hidden_nodes": "hidden nodes in a network",
        "mean_connections": "connections in a network",
    }
    caption = "A flat line of species is the species budget, where the methods' lines cover each other."
    for figure in _over_generations(study, data, "histories", names, "species", "Species and network sizes", caption):
        for axes in figure.drawing.axes:
            axes.set_ylim(0, 1.05 * axes.get_ylim()[1])
        yield figure


def _by_stretch(runs: pd.DataFrame, column: str) -> pd.DataFrame:
    """Each seed's mean over the same stretches of steps, as far as all seeds go. A generation counts by its steps."""
    seeds = runs.dropna(subset=column).groupby("seed")
    edges = np.linspace(0, seeds["steps"].max().min(), min(MOST_STRETCHES, seeds.size().min()) + 1)
    means = []
    for _, run in seeds:
        steps = np.append(0, run["steps"])
        totals = np.append(0, np.cumsum(np.diff(steps) * run[column]))
        means.append(np.diff(np.interp(edges, steps, totals)) / np.diff(edges))
    return pd.DataFrame({"steps": np.tile(edges[1:], len(means)), column: np.concatenate(means)})


def against_steps(study: StudyResults, data: str) -> Iterator[Figure]:
    names = {"best_reward": "best training reward", "mean_reward": "mean training reward"}
    runs, variants = _runs(study, data, "histories", ["mean_reward"]), study.headlines(data)
    if not runs:
        return
    drawing, all_axes = panels(2, sharex=True)
    drawn = []
    for axes, (column, text) in zip(all_axes, names.items(), strict=True):
        axes.set(xlabel="environment steps", ylabel=text)
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
        for variant, rows in runs.items():
            style, label = look(study, variant), study.label(variant, variants)
            drawn.append(band(axes, _by_stretch(rows, column), "steps", column, label, style))
    legend(drawing)
    caption = (
        "The best and the mean reward of the policies and teams that played in a generation, averaged over equal "
        f"stretches of steps, as far as every seed ran. {SPREAD} These are training episodes, and the end of a budget "
        "of steps cuts the last of them short. "
    )
    if _runs(study, data, "histories", ["restarts"]):
        caption += (
            "The evolution strategy also cuts its episodes short early in each run, so its early rewards are sums "
            "over fewer steps, and a restart shows as a jump. "
        )
    caption += study.left_out(runs, variants, "training")
    title = f"Reward against steps on {study.display(data)}"
    yield Figure(study.file_name("learning_steps", data), drawing, pd.concat(drawn), title, caption)
