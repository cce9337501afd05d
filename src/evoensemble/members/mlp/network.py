"""One layered network: its inputs, its weights, its forward pass, and how it is stored."""

import math
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any, Self

import numpy as np

from evoensemble.members.mlp import forward, kernels
from evoensemble.members.mlp.genome import Genome

MOST_PROFILED_ROWS = 10_000
SCALED_RANGE = 3
"""The width that the scaling `range` gives to every feature."""
SMALLEST_SPREAD = 1e-6
"""A feature that varies less is taken to be constant, and is scaled to 0."""
FEWEST_CONTINUOUS_VALUES = 9

MOST_EXTRA_INPUTS = 128
MOST_EXTRAS_PER_FEATURE = 16
NARROWEST_RAMP = 0.05
SINE_FAN_IN = 4
"""A sine layer with more inputs than this starts at lower frequencies."""

ROWS_AT_ONCE = 256
LARGEST_INT8 = 127
SMALLEST_WEIGHT_SCALE = 1e-20


@dataclass(frozen=True)
class ColumnProfile:
    """What a new network needs to know about the training features, to scale them and make its extra inputs.

    Attributes
    ----------
    scalings : dict of str to ndarray of shape (2, features)
        For each value of the gene `scaling`, the centres to subtract and the factors to multiply by.
    continuous : ndarray of int
        The features that have enough distinct values to be given extra inputs.
    sample : ndarray of shape (rows, features)
        Evenly spaced training rows.
    """

    scalings: dict[str, np.ndarray]
    continuous: np.ndarray
    sample: np.ndarray

    @classmethod
    def of(cls, features: np.ndarray) -> Self:
        """The profile of `features` (rows, features)."""
        stride = math.ceil(len(features) / MOST_PROFILED_ROWS)
        sample = features[::stride]
        centres = sample.mean(axis=0)
        ordered = np.sort(sample, axis=0)
        spreads = {"standard": sample.std(axis=0), "range": (ordered[-1] - ordered[0]) / SCALED_RANGE}
        scalings = {}
        for name, spread in spreads.items():
            factors = np.where(spread > SMALLEST_SPREAD, 1 / np.maximum(spread, SMALLEST_SPREAD), 0)
            scalings[name] = np.array([centres, factors], np.float32)
        distinct_values = 1 + (np.diff(ordered, axis=0) > 0).sum(axis=0)
        return cls(scalings, np.flatnonzero(distinct_values >= FEWEST_CONTINUOUS_VALUES), sample)

    def extra_inputs(self, genome: Genome, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """The `sources` (extras,) and the `lines` (2, extras) of a new `Network` with this genome."""
        per_feature = 0
        if genome.encoding in ("periodic", "pieces"):
            per_feature = min(MOST_EXTRAS_PER_FEATURE, MOST_EXTRA_INPUTS // max(1, len(self.continuous)))
        sources = np.repeat(self.continuous, per_feature)
        if not len(sources):
            return sources, np.empty((2, 0), np.float32)
        if genome.encoding == "periodic":
            slopes = rng.normal(0, 2 * genome.frequency, len(sources))
            offsets = rng.uniform(-np.pi, np.pi, len(sources))
        else:
            slopes, offsets = self._ramps(genome.scaling, per_feature)
        return sources, np.array([slopes, offsets], np.float32)

    def _ramps(self, scaling: str, per_feature: int) -> tuple[np.ndarray, np.ndarray]:
        """The slopes and offsets of lines that each rise from -1 to 1 between two quantiles of a scaled feature."""
        centres, factors = self.scalings[scaling][:, self.continuous]
        quantiles = np.quantile(self.sample[:, self.continuous], np.linspace(0, 1, per_feature + 1), axis=0)
        scaled = (quantiles - centres) * factors
        edges = (scaled / np.sqrt(1 + (scaled / kernels.SQUASH) ** 2)).T  # squashed, as by `kernels.scale_rows`
        slopes = 2 / np.maximum(np.diff(edges), NARROWEST_RAMP)
        offsets = -slopes * (edges[:, 1:] + edges[:, :-1]) / 2
        return slopes.ravel(), offsets.ravel()


@dataclass(frozen=True)
class Network:
    """A multilayer perceptron with linear outputs.

    Its inputs are the features, scaled and softly bounded, and then any *extra inputs*: sine waves or ramps of single
    features, as the genome's `encoding` asks.

    Attributes
    ----------
    genome : Genome
    sizes : tuple of int
        The number of inputs, the width of each hidden layer, and the number of outputs.
    scaling : ndarray of shape (2, features)
        The centres to subtract from the features, and the factors to multiply them by.
    sources : ndarray of shape (extras,)
        The feature that each extra input is made from.
    lines : ndarray of shape (2, extras)
        The slope and the offset that are applied to that feature, before its sine is taken or it is clipped to ±1.
    parameters : float32 ndarray
        One flat vector, so that one loop of the optimiser updates it. For each layer in turn, it holds the weights
        (inputs, outputs) row by row, and then the biases (outputs,) as if they were one more row. See `layers`.
    """

    genome: Genome
    sizes: tuple[int, ...]
    scaling: np.ndarray
    sources: np.ndarray
    lines: np.ndarray
    parameters: np.ndarray

    @classmethod
    def new(cls, genome: Genome, columns: ColumnProfile, outputs: int, rng: np.random.Generator) -> Self:
        """An untrained network, with random weights of variance 1 / inputs in all but a sine layer."""
        scaling = columns.scalings[genome.scaling]
        sources, lines = columns.extra_inputs(genome, rng)
        hidden_sizes = [genome.width] * genome.depth
        sizes = (scaling.shape[1] + len(sources), *hidden_sizes, outputs)
        parameters = np.zeros(layer_starts(sizes)[-1], np.float32)
        network = cls(genome=genome, sizes=sizes, scaling=scaling, sources=sources, lines=lines, parameters=parameters)
        for layer, (weights, biases) in enumerate(network.layers()):
            fan_in = len(weights)
            if network.activation(layer) == kernels.SINE:
                gain = 2 * genome.frequency * min(1, SINE_FAN_IN / fan_in) ** 0.5
                weights[:] = rng.normal(0, gain / fan_in**0.5, weights.shape)
                biases[:] = rng.uniform(-np.pi, np.pi, len(biases))
            else:
                weights[:] = rng.normal(0, 1 / fan_in**0.5, weights.shape)
        return network

    def with_new_columns(self, columns: ColumnProfile) -> Self:
        """A copy that can also train on features which were constant before, and vary in `columns`.

        Their weights start at 0, so it predicts as it did.
        """
        new_scaling = columns.scalings[self.genome.scaling]
        is_new = (self.scaling[1] == 0) & (new_scaling[1] != 0)
        network = replace(self, scaling=np.where(is_new, new_scaling, self.scaling), parameters=self.parameters.copy())
        first_weights, _ = network.layers()[0]
        first_weights[np.flatnonzero(is_new)] = 0
        return network

    def with_parameters(self, parameters: np.ndarray) -> Self:
        """A copy with `parameters` rounded as they will be stored, so that the saved network is the one evaluated."""
        return self.from_content(replace(self, parameters=parameters).content())

    def layers(self) -> list[tuple[np.ndarray, np.ndarray]]:
        """Views of each layer's weights (inputs, outputs) and biases (outputs,)."""
        return [(matrix[:-1], matrix[-1]) for matrix in self._matrices()]

    def _matrices(self) -> list[np.ndarray]:
        """Views of each layer (inputs + 1, outputs), whose last row holds the biases."""
        spans = zip(pairwise(layer_starts(self.sizes)), self.sizes[1:], strict=True)
        return [self.parameters[start:end].reshape(-1, outputs) for (start, end), outputs in spans]

    def activation(self, layer: int) -> int:
        """That of a hidden layer, as one of the constants of `kernels`."""
        if layer == 0 and self.genome.encoding == "sine":
            return kernels.SINE
        return kernels.RELU if self.genome.activation == "relu" else kernels.SMOOTH

    def outputs(self, features: np.ndarray) -> np.ndarray:
        """(outputs, rows) logits or standardised predictions, for float32 `features` (rows, features)."""
        *hidden_layers, last_layer = self._tiled_layers
        width = self.sizes[-1]
        out = np.empty((width, len(features)), np.float32)
        for start in range(0, len(features), ROWS_AT_ONCE):
            block = features[start : start + ROWS_AT_ONCE]
            values = self._inputs(block)
            for number, layer in enumerate(hidden_layers):
                values = _product(values, layer[:-1])
                kernels.activate(values, layer[-1], self.activation(number), np.empty_like(values))
            sums = _product(values, last_layer[:-1])[: len(block), :width]
            out[:, start : start + ROWS_AT_ONCE] = (sums + last_layer[-1, :width]).T
        return out

    @cached_property
    def _tiled_layers(self) -> list[np.ndarray]:
        """Training yields copies, so a network's parameters do not change once it has predicted."""
        return [forward.in_whole_tiles(matrix) for matrix in self._matrices()]

    def _inputs(self, features: np.ndarray) -> np.ndarray:
        """(rows, inputs), and then rows of zeros up to a whole tile."""
        rows = len(features)
        inputs = np.empty((rows + -rows % forward.TILE_ROWS, self.sizes[0]), np.float32)
        inputs[rows:] = 0
        forward.scale(np.ascontiguousarray(features), self.scaling, inputs)
        if len(self.sources):
            kernels.expand(inputs, self.sources, self.lines, self.genome.encoding == "periodic")
        return inputs

    def content(self) -> dict[str, Any]:
        """What is stored. A weight takes one byte, as a whole multiple of a step that each unit has."""
        layers = []
        for weights, biases in self.layers():
            largest = np.maximum(np.abs(weights).max(axis=0), SMALLEST_WEIGHT_SCALE)
            steps = 2 ** np.ceil(np.log2(largest / LARGEST_INT8))  # powers of two, by which multiplying is exact
            multiples = np.rint(weights / steps).astype(np.int8)
            layers.append([multiples, np.array([steps, biases], np.float32)])
        return {
            "genome": asdict(self.genome),
            "layers": layers,
            "scaling": self.scaling,
            "sources": self.sources,
            "lines": self.lines,
        }

    @classmethod
    def from_content(cls, content: dict[str, Any]) -> Self:
        """The network that `content` describes. Kernels trust their indices, so its shapes are checked."""
        matrices = [np.vstack([multiples * steps, biases]) for multiples, (steps, biases) in content["layers"]]
        sizes = (len(matrices[0]) - 1, *(matrix.shape[1] for matrix in matrices))
        sources = content["sources"]
        features = content["scaling"].shape[1]
        shapes_agree = (
            all(len(matrix) == inputs + 1 for matrix, inputs in zip(matrices, sizes[:-1], strict=True))
            and sizes[0] == features + len(sources)
            and content["lines"].shape == (2, len(sources))
            and np.isin(sources, range(features)).all()
        )
        if not shapes_agree:
            raise ValueError("the layers do not fit together")
        return cls(
            genome=Genome(**content["genome"]),
            sizes=sizes,
            scaling=content["scaling"],
            sources=sources,
            lines=content["lines"],
            parameters=np.concatenate([matrix.ravel() for matrix in matrices]).astype(np.float32),
        )


def layer_starts(sizes: tuple[int, ...]) -> list[int]:
    """Where each layer begins among the parameters of a network of these `sizes`, and then where the last one ends."""
    starts = [0]
    for inputs, outputs in pairwise(sizes):
        starts.append(starts[-1] + (inputs + 1) * outputs)
    return starts


def _product(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    out = np.empty((len(values), weights.shape[1]), np.float32)
    forward.multiply(values, weights, out)
    return out
