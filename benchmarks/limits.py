"""How far the inner loops are from the machine's limit, whether they are vectorised, and what compiling costs."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator

import numpy as np

from benchmarks.subjects import LARGE, grown, training_rows
from benchmarks.timing import Ratio, seconds
from evoensemble.metrics.batch import Ensembles, row_weights
from evoensemble.metrics.losses import LOG_LOSS

INSPECT = """
import re, runpy
runpy.run_module("evoensemble.pipeline.precompile", run_name="__main__")
from evoensemble.metrics.kernels import sum_hits
from evoensemble.metrics.kernels import sum_losses
from evoensemble.members.neat.forward import forward
for kernel in (forward, sum_losses, sum_hits):
    code = kernel.inspect_llvm(kernel.signatures[0])
    widths = [int(width) for width in re.findall(r"= f(?:add|mul) [a-z ]*<(\\d+) x float>", code)]
    print(f"{kernel.__name__} has {len(widths)} vector sums and products, up to {max(widths, default=1)} floats wide.")
"""


def measure() -> Iterator[Ratio | str]:
    rows, members = training_rows(LARGE), grown(LARGE).members
    square = np.ones((1000, 1000), np.float32)
    peak = seconds(lambda: square @ square, 5) / 1e9  # for each multiply-add

    outputs, features = members.outputs(rows.features), np.ascontiguousarray(rows.features.T)
    dense = np.ones((len(members.wiring.weights) // len(features), len(features)), np.float32)
    ours, work = seconds(lambda: members.outputs(rows.features), 10), f"The forward pass on {LARGE}"
    yield Ratio(work, "a matrix product of the same arithmetic", ours, seconds(lambda: dense @ features, 10))
    yield Ratio(work, "that arithmetic at a large product's rate", ours, peak * dense.size * len(rows))

    teams, weights = np.random.default_rng(0).integers(100, size=(100, 10)), row_weights(rows.labels, False)
    ours = seconds(lambda: Ensembles(outputs, teams, "sum", 10).losses(rows.labels, weights, LOG_LOSS), 10)
    flat, work = outputs.reshape(100, -1), "The losses of 100 teams of 10"
    yield Ratio(
        work, "a matrix product that only adds as many votes", ours, seconds(lambda: square[:100, :10] @ flat[:10], 10)
    )
    yield Ratio(work, "those additions at a large product's rate", ours, peak * teams.size * flat.shape[1])

    with tempfile.TemporaryDirectory() as empty:
        cold = subprocess.run(
            [sys.executable, "-c", INSPECT],
            env=os.environ | {"NUMBA_CACHE_DIR": empty},
            capture_output=True,
            text=True,
            check=True,
        )
    yield from f"Compiling everything, with an empty cache: {cold.stdout}".splitlines()
