"""Figures of voting weights, and of their evolution."""

from collections.abc import Iterator

import pandas as pd

from evoensemble.analysis.figures.drawing import SPREAD, band, in_turn, legend, look, panels
from evoensemble.analysis.figures.saving import Figure
from evoensemble.analysis.study import StudyResults


def even(study: StudyResults, data: str) -> Iterator[Figure]:
    progress = {variant: study.rows("progress", data=data, **variant._asdict()) for variant in study.variants(data)}
    variants = [variant for variant, rows in progress.items() if len(rows)]
    if not variants:
        return
    drawing, all_axes = panels(2, sharey=True)
    drawn, looks = [], in_turn(variants)
    for axes, column in zip(all_axes, ("best_score", "mean_score"), strict=True):
        axes.set(title=f"{column.partition('_')[0]} individual", xlabel="generation", xscale="log")
        axes.xaxis.set_major_formatter("{x:g}")
        axes.minorticks_off()
        for variant in variants:
            style = look(study, variant) if len({other[:2] for other in variants}) == len(variants) else looks[variant]
            label = study.label(variant, variants, True)
            drawn.append(band(axes, progress[variant], "generation", column, label, style))
    all_axes[0].set_ylabel(f"selection {study.metric(data)}")
    legend(drawing)
    caption = f"The genetic algorithm's fitness. {SPREAD} Once the best is flat, more generations add nothing."
    title = f"EVEN's progress on {study.display(data)}"
    yield Figure(study.file_name("even_progress", data), drawing, pd.concat(drawn), title, caption)


def weights(study: StudyResults, data: str) -> Iterator[Figure]:
    for variant in study.headlines(data):
        given = study.rows("weights", data=data, **variant._asdict())
        if not study.is_agents(data, variant) or given.empty:
            continue
        alone = study.rows("members", data=data, method=variant.method).groupby("name")["selection_score"].mean()
        filled = given.assign(weight=given["mean_weight"].fillna(given["weight"]))
        agents = filled.groupby("name")["weight"].agg(["mean", "min", "max"]).join(alone)
        agents = agents.sort_values("selection_score", ascending=study.sign(data) > 0).reset_index()
        drawing, (left, right) = panels(2, height=max(2.1, 0.14 * len(agents)))
        colour = look(study, variant)["color"]
        left.barh(agents["name"], agents["mean"], color=colour)
        left.hlines(range(len(agents)), agents["min"], agents["max"], color="black", linewidth=1)
        left.set(xlabel="weight", ylim=(-0.6, len(agents) - 0.4))
        right.scatter(agents["selection_score"], agents["mean"], 16, colour)
        right.set(xlabel=f"validation {study.metric(data)} alone", ylabel="mean weight", ylim=(0, None))
        caption = (
            "Left: mean weights, in the order of the agents' own scores, with the range over seeds. Right: weight "
            "against that score. A weak agent can weigh much if it errs where others do not, or if its weight hardly "
            "matters."
        )
        title = f"Weights of {study.label(variant, study.headlines(data), True)} on {study.display(data)}"
        yield Figure(study.file_name("weights", data, variant.method), drawing, agents, title, caption)
