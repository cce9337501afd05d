"""Figures of voting weights, and of their evolution."""

from collections.abc import Iterator

import pandas as pd

from evoensemble.analysis.figures.drawing import ABOUT_BANDS, draw_band, method_colour, method_style, styles_in_turn
from evoensemble.analysis.figures.layout import PANEL_HEIGHT, add_legend, leftmost, panels, row_labels
from evoensemble.analysis.figures.saving import StudyFigure
from evoensemble.analysis.study import DataSetResults
from evoensemble.analysis.wording import Names, file_name

AGENT_NAME_ROOM = 1.3
"""In inches."""
PROGRESS_TITLES = {"best_score": "best individual", "mean_score": "mean individual"}


def even(data: DataSetResults, names: Names) -> Iterator[StudyFigure]:
    """The progress of EVEN's genetic algorithm."""
    progress = {variant: data.variant_rows("progress", variant) for variant in data.variants}
    variants = [variant for variant, rows in progress.items() if len(rows)]
    if not variants:
        return
    if len({variant.pool for variant in variants}) == len(variants):
        styles = {variant: method_style(data.study, variant) for variant in variants}
    else:  # several runs on one pool would share its colour
        styles = styles_in_turn(variants)
    drawing, all_axes = panels(len(PROGRESS_TITLES), width=data.study.show.width, sharey=True)
    drawn = []
    for axes, (column, title) in zip(all_axes, PROGRESS_TITLES.items(), strict=True):
        axes.set(title=title, xlabel="generation", xscale="log")
        axes.xaxis.set_major_formatter("{x:g}")
        axes.minorticks_off()
        for variant, style in styles.items():
            label = names.of_variant(variant, variants)
            drawn.append(draw_band(axes, progress[variant], x="generation", y=column, label=label, style=style))
    for axes in leftmost(all_axes):
        axes.set_ylabel(f"selection {data.metric.label}")
    add_legend(drawing)
    yield StudyFigure(
        name=file_name("even_progress", data),
        drawing=drawing,
        data=pd.concat(drawn),
        title=names.on("EVEN's progress", data),
        caption=f"The genetic algorithm's fitness. {ABOUT_BANDS} Once the best is flat, more generations add nothing.",
    )


def weights(data: DataSetResults, names: Names) -> Iterator[StudyFigure]:
    """The agents' voting weights, in a figure for each set of agents."""
    for variant in filter(data.has_agents, data.headlines):
        rows = data.variant_rows("weights", variant)
        if rows.empty:
            continue
        by_seed = rows["mean_weight"].fillna(rows["weight"])  # only EVEN repeats its search within a seed
        own_scores = data.rows("members", method=variant.method).groupby("name")["selection_score"].mean()
        agents = by_seed.groupby(rows["name"]).agg(["mean", "min", "max"]).join(own_scores)
        agents = agents.sort_values("selection_score", ascending=data.metric.sign > 0).reset_index()

        labels, height = row_labels(agents["name"].astype(str), AGENT_NAME_ROOM)
        drawing, (bars, points) = panels(2, width=data.study.show.width, height=max(PANEL_HEIGHT, height))
        colour = method_colour(data.study, variant)
        bars.barh(range(len(agents)), agents["mean"], color=colour, tick_label=labels)
        bars.hlines(range(len(agents)), agents["min"], agents["max"], color="black", linewidth=1)
        bars.set(xlabel="weight", ylim=(-0.6, len(agents) - 0.4))
        points.scatter(agents["selection_score"], agents["mean"], s=16, c=colour)
        points.set(xlabel=f"validation {data.metric.label} alone", ylabel="mean weight", ylim=(0, None))
        yield StudyFigure(
            name=file_name("weights", data, variant.method),
            drawing=drawing,
            data=agents,
            title=names.on(f"Weights of {names.of_variant(variant, data.headlines)}", data),
            caption=(
                "Bars are mean weights, in the order of the agents' own scores, with the range over seeds. Points are "
                "weight against that score. A weak agent can weigh much if it errs where others do not, or if its "
                "weight hardly matters."
            ),
        )
