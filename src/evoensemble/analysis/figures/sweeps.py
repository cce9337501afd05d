"""Figures of a sweep."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from evoensemble.analysis.figures.drawing import band, columns_of, count_along, in_turn, legend, look, panels
from evoensemble.analysis.figures.saving import Figure
from evoensemble.analysis.importance import FEWEST_CONFIGS, importance
from evoensemble.analysis.study import StudyResults, Variant

MOST_CHOICES = 5
PREFIX = "setting."


def _unguided(rows: pd.DataFrame) -> pd.DataFrame:
    """A Bayesian search ties settings to one another, so its configs are used only where there are too few others."""
    free = rows[~rows["config"].str.startswith("bayesian")]
    return free if free["config"].nunique() >= FEWEST_CONFIGS else rows


def _varied(rows: pd.DataFrame) -> list[str]:
    return [name for name in rows if name.startswith(PREFIX) and rows[name].nunique(dropna=False) > 1]


def importances(study: StudyResults, data: str) -> Iterator[Figure]:
    """The report's Figures 7 to 10."""
    for algorithm, rows in _unguided(study.rows("sweep", data=data)).groupby("algorithm", sort=False):
        found, absent = [], []
        for method, part in rows.groupby("method", sort=False):
            scores = part.groupby("config")["ranking_score"].mean()
            settings = part.drop_duplicates("config").set_index("config").loc[scores.index, _varied(part)]
            if len(scores) >= FEWEST_CONFIGS and settings.shape[1]:
                settings = settings.rename(columns=lambda name: name.removeprefix(PREFIX))
                found.append(importance(settings, scores.to_numpy()).assign(method=method))
            else:
                absent.append(study.display(str(method)))
        if not found:
            continue
        drawing, all_axes = panels(2 * len(found), columns=2, height=0.14 * len(found[0]) + 0.7, sharex="col")
        for place, part in enumerate(found):
            part, method = part.sort_values("importance"), part["method"].iloc[0]
            colour = look(study, Variant("default", method, ""))["color"]
            for axes, column in zip(all_axes[2 * place :], ("importance", "correlation"), strict=False):
                axes.barh(part["setting"], part[column], color=colour)
                for side in (1, -1) if column == "correlation" else (1,):
                    noise = side * part[f"{column}_noise"].iloc[0]
                    axes.axvline(noise, color="black", linestyle="--", linewidth=1, label="the most that noise gives")
                axes.set_title(f"{study.display(method)}: {column}")
                axes.tick_params(labelleft=column == "importance", labelbottom=True)
        legend(drawing)
        caption = (
            f"From {rows['config'].nunique()} configs, on the sweep's ranking rows. Importance is a setting's share "
            f"of what a forest explains. Correlation is with the {study.metric(data)}, of which {study.better(data)}, "
            "and counts words in alphabetical order. "
            "Only a bar beyond the dashed line is more than noise: with shuffled scores, any bar passes it one time "
            "in twenty. "
        ) + f"Left out, for lack of {FEWEST_CONFIGS} configs that differ: {', '.join(absent)}." * bool(absent)
        title = f"What matters for {study.display(str(algorithm))} on {study.display(data)}"
        yield Figure(study.file_name("importance", data, str(algorithm)), drawing, pd.concat(found), title, caption)


def choices(study: StudyResults, data: str) -> Iterator[Figure]:
    """The report's Figure 11."""
    tried = _unguided(study.rows("sweep", data=data)).drop_duplicates(["config", "method"])
    names, snapshots = _varied(tried), study.rows("sweep_snapshots", data=data)
    if not names or snapshots.empty:
        return
    rows = _on_one_grid(snapshots).merge(tried[["config", "method", *names]], on=["config", "method"])
    drawing, all_axes = panels(len(names), height=1.9, sharey=True)
    drawn = []
    for axes, name in zip(all_axes, names, strict=True):
        values = rows[name]
        if values.dtype.kind in "if" and values.nunique() > MOST_CHOICES:
            values = pd.qcut(values, 3, precision=2, duplicates="drop")
        groups = dict(list(rows.groupby(values, observed=True, dropna=False)))
        for value, style in in_turn(groups).items():
            label = str(value)
            if isinstance(value, pd.Interval):
                label = f"{max(value.left, rows[name].min()):.2g} to {value.right:.2g}"
            line = band(axes, groups[value], "generation", "ranking_score", label, style)
            drawn.append(line.assign(setting=name.removeprefix(PREFIX)))
        axes.set_title(name.removeprefix(PREFIX))
        count_along(axes, "generation")
        axes.legend(fontsize=7, loc="lower right")
    for axes in all_axes[:: columns_of(all_axes)]:
        axes.set_ylabel(f"ranking {study.metric(data)}")
    caption = (
        "The Greedy 2 ensemble of each saved generation, over all heuristics and other settings. A range is cut into "
        "thirds. Lines are means, and bands one standard deviation. Between a run's saved generations its score is "
        "interpolated, and after its last it stays level."
    )
    title = f"Score against generation for each choice on {study.display(data)}"
    yield Figure(study.file_name("choices", data), drawing, pd.concat(drawn), title, caption)


def _on_one_grid(snapshots: pd.DataFrame) -> pd.DataFrame:
    """A run that has ended keeps its last score. If it dropped out, the means would jump where it did."""
    grid, rows = np.unique(np.linspace(1, snapshots["generation"].max(), 21).round()), []
    for (config, method, _), run in snapshots.groupby(["config", "method", "seed"]):
        scores = np.interp(grid, run["generation"], run["ranking_score"])
        rows += [(config, method, *point) for point in zip(grid, scores, strict=True)]
    return pd.DataFrame(rows, columns=["config", "method", "generation", "ranking_score"])
