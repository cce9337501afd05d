"""The regressors, their intervals, and the command line on a numeric target."""

import io

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.metrics import mean_squared_error
from sklearn.neighbors import KNeighborsRegressor
from sklearn.tree import DecisionTreeRegressor
from sklearn.utils.estimator_checks import parametrize_with_checks

from evoensemble import EvenRegressor, EvolvedEnsembleRegressor, load
from evoensemble.utils.catalogue import ALGORITHMS, HEURISTICS, TEAM_METHODS
from evoensemble.utils.errors import UserError
from tests.cli.test_cli import QUICK, command  # noqa: F401
from tests.helpers import known_departures

RNG = np.random.default_rng(0)
X = RNG.normal(size=(3000, 3))
Y = X @ [2.0, -1.0, 0.0] + RNG.normal(size=3000)
TRAIN, TEST = slice(1000), slice(1000, None)


def classic(**given):
    sizes = {"population": 12, "generations": 8, "settings": {"gradient_steps": 4, "team_size": 3}}
    return EvolvedEnsembleRegressor("classic", **sizes | {"random_state": 0} | given)


def layered(**given):
    settings = {"genome": "layers", "max_epochs": 6, "team_size": 2, "encodings": ["plain"]}
    return classic(**{"population": 3, "generations": 1, "ensembling": "uniform", "settings": settings} | given)


def even(**given):
    members = [("tree", DecisionTreeRegressor(max_depth=3)), ("near", KNeighborsRegressor(1)), ("line", Ridge())]
    return EvenRegressor(
        **{"estimators": members, "cv": 3, "generations": 5, "population": 8, "random_state": 0} | given
    )


@pytest.mark.filterwarnings("ignore")
@parametrize_with_checks(
    [classic(), even(estimators=[("tree", DecisionTreeRegressor()), ("line", Ridge())], cv=2)],
    expected_failed_checks=known_departures,
)
def test_scikit_learns_own_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("make", [classic, layered, even])
def test_intervals_cover_and_the_scale_of_the_target_does_not_matter(make):
    model = make().fit(X[TRAIN], Y[TRAIN])
    score, (lower, upper) = model.score(X[TEST], Y[TEST]), model.predict_interval(X[TEST]).T
    assert score > 0.75 and 0.86 < np.mean((lower <= Y[TEST]) & (Y[TEST] <= upper)) < 0.94
    assert (np.ptp(upper - lower) > 0.1) == (np.count_nonzero(model.weights_) > 1)
    for moved in Y * 1e9, Y * 1e-9, Y + 1e9:
        assert make().fit(X[TRAIN], moved[TRAIN]).score(X[TEST], moved[TEST]) == pytest.approx(score, abs=0.01)


@pytest.mark.parametrize("make", [classic, layered, even])
def test_nothing_is_learnt_from_noise(make):
    noise = np.random.default_rng(1).normal(size=3000)
    assert make().fit(X[:200], noise[:200]).score(X[TEST], noise[TEST]) <= 0


def accurate():
    return EvolvedEnsembleRegressor(effort=0.03, random_state=0)


def meters(count, seed):
    """Old meters, a fifth of all, are eight times as noisy, and all err far more upwards than downwards."""
    rng = np.random.default_rng(seed)
    rows = pd.DataFrame({"load": rng.normal(size=count), "age": rng.choice(["new", "old"], count, p=[0.8, 0.2])})
    return rows, 3 * rows["load"] + np.where(rows["age"] == "old", 2.4, 0.3) * (rng.gamma(3, size=count) - 3)


@pytest.mark.parametrize("make", [accurate, classic, even])
def test_intervals_follow_skew_and_noise_and_are_saved(make, tmp_path):
    model = make().fit(*meters(4000, seed=0))
    rows, actual = meters(4000, seed=1)
    lower, upper = model.predict_interval(rows).T
    assert 0.025 < np.mean(actual < lower) < 0.075
    assert 0.025 < np.mean(actual > upper) < 0.075
    assert actual.between(lower, upper).groupby(rows["age"]).mean().between(0.82, 0.97).all()
    if hasattr(model, "save"):
        model.save(tmp_path / "model.npz")
        np.testing.assert_array_equal(load(tmp_path / "model.npz").predict_interval(rows).T, [lower, upper])


def test_even_gives_no_negative_prediction_or_bound_for_a_target_that_has_none():
    model = even(estimators=[("line", Ridge())]).fit(X[TRAIN], Y[TRAIN].clip(min=0))
    assert model.members_["line"].predict(X[TEST]).min() < -1
    assert model.predict(X[TEST]).min() == 0
    assert model.predict_interval(X[TEST]).min() == 0


@pytest.mark.parametrize(
    "given",
    [{"fitness": name} for name in (*HEURISTICS, *TEAM_METHODS) if name != "excess"]
    + [{"ensembling": name} for name in ALGORITHMS if name not in ("random", "even", "evolved_team", "trial")]
    + [{"ensembling": {"name": "even", "generations": 5}, "metric": metric} for metric in ("mae", "r2")],
    ids=str,
)
@pytest.mark.filterwarnings("ignore:.*no part")
def test_every_heuristic_and_algorithm_learns_and_is_saved(given, tmp_path):
    model = classic(**given).fit(X[:200], Y[:200] + 50)
    assert model.score(X[TEST], Y[TEST] + 50) > 0.6
    model.save(tmp_path / "model.npz")
    np.testing.assert_array_equal(load(tmp_path / "model.npz").predict_interval(X[:5]), model.predict_interval(X[:5]))


@pytest.mark.parametrize("given", [{"fitness": "excess"}, {"ensembling": "trial"}], ids=str)
def test_what_needs_episodes_is_refused_in_one_message(given):
    with pytest.raises(UserError, match=r"is a mistake.*\n.*needs episodes"):
        classic(**given).fit(X, Y)


@pytest.mark.parametrize(
    ("model", "y", "said"),
    [
        (classic(), np.full(50, 2.5), "is 2.5 in all the training rows"),
        (even(), np.full(50, 2.5), "is 2.5 in all the training rows"),
        (classic(), np.r_[Y[:49], np.inf], "an infinity"),
        (classic(), ["low", "high"] * 25, "should hold real numbers"),
        (classic(metric="accuracy"), Y[:50], "accuracy is not a metric for regression"),
        (classic(ensembling={"name": "greedy2", "votes": "hard"}), Y[:50], "votes: hard needs classes"),
        (even(estimators=[("logit", LogisticRegression())]), np.arange(50) % 3, "logit is a classifier"),
        (even(cv="prefit"), Y[:50], "tree is not fitted"),
    ],
)
def test_what_has_no_meaning_is_refused_by_name(model, y, said):
    with pytest.raises(UserError, match=said):
        model.fit(X[:50], y)


def test_even_reports_its_progress_in_the_targets_units():
    line = LinearRegression().fit(X[TEST], 1000 * Y[TEST])
    model = even(estimators=[("line", line)], cv="prefit").fit(X[TRAIN], 1000 * Y[TRAIN])
    expected = mean_squared_error(1000 * Y[TRAIN], line.predict(X[TRAIN])) ** 0.5
    assert model.history_["best_fitness"].iloc[-1] == pytest.approx(expected, rel=1e-5)


def test_the_commands_on_a_numeric_target(command):  # noqa: F811
    frame = pd.DataFrame(X[:300]).add_prefix("x").assign(price=[f"${5000 + 300 * y:,.2f}" for y in Y[:300]])
    frame.assign(stars=Y[:300].round().clip(-2, 2)).to_csv("homes.csv", index=False)
    fit = "fit", "homes.csv", "--output", "m.npz", "--force", *QUICK, "--set", "gradient_steps=2"
    status, said = command(*fit, "--target", "price")
    assert status == 0 and "Held-out rmse" in said and "ridge" in said and "numeric (regression)" in command.stderr
    given = pd.read_csv(io.StringIO(command("predict", "m.npz", "homes.csv", "--interval", "0.9")[1]))
    assert list(given) == ["prediction", "lower", "upper"]
    assert 0.8 < pd.Series(5000 + 300 * Y[:300]).between(given["lower"], given["upper"]).mean() < 0.98
    assert "Use --interval" in command("predict", "m.npz", "homes.csv", "--probabilities")[0]
    assert "calibrated on 60 rows" in command("inspect", "m.npz")[1]
    assert "set --task to regression" in command("inspect", "homes.csv", "--target", "stars")[1]
    assert "for regression" in command(*fit, "--target", "stars", "--task", "regression", "--no-score")[1]
    assert "for classification" in command(*fit, "--target", "stars", "--no-score")[1]
    assert "Use --probabilities" in command("predict", "m.npz", "homes.csv", "--interval", "0.9")[0]
