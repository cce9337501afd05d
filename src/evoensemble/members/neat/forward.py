"""The forward pass: of a whole population on blocks of rows, and of one network on one step of an episode.

A NEAT network is too sparse and irregular for matrix products, so it is vectorised across rows instead. A *block* is
`LANES` rows that go through a network together. Its `values` are a float32 array (slots, LANES), with a row for each
slot of the `Wiring` and a column, or *lane*, for each row of the table.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from evoensemble.members.neat.activations import IDENTITY, activate, exact
from evoensemble.members.neat.genes import BIAS
from evoensemble.members.neat.wiring import Wiring
from evoensemble.utils.compiled import kernel
from evoensemble.utils.fastmath import use_wide_vectors

LANES = 96
"""The rows of a block. Their sums fill 12 of AVX2's 16 registers."""
VECTOR = 16
"""The float32 values in the widest register, AVX-512's."""
FLOAT_BYTES = 4
CACHE_LINE_BYTES = 64
LARGEST_STATE = 1e30
"""A recurrent node that feeds itself is held here, short of infinity."""


def new_values(wiring: Wiring, count: int = 1) -> np.ndarray:
    """(count, slots, LANES) float32 zeros. They start on a cache line, so that no vector lies across two."""
    size = count * wiring.width * LANES
    padded = np.zeros(size + CACHE_LINE_BYTES // FLOAT_BYTES, np.float32)
    bytes_to_next_line = -padded.ctypes.data % CACHE_LINE_BYTES
    start = bytes_to_next_line // FLOAT_BYTES
    return padded[start : start + size].reshape(count, -1, LANES)


def sum_links_of(lanes: int) -> Any:
    """Make a function for kernels, `sum_links(values, slot, sources, weights, first, last)`.

    For `values` (slots, lanes), it sets `values[slot] = weights[first:last] @ values[sources[first:last]]`. With
    `weights` (links, lanes), each lane has its own. It is written in LLVM's own terms, because Numba would store the
    running sums in memory after every link. As explicit vectors they stay in registers.

    Parameters
    ----------
    lanes : int
        A multiple of `VECTOR`.
    """

    @intrinsic
    def sum_links(typing: Any, values: Any, slot: Any, sources: Any, weights: Any, first: Any, last: Any) -> Any:
        weights_type = weights

        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
            vector = ir.VectorType(ir.FloatType(), VECTOR)
            int64 = ir.IntType(64)
            vectors_per_slot = lanes // VECTOR
            # An array is passed on as the pointer to its data.
            values, slot, sources, weights, first, last = (
                context.make_array(kind)(context, builder, argument).data if isinstance(kind, types.Array) else argument
                for kind, argument in zip(signature.args, arguments, strict=True)
            )

            def pointers_into(array: Any, row: Any) -> list[Any]:
                """To each of the vectors that make up `array[row]`."""
                start = builder.gep(array, [builder.mul(builder.zext(row, int64), int64(lanes))])
                vectors = builder.bitcast(start, vector.as_pointer())
                return [builder.gep(vectors, [int64(i)]) for i in range(vectors_per_slot)]

            def broadcast(number: Any) -> Any:
                in_first_lane = builder.insert_element(vector(None), number, int64(0))
                all_from_first_lane = ir.VectorType(ir.IntType(32), VECTOR)(None)
                return builder.shuffle_vector(in_first_lane, in_first_lane, all_from_first_lane)

            def weights_of(link: Any) -> list[Any]:
                if weights_type.ndim == 2:
                    return [builder.load(pointer, align=FLOAT_BYTES) for pointer in pointers_into(weights, link)]
                return [broadcast(builder.load(builder.gep(weights, [link])))] * vectors_per_slot

            totals = [cgutils.alloca_once_value(builder, vector(None)) for _ in range(vectors_per_slot)]  # zeros
            with cgutils.for_range(builder, last, start=first) as link:
                link_weights = weights_of(link.index)
                source = builder.load(builder.gep(sources, [link.index]))
                for total, weight, pointer in zip(totals, link_weights, pointers_into(values, source), strict=True):
                    # "contract" lets the product and the sum become one fused instruction.
                    term = builder.fmul(weight, builder.load(pointer, align=FLOAT_BYTES), flags=["contract"])
                    builder.store(builder.fadd(builder.load(total), term, flags=["contract"]), total)
            for total, pointer in zip(totals, pointers_into(values, slot), strict=True):
                builder.store(builder.load(total), pointer, align=FLOAT_BYTES)

        return types.void(values, types.int32, sources, weights, types.int64, types.int64), generate

    return sum_links


_sum_links = sum_links_of(LANES)


@kernel(inline="always")
def sum_node(wiring: Wiring, node: int, values: np.ndarray) -> None:
    """Put the weighted sum of a node's inputs into its slot of a block's `values`."""
    first = wiring.link_starts[node]
    last = wiring.link_starts[node + 1]
    _sum_links(values, wiring.slots[node], wiring.sources, wiring.weights, first, last)


@kernel(inline="always")
def forward_block(wiring: Wiring, genome: int, values: np.ndarray) -> None:
    """Run one network on a block, whose `values` already hold the constant and the inputs."""
    for node in range(wiring.node_starts[genome], wiring.node_starts[genome + 1]):
        sum_node(wiring, node, values)
        activate(wiring.activations[node], values[wiring.slots[node]], LANES)


@kernel(_nrt=False)
def forward(wiring: Wiring, features: np.ndarray, values: np.ndarray, first: int, last: int, out: np.ndarray) -> None:
    """Run every network on a range of blocks.

    Parameters
    ----------
    wiring : Wiring
    features : ndarray of shape (rows, inputs)
    values : ndarray of shape (slots, LANES)
        Scratch space, from `new_values`.
    first, last : int
        The range of blocks. The table's last block may be partly empty.
    out : ndarray of shape (genomes, outputs, rows)
        Filled for the rows of those blocks.
    """
    use_wide_vectors()
    for lane in range(LANES):
        values[BIAS, lane] = 1
    for start in range(first * LANES, last * LANES, LANES):
        used_lanes = min(LANES, len(features) - start)
        for lane in range(used_lanes):
            for column in range(wiring.inputs):
                values[1 + column, lane] = features[start + lane, column]
        for genome in range(len(out)):
            forward_block(wiring, genome, values)
            for output in range(wiring.outputs):
                result = values[wiring.inputs + 1 + output]
                destination = out[genome, output, start:]
                for lane in range(used_lanes):
                    destination[lane] = result[lane]


@kernel(inline="always")
def _node_value(wiring: Wiring, node: int, values: np.ndarray) -> float:
    total = np.float32(0)
    # Unsigned indices spare Numba its test for negative ones.
    for link in range(np.uint64(wiring.link_starts[node]), np.uint64(wiring.link_starts[node + 1])):
        total += wiring.weights[link] * values[wiring.sources[link]]
    activation = wiring.activations[node]
    return np.float64(total) if activation == IDENTITY else exact(activation, np.float64(total))


@kernel(inline="always")
def step_forward(wiring: Wiring, genome: int, values: np.ndarray) -> None:
    """Run one feed-forward network on one observation. `values` (slots,) already hold the constant and the inputs."""
    for node in range(wiring.node_starts[genome], wiring.node_starts[genome + 1]):
        values[wiring.slots[node]] = _node_value(wiring, node, values)


@kernel(inline="always")
def step_recurrent(wiring: Wiring, genome: int, values: np.ndarray, memory: np.ndarray, row: int) -> None:
    """As `step_forward`, for a recurrent network, in which each node reads what the nodes held a step ago.

    `memory[row]` (nodes,) holds those values, with the outputs first, and is moved on by one step.
    """
    first = wiring.node_starts[genome]
    last = wiring.node_starts[genome + 1]
    for node in range(first, last):
        values[wiring.slots[node]] = memory[row, node - first]
    for node in range(first, last):
        first_link = wiring.link_starts[node]
        last_link = wiring.link_starts[node + 1] - 1
        if last_link >= first_link and wiring.sources[last_link] != BIAS:
            memory[row, node - first] = min(max(_node_value(wiring, node, values), -LARGEST_STATE), LARGEST_STATE)
        else:  # neat-python leaves a node that has only a bias at 0
            memory[row, node - first] = 0.0
    for node in range(first, last):
        values[wiring.slots[node]] = memory[row, node - first]


@kernel
def unroll(wiring: Wiring, features: np.ndarray, out: np.ndarray) -> None:
    """Fill `out` (genomes, outputs, steps) by running recurrent networks on one episode's (steps, inputs)."""
    values = np.ones(wiring.width, np.float32)
    for genome in range(len(out)):
        memory = np.zeros((1, wiring.width), np.float32)
        for step in range(len(features)):
            for column in range(wiring.inputs):
                values[1 + column] = features[step, column]
            step_recurrent(wiring, genome, values, memory, 0)
            for output in range(wiring.outputs):
                out[genome, output, step] = memory[0, output]
