"""Members of mixed families, and the views of the columns that they read."""

import math
from collections.abc import Callable
from functools import reduce
from operator import add
from typing import Any

import numpy as np

from evoensemble.members.families.base import BaseFamily
from evoensemble.members.families.encoding import SQUASH, Encoder, View
from evoensemble.members.families.extrapolation import Extrapolation
from evoensemble.members.families.forest import FLOOR, Forest
from evoensemble.members.families.kernel_ridge import ROWS_AT_ONCE, KernelRidge, kernel_matrix
from evoensemble.members.families.linear import BEND, Linear
from evoensemble.members.families.log_target import LogTarget
from evoensemble.members.families.members import Member, MixedMembers
from evoensemble.members.families.trees import Trees
from evoensemble.members.families.user_family import ABSENT_LOGIT, UserFamily
from evoensemble.models.onnx.features import feature_inputs, interpolated_ranks, target_means
from evoensemble.models.onnx.graph import ML, Tensor, beside, exporter
from evoensemble.models.onnx.mlp import network_outputs
from evoensemble.utils.errors import UserError
from evoensemble.utils.plugins import blamed_on, is_built_in

SAME_POINT = 1e-4
"""A row this near to a kernel's centre is that centre, but for its rounding to float32."""
LONGEST_DISTANCE = 20
"""As in `kernel_ridge`, where the exponential of a longer one would be slow."""


def _trees(trees: Trees, inputs: Tensor) -> Tensor:
    """ONNX numbers the nodes within each tree."""
    nodes = np.arange(len(trees.columns))
    tree_of_node = trees.roots.searchsorted(nodes, "right") - 1
    root_of_node = trees.roots.astype(np.int64)[tree_of_node]
    within_tree = nodes - root_of_node
    is_leaf = trees.children[:, 0] == nodes
    children = np.where(is_leaf[:, None], 0, trees.children - root_of_node[:, None])
    # Zeros are left out, but for a leaf's first value: onnxruntime reads leaves of one output without looking.
    is_written = (trees.values != 0) | (np.arange(trees.values.shape[1]) == 0)
    leaves, outputs = np.nonzero(is_leaf[:, None] & is_written)
    arrays = {
        "nodes_treeids": tree_of_node,
        "nodes_nodeids": within_tree,
        "nodes_modes": np.where(is_leaf, "LEAF", "BRANCH_LEQ"),
        "nodes_featureids": trees.columns,
        "nodes_values": trees.thresholds,
        "nodes_truenodeids": children[:, 0],
        "nodes_falsenodeids": children[:, 1],
        "target_treeids": tree_of_node[leaves],
        "target_nodeids": within_tree[leaves],
        "target_ids": trees.firsts[tree_of_node[leaves]] + outputs,
        "target_weights": trees.values[leaves, outputs],
    }
    attributes = {name: values.tolist() for name, values in arrays.items()}
    return inputs.apply("TreeEnsembleRegressor", domain=ML, n_targets=trees.width, **attributes)


def _forest(forest: Forest, inputs: Tensor) -> Tensor:
    sums = _trees(forest, inputs)
    return sums if forest.width == 1 else (sums + FLOOR / forest.width).log()


def _linear(linear: Linear, inputs: Tensor) -> Tensor:
    bent_inputs = inputs.take(linear.bent)
    distances = [BEND * (bent_inputs - bend).abs() for bend in linear.bends]
    return beside([inputs, *distances]) @ linear.weights[:, 1:].T + linear.weights[:, 0]


def _kernel(ridge: KernelRidge, inputs: Tensor) -> Tensor:
    """In float64, since both the squares and the large weights cancel."""

    def doubled(values: Any) -> Tensor:
        return inputs.like(values).astype(np.float64)

    points = doubled(inputs @ ridge.stretch)
    centres = doubled(ridge.centres.T)
    squares = (points * points).sum(1).reshape(1) + (centres * centres).sum(0) - 2 * (points @ centres)
    distances = squares.at_least(0).sqrt()
    kernels = (-1 * distances.at_most(LONGEST_DISTANCE)).exp()
    if ridge.smooth:
        kernels = (1 + distances) * kernels
    else:
        kernels = kernels.replaced(distances < SAME_POINT, doubled(_kernel_diagonal(ridge)))
    return (kernels @ doubled(ridge.weights)).astype(np.float32) + ridge.offsets


def _kernel_diagonal(ridge: KernelRidge) -> np.ndarray:
    """(centres,) each centre's kernel with itself, as the model finds it.

    In float32 a point lies up to 1e-3 from itself. That shows in the predictions of a stored model whose centres are
    training rows.
    """
    count = len(ridge.centres)
    blocks = np.resize(np.arange(count), (math.ceil(count / ROWS_AT_ONCE), ROWS_AT_ONCE))
    diagonal = []
    for block in blocks:
        kernels = kernel_matrix(ridge.centres[block], ridge.centres, ridge.smooth)
        diagonal.append(kernels[np.arange(len(block)), block])
    return np.concatenate(diagonal)[:count]


def _layers(layered: Any, inputs: Tensor) -> Tensor:
    return network_outputs(layered.network, inputs)


FAMILIES: dict[str, Callable[[Any, Tensor], Tensor]] = {
    "boosting": _trees,
    "forest": _forest,
    "linear": _linear,
    "kernel": _kernel,
    "layers": _layers,
}
"""Each built-in family's `predict_raw`, which gives (rows, outputs)."""


def _user_family(family: UserFamily, inputs: Tensor) -> Tensor:
    """As `UserFamily.predict_raw`."""
    model = family.fitted()
    if model is None:  # it had only one class to train on
        raw = 0 * inputs.take([0])
    elif is_built_in(model) and isinstance(model, BaseFamily):  # one of ours, with the user's own space
        raw = FAMILIES[model.name](model, inputs)
    elif hasattr(model, "to_onnx"):
        with blamed_on(model):
            raw = model.to_onnx(inputs).astype(np.float32).reshape(family.raw_width)
    else:
        raise UserError(
            f"The family {family.name!r} cannot be exported to ONNX: it has no `to_onnx`. Leave it out of `families`."
        )
    if family.classes is None:
        return raw
    if family.raw_width < len(family.classes):
        raw = beside([0 * raw, raw])
    if len(family.classes) == family.n_outputs:
        return raw
    largest = reduce(lambda one, other: one.apply("Max", other), [raw.take([at]) for at in range(len(family.classes))])
    sources = np.full(family.n_outputs or 0, len(family.classes))
    sources[family.classes] = np.arange(len(family.classes))
    return beside([raw, largest + ABSENT_LOGIT]).take(sources)


def mixed(members: MixedMembers, columns: Tensor) -> Tensor:
    """(rows, members, outputs), as `MixedMembers.outputs` gives them for new rows."""
    encoder = members.encoder
    columns = columns.astype(np.float64)
    clipped = _clipped(encoder.extrapolation, columns)
    target_inputs = _target_inputs(encoder, clipped)
    views = sorted({member.genome.view for member in members.members})
    inputs = {view: beside(_encoded(encoder, clipped, view) + target_inputs) for view in views}
    features = {number: feature_inputs(members.evolved.features[number], clipped) for number in members.used_features}
    outputs = beside([_member(member, inputs[member.genome.view], features) for member in members.members])
    if len(encoder.extrapolation.trending):
        outputs = outputs + _trend(encoder.extrapolation, columns)
    return outputs.reshape(len(members), members.shape[1])


def _member(member: Member, inputs: Tensor, features: dict[int, Tensor]) -> Tensor:
    """As `Member.outputs`."""
    family, _, log_target, _ = member.genome
    export: Any = _user_family if isinstance(family, UserFamily) else exporter(FAMILIES, family.name, "family")
    predictions = [
        export(model, beside([inputs, *(features[number] for number in feature_set)]))
        for model, feature_set in zip(member.models, member.feature_sets, strict=True)
    ]
    if log_target:
        predictions = [_inverse_transform(log_target, raw) for raw in predictions]
    return member.factor / len(predictions) * reduce(add, predictions) + member.offsets[:, 0]


def _inverse_transform(log_target: LogTarget, raw: Tensor) -> Tensor:
    return (log_target.centre + log_target.spread * raw.at_most(log_target.top)).exp() + log_target.floor


def _target_inputs(encoder: Encoder, columns: Tensor) -> list[Tensor]:
    """As `Encoder.target_inputs`."""
    parts = []
    for (one, other), means in zip(encoder.keyed, encoder.means, strict=True):
        first_codes = columns.take(one).astype(np.int64) + 1
        second_codes = columns.take(other).astype(np.int64) + 1
        keys = first_codes * (encoder.levels[other] + 1) + second_codes
        parts.append(target_means(means, keys))
    return parts


def _clipped(extrapolation: Extrapolation, columns: Tensor) -> Tensor:
    """As `Extrapolation.clipped`. Comparisons leave NaN alone."""
    low, high = extrapolation.edges
    return columns.replaced(columns < low, low).replaced(columns > high, high)


def _trend(extrapolation: Extrapolation, columns: Tensor) -> Tensor:
    """(rows, 1), as `Extrapolation.offsets`."""
    trending = extrapolation.trending
    given = columns.take(trending)
    values = given.clip(*extrapolation.limits[:, trending])
    beyond = (values - values.clip(*extrapolation.edges[:, trending])).replaced(given.is_nan(), 0)
    below, above = extrapolation.slopes[:, trending]
    return (beyond.at_most(0) * below + beyond.at_least(0) * above).sum(1).reshape(1).astype(np.float32)


def _encoded(encoder: Encoder, columns: Tensor, view: View) -> list[Tensor]:
    """As `Encoder.encode`, but for the target inputs."""
    categories, codes = encoder.one_hot(view)
    indicators = columns.take(categories).equals(codes)
    count = len(encoder.numeric_columns)
    if not count:
        return [indicators]
    numbers = columns.take(encoder.numeric_columns)
    numbers = numbers.replaced(numbers.is_nan(), encoder.fills(view))
    scaled = ((numbers - encoder.centres) / encoder.spreads).astype(np.float32)
    ranked = encoder.ranked(view)
    if len(ranked):
        # A tensor cannot be assigned to, so the ranks are appended, and then picked in place of the scaled values.
        sources = np.arange(count)
        sources[ranked] = count + np.arange(len(ranked))
        scaled = beside([scaled, interpolated_ranks(numbers.take(ranked), encoder.knots[ranked])]).take(sources)
    if view == "standard":
        shares = scaled / SQUASH
        scaled = scaled / (1 + shares * shares).sqrt()
    return [scaled, columns.take(encoder.flags(view)).is_nan(), indicators]
