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
FURTHEST = 1e6
"""Scaled inputs are clipped to it, so that their squares cannot overflow."""


def network_outputs(network: Network, features: Tensor) -> Tensor:
    """(rows, outputs) of one network, from `features` (rows, inputs)."""
    values = _encoded(network, features)
    for layer, (weights, biases) in enumerate(network.layers()):
        if layer > 0:
            values = ACTIVATIONS[network.activation(layer - 1)](values)
        values = values @ weights + biases
    return values


def _encoded(network: Network, features: Tensor) -> Tensor:
    """The scaled inputs with their outliers drawn in, and beside them any periodic or piecewise linear encodings."""
    centres, factors = network.scaling
    scaled = ((features - centres) * factors).clip(-FURTHEST, FURTHEST)
    squashed = scaled / (1 + scaled * scaled * SQUASH**-2).sqrt()
    if not len(network.sources):
        return squashed
    slopes, offsets = network.lines
    lines = squashed.take(network.sources) * slopes + offsets
    return beside([squashed, lines.sin() if network.genome.encoding == "periodic" else lines.clip(-1, 1)])


def layers(members: LayerMembers, features: Tensor) -> Tensor:
    """(rows, members, outputs)."""
    outputs = beside([network_outputs(network, features) for network in members.networks])
    return outputs.reshape(len(members), members.shape[1])


def folded(members: FoldedMembers, features: Tensor) -> Tensor:
    """(rows, members, outputs): the mean of the folds' predictions, or the log of their mean probabilities."""
    folds = [layers(fold, features) for fold in members.folds]
    if members.vote in NUMERIC:
        return reduce(add, folds) / len(folds)
    logs = [fold.apply("LogSoftmax", axis=-1) for fold in folds]
    largest = logs[0].at_least(*logs[1:])  # it is taken out, so that not all of the terms underflow
    return largest + (reduce(add, [(fold - largest).exp() for fold in logs]) / len(folds)).log()
