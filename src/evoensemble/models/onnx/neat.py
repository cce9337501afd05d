"""NEAT networks. Nodes of one depth and activation are computed together, by one matrix product."""

from collections import defaultdict
from collections.abc import Callable
from itertools import pairwise
from typing import TYPE_CHECKING, Any, NamedTuple, cast

import numpy as np

from evoensemble.members.neat.activations import NAMES
from evoensemble.members.neat.wiring import Wiring
from evoensemble.models.onnx.graph import Tensor, beside, exporter
from evoensemble.utils.errors import UserError

if TYPE_CHECKING:  # or figures, which open models, would rerun with every edit to NEAT's kernels
    from evoensemble.members.neat.members import NeatMembers

MEMBERS_AT_ONCE = 16
"""The matrices are mostly zeros, and grow as the square of this."""
LARGEST = float(np.finfo(np.float32).max)

Source = int | None
"""Where a link comes from: a node's number, `~column` for an input, or None for the bias."""


def _elu(z: Tensor, scale: float) -> Tensor:
    return z.at_least(0) + scale * (z.at_most(0).exp() - 1)


def _gauss(z: Tensor) -> Tensor:
    size = z.abs().at_most(3.4)
    return (-5 * (size * size)).exp()


def _finite(values: Tensor) -> Tensor:
    """An infinity would reach the nodes that do not read it, as 0 × ∞."""
    return values.clip(-LARGEST, LARGEST)


ACTIVATIONS: dict[str, Callable[[Tensor], Tensor]] = {
    "identity": lambda z: z,
    "tanh": lambda z: 1 - 2 / ((5 * z).at_most(60).exp() + 1),  # saturates where the kernel does, and so ties alike
    "sigmoid": lambda z: 1 / ((-5 * z).at_most(60).exp() + 1),
    "relu": lambda z: z.at_least(0),
    "clamped": lambda z: z.clip(-1, 1),
    "gauss": _gauss,
    "sin": lambda z: (5 * z).clip(-60, 60).sin(),
    "abs": lambda z: z.abs(),
    "hat": lambda z: (1 - z.abs()).at_least(0),
    "elu": lambda z: _elu(z, 1),
    "lelu": lambda z: z.at_least(0.005 * z),
    "selu": lambda z: 1.0507009873554805 * _elu(z, 1.6732632423543772),
    "softplus": lambda z: 0.2 * ((5 * z).at_most(60).exp() + 1).log(),
    "inv": lambda z: _finite(1 / z).replaced(z.equals(0), 0),
    "log": lambda z: z.at_least(1e-7).log(),
    "exp": lambda z: z.at_most(60).exp(),
    "square": lambda z: _finite(z * z),
    "cube": lambda z: _finite(z * z * z),
}
"""They have neat-python's scale factors and limits, as the networks' own do."""


class Layout(NamedTuple):
    """Several networks as one, whose nodes are numbered as in their `Wiring`."""

    layers: dict[tuple[int, int], list[int]]
    """The nodes, by their depth and activation."""
    sources: list[list[Source]]
    """For each node, those of its links."""
    outputs: list[int]
    """The output nodes, network by network."""


def neat(members: "NeatMembers", features: Tensor, precision: Any = np.float32) -> Tensor:
    """(rows, members, outputs), from `features` (rows, inputs). Activations are computed in that `precision`."""
    if members.recurrent:
        raise UserError("Recurrent networks cannot be exported to ONNX. Evolve others, without `recurrent`.")
    groups = np.split(np.arange(len(members)), range(MEMBERS_AT_ONCE, len(members), MEMBERS_AT_ONCE))
    outputs = [_networks(members.take(group).wiring, features, precision) for group in groups]
    return beside(outputs).reshape(len(members), members.shape[1])


def _networks(wiring: Wiring, features: Tensor, precision: Any) -> Tensor:
    """(rows, networks × outputs). `values` starts as the inputs, and each layer's results are put beside it."""
    layout = _layout(wiring)
    values = features
    positions = {~column: column for column in range(wiring.inputs)}  # of each source, among the values
    for (_, activation), nodes in sorted(layout.layers.items()):
        read, weights, biases = _dense_layer(wiring, layout, nodes, positions)
        sums = (values.take(read) @ weights + biases).astype(precision)
        activate = exporter(ACTIVATIONS, NAMES[activation], "activation")
        values = beside([values, activate(sums)])
        for node in nodes:
            positions[node] = len(positions)
    return values.take([positions[node] for node in layout.outputs])


def _dense_layer(
    wiring: Wiring, layout: Layout, nodes: list[int], positions: dict[int, int]
) -> tuple[list[int], np.ndarray, np.ndarray]:
    """The positions of the values that these `nodes` read, the weights (read, nodes) and the biases (nodes,)."""
    read = sorted({positions[source] for node in nodes for source in layout.sources[node] if source is not None})
    read = read or [0]  # a matrix product needs at least one row, even if it is all zeros
    weights = np.zeros((len(read), len(nodes)))
    biases = np.zeros(len(nodes))
    for column, node in enumerate(nodes):
        for source, weight in zip(layout.sources[node], wiring.weights[_links(wiring, node)], strict=True):
            if source is None:
                biases[column] += weight
            else:
                weights[read.index(positions[source]), column] += weight
    return read, weights, biases


def _layout(wiring: Wiring) -> Layout:
    layout = Layout(layers=defaultdict(list), sources=[], outputs=[])
    depths: dict[Source, int] = {}
    first_output_slot = 1 + wiring.inputs
    for first, end in pairwise(wiring.node_starts.tolist()):
        in_slot = {0: None} | {1 + column: ~column for column in range(wiring.inputs)}
        for node in range(first, end):
            sources = [in_slot[slot] for slot in wiring.sources[_links(wiring, node)].tolist()]
            depths[node] = 1 + max((depths.get(source, 0) for source in sources), default=0)
            layout.sources.append(sources)
            layout.layers[depths[node], int(wiring.activations[node])].append(node)
            in_slot[int(wiring.slots[node])] = node
        layout.outputs.extend(cast(int, in_slot[first_output_slot + output]) for output in range(wiring.outputs))
    return layout


def _links(wiring: Wiring, node: int) -> slice:
    return slice(wiring.link_starts[node], wiring.link_starts[node + 1])
