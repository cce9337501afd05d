"""One NEAT network as a graph, with its inputs on the left and its outputs on the right.

The drawing is layered (Sugiyama, Tagawa and Toda, 1981): nodes stand in columns, and a link that passes a column has
a place of its own in it. So no link runs through a node or along another link.
"""

import math
from graphlib import TopologicalSorter
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from scipy.optimize import isotonic_regression

from evoensemble.analysis.figures.layout import GAP, line_count, line_height, wrapped
from evoensemble.members.neat.activations import NAMES
from evoensemble.members.neat.genes import BIAS
from evoensemble.reporting.style import GREY, MARKERS

LINKS_PER_INCH = 30
"""Of a panel's height. More could not pass a column side by side, and would be a blur."""
MANY_NODES = 80
NAME_SIZE = 7
NAME_OFFSET = 2
"""Between a name and its panel, in points."""
OVERHANG = 0.04
"""Of a panel beyond its outer columns, as a share of the distance between them."""
INPUT_NAMES_SHARE = 0.42
OUTPUT_NAMES_SHARE = 0.26
"""The most of a panel's width that the names may take."""
POSITIVE_COLOUR = "#2166AC"
NEGATIVE_COLOUR = "#B2182B"
NODE_ROOM = 0.13
LINK_ROOM = 0.045
"""The inches that a node, and a link that passes, get in a column that is not crowded."""
RING_RADIUS = 0.045
"""In inches."""
ARC_POINTS = 21
RETURN_SAG = 0.06
"""How far a link that leads back to the next column hangs below the straight line, in inches."""

Point = tuple[float, float]
Link = tuple[int, int]
"""Its source and its target."""


class Graph:
    """The part of a genome that reaches its outputs, in columns.

    Parameters
    ----------
    genes : structured array of shape (genes,)
    recurrent : bool
    input_names, output_names : list of str
    """

    def __init__(self, genes: np.ndarray, recurrent: bool, input_names: list[str], output_names: list[str]) -> None:
        self.names = dict(enumerate([*input_names, *output_names], start=1))
        self.activations = {gene["target"]: NAMES[gene["activation"]] for gene in genes[genes["source"] == BIAS]}
        links = pd.DataFrame({name: genes[name] for name in ("source", "target", "weight")})
        self.links = links[genes["enabled"] & (genes["source"] != BIAS)]

        all_inputs = range(1, len(input_names) + 1)
        self.outputs = range(all_inputs.stop, all_inputs.stop + len(output_names))
        self.targets_of = _targets_of_nodes(self.links, self.outputs, recurrent)
        self.inputs = [node for node in all_inputs if node in self.targets_of]
        self.columns: dict[int, int] = {}
        """Counted from the outputs. A hidden node stands as near to them as it can."""
        for node in TopologicalSorter(self.targets_of).static_order():
            self.columns[node] = max((1 + self.columns[target] for target in self.targets_of[node]), default=0)
        self.input_column = 1 + max(column for node, column in self.columns.items() if node not in all_inputs)
        self.columns |= dict.fromkeys(self.inputs, self.input_column)

    def named_links(self) -> pd.DataFrame:
        links = self.links
        return links.assign(source_name=links["source"].map(self.names), target_name=links["target"].map(self.names))

    def labels(self, width: float) -> tuple[dict[int, str], dict[int, str]]:
        """The names of its inputs and those of its outputs, by node, wrapped for a panel of this width."""
        inputs = {node: wrapped(self.names[node], INPUT_NAMES_SHARE * width, NAME_SIZE) for node in self.inputs}
        outputs = {node: wrapped(self.names[node], OUTPUT_NAMES_SHARE * width, NAME_SIZE) for node in self.outputs}
        return inputs, outputs

    def height_for_names(self, width: float) -> float:
        """The inches that a panel of this width needs to name every input and output."""
        return max(len(labels) * _label_height(labels) for labels in self.labels(width))


class PanelSize(NamedTuple):
    """In inches."""

    width: float
    """With the names."""
    height: float


def _label_height(labels: dict[int, str]) -> float:
    return line_count(labels.values()) * line_height(NAME_SIZE) + GAP / 4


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


def draw_graph(axes: Axes, graph: Graph, size: PanelSize) -> str:
    """Draw its nodes, and the links and names that there is room for. Return words on any links that are left out."""
    used = graph.links[graph.links["target"].isin(graph.columns)]
    strengths = used["weight"].abs()
    strongest = used.loc[strengths.nlargest(int(LINKS_PER_INCH * size.height)).index]
    links = list(zip(strongest["source"], strongest["target"], strict=True))
    points, waypoints = _place(graph, links, size.height)
    paths = [_path(points[link[0]], waypoints[link], points[link[1]], graph.input_column, size) for link in links]
    _draw_links(axes, paths, strongest["weight"].to_numpy())
    _draw_nodes(axes, graph, points)

    input_labels, output_labels = graph.labels(size.width)
    for labels, end in (input_labels, "source"), (output_labels, "target"):
        node_strengths = strengths.groupby(used[end]).sum().reindex(list(labels), fill_value=0)
        is_left = end == "source"
        for node in _nodes_to_name(node_strengths, most=size.height / _label_height(labels)):
            axes.annotate(
                labels[node],
                xy=(0 if is_left else 1, points[node][1]),
                xycoords="axes fraction",
                xytext=(-NAME_OFFSET if is_left else NAME_OFFSET, 0),
                textcoords="offset points",
                ha="right" if is_left else "left",
                va="center",
                size=NAME_SIZE,
            )
    axes.set(xlim=(-OVERHANG, 1 + OVERHANG), ylim=(0, 1))
    return f"the {len(strongest)} strongest of {len(used)} links" if len(strongest) < len(used) else ""


def _place(graph: Graph, links: list[Link], height: float) -> tuple[dict[int, Point], dict[Link, list[Point]]]:
    """Where in a unit square each node stands, and where each link passes the columns between its ends."""
    heights: dict[int, float] = {}
    nodes_in: dict[int, list[int]] = {}
    for column in sorted(set(graph.columns.values())):
        nodes = sorted(node for node in graph.columns if graph.columns[node] == column)
        if 0 < column < graph.input_column:  # near those that they feed, so that few links cross
            nodes.sort(key=lambda node: -np.mean([heights[target] for target in graph.targets_of[node]]))
        heights |= {node: 1 - (row + 0.5) / len(nodes) for row, node in enumerate(nodes)}
        nodes_in[column] = nodes

    def across(column: int) -> float:
        return 1 - column / graph.input_column

    waypoints: dict[Link, list[Point]] = {link: [] for link in links}
    for column in range(1, graph.input_column):
        on_straight_line = {}
        for source, target in links:
            first = graph.columns[source]
            last = graph.columns[target]
            if min(first, last) < column < max(first, last):
                along = (column - first) / (last - first)
                on_straight_line[source, target] = (1 - along) * heights[source] + along * heights[target]
        nodes = nodes_in.get(column, [])
        wanted = np.array([*(heights[node] for node in nodes), *on_straight_line.values()])
        rooms = np.repeat([NODE_ROOM, LINK_ROOM], [len(nodes), len(on_straight_line)]) / height
        placed = _spread(wanted, rooms)
        heights.update(zip(nodes, placed[: len(nodes)], strict=True))
        for link, passing_height in zip(on_straight_line, placed[len(nodes) :], strict=True):
            waypoints[link].append((across(column), passing_height))
    return {node: (across(column), heights[node]) for node, column in graph.columns.items()}, waypoints


def _spread(wanted: np.ndarray, rooms: np.ndarray) -> np.ndarray:
    """The places between 0 and 1 that are nearest to those `wanted`, in least squares, and give each its room.

    Once the room of all below it is taken from each place, the places need only be in order: isotonic regression.
    """
    order = np.argsort(wanted, kind="stable")
    rooms = rooms[order] / max(1, rooms.sum())
    packed = np.cumsum(rooms) - rooms / 2
    slack = isotonic_regression(wanted[order] - packed).x
    placed = np.empty(len(wanted))
    placed[order] = packed + np.clip(slack, 0, max(0, 1 - rooms.sum()))
    return placed


def _path(start: Point, waypoints: list[Point], end: Point, column_gaps: int, size: PanelSize) -> np.ndarray:
    """(points, 2), from a link's source to its target."""
    if waypoints or start[0] < end[0]:
        return np.array([start, *sorted(waypoints, reverse=start[0] > end[0]), end])
    along = np.linspace(0, 1, ARC_POINTS)
    x, y = np.linspace(start, end, ARC_POINTS).T
    bow = 4 * along * (1 - along)
    if start == end:  # a ring on top of the node
        graph_width = size.width * (1 - INPUT_NAMES_SHARE)
        x = x + RING_RADIUS / graph_width * np.sin(2 * np.pi * along)
        y = y + RING_RADIUS / size.height * (1 - np.cos(2 * np.pi * along))
    elif start[0] == end[0]:  # an arc to the left: wider if it is longer, and if it leads down and not up
        share_of_gap = (0.15 + 0.4 * abs(end[1] - start[1])) * (1.5 if end[1] < start[1] else 1)
        x = x - bow * share_of_gap / max(2, column_gaps)
    else:  # clear of any link in the other direction
        y = y - bow * RETURN_SAG / size.height
    return np.column_stack([x, y])


def _draw_links(axes: Axes, paths: list[np.ndarray], weights: np.ndarray) -> None:
    widths = 0.3 + 1.1 * np.sqrt(np.abs(weights) / (np.abs(weights).max(initial=0) or 1))
    colours = np.where(weights > 0, POSITIVE_COLOUR, NEGATIVE_COLOUR)
    dashes = ["solid" if weight > 0 else "dashed" for weight in weights] or ["solid"]
    lines = LineCollection(paths, colors=colours.tolist(), linewidths=widths, linestyles=dashes, alpha=0.7)
    lines.set(clip_on=False, in_layout=False)
    axes.add_collection(lines)

    # A link that does not lead to the right gets an arrowhead, halfway along its middle segment.
    returning = [number for number, path in enumerate(paths) if path[-1, 0] < path[0, 0] or _is_upright(path)]
    if returning:
        middles = [len(paths[number]) // 2 for number in returning]
        segments = np.array([paths[number][end - 1 : end + 1] for number, end in zip(returning, middles, strict=True)])
        directions = segments[:, 1] - segments[:, 0]
        directions /= np.linalg.norm(directions, axis=1, keepdims=True)
        head: dict[str, Any] = {
            "units": "inches",
            "scale": 16,
            "width": 0.014,
            "headwidth": 4,
            "pivot": "middle",
            "angles": "xy",
        }
        axes.quiver(*segments.mean(axis=1).T, *directions.T, color=colours[returning].tolist(), **head)


def _is_upright(path: np.ndarray) -> bool:
    """Whether it joins two nodes of one column."""
    return math.isclose(path[0, 0], path[-1, 0]) and not math.isclose(path[0, 1], path[-1, 1])


def _draw_nodes(axes: Axes, graph: Graph, points: dict[int, Point]) -> None:
    """A node's activation gives it its shape."""
    activations = {node: graph.activations.get(node, "identity") for node in points}
    size = 18 if len(points) < MANY_NODES else 5
    for name in sorted(set(activations.values())):
        x, y = np.transpose([point for node, point in points.items() if activations[node] == name])
        marker = MARKERS[NAMES.index(name) % len(MARKERS)]
        colour = "white" if name == "identity" else GREY
        outline: dict[str, Any] = {"edgecolor": "black", "linewidth": 0.6}
        axes.scatter(x, y, size, colour, marker=marker, zorder=3, label=name, clip_on=False, in_layout=False, **outline)


def _nodes_to_name(strengths: pd.Series, most: float) -> list[int]:
    """The most strongly linked of one column's nodes, far enough apart for a column that has room for `most` names."""
    rows_apart = math.ceil(round(len(strengths) / most, 6))
    named_rows: list[int] = []
    for row in np.argsort(-strengths.to_numpy(), kind="stable"):
        if all(abs(row - other) >= rows_apart for other in named_rows):
            named_rows.append(row)
    return list(strengths.index[named_rows])
