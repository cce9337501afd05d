"""How far NEAT's inner loops are from the machine's limit, and whether they are vectorised."""

import re
from collections.abc import Iterator
from typing import Any

import numba
import numpy as np

from benchmarks.subjects import LARGE, grown, training_rows
from benchmarks.timing import Ratio, seconds
from evoensemble.members.neat.forward import forward
from evoensemble.metrics.batch import Ensembles, row_weights
from evoensemble.metrics.kernels import sum_losses
from evoensemble.metrics.losses import LOG_LOSS

SIDE = 1000
"""Of the matrices whose product gives the machine's rate."""
ENSEMBLES = 100
ENSEMBLE_SIZE = 10
REPEATS = 10
VECTOR_ARITHMETIC = re.compile(r"= f(?:add|mul) [a-z ]*<(\d+) x float>")


def vectorisation(kernel: Any) -> str:
    """The kernel must have been called. It is compiled anew, since Numba does not show code that it has loaded."""
    signature = kernel.signatures[0]
    fresh = numba.jit(signature, **kernel.targetoptions)(kernel.py_func)
    widths = [int(width) for width in VECTOR_ARITHMETIC.findall(fresh.inspect_llvm(signature))]
    return f"{kernel.__name__} has {len(widths)} vector sums and products, up to {max(widths, default=1)} floats wide."


def measure() -> Iterator[Ratio | str]:
    rows = training_rows(LARGE)
    members = grown(LARGE).members
    square = np.ones((SIDE, SIDE), np.float32)
    multiply_add_seconds = seconds(lambda: square @ square, repeats=5) / SIDE**3

    work = f"The forward pass on {LARGE}"
    ours = seconds(lambda: members.outputs(rows.features), REPEATS)
    features = np.ascontiguousarray(rows.features.T)
    dense = np.ones((len(members.wiring.weights) // len(features), len(features)), np.float32)
    yield Ratio(work, "a matrix product of the same arithmetic", ours, seconds(lambda: dense @ features, REPEATS))
    yield Ratio(work, "that arithmetic at a large product's rate", ours, multiply_add_seconds * dense.size * len(rows))

    work = f"The losses of {ENSEMBLES} ensembles of {ENSEMBLE_SIZE}"
    outputs = members.outputs(rows.features)
    chosen = np.random.default_rng(0).integers(len(members), size=(ENSEMBLES, ENSEMBLE_SIZE))
    weights = row_weights(rows.labels, False)
    ensembles = Ensembles(outputs, chosen, "sum", ENSEMBLE_SIZE)
    ours = seconds(lambda: ensembles.losses(rows.labels, weights, LOG_LOSS), REPEATS)
    votes = outputs.reshape(len(members), -1)[:ENSEMBLE_SIZE]
    product = seconds(lambda: square[:ENSEMBLES, :ENSEMBLE_SIZE] @ votes, REPEATS)
    yield Ratio(work, "a matrix product that only adds as many votes", ours, product)
    yield Ratio(work, "those additions at a large product's rate", ours, multiply_add_seconds * ENSEMBLES * votes.size)

    yield from map(vectorisation, (forward, sum_losses))
