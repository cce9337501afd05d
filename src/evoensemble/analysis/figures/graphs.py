"""One NEAT network as a graph, with its inputs on the left and its outputs on the right."""

import math
from graphlib import TopologicalSorter

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from evoensemble.members.neat.activations import NAMES
from evoensemble.members.neat.genes import BIAS
from evoensemble.reporting.style import GREY, MARKERS

MOST_LINKS = 300
MOST_NAMES = 32
LONGEST_NAME = 22
MANY_NODES = 80
POSITIVE_COLOUR = "#2166AC"
NEGATIVE_COLOUR = "#B2182B"
ARC_POINTS = 20
ARC_BULGE = 0.6
RING_RADIUS = 0.025

Point = tuple[float, float]


def draw_graph(
    axes: Axes, genes: np.ndarray, recurrent: bool, input_names: list[str], output_names: list[str]
) -> pd.DataFrame:
    """Draw a genome, and return its links."""
    links = pd.DataFrame({name: genes[name] for name in ("source", "target", "weight")})
    links = links[genes["enabled"] & (genes["source"] != BIAS)]
    inputs = range(1, len(input_names) + 1)
    outputs = range(inputs.stop, inputs.stop + len(output_names))
    names = dict(enumerate([*input_names, *output_names], start=1))
    points = _lay_out(_targets_of_nodes(links, outputs, recurrent), inputs)
    used_links = links[links["target"].isin(points)]

    _draw_links(axes, used_links, points)
    _draw_nodes(axes, genes, points)
    for nodes, end, side in (inputs, "source", "right"), (outputs, "target", "left"):
        strengths = used_links["weight"].abs().groupby(used_links[end]).sum()
        strengths = strengths.reindex([node for node in nodes if node in points], fill_value=0)
        for node in _nodes_to_name(strengths):
            axes.text(*points[node], f"  {names[node][:LONGEST_NAME]}  ", ha=side, va="center", size=7)
    axes.set(xlim=(-0.04, 1.04), ylim=(0, 1))
    return links.assign(source_name=links["source"].map(names), target_name=links["target"].map(names))


def _targets_of_nodes(links: pd.DataFrame, outputs: range, recurrent: bool) -> dict[int, list[int]]:
    """What each node that reaches an output feeds. Among loops, only the links of its shortest ways there count."""
    sources_of = links.groupby("target")["source"].agg(list).to_dict()
    targets_of: dict[int, list[int]] = {output: [] for output in outputs}
    layer = list(outputs)
    while layer:
        nearer = set(targets_of)
        passed_over = nearer if recurrent else outputs
        for target in layer:
            for source in sources_of.get(target, []):
                if source not in passed_over:
                    targets_of.setdefault(source, []).append(target)
        layer = [node for node in targets_of if node not in nearer]
    return targets_of


def _lay_out(targets_of: dict[int, list[int]], inputs: range) -> dict[int, Point]:
    """In a unit square. A hidden node stands as far right as it can, near those that it feeds."""
    columns: dict[int, int] = {}  # counted from the outputs
    for node in TopologicalSorter(targets_of).static_order():
        columns[node] = max((1 + columns[target] for target in targets_of[node]), default=0)
    input_column = 1 + max(column for node, column in columns.items() if node not in inputs)
    columns |= {node: input_column for node in columns if node in inputs}

    points: dict[int, Point] = {}
    for column in sorted(set(columns.values())):
        nodes = sorted(node for node in columns if columns[node] == column)
        if 0 < column < input_column:
            nodes.sort(key=lambda node: -np.mean([points[target][1] for target in targets_of[node]]))
        for row, node in enumerate(nodes):
            points[node] = (1 - column / input_column, 1 - (row + 0.5) / len(nodes))
    return points


def _draw_links(axes: Axes, links: pd.DataFrame, points: dict[int, Point]) -> None:
    strengths = links["weight"].abs()
    strongest = links.loc[strengths.nlargest(MOST_LINKS).index]
    paths = [_path(points[source], points[target]) for source, target in strongest[["source", "target"]].to_numpy()]
    widths = 1.5 * np.sqrt(strongest["weight"].abs() / (strengths.max() or 1))
    colours = np.where(strongest["weight"] > 0, POSITIVE_COLOUR, NEGATIVE_COLOUR).tolist()
    axes.add_collection(LineCollection(paths, colors=colours, linewidths=widths, alpha=0.5, clip_on=False))


def _path(start: Point, end: Point) -> np.ndarray:
    """(points, 2): straight to the right, else a clockwise arc, which for a node's link to itself is a ring."""
    if start[0] < end[0]:
        return np.array([start, end])
    # As complex numbers, a product with 1j is a quarter turn.
    first = complex(*start)
    last = complex(*end)
    along = np.linspace(0, 1, ARC_POINTS)
    if first == last:
        path = first + 1j * RING_RADIUS * (1 - np.exp(2j * np.pi * along))
    else:
        path = first + (last - first) * (along + 1j * ARC_BULGE * along * (1 - along))
    return np.column_stack([path.real, path.imag])


def _draw_nodes(axes: Axes, genes: np.ndarray, points: dict[int, Point]) -> None:
    """A node's activation is stored in its bias gene, and gives it its shape."""
    stored = {gene["target"]: NAMES[gene["activation"]] for gene in genes[genes["source"] == BIAS]}
    activations = {node: stored.get(node, "identity") for node in points}
    size = 18 if len(points) < MANY_NODES else 5
    for name in sorted(set(activations.values())):
        x, y = np.transpose([point for node, point in points.items() if activations[node] == name])
        marker = MARKERS[NAMES.index(name) % len(MARKERS)]
        colour = "white" if name == "identity" else GREY
        axes.scatter(x, y, size, colour, marker=marker, edgecolor="black", linewidth=0.6, zorder=3, label=name)


def _nodes_to_name(strengths: pd.Series) -> list[int]:
    """The most strongly linked of one column's nodes, far enough apart that their names do not overlap."""
    rows_apart = math.ceil(len(strengths) / MOST_NAMES)
    named_rows: list[int] = []
    for row in np.argsort(-strengths.to_numpy(), kind="stable"):
        if all(abs(row - other) >= rows_apart for other in named_rows):
            named_rows.append(row)
    return list(strengths.index[named_rows])
