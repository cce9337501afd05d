"""Layered networks, alone or one for each fold."""

from collections.abc import Callable
from functools import reduce
from operator import add

from evoensemble.members.mlp.folded import FoldedMembers
from evoensemble.members.mlp.kernels import RELU, SINE, SMOOTH, SQUASH
from evoensemble.members.mlp.members import LayerMembers
from evoensemble.members.mlp.network import Network
from evoensemble.metrics.votes import NUMERIC
from evoensemble.models.onnx.graph import Tensor, beside

ACTIVATIONS: dict[int, Callable[[Tensor], Tensor]] = {
    RELU: lambda z: z.apply("Relu"),
    SMOOTH: lambda z: z * z.apply("HardSigmoid", alpha=0.25, beta=0.5),
    SINE: lambda z: z.sin(),
}


def network_outputs(network: Network, features: Tensor) -> Tensor:
    """(rows, outputs)"""
    values = ((features - network.scaling[0]) * network.scaling[1]).clip(-1e6, 1e6)
    values = values / (1 + values * values * SQUASH**-2).sqrt()
    if len(network.sources):
        lines = values.take(network.sources) * network.lines[0] + network.lines[1]
        values = beside([values, lines.sin() if network.genome.encoding == "periodic" else lines.clip(-1, 1)])
    for layer, (weights, biases) in enumerate(network.layers()):
        values = ACTIVATIONS[network.activation(layer - 1)](values) if layer else values
        values = values @ weights + biases
    return values


def layers(members: LayerMembers, features: Tensor) -> Tensor:
    outputs = beside([network_outputs(network, features) for network in members.networks])
    return outputs.reshape(len(members), members.shape[1])


def folded(members: FoldedMembers, features: Tensor) -> Tensor:
    folds = [layers(fold, features) for fold in members.folds]
    if members.vote in NUMERIC:
        return reduce(add, folds) / len(folds)
    logs = [fold.apply("LogSoftmax", axis=-1) for fold in folds]
    top = logs[0].at_least(*logs[1:])
    return top + (reduce(add, [(fold - top).exp() for fold in logs]) / len(folds)).log()
