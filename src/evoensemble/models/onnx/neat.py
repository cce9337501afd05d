"""NEAT networks. Nodes of one depth and activation are computed together, by one matrix product."""

from collections import defaultdict
from collections.abc import Callable
from itertools import pairwise
from typing import Any, cast

import numpy as np

from evoensemble.members.neat.activations import NAMES
from evoensemble.members.neat.members import NeatMembers
from evoensemble.members.neat.wiring import Wiring
from evoensemble.models.onnx.graph import Tensor, beside, exporter
from evoensemble.utils.errors import UserError

MEMBERS_AT_ONCE = 16
"""The matrices are mostly zeros, and grow as the square of this."""
LARGEST = float(np.finfo(np.float32).max)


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


def neat(members: NeatMembers, features: Tensor, precision: Any = np.float32) -> Tensor:
    """(rows, members, outputs). Activations are computed in that `precision`."""
    if members.recurrent:
        raise UserError("Recurrent networks cannot be exported to ONNX. Evolve others, without `recurrent`.")
    groups = np.split(np.arange(len(members)), range(MEMBERS_AT_ONCE, len(members), MEMBERS_AT_ONCE))
    outputs = [_networks(members.take(group).wiring, features, precision) for group in groups]
    return beside(outputs).reshape(len(members), members.shape[1])


def _networks(wiring: Wiring, values: Tensor, precision: Any) -> Tensor:
    """Each layer's values are put beside those before it, after the inputs."""
    layers, sources, outputs = _layers(wiring)
    places = {~column: column for column in range(wiring.inputs)}
    for (_, activation), nodes in sorted(layers.items()):
        read = sorted({places[source] for node in nodes for source in sources[node] if source is not None}) or [0]
        weights, biases = np.zeros((len(read), len(nodes))), np.zeros(len(nodes))
        for column, node in enumerate(nodes):
            for source, weight in zip(sources[node], wiring.weights[wiring.link_starts[node] :], strict=False):
                if source is None:
                    biases[column] += weight
                else:
                    weights[read.index(places[source]), column] += weight
            places[node] = len(places)
        sums = (values.take(read) @ weights + biases).astype(precision)
        values = beside([values, exporter(ACTIVATIONS, NAMES[activation], "activation")(sums)])
    return values.take([places[node] for node in outputs])


def _layers(wiring: Wiring) -> tuple[dict[tuple[int, int], list[int]], list[list[int | None]], list[int]]:
    """The nodes by depth and activation; each node's sources; and the output nodes.

    A source is a node, `~column` for an input, or None for the bias.
    """
    layers, sources, outputs = defaultdict(list), [], []
    depths: dict[int | None, int] = {}
    for first, last in pairwise(wiring.node_starts.tolist()):
        in_slot = {0: None} | {1 + column: ~column for column in range(wiring.inputs)}
        for node in range(first, last):
            slots = wiring.sources[wiring.link_starts[node] : wiring.link_starts[node + 1]]
            sources.append([in_slot[slot] for slot in slots.tolist()])
            depths[node] = 1 + max((depths.get(source, 0) for source in sources[node]), default=0)
            layers[depths[node], int(wiring.activations[node])].append(node)
            in_slot[int(wiring.slots[node])] = node
        outputs += [cast(int, in_slot[1 + wiring.inputs + output]) for output in range(wiring.outputs)]
    return layers, sources, outputs
