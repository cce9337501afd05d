"""NEAT networks as members of a pool."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from evoensemble.data.rows import Rows
from evoensemble.members.neat import activations
from evoensemble.members.neat.distances import distances
from evoensemble.members.neat.forward import LANES, forward, new_values, unroll
from evoensemble.members.neat.genes import BIAS, GENE, concatenate_genes, gather
from evoensemble.members.neat.summing import Refit, trained_together, with_output_scales
from evoensemble.members.neat.wiring import Wiring, wire
from evoensemble.metrics.votes import Vote
from evoensemble.utils.parallel import share

FEWEST_BLOCKS_PER_THREAD = 4
GENE_FIELDS = GENE.names or ()
NODE_BITS = 32
"""The bits that a node's number takes."""


@dataclass(frozen=True)
class NeatMembers:
    """A population of NEAT networks. It follows the `Members` protocol.

    Attributes
    ----------
    genes : ndarray of GENE
        The genomes end to end, as the module `genes` describes.
    starts : ndarray of shape (members + 1,)
        Where each genome begins.
    shape : tuple of (int, int)
        The numbers of inputs and outputs.
    vote : Vote
        How an ensemble combines the outputs.
    coefficients : tuple of float
        The weights of excess genes, disjoint genes and weight differences in the compatibility distance.
    normalise : bool
        Whether that distance divides its counts of genes by the length of the longer genome.
    refit : Refit or None
        How `refitted` trains these networks together, if their outputs are summed and it is to train them at all.
    recurrent : bool
        Whether nodes read the values of the step before, as in neat-python's `RecurrentNetwork`.
    """

    genes: np.ndarray
    starts: np.ndarray
    shape: tuple[int, int]
    vote: Vote = "sum"
    coefficients: tuple[float, float, float] = (1.0, 1.0, 0.5)
    normalise: bool = False
    refit: Refit | None = None
    recurrent: bool = False
    kind = "neat"

    def __len__(self) -> int:
        return len(self.starts) - 1

    def genome(self, position: int) -> np.ndarray:
        """A view of one member's genes."""
        return self.genes[self.starts[position] : self.starts[position + 1]]

    @cached_property
    def wiring(self) -> Wiring:
        """The networks, rearranged for evaluation."""
        inputs, outputs = self.shape
        return wire(self.genes, self.starts, inputs, outputs, self.recurrent)

    def outputs(self, features: np.ndarray, row_ids: np.ndarray | None = None, threads: int = 1) -> np.ndarray:
        """(members, outputs, rows) for `features` (rows, inputs). To recurrent networks, the rows are one episode."""
        features = np.ascontiguousarray(features, np.float32)
        wiring = self.wiring
        if features.shape[1] != wiring.inputs:
            raise ValueError(f"These networks have {wiring.inputs} inputs, and the rows have {features.shape[1]}.")
        out = np.empty((len(self), wiring.outputs, len(features)), np.float32)
        if self.recurrent:
            unroll(wiring, features, out)
            return out

        def run_blocks(first: int, last: int) -> None:
            forward(wiring, features, new_values(wiring)[0], first, last, out)

        blocks = math.ceil(len(features) / LANES)
        share(run_blocks, blocks, min(threads, blocks // FEWEST_BLOCKS_PER_THREAD))
        return out

    def distances(self, others: Self | None = None) -> np.ndarray:
        """(others, members) compatibility distances. By default, the others are these same members."""
        if others is None:
            others = self
        return distances(others.genes, others.starts, self.genes, self.starts, self.coefficients, self.normalise)

    def sizes(self) -> dict[str, float]:
        """The mean numbers of hidden nodes and of enabled connections, not counting biases."""
        wiring = self.wiring
        return {
            "mean_hidden_nodes": len(wiring.slots) / len(self) - wiring.outputs,
            "mean_connections": np.count_nonzero(wiring.sources != BIAS) / len(self),
        }

    def refitted(self, rows: Rows, rng: np.random.Generator, threads: int = 1) -> Self:
        """The networks after they have been trained together on `rows`, if they have a `refit`."""
        if self.refit is None:
            return self
        genes = trained_together(self.genes, self.starts, self.shape, rows=rows, refit=self.refit, rng=rng)
        return replace(self, genes=genes, refit=None)

    def refitted_as_sum(self, weights: np.ndarray, rows: Rows, rng: np.random.Generator) -> Self:
        """`refitted` trains the networks' plain sum, so their `weights` (members,) go into their genes meanwhile."""
        if self.refit is None:
            return self
        refitted = self._with_outputs_scaled(weights).refitted(rows, rng)
        return refitted._with_outputs_scaled(1 / weights)

    def _with_outputs_scaled(self, scales: np.ndarray) -> Self:
        return replace(self, genes=with_output_scales(self.genes, self.starts, self.shape, scales))

    def take(self, positions: np.ndarray) -> Self:
        checked_positions = np.arange(len(self))[positions]  # NumPy checks the bounds, as the kernel does not
        genes, starts = gather(self.genes, self.starts, checked_positions)
        return replace(self, genes=genes, starts=starts)

    def join(self, other: Self) -> Self:
        genes = concatenate_genes([self.genes, other.genes])
        starts = np.concatenate([self.starts, self.starts[-1] + other.starts[1:]])
        return replace(self, genes=genes, starts=starts)

    def content(self) -> dict[str, Any]:
        content: dict[str, Any] = {
            "starts": self.starts,
            "shape": self.shape,
            "vote": self.vote,
            "coefficients": self.coefficients,
            "normalise": self.normalise,
        }
        if self.refit:
            content["refit"] = self.refit
        if self.recurrent:
            content["recurrent"] = self.recurrent
        content["genes"] = {field: self.genes[field].copy() for field in GENE_FIELDS}
        return content

    @classmethod
    def from_content(cls, content: dict[str, Any]) -> Self:
        genes = np.zeros(len(content["genes"]["source"]), GENE)
        for field in GENE_FIELDS:
            genes[field] = content["genes"][field]
        inputs, outputs = content["shape"]
        members = cls(
            genes=genes,
            starts=content["starts"],
            shape=(inputs, outputs),
            vote=content["vote"],
            coefficients=tuple(content["coefficients"]),
            normalise=content["normalise"],
            refit=Refit(*content["refit"]) if "refit" in content else None,
            recurrent="recurrent" in content,
        )
        members.check()
        return members

    def check(self) -> None:
        """Raise a ValueError unless the genes are well formed. Kernels trust their indices, so files need this."""
        self._check_ranges()
        self._check_nodes()
        _ = self.wiring  # which refuses a cycle

    def _check_ranges(self) -> None:
        has_empty_part = min(*self.shape, np.diff(self.starts).min()) < 1
        if has_empty_part or self.starts[0] != 0 or self.starts[-1] != len(self.genes):
            raise ValueError("the genomes' bounds do not fit their genes")
        lowest_node = min(self.genes["source"].min(), self.genes["target"].min())
        if lowest_node < 0 or self.genes["activation"].max() >= len(activations.NAMES):
            raise ValueError("a gene is out of range")

    def _check_nodes(self) -> None:
        """That each genome's nodes rise, from its outputs on, and that every connection comes after its two nodes."""
        inputs, outputs = self.shape
        source = self.genes["source"]
        target = self.genes["target"]
        first_genes = self.starts[:-1]
        is_bias_gene = source == BIAS

        # With its genome's position in the high bits, a node's number is unique, so all genomes are checked at once.
        prefix = np.repeat(np.arange(len(self), dtype=np.int64) << NODE_BITS, np.diff(self.starts))
        newer_end = prefix + np.maximum(source, target)
        nodes = newer_end[is_bias_gene]
        latest_node = is_bias_gene.cumsum() - 1  # for each gene, a position in `nodes`

        first_nodes = latest_node[first_genes, None] + np.arange(outputs)
        output_nodes = prefix[first_genes, None] + inputs + 1 + np.arange(outputs)
        is_in_order = (
            is_bias_gene[first_genes].all()
            and (np.diff(nodes) > 0).all()
            and (nodes[latest_node] == newer_end).all()
            and (nodes.take(first_nodes, mode="clip") == output_nodes).all()
        )
        if not is_in_order:
            raise ValueError("a genome's genes are out of order")

        ends = np.concatenate([prefix + target, (prefix + source)[source > inputs]])
        if (nodes[nodes.searchsorted(ends)] != ends).any():
            raise ValueError("a connection has no node")
