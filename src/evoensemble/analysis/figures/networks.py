"""Drawings of the networks that were chosen, and of one ensemble at play."""

from collections.abc import Iterator
from graphlib import TopologicalSorter
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from evoensemble.analysis.figures.figure import GREY, Figure, panels, write_caption
from evoensemble.analysis.study import StudyResults, Variant
from evoensemble.core.plugins import find
from evoensemble.models.trial import Trial
from evoensemble.storage.layout import BASELINE, TrialFiles

MOST_NETWORKS, MOST_LINKS, MOST_NAMES = 3, 300, 16
POSITIVE, NEGATIVE = "#2166AC", "#B2182B"


def _example(study: StudyResults, data: str) -> tuple[Variant, int, Any] | None:
    """The first seed of the reference method: never the one that tests best."""
    variants = [
        variant
        for variant in study.headlines(data)
        if variant.method != BASELINE and not study.is_agents(data, variant)
    ]
    variants = [variant for variant in variants if len(study.rows("weights", data=data, **variant._asdict()))]
    if not variants:
        return None
    variant, seed = study.reference(variants), study.description["seeds"][0]
    return (
        variant,
        seed,
        Trial(TrialFiles(study.folder, data, variant.config, variant.method, seed)).model(variant.algorithm),
    )


def networks(study: StudyResults, data: str) -> Iterator[Figure]:
    if not (example := _example(study, data)) or example[2].members.kind not in ("neat", "layers", "folded"):
        return
    variant, seed, model = example
    shown = np.argsort(-model.combiner.weights, kind="stable")[:MOST_NETWORKS]
    drawing, all_axes = panels(len(shown), height=4.0)
    drawn = []
    for axes, member in zip(all_axes, shown, strict=True):
        axes.axis("off")
        if model.members.kind == "neat":
            names = (model.preprocessing.names, model.output_names) if hasattr(model, "output_names") else ([], [])
            drawn.append(
                _draw_neat(axes, model.members.genome(member), model.members.shape, *names).assign(member=member)
            )
        else:
            drawn.append(_draw_layers(axes, model.members.networks[member]).assign(member=member))
    how = (
        "Inputs are on the left and outputs on the right. Blue links are positive and red ones negative, and thicker "
        f"is stronger. At most the {MOST_LINKS} strongest are drawn."
    )
    caption = f"{len(shown)} of the {len(model.members)} members chosen for seed {seed}. " + (
        how if model.members.kind == "neat" else "Each bar is a layer, as tall as it is wide, with the genes below."
    )
    yield Figure(
        study.file_name("networks", data),
        drawing,
        pd.concat(drawn),
        f"Networks of {study.label(variant, study.headlines(data), True)} on {study.display(data)}",
        caption,
    )


def _draw_neat(
    axes: Axes, genes: np.ndarray, shape: tuple[int, int], input_names: list[str], output_names: list[str]
) -> pd.DataFrame:
    links = pd.DataFrame({name: genes[name] for name in ("source", "target", "weight")})[
        genes["enabled"] & (genes["source"] > 0)
    ]
    inputs, outputs = range(1, shape[0] + 1), range(shape[0] + 1, sum(shape) + 1)
    feeding, depth = links.groupby("target")["source"].agg(list).to_dict(), dict.fromkeys(inputs, 0)
    for node in TopologicalSorter(feeding).static_order():
        depth.setdefault(node, 1 + max((depth[source] for source in feeding.get(node, [])), default=0))
    depth |= dict.fromkeys(outputs, 1 + max(layer for node, layer in depth.items() if node not in outputs))
    place: dict[int, tuple[int, float]] = {}
    for column in set(depth.values()):
        nodes = sorted(node for node, layer in depth.items() if layer == column)
        place |= {node: (column, -(row + 0.5) / len(nodes)) for row, node in enumerate(nodes)}
    strong = links.loc[links["weight"].abs().nlargest(MOST_LINKS).index]
    lines = [(place[source], place[target]) for source, target in zip(strong["source"], strong["target"], strict=True)]
    widths = 2 * strong["weight"].abs() / strong["weight"].abs().max()
    axes.add_collection(
        LineCollection(
            lines, colors=np.where(strong["weight"] > 0, POSITIVE, NEGATIVE).tolist(), linewidths=widths, alpha=0.5
        )
    )
    axes.scatter(
        [x for x, _ in place.values()],
        [y for _, y in place.values()],
        s=22 if shape[0] < 60 else 4,
        color="white",
        edgecolor="black",
        linewidth=0.7,
        zorder=3,
    )
    for ends, names, side in ((inputs, input_names, "right"), (outputs, output_names, "left")):
        for node, name in zip(ends, names if len(names) <= MOST_NAMES else [], strict=False):
            axes.text(*place[node], f"  {str(name)[:14]}  ", ha=side, va="center", size=7)
    return links


def _draw_layers(axes: Axes, network: Any) -> pd.DataFrame:
    heights = np.sqrt(network.sizes)
    for place, (left, right) in enumerate(pairwise(heights)):
        axes.fill_between([place, place + 1], [-left, -right], [left, right], color=GREY, alpha=0.15, linewidth=0)
    axes.bar(range(len(heights)), 2 * heights, 0.15, -heights, color=GREY)
    for place, size in enumerate(network.sizes):
        axes.text(place, heights[place], str(size), ha="center", va="bottom")
    genes = [
        f"{name} {value}" for name, value in vars(network.genome).items() if value and name not in ("depth", "width")
    ]
    axes.text(
        0.5,
        0,
        "\n".join(", ".join(genes[first : first + 2]) for first in range(0, len(genes), 2)),
        ha="center",
        va="top",
        size=8,
        transform=axes.transAxes,
    )
    return pd.DataFrame([vars(network.genome)])


def animation(study: StudyResults, data: str, folder: Path) -> None:
    if not (animate := study.task(data).animation) or not (example := _example(study, data)):
        return
    (variant, seed, policy), name = example, study.file_name("animation", data)
    if (reward := find(animate)(policy, seed, folder / f"{name}.gif")) is not None:
        caption = (
            f"The {len(policy.members)} chosen of seed {seed}, on that seed's first test episode, for a reward of "
            f"{reward:.0f}."
        )
        write_caption(
            folder, name, f"{study.label(variant, study.headlines(data), True)} playing {study.display(data)}", caption
        )
