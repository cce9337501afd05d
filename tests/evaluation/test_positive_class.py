"""Which class is positive, and that all that is about one class follows it."""

import io
import json

import numpy as np
import onnxruntime
import pandas as pd
import pytest

from evoensemble import EvolvedEnsembleClassifier, load
from evoensemble.data.positive_class import default_positive, named_positive
from evoensemble.utils.errors import UserError
from tests.cli.test_cli import command  # noqa: F401

QUICK = {"effort": 0.03, "settings": {"families": ["linear"]}, "random_state": 0}
X = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 2)), columns=["a", "b"])
Y = pd.Series(np.where(X["a"] + np.random.default_rng(1).normal(size=200) > 1.4, "fraud", "honest"), name="verdict")


@pytest.mark.parametrize(
    ("common", "rare", "expected"),
    [
        ("1", "0", "1"),
        ("1.0", "-1.0", "1.0"),
        ("+1", "2", "+1"),
        ("TRUE", "FALSE", "TRUE"),
        (" Yes", "no", " Yes"),
        ("Y", "N", "Y"),
        ("y", "x", "x"),
        ("ok", "claim", "claim"),
        ("10", "20", "20"),
    ],
)
def test_it_is_one_true_or_yes_or_else_the_rarer(common, rare, expected):
    for classes in [common, rare], [rare, common]:
        labels = np.array([classes.index(name) for name in (common, common, rare)])
        assert classes[default_positive(classes, labels)] == expected


def test_a_tie_goes_by_weight_and_then_to_the_second():
    assert default_positive("ab", np.array([0, 1]), np.array([1.0, 9.0])) == 0
    assert default_positive("ab", np.array([0, 1])) == 1


def test_it_may_be_named_in_any_type_and_a_mistake_is_refused():
    assert named_positive(0, ["0.0", "1.0"]) == named_positive("false", ["False", "True"]) == 0
    with pytest.raises(UserError, match="'c' is not a class"):
        named_positive("c", ["a", "b"])
    with pytest.raises(UserError, match="two classes, and this one has 3"):
        named_positive("c", ["a", "b", "c"])


@pytest.mark.parametrize(("pos_label", "expected"), [(None, "fraud"), ("honest", "honest")])
def test_everything_follows_it_and_it_is_stored(pos_label, expected, tmp_path):
    estimator = EvolvedEnsembleClassifier(threshold=0.2, pos_label=pos_label, **QUICK).fit(X, Y)
    estimator.save(tmp_path / "m.npz")
    model = load(tmp_path / "m.npz")
    assert model.pos_label == estimator.pos_label_ == expected and model.classes_.tolist() == ["fraud", "honest"]
    chances = model.predict_proba(X)[:, model.classes_.tolist().index(expected)]
    np.testing.assert_array_equal(model.predict(X) == expected, chances >= 0.2)
    card = model.evaluate(X, Y)
    assert f"Calibration, by the probability of {expected}" in str(card) and list(card.curves) == [expected]
    assert f"P({expected})" in str(model.explain(X, Y))

    model.to_onnx(tmp_path / "m.onnx")
    session = onnxruntime.InferenceSession(tmp_path / "m.onnx")
    types = {"tensor(float)": np.float32, "tensor(double)": np.float64}
    feed = {column.name: X[[column.name]].to_numpy(types[column.type]) for column in session.get_inputs()}
    assert session.run(["label"], feed)[0].tolist() == model.predict(X).tolist()
    assert json.loads(session.get_modelmeta().custom_metadata_map["pos_label"]) == expected


def test_the_commands_take_it_and_name_it(command):  # noqa: F811
    X.assign(verdict=Y).to_csv("cases.csv", index=False)
    fit = "fit", "cases.csv", "--target", "verdict", "--output", "m.npz", "--effort", "0.03", "--no-score"
    assert "--pos-label: 'froud' is not a class" in command(*fit, "--pos-label", "froud")[0]
    assert "The positive class is honest." in command(*fit, "--pos-label", "honest", "--threshold", "0.9")[1]
    assert "honest is predicted from a probability of 0.9 up" in command("inspect", "m.npz")[1]

    predict = "predict", "m.npz", "cases.csv", "--probabilities"
    assert command(*predict)[1] == command(*predict, "--pos-label", "fraud")[1]  # a stored threshold keeps its meaning
    rows = pd.read_csv(io.StringIO(command(*predict, "--pos-label", "fraud", "--threshold", "0.3")[1]))
    assert (rows["prediction"] == "fraud").equals(rows["probability_fraud"] >= 0.3) and "fraud" in command.stderr
    assert "probability of fraud" in command("evaluate", "m.npz", "cases.csv", "--pos-label", "fraud")[1]


def test_a_model_of_format_4_keeps_the_second_class(samples):
    model = load(samples / "v4/threshold.npz")
    assert model.pos_label == model.classes_[1]
