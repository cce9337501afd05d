"""Prediction intervals, against noise whose law is known."""

import numpy as np
import pytest

from evoensemble.data.cv import Splitter
from evoensemble.ensemble.combiners.vote import Combiner
from evoensemble.ensemble.intervals.conformal import Calibration, Predicted, disagreement
from evoensemble.ensemble.selection.table import TableSelection
from evoensemble.members.sklearn.members import Predictions
from evoensemble.utils.errors import UserError
from tests.helpers import run

ALONE = Combiner(np.ones(1))
LEVELS = [12] + [0] * 9
NO_COLUMNS = np.zeros((1, 0))
AT_ZERO = Predicted(np.zeros(1), np.zeros(1))


def calibrated(predictions, labels, columns, times=None):
    outputs = predictions[None, None].astype(np.float32)
    members = Predictions(("only",), outputs, np.arange(len(labels)))
    selection = TableSelection(members, outputs, labels, "rmse", splitter=Splitter.for_labels(labels, times=times))
    return Calibration.fit(selection, ALONE, lambda part: ALONE, columns, LEVELS[: columns.shape[1]])


def of_errors(errors, times=None):
    return calibrated(np.zeros(len(errors)), errors, np.zeros((len(errors), 0)), times)


def sample(count, rng):
    """Predictions, and a category beside nine numbers, of which the last is often missing."""
    columns = np.column_stack([rng.integers(12, size=count), rng.normal(size=(count, 9))])
    columns[rng.random(count) < 0.2, -1] = np.nan
    return rng.normal(size=count), columns


@pytest.mark.parametrize(
    "is_noisy",
    [
        lambda predictions, columns: np.isin(columns[:, 0], [1, 6, 9]),
        lambda predictions, columns: columns[:, 3] > 0.8,
        lambda predictions, columns: np.abs(columns[:, 3]) < 0.3,
        lambda predictions, columns: np.isnan(columns[:, -1]),
        lambda predictions, columns: np.abs(predictions) > 1.2,
    ],
    ids=["category", "high number", "middling number", "missing number", "prediction"],
)
def test_noisy_and_quiet_rows_are_each_covered(is_noisy):
    rng = np.random.default_rng(0)
    predictions, columns = sample(11_000, rng)
    noisy = is_noisy(predictions, columns)
    labels = predictions + np.where(noisy, 1, 0.15) * rng.normal(size=len(noisy))
    calibration = calibrated(predictions[:2000], labels[:2000], columns[:2000])
    lower, upper = calibration.bounds(Predicted(predictions, np.zeros(len(labels))), columns, 0.9).T
    is_held = (lower <= labels) & (labels <= upper)
    assert 0.82 < is_held[noisy].mean() < 0.95
    assert 0.86 < is_held[~noisy].mean() < 0.95
    assert np.median((upper - lower)[~noisy]) < 1.25 * 2 * 1.645 * 0.15


@pytest.mark.parametrize("count", [15, 60, 600])
def test_uniform_noise_costs_no_width_beside_plain_split_conformal(count):
    ratios = []
    for rng in np.random.default_rng(0).spawn(30):
        predictions, columns = sample(count, rng)
        errors = rng.standard_t(5, count)
        calibration = calibrated(predictions, predictions + errors, columns)
        new_predictions, new_columns = sample(200, rng)
        widths = np.diff(calibration.bounds(Predicted(new_predictions, np.zeros(200)), new_columns, 0.9))
        plain = 2 * np.sort(np.abs(errors))[int(np.ceil(0.9 * (count + 1))) - 1]
        ratios.append(widths.mean() / plain)
    assert np.mean(ratios) == pytest.approx(1, abs=0.015)


@pytest.mark.parametrize("count", [100, 1000])
@pytest.mark.parametrize("sign", [-1, 1])
def test_each_tail_of_skewed_noise_gets_half_of_the_misses(count, sign):
    tails = []
    for rng in np.random.default_rng(0).spawn(30):
        bounds = of_errors(sign * (rng.exponential(size=count) - 1)).bounds(AT_ZERO, NO_COLUMNS, 0.9)[0]
        near, far = np.sort(sign * bounds) + 1
        tails.append((1 - np.exp(-max(near, 0)), np.exp(-far)))
    assert np.mean(tails, axis=0) == pytest.approx([0.05, 0.05], abs=0.012)


def test_intervals_hold_the_prediction_and_grow_with_the_coverage_up_to_its_limit():
    errors = np.random.default_rng(0).lognormal(sigma=1.5, size=99)
    errors -= errors.mean()
    calibration = of_errors(errors)
    assert not calibration.is_symmetric
    coverages = np.arange(1, 100) / 100
    lower, upper = np.concatenate([calibration.bounds(AT_ZERO, NO_COLUMNS, level) for level in coverages]).T
    assert lower[0] <= 0 <= upper[0]
    assert (np.diff(lower) <= 0).all() and (np.diff(upper) >= 0).all()
    held = ((lower[:, None] <= errors) & (errors <= upper[:, None])).mean(axis=1)
    np.testing.assert_allclose(held, coverages, atol=0.025)


def test_under_times_the_next_rows_may_drift_either_way():
    """The members lagged behind the held-out rows. Refitted on those, they start level with the next ones."""
    errors = np.linspace(0, 20, 600) + np.random.default_rng(0).normal(size=600)
    lower, upper = of_errors(errors, times=np.arange(600)).bounds(AT_ZERO, NO_COLUMNS, 0.9)[0]
    assert (lower, upper) == pytest.approx((-18, 18), abs=2)


def test_the_rows_that_selected_the_ensemble_do_not_narrow_its_intervals():
    """Forty useless members can be stacked to fit sixty rows closely."""

    def choose(part):
        return run(part, "stacking", regularisation=0.2).combiner

    covered = []
    for rng in np.random.default_rng(0).spawn(10):
        outputs = rng.normal(size=(40, 1, 1060)).astype(np.float32)
        labels = rng.normal(size=1060)
        members = Predictions(tuple(map(str, range(40))), outputs, np.arange(1060))
        selection = TableSelection(members, outputs[..., :60].copy(), labels[:60], "rmse")
        stack = choose(selection)
        calibration = Calibration.fit(selection, stack, choose, np.zeros((60, 0)), [])
        predicted = Predicted.of(outputs[..., 60:], stack, "average")
        lower, upper = calibration.bounds(predicted, np.zeros((1000, 0)), 0.9).T
        covered.append(np.mean((lower <= labels[60:]) & (labels[60:] <= upper)))
    assert 0.86 < np.mean(covered) < 0.95


def test_a_symmetric_calibration_with_no_noise_model_widens_with_disagreement_alone():
    content = {"usual": 2.0, "scores": np.arange(1.0, 20), "is_symmetric": True, "noise": []}
    calibration = Calibration.from_content(content)
    predicted = Predicted.of(np.float32([[[5, 3]], [[5, 7]]]), Combiner(np.ones(2)), "average")
    assert calibration.bounds(predicted, np.ones((2, 3)), 0.9).tolist() == [[-13, 23], [-31, 41]]


@pytest.mark.parametrize(
    ("coverage", "said"), [(0.96, "19 rows.*at most 0.95"), (90, "between 0 and 1"), (np.nan, "between 0 and 1")]
)
def test_a_coverage_that_cannot_be_had_is_refused(coverage, said):
    with pytest.raises(UserError, match=said):
        of_errors(np.arange(19.0)).bounds(AT_ZERO, NO_COLUMNS, coverage)


def test_the_disagreement_of_a_sum_is_that_of_its_later_partial_sums():
    parts = np.float32([9, -5, 1, 1, 1])[:, None, None]
    assert disagreement(parts, np.ones(5), "total") == pytest.approx(np.std([5, 6, 7]))
