"""Figures of the finished ensembles."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from evoensemble.analysis.figures.figure import GREY, Figure, band, in_turn, legend, look, panels
from evoensemble.analysis.statistics import rank
from evoensemble.analysis.study import StudyResults
from evoensemble.support.layout import BASELINE

MOST_LABELLED_CLASSES = 12


def scores(study: StudyResults, data: str) -> Iterator[Figure]:
    """Bars for a control task, as in the report's Figure 5. For a table, points: accuracy has no natural zero."""
    ways, is_control = study.ways(data), study.is_control(data)
    drawing, (axes,) = panels(1, height=0.22 * len(ways) + 0.8)
    rows = []
    for place, way in enumerate(ways):
        own, mean, colour = study.trials(data, way)["test_score"], study.mean(data, way), look(study, way)["color"]
        rows.append(
            way._asdict() | {"mean": mean.mean, "low": mean.low, "high": mean.high, "min": own.min(), "max": own.max()}
        )
        if is_control:
            axes.barh(place, mean.mean, color=colour)
        axes.hlines(
            place,
            *((own.min(), own.max()) if is_control else (mean.low, mean.high)),
            color="black" if is_control else colour,
        )
        if not is_control:
            axes.plot(mean.mean, place, "o", color=colour)
    axes.set_yticks(range(len(ways)), [study.label(way, ways, True) for way in ways])
    axes.set(xlabel=f"test {study.metric(data)}", ylim=(len(ways) - 0.4, -0.6))
    marks = (
        "Bars are means over seeds, and lines run from the worst seed to the best."
        if is_control
        else "Points are means over seeds, and lines 95% intervals."
    )
    caption = f"{marks} Methods share their seeds, so judge differences by the paired tests, and not by overlap."
    yield Figure(
        study.file_name("scores", data), drawing, pd.DataFrame(rows), f"Scores on {study.display(data)}", caption
    )


def sizes(study: StudyResults, data: str) -> Iterator[Figure]:
    """The report's Figures 2 and 12."""
    curves, ways = study.rows("curves", data=data), study.headlines(data)
    pools = [(way, curves[(curves["config"] == way.config) & (curves["method"] == way.method)]) for way in ways]
    pools, looks = [(way, own) for way, own in pools if len(own)], in_turn(study.frame("curves")["algorithm"].unique())
    held = "episodes" if study.is_control(data) else "rows"
    for part in ("selection", "test") if pools else ():
        drawing, all_axes = panels(len(pools), sharey=True)
        drawn = []
        for axes, (way, own) in zip(all_axes, pools, strict=True):
            axes.set(title=study.label(way, ways), xlabel="members")
            for algorithm, line in own.groupby("algorithm", sort=False):
                found = band(
                    axes, line, "size", f"{part}_score", study.display(str(algorithm)), looks[algorithm], spread=False
                )
                drawn.append(found.assign(config=way.config, method=way.method))
        all_axes[0].set_ylabel(f"{part} {study.metric(data)}")
        legend(drawing)
        use = (
            "Sizes are chosen from these curves, which therefore flatter."
            if part == "selection"
            else "No size is chosen from these curves."
        )
        title = f"Score against size on {study.display(data)}: {part} {held}"
        yield Figure(
            study.file_name(f"size_{part}", data),
            drawing,
            pd.concat(drawn),
            title,
            f"Each algorithm's team at each size, as a mean over seeds. {use}",
        )


def confusion(study: StudyResults, data: str) -> Iterator[Figure]:
    ways = [way for way in study.headlines(data) if len(study.rows("confusion", data=data, **way._asdict()))]
    ways = ([way for way in ways if way.method != BASELINE] or ways)[:3]
    if not ways:
        return
    everything = study.rows("confusion", data=data)
    classes = sorted(
        {*everything["true"], *everything["predicted"]}, key=lambda name: (len(name) if name.isdigit() else 0, name)
    )
    drawing, all_axes = panels(len(ways), height=3.4)
    drawn = [study.rows("confusion", data=data, **way._asdict()) for way in ways]
    for axes, way, cells in zip(all_axes, ways, drawn, strict=True):
        counts = (
            cells.pivot_table("rows", "true", "predicted", "sum")
            .reindex(index=classes, columns=classes)
            .fillna(0)
            .to_numpy()
        )
        shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
        axes.imshow(shares, cmap="Greys", vmin=0, vmax=1)
        axes.set(title=study.label(way, study.headlines(data), True), xlabel="predicted", ylabel="true")
        axes.grid(False)
        if len(classes) <= MOST_LABELLED_CLASSES:
            short = [name[:14] for name in classes]
            axes.set_xticks(range(len(classes)), short, rotation=45 if max(map(len, short)) > 4 else 0)
            axes.set_yticks(range(len(classes)), short)
            for (row, column), share in np.ndenumerate(shares):
                axes.text(
                    column,
                    row,
                    f"{100 * share:.0f}",
                    ha="center",
                    va="center",
                    size=8,
                    color="white" if share > 0.5 else "black",
                )
    caption = (
        "Each row is a true class, and shows in percent what its test rows were predicted to be, over all seeds. A "
        "dark diagonal is good."
    )
    yield Figure(
        study.file_name("confusion", data), drawing, pd.concat(drawn), f"Confusion on {study.display(data)}", caption
    )


def even(study: StudyResults, data: str) -> Iterator[Figure]:
    progress = study.rows("progress", data=data)
    ways = [
        way
        for way in study.ways(data)
        if (
            (progress["method"] == way.method)
            & (progress["algorithm"] == way.algorithm)
            & (progress["config"] == way.config)
        ).any()
    ]
    if not ways:
        return
    drawing, all_axes = panels(2, sharey=True)
    drawn, looks = [], in_turn(ways)
    for axes, column in zip(all_axes, ("best_score", "mean_score"), strict=True):
        axes.set(title=f"{column.partition('_')[0]} individual", xlabel="generation", xscale="log")
        axes.xaxis.set_major_formatter("{x:g}")
        axes.tick_params(axis="x", which="minor", labelbottom=False)
        for way in ways:
            style = look(study, way) if len({own[:2] for own in ways}) == len(ways) else looks[way]
            drawn.append(
                band(
                    axes,
                    study.rows("progress", data=data, **way._asdict()),
                    "generation",
                    column,
                    study.label(way, ways, True),
                    style,
                    False,
                )
            )
    all_axes[0].set_ylabel(f"selection {study.metric(data)}")
    legend(drawing)
    caption = (
        "The genetic algorithm's fitness, as a mean over seeds. Once the best is flat, more generations add nothing."
    )
    yield Figure(
        study.file_name("even_progress", data),
        drawing,
        pd.concat(drawn),
        f"EVEN's progress on {study.display(data)}",
        caption,
    )


def weights(study: StudyResults, data: str) -> Iterator[Figure]:
    for way in study.headlines(data):
        given = study.rows("weights", data=data, **way._asdict())
        if not study.is_agents(data, way) or given.empty:
            continue
        alone = study.rows("members", data=data, method=way.method).groupby("name")["selection_score"].mean()
        agents = (
            given.assign(weight=given["mean_weight"].fillna(given["weight"]))
            .groupby("name")["weight"]
            .agg(["mean", "min", "max"])
            .join(alone)
        )
        agents = agents.sort_values("selection_score").reset_index()
        drawing, (left, right) = panels(2, height=max(3.0, 0.16 * len(agents)))
        colour = look(study, way)["color"]
        left.barh(agents["name"], agents["mean"], color=colour)
        left.hlines(range(len(agents)), agents["min"], agents["max"], color="black", linewidth=1)
        left.set(xlabel="weight")
        right.scatter(agents["selection_score"], agents["mean"], color=colour)
        right.set(xlabel=f"validation {study.metric(data)} alone", ylabel="mean weight", ylim=(0, None))
        caption = (
            "Left: mean weights, in the order of the agents' own scores, with the range over seeds. Right: weight "
            "against that score. A weak agent can weigh much if it errs where others do not, or if its weight hardly "
            "matters."
        )
        title = f"Weights of {study.label(way, study.headlines(data), True)} on {study.display(data)}"
        yield Figure(study.file_name("weights", data, way.method), drawing, agents, title, caption)


def critical_difference(study: StudyResults) -> Iterator[Figure]:
    ways = study.common_ways()
    if len(ways) < 2:
        return
    ranking = rank(study.score_matrix(ways))
    order, half, reach = np.argsort(ranking.mean_ranks), (len(ways) + 1) // 2, ranking.critical_difference
    ranks = ranking.mean_ranks[order]
    ends = [np.flatnonzero(ranks - own <= reach)[-1] for own in ranks]
    cliques = [(first, last) for first, last in enumerate(ends) if last > first and last not in ends[:first]]
    drawing, (axes,) = panels(1, height=1.2 + 0.25 * half + 0.1 * len(cliques))
    for place, own in enumerate(order):
        is_left, depth = place < half, 1 + 0.4 * len(cliques) + min(place, len(ways) - 1 - place)
        edge, label = (
            0.8 if is_left else len(ways) + 0.2,
            f" {study.label(ways[own], ways, True)} ({ranks[place]:.2f}) ",
        )
        axes.plot([ranks[place], ranks[place], edge], [0, depth, depth], color=look(study, ways[own])["color"])
        axes.text(edge, depth, label, ha="right" if is_left else "left", va="center")
    for level, (first, last) in enumerate(cliques, start=1):
        axes.plot([ranks[first] - 0.03, ranks[last] + 0.03], [0.4 * level] * 2, color="black", linewidth=3)
    axes.set(
        xlim=(0.8, len(ways) + 0.2),
        ylim=(half + 0.4 * len(cliques) + 0.5, 0),
        xticks=range(1, len(ways) + 1),
        yticks=[],
    )
    axes.set_title(f"mean rank (critical difference {reach:.2f})", color=GREY)
    axes.xaxis.tick_top()
    axes.grid(False)
    for side, spine in axes.spines.items():
        spine.set_visible(side == "top")
    rows = pd.DataFrame(ways).assign(mean_rank=ranking.mean_ranks, critical_difference=reach)
    caption = (
        "Further left is better. Methods that a thick line joins cannot be told apart by Nemenyi's test, which needs "
        "many data sets to find anything."
    )
    yield Figure("critical_difference", drawing, rows, f"Ranks over {len(study.data)} data sets", caption)
