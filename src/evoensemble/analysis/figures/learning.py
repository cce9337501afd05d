"""Figures of evolution over the generations."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from matplotlib.ticker import EngFormatter

from evoensemble.analysis.figures.figure import Figure, band, legend, look, panels
from evoensemble.analysis.study import StudyResults

SPREAD = "Lines are means over seeds, and bands one standard deviation of the seeds: no interval."
MOST_POINTS = 100


def _over_generations(
    study: StudyResults, data: str, tidy: str, axes_names: dict[str, str], name: str, title: str, caption: str
) -> Iterator[Figure]:
    rows, variants = study.rows(tidy, data=data), study.headlines(data)
    axes_names = {column: text for column, text in axes_names.items() if column in rows and rows[column].notna().any()}
    if not axes_names:
        return
    drawing, all_axes = panels(len(axes_names), columns=2 if len(axes_names) == 4 else 3)
    drawn = []
    for axes, (column, text) in zip(all_axes, axes_names.items(), strict=True):
        axes.set(xlabel="generation", ylabel=text)
        axes.xaxis.get_major_locator().set_params(integer=True)  # type: ignore[call-arg]
        for variant in variants:
            line = rows[(rows["config"] == variant.config) & (rows["method"] == variant.method)].dropna(subset=column)
            if len(line):
                label = study.label(variant, variants)
                drawn.append(band(axes, line, "generation", column, label, look(study, variant)))
    if drawn:
        legend(drawing)
        title = f"{title} on {study.display(data)}"
        yield Figure(study.file_name(name, data), drawing, pd.concat(drawn), title, f"{caption} {SPREAD}")


def learning(study: StudyResults, data: str) -> Iterator[Figure]:
    """The report's Figure 6."""
    metric = study.metric(data)
    caption = (
        "The Greedy 2 ensemble of the population at each saved generation. A widening gap between the panels is "
        "overfitting. No generation is chosen from this."
    )
    names = {"selection_score": f"{metric} on the selection rows", "test_score": f"test {metric}"}
    return _over_generations(study, data, "snapshots", names, "learning", "Score against generation", caption)


def _by_stretch(runs: pd.DataFrame, column: str) -> pd.DataFrame:
    """Each seed's mean over the same stretches of steps, as far as all seeds go. A generation counts by its steps."""
    seeds = runs.groupby("seed")
    edges = np.linspace(0, seeds["steps"].max().min(), min(MOST_POINTS, seeds.size().min()) + 1)
    means = []
    for _, run in seeds:
        steps = np.append(0, run["steps"])
        totals = np.append(0, np.cumsum(np.diff(steps) * run[column]))
        means.append(np.diff(np.interp(edges, steps, totals)) / np.diff(edges))
    return pd.DataFrame({"steps": np.tile(edges[1:], len(means)), column: np.concatenate(means)})


def against_steps(study: StudyResults, data: str) -> Iterator[Figure]:
    names = {"best_reward": "best training reward", "mean_reward": "mean training reward"}
    rows, variants = study.rows("histories", data=data), study.headlines(data)
    if not {"steps", *names} <= set(rows) or (rows := rows.dropna(subset=["steps", *names])).empty:
        return
    drawing, all_axes = panels(2, sharex=True)
    drawn = []
    for axes, (column, text) in zip(all_axes, names.items(), strict=True):
        axes.set(xlabel="environment steps", ylabel=text)
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
        for variant in variants:
            runs = rows[(rows["config"] == variant.config) & (rows["method"] == variant.method)]
            if len(runs):
                style, label = look(study, variant), study.label(variant, variants)
                drawn.append(band(axes, _by_stretch(runs, column), "steps", column, label, style))
    legend(drawing)
    caption = (
        "The best and the mean reward of the policies and teams that played in a generation, averaged over equal "
        f"stretches of steps, as far as every seed ran. {SPREAD} These are training episodes, and no test score."
    ) + (
        " The evolution strategy cuts its episodes short early in each run, so its early rewards are sums over fewer "
        "steps, and a restart shows as a jump."
    ) * ("restarts" in rows and bool(rows["restarts"].notna().any()))
    title = f"Reward against steps on {study.display(data)}"
    yield Figure(study.file_name("learning_steps", data), drawing, pd.concat(drawn), title, caption)


def training(study: StudyResults, data: str) -> Iterator[Figure]:
    names, caption = study.task(data).training_figure(study.experiments[data]["source"])
    return _over_generations(study, data, "histories", names, "training", "Training", caption)


def species(study: StudyResults, data: str) -> Iterator[Figure]:
    names = {
        "species": "species",
        "mean_hidden_nodes": "hidden nodes in a network",
        "mean_connections": "connections in a network",
    }
    caption = "A flat line of species is the species budget."
    return _over_generations(study, data, "histories", names, "species", "Species and network sizes", caption)
