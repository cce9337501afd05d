"""The calibration of prediction sets and of quantiles, against laws that are known."""

import math
from fractions import Fraction

import numpy as np
import pytest
from scipy import stats

from evoensemble.ensemble.combiners.vote import Combiner
from evoensemble.ensemble.intervals.sets import SetCalibration
from evoensemble.ensemble.selection.table import TableSelection
from evoensemble.members.sklearn.members import Predictions
from evoensemble.utils.errors import UserError
from tests.ensemble.test_conformal import AT_ZERO, NO_COLUMNS, of_errors

ALONE = Combiner(np.ones(1), "probabilities")


def selection_of(probabilities, labels):
    """`probabilities` are (members, rows, classes)."""
    outputs = np.ascontiguousarray(probabilities.transpose(0, 2, 1), np.float32)
    members = Predictions(tuple(map(str, range(len(outputs)))), outputs, np.arange(len(labels)))
    return TableSelection(members, outputs, labels, "log_loss", ballots="probabilities")


def drawn(count, rng, shares=(8, 1.5, 0.5)):
    """True probabilities, and labels drawn from them."""
    probabilities = rng.dirichlet(shares, count).astype(np.float32)
    return probabilities, rng.multinomial(1, probabilities / (1 + 1e-6)).argmax(axis=1)


def calibrated(probabilities, labels):
    return SetCalibration.fit(selection_of(probabilities[None], labels), ALONE, lambda part: ALONE)


@pytest.mark.parametrize("coverage", ["0.5", "0.8", "0.9", "0.95", "0.975", "0.999"])
def test_a_set_holds_the_classes_whose_conformal_p_value_is_large_enough(coverage):
    rng = np.random.default_rng(0)
    probabilities, labels = drawn(400, rng)
    new, _ = drawn(200, rng)
    sets = calibrated(probabilities, labels).sets(new, float(coverage))
    for label in range(3):
        scores = probabilities[labels == label, label]
        p_values = [Fraction(1 + int((scores <= score).sum()), 1 + len(scores)) for score in new[:, label]]
        assert sets[:, label].tolist() == [p_value > 1 - Fraction(coverage) for p_value in p_values]


def test_each_class_is_covered_however_rare():
    rng = np.random.default_rng(0)
    calibration = calibrated(*drawn(10_000, rng))
    new, labels = drawn(40_000, rng)
    sets = calibration.sets(new, 0.9)
    assert [sets[labels == label, label].mean() for label in range(3)] == pytest.approx([0.9] * 3, abs=0.03)


def test_a_coverage_between_the_stored_ones_is_rounded_up():
    probabilities, labels = drawn(1000, np.random.default_rng(0))
    calibration = calibrated(probabilities, labels)
    np.testing.assert_array_equal(calibration.sets(probabilities, 0.903), calibration.sets(probabilities, 0.91))
    assert calibration.sets(probabilities, 0.999999).all()


@pytest.mark.parametrize(("count", "is_always_in"), [(0, True), (8, True), (9, False)])
def test_a_class_with_too_few_rows_is_in_every_set(count, is_always_in):
    probabilities, _ = drawn(100, np.random.default_rng(0))
    labels = np.where(np.arange(100) < count, 2, np.arange(100) % 2)
    sets = calibrated(probabilities, labels).sets(np.array([[0.5, 0.5, 0.0]]), 0.9)
    assert sets[0, 2] == is_always_in


def test_the_luck_of_the_selected_member_does_not_shrink_the_sets():
    def luckiest(part):
        members = np.eye(len(part))
        return Combiner(members[part.losses(members).argmin()], "probabilities")

    rng = np.random.default_rng(0)
    cross_fitted = []
    optimistic = []
    for _ in range(100):
        selection = selection_of(rng.dirichlet([1, 1], (300, 38)), np.arange(38) % 2)
        chosen = luckiest(selection)
        new = rng.dirichlet([1, 1], 1000)
        cross_fitted.append(SetCalibration.fit(selection, chosen, luckiest).sets(new, 0.8))
        optimistic.append(SetCalibration.fit(selection, chosen, lambda part, same=chosen: same).sets(new, 0.8))
    assert np.mean(cross_fitted) == pytest.approx(0.8, abs=0.03)
    assert np.mean(optimistic) < 0.7


def test_quantiles_are_those_of_skewed_noise_in_the_order_asked():
    noise = stats.expon(loc=-1)
    calibration = of_errors(noise.rvs(8000, random_state=0))
    shares = [0.9, 0.1, 0.5, 0.55]
    np.testing.assert_allclose(calibration.quantiles(AT_ZERO, NO_COLUMNS, shares)[0], noise.ppf(shares), atol=0.06)


@pytest.mark.parametrize("count", [19, 40, 333, 900])
@pytest.mark.parametrize("noise", [stats.norm(), stats.expon(loc=-1)], ids=["symmetric", "skewed"])
def test_quantiles_never_cross_and_are_the_bounds_of_intervals(count, noise):
    calibration = of_errors(noise.rvs(count, random_state=0))
    lowest = 1 / (2 * (count + 1))
    assert (np.diff(calibration.quantiles(AT_ZERO, NO_COLUMNS, np.linspace(lowest, 1 - lowest, 301))) >= 0).all()
    for coverage in (0.6, 0.8, 0.9, 0.95):
        ends = calibration.quantiles(AT_ZERO, NO_COLUMNS, [(1 - coverage) / 2, (1 + coverage) / 2])
        np.testing.assert_array_equal(ends, calibration.bounds(AT_ZERO, NO_COLUMNS, coverage))


@pytest.mark.parametrize("quantiles", [[], [0, 0.5], [10, 90], [math.nan], "0.1", None])
def test_what_is_no_quantile_is_refused(quantiles):
    with pytest.raises(UserError, match="between 0 and 1"):
        of_errors(np.linspace(-1, 1, 30)).quantiles(AT_ZERO, NO_COLUMNS, quantiles)


def test_a_quantile_beyond_the_rows_is_refused_with_those_that_they_allow():
    calibration = of_errors(np.linspace(-1, 1, 30))
    with pytest.raises(UserError, match=r"30 rows, which allow those from 0\.0162 to 0\.9838"):
        calibration.quantiles(AT_ZERO, NO_COLUMNS, [0.01])
    np.testing.assert_array_equal(calibration.quantiles(AT_ZERO, NO_COLUMNS, [0.0162, 0.9838]), [[-1, 1]])
