"""Fully connected networks from arrays of weights."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from evoensemble.members.neat.activations import NAMES
from evoensemble.members.neat.genes import BIAS, GENE, gene_order
from evoensemble.members.neat.members import NeatMembers


def networks(weights: Any, biases: Any = None, activation: str = "tanh") -> NeatMembers:
    """Make members from arrays, for a search to return.

    They are stored as NEAT's networks, so they can be combined, saved, drawn, exported and played like those.

    Parameters
    ----------
    weights : ndarray of shape (members, inputs, outputs), or a list of such arrays
        One array gives linear members. A list has an array for each layer, whose outputs are the next one's inputs.
    biases : ndarray of shape (members, outputs), or a list of such arrays, optional
        By default, zeros.
    activation : str
        Of the hidden layers: a name that the setting `hidden_activation` takes, as neat-python defines it. The last
        layer is linear.

    Returns
    -------
    Members
        With `len`, `take(positions)`, `join(other)` and `outputs(X)`, which is (members, outputs, rows).

    Examples
    --------
    >>> members = networks([np.ones((20, 4, 8)), np.ones((20, 8, 3))], activation="relu")
    >>> members.outputs(np.ones((100, 4))).shape
    (20, 3, 100)
    """
    if activation not in NAMES:
        raise ValueError(f"the activation {activation!r} is none of: {', '.join(NAMES)}")
    layers = _layers(weights, dimensions=3)
    _check_layers(layers)
    count, inputs, _ = layers[0].shape
    outputs = layers[-1].shape[2]
    bias_shapes = [(count, layer.shape[2]) for layer in layers]
    layer_biases = [np.zeros(shape) for shape in bias_shapes] if biases is None else _layers(biases, dimensions=2)
    if [bias.shape for bias in layer_biases] != bias_shapes:
        raise ValueError(f"the biases have shapes {[bias.shape for bias in layer_biases]}, and need {bias_shapes}")

    # A bias is the weight from node 0, so it goes before its layer's other rows.
    blocks = [np.concatenate([bias[:, None], layer], axis=1) for bias, layer in zip(layer_biases, layers, strict=True)]
    values = np.concatenate([block.reshape(count, -1) for block in blocks], axis=1)
    if not np.isfinite(values).all():
        raise ValueError("a weight or bias is NaN or infinite")

    genome = _genome(inputs, [layer.shape[2] for layer in layers], activation)
    order = gene_order(genome)
    genes = np.zeros((count, len(genome)), GENE)
    genes[:] = genome[order]
    genes["weight"] = values[:, order]
    return NeatMembers(genes.ravel(), np.arange(count + 1) * len(genome), (inputs, outputs))


def _layers(given: Any, dimensions: int) -> list[np.ndarray]:
    """A list of arrays with that many dimensions is the layers. Anything else is one layer."""
    is_layers = isinstance(given, Sequence) and len(given) > 0 and np.ndim(given[0]) == dimensions
    return [np.asarray(layer, float) for layer in (given if is_layers else [given])]


def _check_layers(layers: list[np.ndarray]) -> None:
    shapes = [layer.shape for layer in layers]
    if any(layer.ndim != 3 or layer.size == 0 for layer in layers):
        raise ValueError(f"the weights have shapes {shapes}, and each layer needs (members, inputs, outputs)")
    for (count, _, outputs), (next_count, next_inputs, _) in pairwise(shapes):
        if (count, outputs) != (next_count, next_inputs):
            raise ValueError(f"layers of shapes {shapes} differ in members, or do not feed each other")


def _genome(inputs: int, widths: list[int], activation: str) -> np.ndarray:
    """One network's genes without weights, layer by layer, and within a layer by source and then by target."""
    *hidden_widths, outputs = widths
    # Nodes are numbered as in any genome: the bias, the inputs, the outputs and then the hidden nodes.
    input_nodes, output_nodes, *hidden_nodes, _ = np.split(
        1 + np.arange(inputs + sum(widths)), np.cumsum([inputs, outputs, *hidden_widths])
    )
    blocks = []
    for sources, targets in zip([input_nodes, *hidden_nodes], [*hidden_nodes, output_nodes], strict=True):
        block = np.zeros((1 + len(sources), len(targets)), GENE)
        block["source"] = np.array([BIAS, *sources])[:, None]
        block["target"] = targets
        block["enabled"] = True
        block["activation"][0] = NAMES.index("identity" if targets is output_nodes else activation)
        blocks.append(block.ravel())
    return np.concatenate(blocks)
