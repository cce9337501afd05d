"""NEAT networks as members of a pool."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from evoensemble.data.rows import Rows
from evoensemble.members.neat import activations
from evoensemble.members.neat.distances import distances
from evoensemble.members.neat.forward import LANES, forward, new_values, unroll
from evoensemble.members.neat.genes import BIAS, GENE, gather
from evoensemble.members.neat.summing import Refit, trained_together
from evoensemble.members.neat.wiring import Wiring, wire
from evoensemble.metrics.votes import Vote
from evoensemble.utils.parallel import share

BLOCKS_PER_THREAD = 4


@dataclass(frozen=True)
class NeatMembers:
    genes: np.ndarray
    starts: np.ndarray
    """(members + 1,) where each genome begins."""
    shape: tuple[int, int]
    """The numbers of inputs and outputs."""
    vote: Vote = "sum"
    coefficients: tuple[float, float, float] = (1.0, 1.0, 0.5)
    normalise: bool = False
    refit: Refit | None = None
    """For the members of a growing team, if those that are chosen are to be trained together."""
    recurrent: bool = False
    """Whether nodes read the values of the step before, as in neat-python's `RecurrentNetwork`."""
    kind = "neat"

    def __len__(self) -> int:
        return len(self.starts) - 1

    def genome(self, position: int) -> np.ndarray:
        return self.genes[self.starts[position] : self.starts[position + 1]]

    @cached_property
    def wiring(self) -> Wiring:
        return wire(self.genes, self.starts, *self.shape, self.recurrent)

    def outputs(self, features: np.ndarray, numbers: np.ndarray | None = None, threads: int = 1) -> np.ndarray:
        """To recurrent networks, the rows are the steps of one episode."""
        features, wiring = np.ascontiguousarray(features, np.float32), self.wiring
        if features.shape[1] != wiring.inputs:
            raise ValueError(f"These networks have {wiring.inputs} inputs, and the rows have {features.shape[1]}.")
        out, blocks = np.empty((len(self), wiring.outputs, len(features)), np.float32), -(-len(features) // LANES)
        if self.recurrent:
            unroll(wiring, features, out)
            return out
        threads = min(threads, blocks // BLOCKS_PER_THREAD)
        share(lambda first, last: forward(wiring, features, new_values(wiring)[0], first, last, out), blocks, threads)
        return out

    def distances(self, others: Self | None = None) -> np.ndarray:
        """(others, members) from each of `others`, which are by default these very members."""
        ones = self if others is None else others
        return distances(ones.genes, ones.starts, self.genes, self.starts, self.coefficients, self.normalise)

    def sizes(self) -> dict[str, float]:
        """The mean numbers of hidden nodes and of enabled connections."""
        wiring = self.wiring
        nodes, connections = len(wiring.slots) / len(self), np.count_nonzero(wiring.sources) / len(self)
        return {"mean_hidden_nodes": nodes - wiring.outputs, "mean_connections": connections}

    def refitted(self, rows: Rows, rng: np.random.Generator, threads: int = 1) -> Self:
        if self.refit is None:
            return self
        return replace(
            self, genes=trained_together(self.genes, self.starts, self.shape, rows, self.refit, rng), refit=None
        )

    def take(self, positions: np.ndarray) -> Self:
        genes, starts = gather(self.genes, self.starts, np.arange(len(self))[positions])
        return replace(self, genes=genes, starts=starts)

    def join(self, other: Self) -> Self:
        genes = np.concatenate([self.genes.view(np.uint8), other.genes.view(np.uint8)]).view(GENE)
        return replace(self, genes=genes, starts=np.concatenate([self.starts, self.starts[-1] + other.starts[1:]]))

    def content(self) -> dict[str, Any]:
        plain = {name: getattr(self, name) for name in ("starts", "shape", "vote", "coefficients", "normalise")}
        plain |= {name: getattr(self, name) for name in ("refit", "recurrent") if getattr(self, name)}
        return plain | {"genes": {name: self.genes[name].copy() for name in GENE.names or ()}}

    @classmethod
    def from_content(cls, content: dict[str, Any]) -> Self:
        genes = np.zeros(len(content["genes"]["source"]), GENE)
        for name in GENE.names or ():
            genes[name] = content["genes"][name]
        (inputs, outputs), coefficients = content["shape"], tuple(content["coefficients"])
        members = cls(genes, content["starts"], (inputs, outputs), content["vote"], coefficients, content["normalise"])
        members = replace(members, recurrent="recurrent" in content)
        members.check()
        return replace(members, refit=Refit(*content["refit"])) if "refit" in content else members

    def check(self) -> None:
        """Kernels trust their indices, so genes that come from outside are checked first."""
        (inputs, outputs), genes, lengths = self.shape, self.genes, np.diff(self.starts)
        if min(inputs, outputs, lengths.min()) < 1 or self.starts[0] != 0 or self.starts[-1] != len(genes):
            raise ValueError("the genomes' bounds do not fit their genes")
        source, target = genes["source"], genes["target"]
        if min(source.min(), target.min()) < 0 or genes["activation"].max() >= len(activations.NAMES):
            raise ValueError("a gene is out of range")
        # With its genome's position in the high bits, a node's number is unique and all of them are in order.
        genome, is_node = np.repeat(np.arange(len(self), dtype=np.int64) << 32, lengths), source == BIAS
        newest, places = genome + np.maximum(source, target), is_node.cumsum() - 1
        nodes, firsts = newest[is_node], places[self.starts[:-1], None] + np.arange(outputs)
        in_order = is_node[self.starts[:-1]].all() and (np.diff(nodes) > 0).all() and (nodes[places] == newest).all()
        wanted = genome[self.starts[:-1], None] + inputs + 1 + np.arange(outputs)
        if not in_order or (nodes.take(firsts, mode="clip") != wanted).any():
            raise ValueError("a genome's genes are out of order")
        ends = np.concatenate([genome + target, (genome + source)[source > inputs]])
        if (nodes[nodes.searchsorted(ends)] != ends).any():
            raise ValueError("a connection has no node")
        _ = self.wiring  # which refuses a cycle
