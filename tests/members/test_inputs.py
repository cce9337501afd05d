"""What members read: missing values, extreme scales, and rows beyond the training range."""

import numpy as np
import onnxruntime
import pandas as pd
import pytest
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression
from sklearn.metrics import root_mean_squared_error as rmse
from sklearn.pipeline import make_pipeline

from evoensemble import EvolvedEnsembleClassifier, EvolvedEnsembleRegressor, load
from evoensemble.data.trends import LinearFit

pytestmark = pytest.mark.filterwarnings("ignore:Column .* is unlike")
START = pd.Timestamp("2022-03-01")


def fitted(X, y, family=None, **given):
    settings = {"families": [family]} if family else {}
    return EvolvedEnsembleRegressor(effort=0.03, random_state=0, settings=settings).fit(X, y, **given)


def exported(model, X, path):
    model.to_onnx(path)
    feed = {name: X[[name]].to_numpy(np.float64) for name in X}
    return onnxruntime.InferenceSession(path).run(None, feed)[0]


def test_a_forest_copes_with_missing_values_as_scikit_learns_does_after_imputation():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1400, 8))
    y = X[:, :3].sum(axis=1)
    X[rng.random(X.shape) < 0.15] = np.nan
    peer = make_pipeline(SimpleImputer(), ExtraTreesRegressor(50, max_features=0.3, random_state=0))
    expected = rmse(y[400:], peer.fit(X[:400], y[:400]).predict(X[400:]))
    assert rmse(y[400:], fitted(X[:400], y[:400], "forest").predict(X[400:])) < 1.15 * expected


def test_a_missing_value_that_training_never_had_counts_as_a_usual_one():
    x = np.linspace(-1, 1, 200)[:, None]
    assert fitted(x, x[:, 0], "boosting").predict([[np.nan]]) == pytest.approx(0, abs=0.1)


@pytest.mark.parametrize("family", ["boosting", "forest"])
@pytest.mark.parametrize(
    "spell",
    [lambda step: 10.0 ** (step - 20), lambda step: 1e13 + step, lambda step: 1e11 * (1 + step // 20) + step],
    ids=["forty decades", "long numbers", "two clusters of long numbers"],
)
def test_trees_tell_values_apart_on_any_scale_and_so_does_onnx(family, spell, tmp_path):
    steps = np.random.default_rng(0).integers(40, size=600)
    X = pd.DataFrame({"x": spell(steps)})
    y = np.sin(steps / 2)
    model = fitted(X[:500], y[:500], family)
    assert rmse(y[500:], model.predict(X[500:])) < 0.15
    np.testing.assert_allclose(exported(model, X, tmp_path / "model.onnx"), model.predict(X), atol=1e-4)


@pytest.mark.parametrize(
    ("shape", "expected"),
    [
        (lambda x: 2 * x, (2, 2)),
        (lambda x: 0 * x, (0, 0)),
        (lambda x: 10.0 * (x > 5), (0, 0)),
        (lambda x: 2 * np.minimum(x, 7), (2, 0)),
        (lambda x: 5 * np.sin(2 * x), (0, 0)),
    ],
    ids=["line", "noise", "step", "saturation", "wave"],
)
def test_only_a_steady_slope_is_a_trend(shape, expected):
    rng = np.random.default_rng(0)
    X = rng.uniform(0, 10, (600, 3))
    y = shape(X[:, 0]) + X[:, 1] + rng.normal(0, 0.3, 600)
    assert LinearFit.of(X, y).end_slopes(0) == pytest.approx(expected, rel=0.1)


def test_a_random_walk_is_seldom_a_trend():
    days = np.arange(500.0)[:, None]
    walks = np.random.default_rng(0).normal(size=(100, 500)).cumsum(axis=1)
    assert np.mean([LinearFit.of(days, walk).end_slopes(0)[1] != 0 for walk in walks]) < 0.1


def test_a_trend_is_followed_and_a_wild_value_without_one_is_harmless(tmp_path):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.uniform(0, 10, (400, 3)), columns=["trend", "wave", "noise"])
    model = fitted(X, -2 * X.trend + 3 * np.sin(X.wave) + rng.normal(0, 0.3, 400))
    new = pd.DataFrame({"trend": [-5, 20, 5, 5, np.nan], "wave": [5, 5, 1e9, 5, 5], "noise": [5, 5, 5, -1e9, 5]})
    expected = -2 * new.trend.fillna(5) + 3 * np.sin(new.wave.clip(upper=10))
    np.testing.assert_allclose(model.predict(new), expected, atol=2)
    model.save(tmp_path / "model.npz")
    np.testing.assert_array_equal(load(tmp_path / "model.npz").predict(new), model.predict(new))
    np.testing.assert_allclose(exported(model, new, tmp_path / "model.onnx"), model.predict(new), atol=1e-3)


def test_a_long_tail_gets_about_the_error_of_a_straight_line():
    rng = np.random.default_rng(1)
    X = np.column_stack([rng.lognormal(0, 1.5, 3000), rng.normal(1, 0.1, 3000)])
    y = X.prod(axis=1)
    expected = rmse(y[700:], LinearRegression().fit(X[:700], y[:700]).predict(X[700:]))
    assert rmse(y[700:], fitted(X[:700], y[:700]).predict(X[700:])) < 1.5 * expected


@pytest.mark.parametrize("in_time", [False, True])
def test_growth_by_the_day_goes_on_into_the_next_month(in_time):
    rng = np.random.default_rng(0)
    days = np.arange(450)
    X = pd.DataFrame({"day": START + pd.to_timedelta(days, "D"), "x": rng.normal(size=450)})
    y = 0.2 * days + 4 * np.abs(X.x) + 5 * (X.day.dt.day_of_week == 5) + rng.normal(size=450)
    model = fitted(X[:420], y[:420], times=days[:420] if in_time else None)
    assert rmse(y[420:], model.predict(X[420:])) < 2.5  # standing still would miss by 3.5


@pytest.mark.parametrize("preset", ["accurate", "compact", "layered", "classic"])
def test_dates_that_mean_nothing_do_not_move_later_predictions(preset):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"day": START + pd.to_timedelta(rng.integers(150, size=400), "D"), "x": rng.normal(size=400)})
    y = X.x + rng.normal(size=400) > 1
    model = EvolvedEnsembleClassifier(preset, effort=0.03, population=6, random_state=0).fit(X, y)
    now = model.predict_proba(X)[:, 1].mean()
    for days in 182, 3640:
        later = model.predict_proba(X.assign(day=X.day + pd.Timedelta(days=days)))
        assert later[:, 1].mean() == pytest.approx(now, abs=0.04)


@pytest.mark.parametrize("change", [lambda x: x + 3, lambda x: -x], ids=["level", "effect"])
def test_later_dates_keep_the_latest_state_of_affairs(change):
    rng = np.random.default_rng(0)
    days = np.arange(700) // 3
    X = pd.DataFrame({"day": START + pd.to_timedelta(days, "D"), "x": rng.normal(size=700)})
    y = np.where(days > 150, change(X.x), X.x) + rng.normal(0, 0.2, 700)
    assert rmse(y[600:], fitted(X[:600], y[:600]).predict(X[600:])) < 0.7


@pytest.mark.parametrize("seed", range(3))
def test_one_unusual_value_in_a_noisy_table_moves_a_prediction_by_about_the_noise(seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(1000, 4))
    model = fitted(X, 0.6 * X.sum(axis=1) + rng.normal(size=1000), "linear")
    at_edge, far_out = model.predict([[X[:, 0].max(), 0, 0, 0], [12, 0, 0, 0]])
    assert 0 <= far_out - at_edge < 1  # the straight line would add 5


def test_a_sum_of_straight_lines_is_followed_along_each():
    rng = np.random.default_rng(0)
    X = rng.uniform(0, 10, (500, 4))
    slopes = np.array([3, -2, 1, 0.5])
    model = fitted(X, X @ slopes + rng.normal(0, 0.5, 500))
    new = 5 + 15 * np.vstack([np.eye(4), -np.eye(4)])
    np.testing.assert_allclose(model.predict(new), new @ slopes, atol=1.5)
