"""The losses against scikit-learn, finite differences and brute force."""

import numpy as np
import pytest
from scipy.special import softmax
from sklearn.metrics import log_loss, mean_absolute_error, mean_squared_error

from evoensemble.metrics.calibration import median_calibration, offsets_for_shares
from evoensemble.metrics.losses import ABSOLUTE_ERROR, LOG_LOSS, LOSSES, SQUARED_ERROR

ROWS = 51
EVERY_LOSS = pytest.mark.parametrize("loss", LOSSES.values(), ids=LOSSES)


def sample(loss):
    rng = np.random.default_rng(0)
    y = rng.integers(3, size=ROWS) if loss.is_classification else rng.exponential(size=ROWS)
    raw = rng.normal(size=(3 if loss.is_classification else 1, ROWS))
    return y, raw, rng.uniform(0.1, 3, ROWS)


def test_values_are_scikit_learns():
    y, raw, weights = sample(LOG_LOSS)
    assert LOG_LOSS(y, raw, weights) == pytest.approx(log_loss(y, softmax(raw, axis=0).T, sample_weight=weights))
    y, raw, weights = sample(SQUARED_ERROR)
    assert 2 * SQUARED_ERROR(y, raw, weights) == pytest.approx(mean_squared_error(y, raw[0], sample_weight=weights))
    assert ABSOLUTE_ERROR(y, raw, weights) == pytest.approx(mean_absolute_error(y, raw[0], sample_weight=weights))


@EVERY_LOSS
def test_derivatives_match_finite_differences(loss):
    y, raw, _ = sample(loss)
    gradients, hessians = loss.gradient_hessian(y, raw)
    size = 1e-4
    for output, step in enumerate(size * np.eye(len(raw))[..., None]):
        below, here, above = (loss.pointwise(y, raw + sign * step) for sign in (-1, 0, 1))
        np.testing.assert_allclose(gradients[output], (above - below) / (2 * size), atol=1e-6)
        if not loss.is_absolute:
            np.testing.assert_allclose(hessians[output], (above - 2 * here + below) / size**2, atol=1e-5)


@EVERY_LOSS
def test_no_constant_beats_the_intercept(loss):
    y, raw, weights = sample(loss)
    intercept = loss.intercept(y, len(raw), weights)

    def loss_at(constant):
        return loss(y, np.tile(constant[:, None], ROWS), weights)

    others = intercept + np.random.default_rng(1).normal(0, 0.1, (200, len(raw)))
    assert loss_at(intercept) < min(map(loss_at, others))


def test_median_calibration_finds_the_line_that_most_rows_lie_on():
    rng = np.random.default_rng(0)
    predictions = rng.normal(size=300)
    labels = 0.6 * predictions - 2 + 50 * (rng.random(300) < 0.2)
    factor, offsets = median_calibration(predictions, labels, None)
    assert [factor, *offsets] == pytest.approx([0.6, -2])


def test_offsets_give_the_shares_asked_for():
    logits = np.random.default_rng(0).normal(size=(200, 3))
    shares = np.array([0.7, 0.25, 0.05])
    offsets = offsets_for_shares(softmax(logits, axis=1), shares, np.full(200, 1 / 200))
    np.testing.assert_allclose(softmax(logits + offsets, axis=1).mean(axis=0), shares, atol=1e-6)
