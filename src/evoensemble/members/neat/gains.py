"""How far genomes would lower a team's loss, and gradient steps that raise that gain.

`slopes` and `curvatures` (outputs, rows) are minus the first, and the second, derivative of the loss by the team's sum.
"""

import numpy as np

from evoensemble.members.neat.activations import activate
from evoensemble.members.neat.backward import load_rows, pass_back, pass_forward
from evoensemble.members.neat.forward import LANES, sum_node
from evoensemble.members.neat.wiring import Wiring
from evoensemble.utils.compiled import kernel
from evoensemble.utils.fastmath import F, use_wide_vectors


@kernel(inline="always")
def _moments(output: np.ndarray, slopes: np.ndarray, curvatures: np.ndarray) -> tuple[F, F, F]:
    along = first = second = F(0)
    for i in range(LANES):
        along += slopes[i] * output[i]
        first += curvatures[i] * output[i]
        second += curvatures[i] * output[i] * output[i]
    return along, first, second


@kernel(_nrt=False)
def add_moments(
    wiring: Wiring,
    genomes: tuple[int, int],
    features: np.ndarray,
    rows: np.ndarray,
    slopes: np.ndarray,
    curvatures: np.ndarray,
    values: np.ndarray,
    out: np.ndarray,
) -> None:
    """Add Σ g·o, Σ h·o and Σ h·o² over `rows`, in whole blocks, to a range of `out` (genomes, outputs, 3)."""
    use_wide_vectors()
    for start in range(0, len(rows), LANES):
        load_rows(features, rows[start:], values)
        for genome in range(genomes[0], genomes[1]):
            for node in range(wiring.node_starts[genome], wiring.node_starts[genome + 1]):
                sum_node(wiring, node, values)
                activate(wiring.activations[node], values[wiring.slots[node]], LANES)
            for c in range(wiring.outputs):
                along, first, second = _moments(values[wiring.inputs + 1 + c], slopes[c, start:], curvatures[c, start:])
                out[genome, c, 0] += along
                out[genome, c, 1] += first
                out[genome, c, 2] += second


@kernel(_nrt=False, forceinline=True)
def add_gain_gradient(
    wiring: Wiring,
    genome: int,
    slopes: np.ndarray,
    curvatures: np.ndarray,
    ridge: float,
    work: np.ndarray,
    gradient: np.ndarray,
) -> None:
    """Add to `gradient` (links,) half that of the gain on the LANES rows in `work`."""
    use_wide_vectors()
    pass_forward(wiring, genome, work)
    for c in range(wiring.outputs):
        output, error, g, h = work[0, wiring.inputs + 1 + c], work[2, wiring.inputs + 1 + c], slopes[c], curvatures[c]
        along, first, second = _moments(output, g, h)
        slope, curvature = F(0), F(1e-20)
        for i in range(LANES):
            slope += g[i]
            curvature += h[i]
        centre = first / curvature
        scale, shift = (along - centre * slope) / (max(second - centre * first, F(0)) + F(ridge)), slope / curvature
        for i in range(LANES):
            error[i] = scale * (g[i] - h[i] * (shift + scale * (output[i] - centre)))
    pass_back(wiring, genome, work, gradient)


@kernel
def ascend(
    wiring: Wiring,
    genomes: np.ndarray,
    features: np.ndarray,
    rows: np.ndarray,
    slopes: np.ndarray,
    curvatures: np.ndarray,
    ridge: float,
    rate: float,
    work: np.ndarray,
) -> None:
    """Move each genome's weights a distance of `rate` for each block of `rows`, since gains have no fixed scale."""
    gradient = np.zeros(len(wiring.weights), np.float32)
    for start in range(0, len(rows), LANES):
        load_rows(features, rows[start:], work[0])
        g, h = slopes[:, start : start + LANES].copy(), curvatures[:, start : start + LANES].copy()
        for genome in genomes:
            add_gain_gradient(wiring, genome, g, h, ridge, work, gradient)
            links = range(
                wiring.link_starts[wiring.node_starts[genome]], wiring.link_starts[wiring.node_starts[genome + 1]]
            )
            square = 1e-30
            for link in links:
                square += gradient[link] ** 2
            for link in links:
                wiring.weights[link] += rate / np.sqrt(square) * gradient[link]
                gradient[link] = 0
