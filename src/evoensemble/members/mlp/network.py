"""One layered network: its weights and its forward pass."""

from dataclasses import asdict, dataclass, replace
from itertools import pairwise
from typing import Any, Self

import numpy as np

from evoensemble.members.mlp import kernels
from evoensemble.members.mlp.genome import Genome

EXTRA_INPUTS, EXTRAS_PER_COLUMN = 128, 16
ROWS_AT_ONCE = 1024
PROFILE_ROWS = 10_000


@dataclass(frozen=True)
class Columns:
    """What encodings need to know about the training features."""

    scalings: dict[str, np.ndarray]
    """(2, features) centres and factors, by name."""
    continuous: np.ndarray
    sample: np.ndarray

    @classmethod
    def of(cls, features: np.ndarray) -> Self:
        sample = features[:: -(-len(features) // PROFILE_ROWS)]
        ordered = np.sort(sample, axis=0)
        spreads = {"standard": sample.std(axis=0), "range": (ordered[-1] - ordered[0]) / 3}
        scalings = {
            name: np.array([sample.mean(axis=0), (spread > 1e-6) / np.maximum(spread, 1e-6)], np.float32)
            for name, spread in spreads.items()
        }
        return cls(scalings, np.flatnonzero((np.diff(ordered, axis=0) > 0).sum(axis=0) >= 8), sample)

    def encoding(self, genome: Genome, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """The column of each extra input, and (2, extras) the slope and offset that are applied to it."""
        each = min(EXTRAS_PER_COLUMN, EXTRA_INPUTS // max(1, len(self.continuous)))
        sources = np.repeat(self.continuous, each if genome.encoding in ("periodic", "pieces") else 0)
        if genome.encoding == "periodic" or not len(sources):
            lines = [rng.normal(0, 2 * genome.frequency, len(sources)), rng.uniform(-np.pi, np.pi, len(sources))]
        else:
            centres, factors = self.scalings[genome.scaling][:, self.continuous]
            edges = (
                np.quantile(self.sample[:, self.continuous], np.linspace(0, 1, each + 1), axis=0) - centres
            ) * factors
            edges = (edges / np.sqrt(1 + (edges / kernels.SQUASH) ** 2)).T
            slopes = 2 / np.maximum(np.diff(edges), 0.05)
            lines = [slopes.ravel(), (-slopes * (edges[:, 1:] + edges[:, :-1]) / 2).ravel()]
        return sources, np.array(lines, np.float32)


def _product(values: np.ndarray, unit_weights: np.ndarray) -> np.ndarray:
    out = np.empty((len(values), len(unit_weights)), np.float32)
    kernels.multiply(values, unit_weights, out)
    return out


@dataclass(frozen=True)
class Network:
    genome: Genome
    sizes: tuple[int, ...]
    """The widths from the encoded inputs to the classes."""
    scaling: np.ndarray
    sources: np.ndarray
    lines: np.ndarray
    parameters: np.ndarray
    """Each layer's weights and then its biases, end to end."""

    @classmethod
    def new(cls, genome: Genome, columns: Columns, classes: int, rng: np.random.Generator) -> Self:
        scaling, (sources, lines) = columns.scalings[genome.scaling], columns.encoding(genome, rng)
        sizes = (scaling.shape[1] + len(sources), *[genome.width] * genome.depth, classes)
        count = sum((inputs + 1) * outputs for inputs, outputs in pairwise(sizes))
        network = cls(genome, sizes, scaling, sources, lines, np.zeros(count, np.float32))
        for layer, (weights, biases) in enumerate(network.layers()):
            periodic = network.activation(layer) == kernels.SINE
            gain = 2 * genome.frequency * min(1, 4 / len(weights)) ** 0.5 if periodic else 1.0
            weights[:] = rng.normal(0, gain / len(weights) ** 0.5, weights.shape)
            biases[:] = rng.uniform(-np.pi, np.pi, len(biases)) if periodic else 0
        return network

    def with_new_columns(self, columns: Columns) -> Self:
        """Able to learn from features that had never varied. Their weights start at 0, so it answers as it did."""
        scaling = columns.scalings[self.genome.scaling]
        is_new = (self.scaling[1] == 0) & (scaling[1] != 0)
        network = replace(self, scaling=np.where(is_new, scaling, self.scaling), parameters=self.parameters.copy())
        first_weights, _ = network.layers()[0]
        first_weights[np.flatnonzero(is_new)] = 0
        return network

    def layers(self, flat: np.ndarray | None = None) -> list[tuple[np.ndarray, np.ndarray]]:
        """Views of the parameters, or of another `flat` array like them, as weights (inputs, outputs) and biases."""
        flat, views = self.parameters if flat is None else flat, []
        for inputs, outputs in pairwise(self.sizes):
            layer, flat = flat[: (inputs + 1) * outputs].reshape(-1, outputs), flat[(inputs + 1) * outputs :]
            views.append((layer[:-1], layer[-1]))
        return views

    def activation(self, layer: int) -> int:
        if layer == 0 and self.genome.encoding == "sine":
            return kernels.SINE
        return kernels.RELU if self.genome.activation == "relu" else kernels.SMOOTH

    def encode(self, scaled: np.ndarray) -> None:
        """Fill the extra columns of `scaled` (rows, inputs)."""
        if len(self.sources):
            kernels.expand(scaled, self.sources, self.lines, self.genome.encoding == "periodic")

    def outputs(self, features: np.ndarray) -> np.ndarray:
        """(classes, rows) logits."""
        *hidden, (weights, biases) = [(matrix.T.copy(), offsets) for matrix, offsets in self.layers()]
        logits = np.empty((self.sizes[-1], len(features)), np.float32)
        silence = np.zeros(kernels.TABLE_STARTS + features.shape[1], np.float32)
        for start in range(0, len(features), ROWS_AT_ONCE):
            count = min(ROWS_AT_ONCE, len(features) - start)
            rows = start + np.arange(count + -count % kernels.ROW_BLOCK) % count
            values = np.empty((len(rows), self.sizes[0]), np.float32)
            kernels.scale_rows(features, rows, np.zeros(len(rows), np.float32), self.scaling, 0.0, silence, 0, values)
            self.encode(values)
            for layer, (inner_weights, inner_biases) in enumerate(hidden):
                values = _product(values, inner_weights)
                kernels.activate(values, inner_biases, self.activation(layer), np.empty_like(values))
            logits[:, start : start + count] = (_product(values, weights) + biases)[:count].T
        return logits

    def content(self) -> dict[str, Any]:
        """Weights are stored in a byte each, as multiples of a step for each unit."""
        layers = []
        for weights, biases in self.layers():
            steps = 2 ** np.ceil(np.log2(np.maximum(np.abs(weights).max(axis=0), 1e-20) / 127))  # exact to multiply by
            layers.append([np.rint(weights / steps).astype(np.int8), np.array([steps, biases], np.float32)])
        encoding = {"scaling": self.scaling, "sources": self.sources, "lines": self.lines}
        return {"genome": asdict(self.genome), "layers": layers} | encoding

    @classmethod
    def from_content(cls, content: dict[str, Any]) -> Self:
        layers = [np.vstack([counts * steps, biases]) for counts, (steps, biases) in content["layers"]]
        sizes = (len(layers[0]) - 1, *(layer.shape[1] for layer in layers))
        scaling, sources, lines = content["scaling"], content["sources"], content["lines"]
        columns = scaling.shape[1]
        parameters = np.concatenate([layer.ravel() for layer in layers]).astype(np.float32)
        fits = all(len(later) == earlier.shape[1] + 1 for earlier, later in pairwise(layers))
        if (
            not fits
            or sizes[0] != columns + len(sources)
            or lines.shape != (2, len(sources))
            or not np.isin(sources, range(columns)).all()
        ):
            raise ValueError("the layers do not fit together")
        return cls(Genome(**content["genome"]), sizes, scaling, sources, lines, parameters)

    def with_parameters(self, parameters: np.ndarray) -> Self:
        """Rounded as they will be stored, so that a saved network is the very one that was judged."""
        return self.from_content(replace(self, parameters=parameters).content())
