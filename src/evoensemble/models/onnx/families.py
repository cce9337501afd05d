"""Members of mixed families, and the views of the columns that they read."""

from collections.abc import Callable
from functools import reduce
from operator import add
from typing import Any

import numpy as np

from evoensemble.members.families.encoding import SQUASH, Encoder, View, bell_curve
from evoensemble.members.families.extrapolation import Extrapolation
from evoensemble.members.families.forest import FLOOR, Forest
from evoensemble.members.families.kernel_ridge import ROWS_AT_ONCE, KernelRidge, likeness
from evoensemble.members.families.linear import BEND, Linear
from evoensemble.members.families.members import Member, MixedMembers
from evoensemble.members.families.trees import Trees
from evoensemble.models.onnx.graph import ML, Tensor, beside, exporter, search_sorted
from evoensemble.models.onnx.mlp import network_outputs

SAME_ROW = 1e-4
"""A row this near to one that a kernel model learnt from is that row, but for its rounding to float32."""


def _trees(trees: Trees, inputs: Tensor) -> Tensor:
    nodes = np.arange(len(trees.columns))
    tree = trees.roots.searchsorted(nodes, "right") - 1
    root, is_leaf = trees.roots.astype(np.int64)[tree], trees.children[:, 0] == nodes
    below, above = ((trees.children[:, side] - root) * ~is_leaf for side in (0, 1))
    # Zeros are left out, but for a leaf's first value: onnxruntime reads leaves of one output without looking.
    leaves, outputs = np.nonzero(is_leaf[:, None] & ((trees.values != 0) | (np.arange(trees.values.shape[1]) == 0)))
    lists = {
        "nodes_treeids": tree,
        "nodes_nodeids": nodes - root,
        "nodes_modes": np.where(is_leaf, "LEAF", "BRANCH_LEQ"),
        "nodes_featureids": trees.columns,
        "nodes_values": trees.thresholds,
        "nodes_truenodeids": below,
        "nodes_falsenodeids": above,
        "target_treeids": tree[leaves],
        "target_nodeids": (nodes - root)[leaves],
        "target_ids": trees.firsts[tree[leaves]] + outputs,
        "target_weights": trees.values[leaves, outputs],
    }
    attributes = {name: values.tolist() for name, values in lists.items()}
    return inputs.apply("TreeEnsembleRegressor", domain=ML, n_targets=trees.width, **attributes)


def _forest(forest: Forest, inputs: Tensor) -> Tensor:
    sums = _trees(forest, inputs)
    return sums if forest.width == 1 else (sums + FLOOR / forest.width).log()


def _linear(linear: Linear, inputs: Tensor) -> Tensor:
    numbers = inputs.take(linear.bent)
    terms = beside([inputs, *(BEND * (numbers - at).abs() for at in linear.bends)])
    return terms @ linear.weights[:, 1:].T + linear.weights[:, 0]


def _kernel(ridge: KernelRidge, inputs: Tensor) -> Tensor:
    """In float64, since both the squares and the large weights cancel."""
    points, centres, weights, itself = (
        inputs.like(part).astype(np.float64)
        for part in (inputs @ ridge.stretch, ridge.centres.T, ridge.weights, _self_likeness(ridge))
    )
    squares = (points * points).sum(1).reshape(1) + (centres * centres).sum(0) - 2 * (points @ centres)
    distances = squares.at_least(0).sqrt()
    near = (-1 * distances.at_most(20)).exp()
    near = (1 + distances) * near if ridge.smooth else near.replaced(distances < SAME_ROW, itself)
    return (near @ weights).astype(np.float32) + ridge.offsets


def _self_likeness(ridge: KernelRidge) -> np.ndarray:
    """(centres,) as the model finds it. In float32 a training row lies up to 1e-3 from itself, and answers show it."""
    count = len(ridge.centres)
    blocks = np.resize(np.arange(count), (-(-count // ROWS_AT_ONCE), ROWS_AT_ONCE))
    found = [likeness(ridge.centres[rows], ridge.centres, ridge.smooth)[range(len(rows)), rows] for rows in blocks]
    return np.concatenate(found)[:count]


FAMILIES: dict[str, Callable[[Any, Tensor], Tensor]] = {
    "boosting": _trees,
    "forest": _forest,
    "linear": _linear,
    "kernel": _kernel,
    "layers": lambda model, inputs: network_outputs(model.network, inputs),
}
"""Each gives (rows, outputs)."""


def mixed(members: MixedMembers, columns: Tensor) -> Tensor:
    extrapolation = members.encoder.extrapolation
    columns = columns.astype(np.float64)
    clipped = _clipped(extrapolation, columns)
    means = _target_inputs(members.encoder, clipped)
    needed = sorted({member.genome.view for member in members.members})
    views = {view: beside(_encoded(members.encoder, clipped, view) + means) for view in needed}
    outputs = beside([_member(member, views[member.genome.view]) for member in members.members])
    if len(extrapolation.trending):
        outputs = outputs + _trend(extrapolation, columns)
    return outputs.reshape(len(members), members.shape[1])


def _member(member: Member, inputs: Tensor) -> Tensor:
    family = exporter(FAMILIES, member.genome.family, "family")
    answers = [family(model, inputs) for model in member.models]
    if warp := member.genome.warp:
        answers = [(warp.centre + warp.spread * answer.at_most(warp.top)).exp() + warp.floor for answer in answers]
    return member.factor / len(answers) * reduce(add, answers) + member.offsets[:, 0]


def _target_inputs(encoder: Encoder, columns: Tensor) -> list[Tensor]:
    parts = []
    for (one, other), means in zip(encoder.keyed, encoder.means, strict=True):
        first, second = (columns.take(place).astype(np.int64) + 1 for place in (one, other))
        known = {"keys_int64s": means.keys.tolist(), "values_int64s": range(len(means.keys)), "default_int64": -1}
        keys = first * (encoder.levels[other] + 1) + second
        parts.append(keys.apply("LabelEncoder", domain=ML, **known).look_up(means.table))
    return parts


def _clipped(extrapolation: Extrapolation, columns: Tensor) -> Tensor:
    """As `Extrapolation.clipped`. Comparisons leave NaN alone."""
    low, high = extrapolation.edges
    return columns.replaced(columns < low, low).replaced(columns > high, high)


def _trend(extrapolation: Extrapolation, columns: Tensor) -> Tensor:
    """(rows, 1), as `Extrapolation.offsets`."""
    places = extrapolation.trending
    given = columns.take(places)
    values = given.clip(*extrapolation.limits[:, places])
    beyond = (values - values.clip(*extrapolation.edges[:, places])).replaced(given.is_nan(), 0)
    below, above = extrapolation.slopes[:, places]
    return (beyond.at_most(0) * below + beyond.at_least(0) * above).sum(1).reshape(1).astype(np.float32)


def _encoded(encoder: Encoder, columns: Tensor, view: View) -> list[Tensor]:
    """As `Encoder.encode`, but for the target inputs."""
    places, codes = encoder.one_hot(view)
    indicators = columns.take(places).equals(codes)
    if not len(encoder.numbers):
        return [indicators]
    numbers = columns.take(encoder.numbers)
    numbers = numbers.replaced(numbers.is_nan(), encoder.fills(view))
    values = ((numbers - encoder.centres) / encoder.spreads).astype(np.float32)
    if len(ranked := encoder.ranked(view)):
        count = len(encoder.numbers)
        sources = np.arange(count)
        sources[ranked] = count + np.arange(len(ranked))
        values = beside([values, _normal_scores(numbers.take(ranked), encoder.knots[ranked])]).take(sources)
    if view == "standard":
        shares = values / SQUASH
        values = values / (1 + shares * shares).sqrt()
    return [values, columns.take(encoder.flags(view)).is_nan(), indicators]


def _normal_scores(values: Tensor, knots: np.ndarray) -> Tensor:
    starts, heights, slopes = np.full(knots.shape, np.inf), np.zeros(knots.shape), np.zeros(knots.shape)
    for column, (x, y) in enumerate(map(bell_curve, knots)):
        starts[column, : len(x)], heights[column, : len(x)] = x, y
        slopes[column, : len(x) - 1] = np.diff(y) / np.diff(x.astype(np.float64))
    values = values.clip(knots[:, 0], knots[:, -1])
    piece = search_sorted(values, starts)
    start, height, slope = (piece.look_up(table.ravel()) for table in (starts, heights, slopes))
    return slope * (values - start) + height
