"""How much a network would lower an ensemble's loss if it were added to the sum, and how to train it to gain more.

As in gradient boosting (Chen and Guestrin, 2016), the loss is replaced by its second-order expansion. Let g be the
negative gradient and h the hessian of each row's loss by the ensemble's sum, and let o be one of the network's
outputs. That output would be added as `scale * o + bias`, and at best::

    centre = Σ h·o / Σ h
    scale = Σ g·(o − centre) / (Σ h·(o − centre)² + ridge)
    gain = scale · Σ g·(o − centre)

So all that matters of a network is three sums over the rows, its *moments*: Σ g·o, Σ h·o and Σ h·o².
"""

import numpy as np

from evoensemble.members.neat.backward import ERRORS, VALUES, load_rows, pass_back, pass_forward
from evoensemble.members.neat.forward import LANES, forward_block
from evoensemble.members.neat.wiring import Wiring
from evoensemble.utils.compiled import kernel
from evoensemble.utils.fastmath import F, use_wide_vectors

# Sums start from these, so that nothing is divided by zero.
TINY_HESSIAN = 1e-20
TINY_SQUARED_NORM = 1e-30


@kernel(inline="always")
def _moments(output: np.ndarray, g: np.ndarray, h: np.ndarray) -> tuple[F, F, F]:
    """Σ g·o, Σ h·o and Σ h·o² over one block."""
    sum_go = F(0)
    sum_ho = F(0)
    sum_hoo = F(0)
    for lane in range(LANES):
        sum_go += g[lane] * output[lane]
        sum_ho += h[lane] * output[lane]
        sum_hoo += h[lane] * output[lane] * output[lane]
    return sum_go, sum_ho, sum_hoo


@kernel(_nrt=False)
def add_moments(
    wiring: Wiring,
    genomes: tuple[int, int],
    features: np.ndarray,
    rows: np.ndarray,
    negative_gradients: np.ndarray,
    hessians: np.ndarray,
    values: np.ndarray,
    out: np.ndarray,
) -> None:
    """Add up the moments of a range of networks on a sample of rows.

    Parameters
    ----------
    wiring : Wiring
    genomes : tuple of (int, int)
        The start and the end of the range.
    features : ndarray of shape (rows, inputs)
    rows : ndarray of shape (sample,)
        Positions in `features`: a multiple of LANES of them.
    negative_gradients, hessians : ndarray of shape (outputs, sample)
    values : ndarray of shape (slots, LANES)
        Scratch space, from `new_values`.
    out : ndarray of shape (genomes, outputs, 3)
        Σ g·o, Σ h·o and Σ h·o² are added to it.
    """
    use_wide_vectors()
    for start in range(0, len(rows), LANES):
        load_rows(features, rows[start:], values)
        for genome in range(genomes[0], genomes[1]):
            forward_block(wiring, genome, values)
            for output in range(wiring.outputs):
                g = negative_gradients[output, start:]
                h = hessians[output, start:]
                sum_go, sum_ho, sum_hoo = _moments(values[wiring.inputs + 1 + output], g, h)
                out[genome, output, 0] += sum_go
                out[genome, output, 1] += sum_ho
                out[genome, output, 2] += sum_hoo


@kernel(_nrt=False, forceinline=True)
def add_gain_gradient(
    wiring: Wiring,
    genome: int,
    negative_gradients: np.ndarray,
    hessians: np.ndarray,
    ridge: float,
    work: np.ndarray,
    gradient: np.ndarray,
) -> None:
    """Add to `gradient` (links,) half the gradient of one network's gain on the block in `work`.

    `negative_gradients` and `hessians` are (outputs, LANES), for the rows of that block.
    """
    use_wide_vectors()
    pass_forward(wiring, genome, work)
    for output in range(wiring.outputs):
        values = work[VALUES, wiring.inputs + 1 + output]
        errors = work[ERRORS, wiring.inputs + 1 + output]
        g = negative_gradients[output]
        h = hessians[output]
        sum_go, sum_ho, sum_hoo = _moments(values, g, h)
        sum_g = F(0)
        sum_h = F(TINY_HESSIAN)
        for lane in range(LANES):
            sum_g += g[lane]
            sum_h += h[lane]
        centre = sum_ho / sum_h
        scale = (sum_go - centre * sum_g) / (max(sum_hoo - centre * sum_ho, F(0)) + F(ridge))
        shift = sum_g / sum_h
        # In the brackets is what would be left of g, once the output has been added at its best scale and bias.
        for lane in range(LANES):
            errors[lane] = scale * (g[lane] - h[lane] * (shift + scale * (values[lane] - centre)))
    pass_back(wiring, genome, work, gradient)


@kernel
def ascend(
    wiring: Wiring,
    genomes: np.ndarray,
    features: np.ndarray,
    rows: np.ndarray,
    negative_gradients: np.ndarray,
    hessians: np.ndarray,
    ridge: float,
    rate: float,
    work: np.ndarray,
) -> None:
    """Train some networks by gradient ascent on their gains, a step for each block. This changes `wiring.weights`.

    Parameters
    ----------
    wiring : Wiring
    genomes : ndarray of int
        The positions of the networks to train.
    features, rows, negative_gradients, hessians : ndarray
        As for `add_moments`.
    ridge : float
        The penalty on the squared scale of an output.
    rate : float
        The length of each step. Gains have no fixed scale, so a gradient gives only the direction.
    work : ndarray of shape (3, slots, LANES)
        Scratch space, as in `backward`.
    """
    gradient = np.zeros(len(wiring.weights), np.float32)
    for start in range(0, len(rows), LANES):
        load_rows(features, rows[start:], work[VALUES])
        # Copies are contiguous, which lets the loops over them vectorise.
        g = negative_gradients[:, start : start + LANES].copy()
        h = hessians[:, start : start + LANES].copy()
        for genome in genomes:
            add_gain_gradient(wiring, genome, g, h, ridge, work, gradient)
            first_link = wiring.link_starts[wiring.node_starts[genome]]
            end_link = wiring.link_starts[wiring.node_starts[genome + 1]]
            squared_norm = TINY_SQUARED_NORM
            for link in range(first_link, end_link):
                squared_norm += gradient[link] ** 2
            for link in range(first_link, end_link):
                wiring.weights[link] += rate / np.sqrt(squared_norm) * gradient[link]
                gradient[link] = 0
