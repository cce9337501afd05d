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

from evoensemble.analysis.figures.figure import GREY, Figure, legend, panels, write_caption
from evoensemble.analysis.study import StudyResults, Variant
from evoensemble.core.plugins import find
from evoensemble.members.neat.activations import NAMES
from evoensemble.members.neat.genes import BIAS
from evoensemble.models.trial import Trial
from evoensemble.storage.layout import BASELINE, TrialFiles

MOST_NETWORKS, MOST_LINKS, MOST_NAMES = 3, 300, 36
MARKERS = "os^vDPX*hp<>d8H"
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
        axes.set_title(f"Member {member + 1}")
        if model.members.kind == "neat":
            names = (model.preprocessing.names, model.output_names) if hasattr(model, "output_names") else ([], [])
            drawn.append(
                _draw_neat(axes, model.members.genome(member), model.members.shape, *names).assign(member=member)
            )
        else:
            drawn.append(_draw_layers(axes, model.members.networks[member]).assign(member=member))
    if model.members.kind == "neat":
        legend(drawing)
    how = (
        "The inputs that a member uses are on the left and its outputs on the right. A node's shape is its activation. "
        "Blue links are positive and red ones negative, and thicker is stronger. "
        f"At most the {MOST_LINKS} strongest are drawn."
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


def _places(links: pd.DataFrame, inputs: int, outputs: range) -> dict[int, tuple[int, float]]:
    """Of the nodes that reach an output. A hidden node stands as far right as it can, near those that it feeds."""
    fed = links.groupby("source")["target"].agg(list).to_dict()
    steps = dict.fromkeys(outputs, 0)
    for node in TopologicalSorter(fed).static_order():
        if node not in steps and (onward := [steps[target] for target in fed.get(node, []) if target in steps]):
            steps[node] = 1 + max(onward)
    steps |= dict.fromkeys([node for node in steps if node <= inputs], max(steps.values()))
    places: dict[int, tuple[int, float]] = {}
    for column in sorted(set(steps.values())):
        nodes = sorted(node for node in steps if steps[node] == column)
        if nodes[0] >= outputs.stop:
            nodes.sort(key=lambda node: -np.mean([places[target][1] for target in fed[node] if target in places]))
        places |= {node: (-column, -(row + 0.5) / len(nodes)) for row, node in enumerate(nodes)}
    return places


def _draw_neat(
    axes: Axes, genes: np.ndarray, shape: tuple[int, int], input_names: list[str], output_names: list[str]
) -> pd.DataFrame:
    links = pd.DataFrame({name: genes[name] for name in ("source", "target", "weight")})
    links = links[genes["enabled"] & (genes["source"] != BIAS)]
    inputs, outputs = range(1, shape[0] + 1), range(shape[0] + 1, sum(shape) + 1)
    place = _places(links, shape[0], outputs)
    strong = links.loc[links["weight"][links["target"].isin(place)].abs().nlargest(MOST_LINKS).index]
    lines = [(place[source], place[target]) for source, target in zip(strong["source"], strong["target"], strict=True)]
    widths = 2 * np.sqrt(strong["weight"].abs() / strong["weight"].abs().max())
    colours = np.where(strong["weight"] > 0, POSITIVE, NEGATIVE).tolist()
    axes.add_collection(LineCollection(lines, colors=colours, linewidths=widths, alpha=0.5))
    activations = {gene["target"]: NAMES[gene["activation"]] for gene in genes[genes["source"] == BIAS]}
    for name in sorted({activations.get(node, "identity") for node in place}):
        x, y = np.transpose([at for node, at in place.items() if activations.get(node, "identity") == name])
        axes.scatter(
            x,
            y,
            s=26 if len(place) < 80 else 5,
            marker=MARKERS[NAMES.index(name) % len(MARKERS)],
            color="white" if name == "identity" else GREY,
            edgecolor="black",
            linewidth=0.7,
            zorder=3,
            label=name,
        )
    for ends, names, side in ((inputs, input_names, "right"), (outputs, output_names, "left")):
        named = {node: name for node, name in zip(ends, names, strict=False) if node in place}
        for node, name in named.items() if len(named) <= MOST_NAMES else ():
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
