"""A layered network's product, against NumPy's."""

import numpy as np
import pytest

from evoensemble.members.mlp import forward


@pytest.mark.parametrize(("inputs", "units"), [(1, 1), (7, 32), (33, 40), (130, 96)])
def test_the_product_is_numpys_and_the_same_for_a_row_in_any_place(inputs, units):
    rng = np.random.default_rng(units)
    values = rng.standard_normal((3 * forward.TILE_ROWS, inputs), np.float32)
    values[-3] = values[0]
    weights = rng.standard_normal((inputs, units), np.float32)
    padded = forward.in_whole_tiles(weights)
    out = np.full((len(values), padded.shape[1]), np.nan, np.float32)
    forward.multiply(values, padded, out)
    np.testing.assert_allclose(out[:, :units], values.astype(np.float64) @ weights, atol=1e-4)
    np.testing.assert_array_equal(out[-3], out[0])
