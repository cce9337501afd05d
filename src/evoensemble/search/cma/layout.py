"""From a vector of numbers to a policy: a linear path from inputs to outputs, and a hidden layer beside it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from evoensemble.members.neat.activations import CLAMPED, IDENTITY
from evoensemble.members.neat.genes import BIAS, GENE, gene_order
from evoensemble.members.neat.members import NeatMembers

SMALLEST_SPREAD = 0.01
"""Of an input, which the task has standardised already. It keeps a constant input from being divided by 0."""
SMALLEST_NORM = 1e-12
"""Of the output weights, which are all 0 at the start of a run."""
SHARPNESS = 2.5
"""Multiplies the sums of hidden nodes. Control needs switches, which gentle features cannot make."""
WHITENING = 0.8
"""How far inputs are decorrelated. All the way would blow up the directions that hold only noise."""


def whitening_matrix(moments: np.ndarray) -> np.ndarray:
    """Find the affine map that centres the inputs, and nearly whitens them.

    Parameters
    ----------
    moments : ndarray of shape (1 + inputs, 1 + inputs)
        The sum over observations of `outer(x, x)`, where `x` is a 1 followed by the inputs.

    Returns
    -------
    ndarray of shape (1 + inputs, 1 + inputs)
        Its product with `x` is a 1 followed by the whitened inputs.
    """
    count = moments[0, 0]
    means = moments[0, 1:] / count
    covariances = moments[1:, 1:] / count - np.outer(means, means)
    spreads = np.sqrt(np.maximum(np.diag(covariances), SMALLEST_SPREAD**2))
    correlations = covariances / np.outer(spreads, spreads)

    # ZCA whitening, with the correlations shrunk towards the identity.
    variances, axes = np.linalg.eigh(correlations)
    shrunk_variances = WHITENING * variances + 1 - WHITENING
    linear_part = (axes / np.sqrt(shrunk_variances)) @ axes.T / spreads

    matrix = np.eye(len(moments))
    matrix[1:, 0] = -(linear_part @ means)
    matrix[1:, 1:] = linear_part
    return matrix


@dataclass(frozen=True, kw_only=True)
class PolicyLayout:
    """Which weight of a policy each number of a vector is. Its length is that of a vector.

    The weights form a matrix. Its rows are the outputs and then the hidden nodes. Its columns are what they read: the
    bias, the inputs, and then the hidden nodes. A vector holds the entries that are links, row by row.

    Policies are stored as NEAT's networks, so all that plays, combines, draws or exports those takes these too.

    Attributes
    ----------
    inputs, outputs, hidden : int
        Numbers of nodes. With no hidden nodes, the policy is linear.
    is_continuous : bool
        Whether the outputs are a continuous action, and so are clamped to between −1 and 1.
    recurrent : bool
        Whether the hidden nodes read each other's last values.
    """

    inputs: int
    outputs: int
    hidden: int
    is_continuous: bool
    recurrent: bool

    def __len__(self) -> int:
        return int(self._is_link.sum())

    @cached_property
    def _is_link(self) -> np.ndarray:
        """(outputs + hidden, 1 + inputs + hidden) which entries of the matrix of weights are used."""
        is_link = np.ones((self.outputs + self.hidden, 1 + self.inputs + self.hidden), bool)
        is_link[self.outputs :, 1 + self.inputs :] = self.recurrent
        return is_link

    def initial_vector(self, rng: np.random.Generator) -> np.ndarray:
        """(weights,) a policy that does nothing, and whose hidden nodes are random features."""
        fan_in = 1 + self.inputs
        weights = np.zeros(self._is_link.shape)
        weights[self.outputs :, :fan_in] = rng.normal(size=(self.hidden, fan_in))
        return weights[self._is_link] / np.sqrt(fan_in)

    @cached_property
    def _genome(self) -> tuple[np.ndarray, np.ndarray]:
        """The genes that all of these policies share, without weights, and where in a vector each one's weight is."""
        rows, columns = np.nonzero(self._is_link)
        genes = np.zeros(len(rows), GENE)
        # NEAT numbers the bias, the inputs, the outputs, and then the hidden nodes. The columns skip the outputs.
        reads_hidden_node = columns > self.inputs
        genes["source"] = np.where(reads_hidden_node, columns + self.outputs, columns)
        genes["target"] = 1 + self.inputs + rows
        genes["enabled"] = True
        # A node's activation is kept on the gene of its bias.
        is_hidden_node = rows >= self.outputs
        is_clamped = (columns == BIAS) & (is_hidden_node | self.is_continuous)
        genes["activation"] = np.where(is_clamped, CLAMPED, IDENTITY)
        order = gene_order(genes)
        return genes[order], order

    def members(self, vectors: np.ndarray, whitening: np.ndarray) -> NeatMembers:
        """Turn vectors into networks.

        Parameters
        ----------
        vectors : ndarray of shape (policies, weights)
        whitening : ndarray of shape (1 + inputs, 1 + inputs)
            From `whitening_matrix`. It is folded into the weights, so that policies from any time of a run take the
            same inputs.
        """
        count = len(vectors)
        weights = np.zeros((count, *self._is_link.shape))
        weights[:, self._is_link] = vectors
        if not self.is_continuous:
            # The scale of the outputs does not change a policy's own action, and must not decide an ensemble's vote.
            norms = np.linalg.norm(weights[:, : self.outputs], axis=(1, 2), keepdims=True)
            weights[:, : self.outputs] /= np.maximum(norms, SMALLEST_NORM)
        weights[:, self.outputs :] *= SHARPNESS
        weights[..., : 1 + self.inputs] = weights[..., : 1 + self.inputs] @ whitening

        genome, order = self._genome
        genes = np.zeros((count, len(genome)), GENE)
        genes[:] = genome
        genes["weight"] = weights[:, self._is_link][:, order]
        starts = np.arange(count + 1) * len(genome)
        return NeatMembers(genes.ravel(), starts, (self.inputs, self.outputs), recurrent=self.recurrent)
