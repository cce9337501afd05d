"""A feature's gain: how far it would lower the loss of a model that lacks it. These are the search's kernels.

A feature puts each row in a *cell*: a bin of a formula's values, or a key's group. The rows are dealt into parts, and
each part is scored by the Newton step that the other parts set for its cell. So noise has a gain below 0.

`derivatives` is always (rows, outputs, 2): the gradient and the hessian of each row's loss.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from evoensemble.features.kinds import OPERATORS, Tree
from evoensemble.utils.compiled import kernel
from evoensemble.utils.fastmath import use_wide_vectors

MOST_NODES = 15
BINS = 16
"""For a formula's values. One more cell is for those that are missing."""
QUANTILE_ROWS = 128
"""The bins' edges come from the first so many rows, which must be in random order."""
PARTS = 5
ADD, SUBTRACT, MULTIPLY, DIVIDE, CONSTANT, END = range(-1, -7, -1)
"""The instructions of a program. Any other is the position of a column."""
INSTRUCTIONS = dict(zip(OPERATORS, (ADD, SUBTRACT, MULTIPLY, DIVIDE), strict=True))
HASH_FACTOR = 0x9E3779B97F4A7C15
"""2⁶⁴ over the golden ratio, for Fibonacci hashing."""


def programs_of(trees: Sequence[Tree]) -> tuple[np.ndarray, np.ndarray]:
    """The instructions and the constants of each tree, both (trees, MOST_NODES)."""
    programs = np.full((len(trees), MOST_NODES), END)
    constants = np.zeros(programs.shape)
    for row, tree in enumerate(trees):
        for position, token in enumerate(tree):
            if isinstance(token, float):
                programs[row, position] = CONSTANT
                constants[row, position] = token
            else:
                programs[row, position] = INSTRUCTIONS[token] if isinstance(token, str) else token
    return programs, constants


@kernel
def _run(program: np.ndarray, constants: np.ndarray, by_column: np.ndarray, stack: np.ndarray) -> None:
    """Leave the formula's values in `stack[0]`. `by_column` is (columns, rows), and `stack` is (depth, rows)."""
    use_wide_vectors()
    rows = by_column.shape[1]
    depth = 0
    for position in range(len(program)):
        instruction = program[position]
        if instruction == END:
            break
        if instruction >= 0 or instruction == CONSTANT:
            top = stack[depth]
            depth += 1
            if instruction == CONSTANT:
                top[:] = constants[position]
            else:
                column = by_column[instruction]
                for i in range(rows):
                    top[i] = column[i]
            continue
        depth -= 1
        left = stack[depth - 1]
        right = stack[depth]
        if instruction == ADD:
            for i in range(rows):
                left[i] += right[i]
        elif instruction == SUBTRACT:
            for i in range(rows):
                left[i] -= right[i]
        elif instruction == MULTIPLY:
            for i in range(rows):
                left[i] *= right[i]
        else:
            for i in range(rows):
                left[i] /= right[i]


@kernel
def bin_values(values: np.ndarray, cells: np.ndarray) -> float:
    """Fill `cells` (rows,) with each value's bin. Returns the range of the middle half of the values."""
    use_wide_vectors()
    sample = np.empty(QUANTILE_ROWS)
    count = 0
    for value in values[:QUANTILE_ROWS]:  # an insertion sort
        if not np.isnan(value):
            place = count
            while place and sample[place - 1] > value:
                sample[place] = sample[place - 1]
                place -= 1
            sample[place] = value
            count += 1
    if not count:
        cells[:] = BINS
        return 0.0
    for i in range(len(values)):
        cells[i] = BINS if np.isnan(values[i]) else 0
    for number in range(1, BINS):
        edge = sample[number * count // BINS]
        for i in range(len(values)):
            cells[i] += values[i] > edge
    return sample[3 * count // 4] - sample[count // 4]


@kernel
def number_keys(keys: np.ndarray, cells: np.ndarray) -> int:
    """Fill `cells` (rows,) with a number from 0 for each distinct key, by a hash table. Returns how many there are."""
    bits = int(np.log2(len(keys) + 1)) + 2
    first_rows = np.full(1 << bits, -1, np.int32)
    count = 0
    for i in range(len(keys)):
        slot = np.int64((np.uint64(keys[i]) * np.uint64(HASH_FACTOR)) >> np.uint64(64 - bits))
        while first_rows[slot] >= 0 and keys[first_rows[slot]] != keys[i]:
            slot = (slot + 1) & (len(first_rows) - 1)
        if first_rows[slot] < 0:
            first_rows[slot] = i
            cells[i] = count
            count += 1
        else:
            cells[i] = cells[first_rows[slot]]
    return count


@kernel
def cell_sums(cells: np.ndarray, count: int, parts: np.ndarray, derivatives: np.ndarray) -> np.ndarray:
    """(outputs, cells, PARTS, 2) the sums of the `derivatives`, for `count` cells."""
    sums = np.zeros((derivatives.shape[1], count, PARTS, 2), np.float32)
    for output in range(len(sums)):
        flat = sums[output].ravel()
        for i in range(len(cells)):
            place = np.uint64(2 * (cells[i] * PARTS + parts[i]))
            flat[place] += derivatives[i, output, 0]
            flat[place + np.uint64(1)] += derivatives[i, output, 1]
    return sums


@kernel
def gain_of_cells(cells: np.ndarray, count: int, parts: np.ndarray, derivatives: np.ndarray, ridge: float) -> float:
    """The fall in the summed loss, to second order. The `ridge` is added to each cell's hessian."""
    sums = cell_sums(cells, count, parts, derivatives)
    gain = 0.0
    for output in range(len(sums)):
        for cell in range(count):
            gradient = 0.0
            hessian = ridge
            for part in range(PARTS):
                gradient += sums[output, cell, part, 0]
                hessian += sums[output, cell, part, 1]
            for part in range(PARTS):
                own_gradient = sums[output, cell, part, 0]
                own_hessian = sums[output, cell, part, 1]
                step = (own_gradient - gradient) / (hessian - own_hessian)
                gain -= step * (own_gradient + own_hessian * step / 2)
    return gain


@kernel
def gains_of_formulas(
    programs: np.ndarray,
    constants: np.ndarray,
    by_column: np.ndarray,
    parts: np.ndarray,
    derivatives: np.ndarray,
    ridge: float,
) -> np.ndarray:
    """(formulas, 2) each one's gain, and the range of the middle half of its values."""
    stack = np.empty((MOST_NODES // 2 + 1, len(parts)))
    cells = np.empty(len(parts), np.int64)
    found = np.empty((len(programs), 2))
    count: Any = np.int64(BINS + 1)  # for a constant, Numba would compile `gain_of_cells` once more
    for number in range(len(programs)):
        _run(programs[number], constants[number], by_column, stack)
        found[number, 1] = bin_values(stack[0], cells)
        found[number, 0] = gain_of_cells(cells, count, parts, derivatives, ridge)
    return found
