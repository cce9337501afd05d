"""The forward pass of a whole population."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from evoensemble.members.neat.activations import IDENTITY, activate, exact
from evoensemble.members.neat.wiring import Wiring
from evoensemble.utils.compiled import kernel
from evoensemble.utils.fastmath import use_wide_vectors

LANES = 96
"""Rows that go through a network together. Their sums fill 12 of AVX2's 16 registers."""
VECTOR, ALIGNMENT = 16, 64
LARGEST = 1e30
"""A loop that feeds itself is held here, short of infinity."""


def new_values(wiring: Wiring, count: int = 1) -> np.ndarray:
    """(count, slots, LANES) zeros that start on a cache line."""
    size = count * wiring.width * LANES
    spare = np.zeros(size + ALIGNMENT // 4, np.float32)
    skip = -spare.ctypes.data % ALIGNMENT // 4
    return spare[skip : skip + size].reshape(count, -1, LANES)


def sum_links_of(lanes: int) -> Any:
    """`values[slot] = weights[first:last] @ values[sources[first:last]]`, for `values` (slots, lanes).

    Numba would store the running sums after every link. Spelled as vectors, they stay in registers.
    """

    @intrinsic
    def sum_links(typing: Any, values: Any, slot: Any, sources: Any, weights: Any, first: Any, last: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
            rows, origins, factors = (
                context.make_array(signature.args[i])(context, builder, arguments[i]).data for i in (0, 2, 3)
            )
            vector, index = ir.VectorType(ir.FloatType(), VECTOR), ir.IntType(64)
            totals = [cgutils.alloca_once_value(builder, vector(None)) for _ in range(lanes // VECTOR)]

            def parts(number: Any) -> list[Any]:
                row = builder.gep(rows, [builder.mul(builder.zext(number, index), index(lanes))])
                return [builder.gep(builder.bitcast(row, vector.as_pointer()), [index(i)]) for i in range(len(totals))]

            with cgutils.for_range(builder, arguments[5], start=arguments[4]) as loop:
                weight, origin = (builder.load(builder.gep(array, [loop.index])) for array in (factors, origins))
                weight = builder.insert_element(vector(None), weight, index(0))
                weight = builder.shuffle_vector(weight, weight, ir.VectorType(ir.IntType(32), VECTOR)(None))
                for total, part in zip(totals, parts(origin), strict=True):
                    term = builder.fmul(weight, builder.load(part, align=4), flags=["contract"])
                    builder.store(builder.fadd(builder.load(total), term, flags=["contract"]), total)
            for total, part in zip(totals, parts(arguments[1]), strict=True):
                builder.store(builder.load(total), part, align=4)

        return types.void(values, types.int32, sources, weights, types.int64, types.int64), generate

    return sum_links


_sum_links = sum_links_of(LANES)


@kernel(inline="always")
def sum_node(wiring: Wiring, node: int, values: np.ndarray) -> None:
    first, last = wiring.link_starts[node], wiring.link_starts[node + 1]
    _sum_links(values, wiring.slots[node], wiring.sources, wiring.weights, first, last)


@kernel(_nrt=False)
def forward(wiring: Wiring, features: np.ndarray, values: np.ndarray, first: int, last: int, out: np.ndarray) -> None:
    """Fill blocks `first` to `last` of `out` (genomes, outputs, rows) from `features` (rows, inputs)."""
    use_wide_vectors()
    for i in range(LANES):
        values[0, i] = 1
    for start in range(first * LANES, last * LANES, LANES):
        rows = min(LANES, len(features) - start)
        for i in range(rows):
            for column in range(wiring.inputs):
                values[1 + column, i] = features[start + i, column]
        for genome in range(len(out)):
            for node in range(wiring.node_starts[genome], wiring.node_starts[genome + 1]):
                sum_node(wiring, node, values)
                activate(wiring.activations[node], values[wiring.slots[node]], LANES)
            for output in range(wiring.outputs):
                source, target = values[wiring.inputs + 1 + output], out[genome, output, start:]
                for i in range(rows):
                    target[i] = source[i]


@kernel(inline="always")
def _node_value(wiring: Wiring, node: int, values: np.ndarray) -> float:
    total = np.float32(0)
    for link in range(np.uint64(wiring.link_starts[node]), np.uint64(wiring.link_starts[node + 1])):
        total += wiring.weights[link] * values[wiring.sources[link]]
    activation = wiring.activations[node]
    return np.float64(total) if activation == IDENTITY else exact(activation, np.float64(total))


@kernel(inline="always")
def step_forward(wiring: Wiring, genome: int, values: np.ndarray) -> None:
    """Fill `values` (slots,) for the one observation that they start with."""
    for node in range(wiring.node_starts[genome], wiring.node_starts[genome + 1]):
        values[wiring.slots[node]] = _node_value(wiring, node, values)


@kernel(inline="always")
def step_recurrent(wiring: Wiring, genome: int, values: np.ndarray, memory: np.ndarray, row: int) -> None:
    """The same, where each node reads what the others held a step ago. That `row` of `memory` moves on by a step."""
    first, last = wiring.node_starts[genome], wiring.node_starts[genome + 1]
    for node in range(first, last):
        values[wiring.slots[node]] = memory[row, node - first]
    for node in range(first, last):
        start, end = wiring.link_starts[node], wiring.link_starts[node + 1]
        is_fed = end > start and wiring.sources[end - 1] != 0  # neat-python leaves a node with only a bias at 0
        memory[row, node - first] = min(max(_node_value(wiring, node, values), -LARGEST), LARGEST) if is_fed else 0.0
    for node in range(first, last):
        values[wiring.slots[node]] = memory[row, node - first]


@kernel
def unroll(wiring: Wiring, features: np.ndarray, out: np.ndarray) -> None:
    """Fill `out` (genomes, outputs, steps) from the `features` (steps, inputs) of one episode."""
    values = np.ones(wiring.width, np.float32)
    for genome in range(len(out)):
        memory = np.zeros((1, wiring.width), np.float32)
        for step in range(len(features)):
            for column in range(wiring.inputs):
                values[1 + column] = features[step, column]
            step_recurrent(wiring, genome, values, memory, 0)
            for output in range(wiring.outputs):
                out[genome, output, step] = memory[0, output]
