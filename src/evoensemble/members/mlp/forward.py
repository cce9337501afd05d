"""The compiled loops with which a layered network predicts.

BLAS rounds a row's sums by its place in the batch, which a prediction must not depend on. Here every row is summed in
the same order, and about as fast.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from evoensemble.members.mlp.kernels import LARGEST_SCALED, SQUASH
from evoensemble.utils.compiled import FAST_MATH, kernel
from evoensemble.utils.fastmath import F, use_wide_vectors

TILE_ROWS = 8
TILE_UNITS = 32
"""A product is made in tiles of this shape, whose sums just fill half of AVX-512's registers."""


@kernel(fastmath=FAST_MATH | {"afn"})  # which allows a quick reciprocal root, good to float32's precision
def scale(features: np.ndarray, scaling: np.ndarray, out: np.ndarray) -> None:
    """Fill the first rows and columns of `out` as `kernels.scale_rows` does, with no mixup and no noise."""
    use_wide_vectors()
    for i in range(len(features)):
        for j in range(features.shape[1]):
            value = (features[i, j] - scaling[0, j]) * scaling[1, j]
            value = min(max(value, F(-LARGEST_SCALED)), F(LARGEST_SCALED))
            out[i, j] = value / np.sqrt(F(1) + value * value * F(SQUASH**-2))


@intrinsic
def _multiply_tile(typing: Any, values: Any, weights: Any, out: Any, first_row: Any, first_unit: Any) -> Any:
    """Fill one tile of `out`. It is written in LLVM's vectors, since Numba keeps no array of sums in registers.

    In NumPy, with `rows` and `units` as the tile's slices, it would be:

        for k in range(len(weights)):
            sums += values[rows, k, None] * weights[k, units]
        out[rows, units] = sums
    """
    vector = ir.VectorType(ir.FloatType(), TILE_UNITS)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        *matrices, first_row, first_unit = arguments
        array_type = signature.args[0]
        values, weights, out = (context.make_array(array_type)(context, builder, matrix) for matrix in matrices)
        rows = [builder.add(first_row, first_row.type(offset)) for offset in range(TILE_ROWS)]

        def address(matrix: Any, row: Any, column: Any) -> Any:
            return cgutils.get_item_pointer(context, builder, array_type, matrix, [row, column])

        def vector_address(matrix: Any, row: Any) -> Any:
            return builder.bitcast(address(matrix, row, first_unit), vector.as_pointer())

        def repeated(number: Any) -> Any:
            in_first_lane = builder.insert_element(vector(None), number, ir.IntType(32)(0))
            return builder.shuffle_vector(in_first_lane, vector(None), ir.VectorType(ir.IntType(32), TILE_UNITS)(None))

        sums = [cgutils.alloca_once_value(builder, vector(None)) for _ in rows]  # each starts as zeros
        with cgutils.for_range(builder, builder.extract_value(weights.shape, 0)) as loop:
            unit_weights = builder.load(vector_address(weights, loop.index), align=4)
            for row, total in zip(rows, sums, strict=True):
                value = repeated(builder.load(address(values, row, loop.index)))
                builder.store(builder.fadd(builder.load(total), builder.fmul(value, unit_weights)), total)
        for row, total in zip(rows, sums, strict=True):
            builder.store(builder.load(total), vector_address(out, row), align=4)
        return context.get_dummy_value()

    matrix = types.float32[:, ::1]
    return types.none(matrix, matrix, matrix, types.intp, types.intp), generate


@kernel(fastmath={"contract"})  # the order of a sum must stay as it is written
def multiply(values: np.ndarray, weights: np.ndarray, out: np.ndarray) -> None:
    """Fill `out` (rows, units) with `values[:, :inputs] @ weights` (inputs, units). It must be of whole tiles."""
    use_wide_vectors()
    for first_unit in range(0, out.shape[1], TILE_UNITS):
        for first_row in range(0, len(out), TILE_ROWS):
            _multiply_tile(values, weights, out, first_row, first_unit)


def in_whole_tiles(layer: np.ndarray) -> np.ndarray:
    """A `layer` (inputs + 1, units) with units of weight 0 added, up to a multiple of `TILE_UNITS`."""
    inputs, units = layer.shape
    if units % TILE_UNITS == 0:
        return layer
    padded = np.zeros((inputs, units + -units % TILE_UNITS), np.float32)
    padded[:, :units] = layer
    return padded
