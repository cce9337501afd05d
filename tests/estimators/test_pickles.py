"""A pickled estimator keeps its importances and its scorecard, and none of its training rows."""

import pickle
from copy import deepcopy

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression

from evoensemble import EvenRegressor, EvolvedEnsembleClassifier, EvolvedEnsembleRegressor

X = np.random.default_rng(0).normal(size=(211, 3))
Y = 2 * X[:, 0] + np.random.default_rng(1).normal(size=211)
QUICK = {"effort": 0.03, "settings": {"families": ["linear"]}, "random_state": 0}


def even():
    return EvenRegressor([("line", LinearRegression())], generations=2, random_state=0)


def share_found(values, stored):
    """In either precision."""
    return max(np.mean([cell.tobytes() in stored for cell in values.astype(kind).ravel()]) for kind in ("f4", "f8"))


@pytest.mark.parametrize("estimator", [even(), EvolvedEnsembleRegressor(scorecard=True, **QUICK)])
def test_no_cell_or_target_is_pickled_and_importances_survive(estimator):
    stored = pickle.dumps(estimator.fit(X, Y))
    for values in X, Y, (Y - Y.mean()) / Y.std():
        assert share_found(values, stored) < 0.03  # a column's median and its extremes are summaries
    importances = pickle.loads(stored).feature_importances_
    np.testing.assert_array_equal(importances, estimator.feature_importances_)
    assert importances.argmax() == 0


@pytest.mark.parametrize(("kind", "y"), [(EvolvedEnsembleRegressor, Y), (EvolvedEnsembleClassifier, Y > 0)])
def test_a_pickled_scorecard_is_whole_and_has_nothing_for_each_row(kind, y, tmp_path):
    model = kind(scorecard=True, **QUICK).fit(X, y)
    copy = pickle.loads(pickle.dumps(model)).scorecard_
    assert str(copy) == str(model.scorecard_)
    pd.testing.assert_frame_equal(copy.baselines, model.scorecard_.baselines)
    copy.to_html(tmp_path / "page.html")
    assert (tmp_path / "page.html").read_text().count("<figure") >= 3
    few, many = (len(pickle.dumps(model.evaluate(np.tile(X, (times, 1)), np.tile(y, times)))) for times in (5, 20))
    assert many < few + 2000


@pytest.mark.parametrize("estimator", [even(), EvolvedEnsembleRegressor(**QUICK)])
def test_fitting_showing_listing_and_copying_compute_no_importances(estimator, monkeypatch):
    calls = []
    shuffle = type(estimator)._compute_importances
    monkeypatch.setattr(type(estimator), "_compute_importances", lambda *given: calls.append(1) or shuffle(*given))
    estimator.fit(X, Y)._repr_mimebundle_()
    assert "predict" in dir(estimator)
    first_fit = deepcopy(estimator)
    estimator.fit(X[:, ::-1], Y)
    assert not calls
    assert (first_fit.feature_importances_.argmax(), estimator.feature_importances_.argmax()) == (0, 2)
    assert "feature_importances_" in dir(estimator)
