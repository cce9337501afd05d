"""A target that is never negative gets no negative prediction."""

import numpy as np
import onnxruntime
import pandas as pd
import pytest

from evoensemble import EvolvedEnsembleRegressor, load
from evoensemble.data.rows import Rows
from evoensemble.data.targets import RegressionTarget
from evoensemble.ensemble.combiners.vote import Combiner
from evoensemble.ensemble.scoring.outcome import TableTester
from evoensemble.members.sklearn.members import Predictions

X = pd.DataFrame({"x": np.random.default_rng(0).uniform(0, 10, 200)})
NEW = pd.DataFrame({"x": np.linspace(0, 30, 61)})
NOISE = np.random.default_rng(1).normal(0, 0.1, 200)


@pytest.mark.parametrize("preset", ["accurate", "compact", "layered", "classic"])
def test_predictions_bounds_and_exports_stop_at_zero(preset, tmp_path):
    y = np.maximum(4 - X.x + NOISE, 0)
    EvolvedEnsembleRegressor(preset, effort=0.03, population=6, random_state=0).fit(X, y).save(tmp_path / "model.npz")
    model = load(tmp_path / "model.npz")
    model.to_onnx(tmp_path / "model.onnx")
    (exported,) = onnxruntime.InferenceSession(tmp_path / "model.onnx").run(None, {"x": NEW.to_numpy()})
    assert model.predict(NEW).min() >= 0 and exported.min() >= 0
    assert model.predict_interval(NEW).min() == 0


@pytest.mark.parametrize(("start", "expected"), [(20, [5, 0]), (1e9, [1e9 - 15, 1e9 - 30]), (5, [-10, -25])])
def test_a_falling_target_passes_its_least_training_value_but_passes_zero_only_if_it_has_before(start, expected):
    model = EvolvedEnsembleRegressor(effort=0.03, random_state=0).fit(X, start - X.x + NOISE)
    np.testing.assert_allclose(model.predict(pd.DataFrame({"x": [15, 30]})), expected, rtol=0, atol=0.5)


def test_a_study_scores_the_floored_predictions_and_leaves_the_true_values_alone():
    target = RegressionTarget.fit(np.array([0.3, 1.1, 7.9]))
    actual = np.array([-2.0, 1.0, 5.0])
    rows = Rows(np.zeros((3, 1), np.float32), target.encode(actual), target, np.arange(3))
    answers = target.encode(np.array([[-4.0], [-1.0], [6.0]]))
    test = TableTester(Predictions.of({"one": answers}, rows.row_ids), rows, "mae")
    score, predictions = test.result(Combiner(np.array([2.0])))
    assert target.decode(predictions).tolist() == [0, 0, pytest.approx(6)]
    np.testing.assert_allclose(target.decode(rows.labels), actual)
    np.testing.assert_allclose([score, *test.curve(np.array([[2.0]]))], -(2 + 1 + 1) / 3 / target.spread, rtol=1e-5)
