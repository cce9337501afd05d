"""From a vector of numbers to a policy: a linear path from inputs to outputs, and a hidden layer beside it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from evoensemble.members.neat.activations import CLAMPED, IDENTITY
from evoensemble.members.neat.genes import BIAS, GENE, gene_order
from evoensemble.members.neat.members import NeatMembers

SMALLEST_SPREAD = 0.01
SHARPNESS = 2.5
"""Multiplies the sums of hidden nodes. Control needs switches, which gentle features cannot make."""
WHITENING = 0.8
"""How far inputs are decorrelated. All the way would blow up the directions that hold only noise."""


def normaliser(moments: np.ndarray) -> np.ndarray:
    """(inputs + 1, inputs + 1): what takes a 1 and the inputs to a 1 and inputs that are centred and nearly white."""
    means = moments[0, 1:] / moments[0, 0]
    covariances = moments[1:, 1:] / moments[0, 0] - np.outer(means, means)
    spreads = np.sqrt(np.maximum(np.diag(covariances), SMALLEST_SPREAD**2))
    variances, axes = np.linalg.eigh(covariances / np.outer(spreads, spreads))
    whitened = (axes / np.sqrt(WHITENING * variances + 1 - WHITENING)) @ axes.T / spreads
    return np.block([[np.ones((1, 1)), np.zeros((1, len(means)))], [-(whitened @ means)[:, None], whitened]])


@dataclass(frozen=True)
class Layout:
    """Policies are stored as NEAT's networks, so all that plays, combines, draws or exports those takes these too."""

    inputs: int
    outputs: int
    hidden: int
    is_continuous: bool
    recurrent: bool

    @cached_property
    def _linked(self) -> np.ndarray:
        """(outputs + hidden, 1 + inputs + hidden) whether each node reads the bias, each input and each hidden node."""
        linked = np.ones((self.outputs + self.hidden, 1 + self.inputs + self.hidden), bool)
        linked[self.outputs :, 1 + self.inputs :] = self.recurrent
        return linked

    def __len__(self) -> int:
        return int(self._linked.sum())

    def start(self, rng: np.random.Generator) -> np.ndarray:
        """A policy that does nothing, whose hidden nodes are random features."""
        weights = np.zeros(self._linked.shape)
        weights[self.outputs :, : 1 + self.inputs] = rng.normal(size=(self.hidden, 1 + self.inputs))
        return weights[self._linked] / np.sqrt(1 + self.inputs)

    @cached_property
    def _genome(self) -> tuple[np.ndarray, np.ndarray]:
        """Its genes, and where in a vector each one's weight is."""
        nodes, sources = np.nonzero(self._linked)
        genes = np.zeros(len(nodes), GENE)
        genes["source"] = sources + self.outputs * (sources > self.inputs)
        genes["target"], genes["enabled"] = self.inputs + 1 + nodes, True
        is_clamped = (sources == BIAS) & (self.is_continuous | (nodes >= self.outputs))
        genes["activation"] = np.where(is_clamped, CLAMPED, IDENTITY)
        order = gene_order(genes)
        return genes[order], order

    def members(self, vectors: np.ndarray, normalising: np.ndarray) -> NeatMembers:
        """The `normaliser` goes into the weights, so that policies from any time of a run take the same inputs."""
        weights = np.zeros((len(vectors), *self._linked.shape))
        weights[:, self._linked] = vectors
        if not self.is_continuous:  # their scale decides nothing alone, and must not decide a team's vote
            norms = np.linalg.norm(weights[:, : self.outputs], axis=(1, 2), keepdims=True)
            weights[:, : self.outputs] /= np.maximum(norms, 1e-12)
        weights[:, self.outputs :] *= SHARPNESS
        weights[..., : 1 + self.inputs] = weights[..., : 1 + self.inputs] @ normalising
        genome, order = self._genome
        genes = np.zeros((len(vectors), len(genome)), GENE)
        genes[:], genes["weight"] = genome, weights[:, self._linked][:, order]
        starts = np.arange(len(vectors) + 1) * len(genome)
        return NeatMembers(genes.ravel(), starts, (self.inputs, self.outputs), recurrent=self.recurrent)
