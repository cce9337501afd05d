"""Figures of how the finished ensembles score."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from evoensemble.analysis.figures.figure import Figure, band, in_turn, legend, look, panels
from evoensemble.analysis.study import StudyResults
from evoensemble.storage.layout import BASELINE

MOST_LABELLED_CLASSES = 12


def scores(study: StudyResults, data: str) -> Iterator[Figure]:
    """Bars for a control task, as in the report's Figure 5. For a table, points: accuracy has no natural zero."""
    variants, as_bars = study.variants(data), study.task(data).draws_bars
    drawing, (axes,) = panels(1, height=0.22 * len(variants) + 0.8)
    rows = []
    for place, variant in enumerate(variants):
        values = study.trials(data, variant)["test_score"]
        mean = study.mean(data, variant)
        colour = look(study, variant)["color"]
        least, most = values.min(), values.max()
        rows.append(
            variant._asdict() | {"mean": mean.mean, "low": mean.low, "high": mean.high, "min": least, "max": most}
        )
        if as_bars:
            axes.barh(place, mean.mean, color=colour)
            axes.hlines(place, least, most, color="black")
        else:
            axes.hlines(place, mean.low, mean.high, color=colour)
            axes.plot(mean.mean, place, "o", color=colour)
    axes.set_yticks(range(len(variants)), [study.label(variant, variants, True) for variant in variants])
    axes.set(xlabel=f"test {study.metric(data)} ({study.better(data)})", ylim=(len(variants) - 0.4, -0.6))
    marks = (
        "Bars are means over seeds, and lines run from the worst seed to the best."
        if as_bars
        else f"Points are means over seeds, and lines their intervals. {study.how_intervals(data)}"
    )
    caption = f"{marks} Methods share their seeds, so judge differences by the paired tests, and not by overlap."
    title = f"Scores on {study.display(data)}"
    yield Figure(study.file_name("scores", data), drawing, pd.DataFrame(rows), title, caption)


def sizes(study: StudyResults, data: str) -> Iterator[Figure]:
    """The report's Figures 2 and 12."""
    variants = study.headlines(data)
    pools = [
        (variant, study.rows("curves", data=data, config=variant.config, method=variant.method)) for variant in variants
    ]
    pools = [(variant, curves) for variant, curves in pools if len(curves)]
    looks = in_turn(study.frame("curves")["algorithm"].unique())
    cases = study.task(data).cases
    for part in ("selection", "test") if pools else ():
        drawing, all_axes = panels(len(pools), sharey=True)
        drawn = []
        for axes, (variant, curves) in zip(all_axes, pools, strict=True):
            axes.set(title=study.label(variant, variants), xlabel="members")
            earlier: list[list[float]] = []
            for algorithm, line in curves.groupby("algorithm", sort=False):
                # A curve that skips sizes shows where it was measured, and one that covers another lets it through.
                values = line[f"{part}_score"].tolist()
                style = looks[algorithm] | ({"linestyle": "--"} if values in earlier else {})
                style |= {"marker": "."} if line["size"].nunique() < line["size"].max() else {}
                found = band(axes, line, "size", f"{part}_score", study.display(str(algorithm)), style, spread=False)
                drawn.append(found.assign(config=variant.config, method=variant.method))
                earlier.append(values)
        all_axes[0].set_ylabel(f"{part} {study.metric(data)}")
        legend(drawing)
        use = (
            "Sizes are chosen from these curves, which therefore flatter."
            if part == "selection"
            else "No size is chosen from these curves."
        )
        title = f"Score against size on {study.display(data)}: {part} {cases}"
        caption = (
            "Each algorithm's team at each size, as a mean over seeds. Where sizes were skipped, dots mark those "
            f"that were measured. {use}"
        )
        yield Figure(study.file_name(f"size_{part}", data), drawing, pd.concat(drawn), title, caption)


def confusion(study: StudyResults, data: str) -> Iterator[Figure]:
    variants = [
        variant for variant in study.headlines(data) if len(study.rows("confusion", data=data, **variant._asdict()))
    ]
    variants = ([variant for variant in variants if variant.method != BASELINE] or variants)[:3]
    if not variants:
        return
    everything = study.rows("confusion", data=data)
    classes = sorted(
        {*everything["true"], *everything["predicted"]}, key=lambda name: (len(name) if name.isdigit() else 0, name)
    )
    drawing, all_axes = panels(len(variants), height=3.4)
    drawn = [study.rows("confusion", data=data, **variant._asdict()) for variant in variants]
    for axes, variant, cells in zip(all_axes, variants, drawn, strict=True):
        table = cells.pivot_table("rows", "true", "predicted", "sum")
        counts = table.reindex(index=classes, columns=classes).fillna(0).to_numpy()
        shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
        axes.imshow(shares, cmap="Greys", vmin=0, vmax=1)
        axes.set(title=study.label(variant, study.headlines(data), True), xlabel="predicted", ylabel="true")
        axes.grid(False)
        if len(classes) <= MOST_LABELLED_CLASSES:
            short = [name[:14] for name in classes]
            axes.set_xticks(range(len(classes)), short, rotation=45 if max(map(len, short)) > 4 else 0)
            axes.set_yticks(range(len(classes)), short)
            for (row, column), share in np.ndenumerate(shares):
                ink = "white" if share > 0.5 else "black"
                axes.text(column, row, f"{100 * share:.0f}", ha="center", va="center", size=8, color=ink)
    caption = (
        "Each row is a true class, and shows in percent what its test rows were predicted to be, over all seeds. A "
        "dark diagonal is good."
    )
    title = f"Confusion on {study.display(data)}"
    yield Figure(study.file_name("confusion", data), drawing, pd.concat(drawn), title, caption)
