"""Figures of a sweep."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.transforms import offset_copy

from evoensemble.analysis.figures.drawing import count_axis, draw_band, method_colour, styles_in_turn
from evoensemble.analysis.figures.layout import (
    GAP,
    PAGE_WIDTH,
    add_legend,
    column_count,
    leftmost,
    legend_options,
    line_height,
    panels,
    row_labels,
)
from evoensemble.analysis.figures.saving import StudyFigure
from evoensemble.analysis.importance import FEWEST_CONFIGS, importance
from evoensemble.analysis.study import DataSetResults, Variant
from evoensemble.analysis.tidy import SETTING_PREFIX
from evoensemble.analysis.wording import Names, file_name, which_is_better

MOST_CHOICES = 5
"""A numeric setting with more values is cut into thirds."""
GRID_POINTS = 21
SETTING_NAMES_SHARE = 0.35
"""The most of a figure's width that the names of settings may take."""
Y_LABELS_WIDTH = 0.65
"""About the inches that a panel's ticks and label take."""


def _unguided_trials(data: DataSetResults) -> pd.DataFrame:
    """A Bayesian search ties settings to one another, so its configs are used only where there are too few others."""
    trials = data.rows("sweep")
    unguided = trials[~trials["config"].str.startswith("bayesian")]
    return unguided if unguided["config"].nunique() >= FEWEST_CONFIGS else trials


def _varied_columns(trials: pd.DataFrame) -> list[str]:
    return [name for name in trials if name.startswith(SETTING_PREFIX) and trials[name].nunique(dropna=False) > 1]


def importances(data: DataSetResults, names: Names) -> Iterator[StudyFigure]:
    """Which hyperparameters matter, as in Figures 7 to 10 of Horn et al."""
    for algorithm, trials in _unguided_trials(data).groupby("algorithm", sort=False):
        found = {}
        left_out = []
        for method, own_trials in trials.groupby("method", sort=False):
            scores = own_trials.groupby("config")["ranking_score"].mean()
            configs = own_trials.drop_duplicates("config").set_index("config")
            settings = configs.loc[scores.index, _varied_columns(own_trials)]
            if len(scores) >= FEWEST_CONFIGS and not settings.empty:
                settings = settings.rename(columns=lambda name: name.removeprefix(SETTING_PREFIX))
                found[str(method)] = importance(settings, scores.to_numpy()).assign(method=method)
            else:
                left_out.append(names.spell(str(method)))
        if not found:
            continue
        caption = (
            f"From {trials['config'].nunique()} configs, on the sweep's ranking rows. Importance is a setting's share "
            f"of the variance that a random forest explains. Correlation is with the {data.metric.label}, of which "
            f"{which_is_better(data)}, and ranks text values alphabetically. Only a bar beyond the dashed line is "
            "more than noise: with shuffled scores, any bar passes it one time in twenty."
        )
        if left_out:
            caption += f" Left out, for lack of {FEWEST_CONFIGS} configs that differ: {', '.join(left_out)}."
        yield StudyFigure(
            name=file_name("importance", data, str(algorithm)),
            drawing=_draw_importances(data, names, found),
            data=pd.concat(found.values()),
            title=names.on(f"What matters for {names.spell(str(algorithm))}", data),
            caption=caption,
        )


def _draw_importances(data: DataSetResults, names: Names, by_method: dict[str, pd.DataFrame]) -> Figure:
    """A row of two panels for each method."""
    width = data.study.show.width or PAGE_WIDTH
    settings = list(dict.fromkeys(setting for table in by_method.values() for setting in table["setting"]))
    labels, height = row_labels(settings, SETTING_NAMES_SHARE * width)
    label_of = dict(zip(settings, labels, strict=True))
    drawing, all_axes = panels(2 * len(by_method), width=width, height=height, columns=2, sharex="col")
    for row, (method, table) in enumerate(by_method.items()):
        table = table.sort_values("importance")
        colour = method_colour(data.study, Variant("default", method, ""))
        for axes, column in zip(all_axes[2 * row :], ("importance", "correlation"), strict=False):
            axes.barh(table["setting"].map(label_of), table[column], color=colour)
            noise = table[f"{column}_noise"].iloc[0]
            for limit in (noise, -noise) if column == "correlation" else (noise,):
                axes.axvline(limit, color="black", linestyle="--", linewidth=1, label="the most that noise gives")
            axes.set_title(f"{names.spell(method)}: {column}")
            axes.tick_params(labelleft=column == "importance", labelbottom=True)
    add_legend(drawing)
    return drawing


def choices(data: DataSetResults, names: Names) -> Iterator[StudyFigure]:
    """Learning curves for each value of each hyperparameter, as in Figure 11 of Horn et al."""
    configs = _unguided_trials(data).drop_duplicates(["config", "method"])
    columns = _varied_columns(configs)
    snapshots = data.rows("sweep_snapshots")
    if not columns or snapshots.empty:
        return
    runs = _on_one_grid(snapshots).merge(configs[["config", "method", *columns]], on=["config", "method"])
    drawing, all_axes = panels(len(columns), width=data.study.show.width, sharey=True)
    drawn = [_draw_choices(axes, runs, column) for axes, column in zip(all_axes, columns, strict=True)]
    for axes in leftmost(all_axes):
        axes.set_ylabel(f"ranking {data.metric.label}")
    for axes in all_axes:  # each has lines of its own, and so a legend of its own, below its ticks and label
        handles, labels = axes.get_legend_handles_labels()
        options = legend_options(labels, (drawing.get_figwidth() - Y_LABELS_WIDTH) / column_count(all_axes))
        below = offset_copy(axes.transAxes, drawing, y=-2 * (line_height() + GAP))
        axes.legend(handles=handles, loc="upper center", bbox_to_anchor=(0.5, 0), bbox_transform=below, **options)
    yield StudyFigure(
        name=file_name("choices", data),
        drawing=drawing,
        data=pd.concat(drawn),
        title=names.on("Score against generation for each choice", data),
        caption=(
            "The Greedy 2 ensemble of each saved generation, over all heuristics and other settings. A range is cut "
            "into thirds. Lines are means, and bands one standard deviation. Between a run's saved generations its "
            "score is interpolated, and after its last it stays level."
        ),
    )


def _draw_choices(axes: Axes, runs: pd.DataFrame, column: str) -> pd.DataFrame:
    """Draw a line for each value of one setting, and return the lines."""
    values = runs[column]
    if values.dtype.kind in "if" and values.nunique() > MOST_CHOICES:
        values = pd.qcut(values, 3, precision=2, duplicates="drop")
    groups = dict(list(runs.groupby(values, observed=True, dropna=False)))
    lines = []
    for value, style in styles_in_turn(groups).items():
        label = str(value)
        if isinstance(value, pd.Interval):
            lowest = max(value.left, runs[column].min())  # pandas starts the first interval below the data
            label = f"{lowest:.2g} to {value.right:.2g}"
        lines.append(draw_band(axes, groups[value], x="generation", y="ranking_score", label=label, style=style))
    setting = column.removeprefix(SETTING_PREFIX)
    axes.set_title(setting)
    count_axis(axes, "generation")
    return pd.concat(lines).assign(setting=setting)


def _on_one_grid(snapshots: pd.DataFrame) -> pd.DataFrame:
    """A run that has ended keeps its last score. If it dropped out, the means would jump where it did."""
    generations = np.unique(np.linspace(1, snapshots["generation"].max(), GRID_POINTS).round())
    rows = []
    for (config, method, _), run in snapshots.groupby(["config", "method", "seed"]):
        scores = np.interp(generations, run["generation"], run["ranking_score"])
        rows += [(config, method, generation, score) for generation, score in zip(generations, scores, strict=True)]
    return pd.DataFrame(rows, columns=["config", "method", "generation", "ranking_score"])
