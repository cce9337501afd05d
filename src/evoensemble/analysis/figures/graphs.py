"""One NEAT network as a graph, with its inputs on the left and its outputs on the right."""

from graphlib import TopologicalSorter

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from evoensemble.analysis.figures.drawing import GREY, MARKERS
from evoensemble.members.neat.activations import NAMES
from evoensemble.members.neat.genes import BIAS

MOST_LINKS, MOST_NAMES, LONGEST_NAME = 300, 32, 22
POSITIVE, NEGATIVE = "#2166AC", "#B2182B"


def _onward(links: pd.DataFrame, outputs: range, recurrent: bool) -> dict[int, list[int]]:
    """What each node that reaches an output feeds. Among loops, only the links of its shortest ways there count."""
    feeders = links.groupby("target")["source"].agg(list).to_dict()
    fed: dict[int, list[int]] = {output: [] for output in outputs}
    layer = list(outputs)
    while layer:
        nearer = set(fed)
        for target in layer:
            for source in feeders.get(target, []):
                if source not in (nearer if recurrent else outputs):
                    fed.setdefault(source, []).append(target)
        layer = [node for node in fed if node not in nearer]
    return fed


def _places(fed: dict[int, list[int]], inputs: range) -> dict[int, tuple[float, float]]:
    """In a unit square. A hidden node stands as far right as it can, near those that it feeds."""
    columns: dict[int, int] = {}
    for node in TopologicalSorter(fed).static_order():
        columns[node] = max((1 + columns[target] for target in fed[node]), default=0)
    first = 1 + max(column for node, column in columns.items() if node not in inputs)
    columns |= {node: first for node in columns if node in inputs}
    places: dict[int, tuple[float, float]] = {}
    for column in sorted(set(columns.values())):
        nodes = sorted(node for node in columns if columns[node] == column)
        if 0 < column < first:
            nodes.sort(key=lambda node: -np.mean([places[target][1] for target in fed[node]]))
        places |= {node: (1 - column / first, 1 - (row + 0.5) / len(nodes)) for row, node in enumerate(nodes)}
    return places


def _path(start: tuple[float, float], end: tuple[float, float]) -> np.ndarray:
    """(points, 2): straight to the right, else a clockwise arc, which for a node's link to itself is a ring."""
    if start[0] < end[0]:
        return np.array([start, end])
    first, last, along = complex(*start), complex(*end), np.linspace(0, 1, 20)
    arc = first + (last - first) * (along + 0.6j * along * (1 - along))
    points = arc if first != last else first + 0.025j * (1 - np.exp(2j * np.pi * along))
    return np.column_stack([points.real, points.imag])


def draw_graph(
    axes: Axes, genes: np.ndarray, recurrent: bool, input_names: list[str], output_names: list[str]
) -> pd.DataFrame:
    """Draw a genome, and return its links."""
    links = pd.DataFrame({name: genes[name] for name in ("source", "target", "weight")})
    links = links[genes["enabled"] & (genes["source"] != BIAS)]
    inputs = range(1, len(input_names) + 1)
    outputs = range(inputs.stop, inputs.stop + len(output_names))
    place = _places(_onward(links, outputs, recurrent), inputs)
    strengths = links["weight"][links["target"].isin(place)].abs()
    strong = links.loc[strengths.nlargest(MOST_LINKS).index]
    paths = [_path(place[source], place[target]) for source, target in strong[["source", "target"]].to_numpy()]
    widths = 1.5 * np.sqrt(strong["weight"].abs() / (strengths.max() or 1))
    colours = np.where(strong["weight"] > 0, POSITIVE, NEGATIVE).tolist()
    axes.add_collection(LineCollection(paths, colors=colours, linewidths=widths, alpha=0.5, clip_on=False))
    activations = {gene["target"]: NAMES[gene["activation"]] for gene in genes[genes["source"] == BIAS]}
    for name in sorted({activations.get(node, "identity") for node in place}):
        x, y = np.transpose([at for node, at in place.items() if activations.get(node, "identity") == name])
        marker, colour = MARKERS[NAMES.index(name) % len(MARKERS)], "white" if name == "identity" else GREY
        size = 18 if len(place) < 80 else 5
        axes.scatter(x, y, size, colour, marker=marker, edgecolor="black", linewidth=0.6, zorder=3, label=name)
    names = dict(enumerate([*input_names, *output_names], start=1))
    for ends, end, side in ((inputs, "source", "right"), (outputs, "target", "left")):
        weight = strengths.groupby(links[end]).sum().reindex([node for node in ends if node in place], fill_value=0)
        room = set(range(len(weight)))  # rows with no name too near
        for row in np.argsort(-weight.to_numpy(), kind="stable"):
            if row in room:
                node, apart = weight.index[row], -(-len(weight) // MOST_NAMES)
                axes.text(*place[node], f"  {names[node][:LONGEST_NAME]}  ", ha=side, va="center", size=7)
                room -= set(range(row - apart + 1, row + apart))
    axes.set(xlim=(-0.04, 1.04), ylim=(0, 1))
    return links.assign(source_name=links["source"].map(names), target_name=links["target"].map(names))
