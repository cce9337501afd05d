"""Evolved features in a whole fit: honest folds, and a model that stores, exports and shows them."""

import html
import pickle
from dataclasses import replace

import numpy as np
import onnxruntime
import pandas as pd
import pytest
from sklearn.metrics import root_mean_squared_error
from typer.testing import CliRunner

from evoensemble import EvolvedEnsembleRegressor, load
from evoensemble.cli.commands import app
from evoensemble.cli.inspect import describe_model
from evoensemble.data.rows import Rows
from evoensemble.data.targets import ClassificationTarget, RegressionTarget
from evoensemble.features.kinds import Formula, Key, KeyPart
from evoensemble.members.families.feature_encoding import EncodedFeature, FeatureEncoder
from evoensemble.metrics.losses import SQUARED_ERROR
from evoensemble.models.onnx.features import feature_inputs
from evoensemble.models.onnx.graph import Graph
from evoensemble.search.checkpoints import Checkpoint
from evoensemble.search.mixed.features import features_for
from evoensemble.search.mixed.folds import Folds
from evoensemble.utils.errors import UserError
from tests.helpers import evolve

pytestmark = pytest.mark.filterwarnings("ignore:Column .* is unlike")


def table(count, seed):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.lognormal(0, 1, (count, 3)), columns=["debt", "net income", "age"])
    X["shop"] = rng.choice(list("abcde"), count)
    X["day"] = rng.choice(list("vwxyz"), count)
    effects = np.random.default_rng(9).normal(0, 0.5, (5, 5))
    pair = effects[X["shop"].map("abcde".index), X["day"].map("vwxyz".index)]
    y = np.sin(2 * np.log(X["debt"] / X["net income"])) + pair + rng.normal(0, 0.1, count)
    return X.mask(rng.random(X.shape) < 0.01), y


X, Y = table(800, 0)
NEW_X, NEW_Y = table(300, 1)


def fitted(features="evolve", **parameters):
    settings = {"features": features, "families": ["layers", "linear", "boosting"]}
    return EvolvedEnsembleRegressor(effort=0.1, settings=settings, random_state=0, **parameters).fit(X, Y)


@pytest.fixture(scope="module")
def model():
    return fitted()


def rows_of(columns, labels, **more):
    return Rows(
        columns.astype(np.float32), labels, RegressionTarget(0, 1), np.arange(len(labels)), columns=columns, **more
    )


def ratio_rows(count=600):
    columns = np.random.default_rng(0).lognormal(size=(count, 4))
    return rows_of(columns, np.sin(2 * np.log(columns[:, 0] / columns[:, 1])))


def features_of(rows):
    folds = Folds(rows, seed=0, is_balanced=False, loss=SQUARED_ERROR)
    validation_rows = sum(len(fold.validation.positions) for fold in folds.folds)
    return folds, features_for(folds, np.zeros((1, validation_rows), np.float32), budget=0.1, is_random=False)


def test_features_lower_the_error_and_are_named_in_the_users_columns(model):
    without = fitted("none")
    assert without.features_.columns.tolist() == ["formula", "gain"] and without.features_.empty
    errors = [root_mean_squared_error(NEW_Y, each.predict(NEW_X)) for each in (model, without)]
    assert errors[0] < 0.9 * errors[1]
    features = model.features_
    assert features["gain"].is_monotonic_decreasing and features["gain"].between(0, 1).all()
    assert "debt" in features["formula"][0] and "`net income`" in features["formula"][0]
    assert "mean target by shop, day" in features["formula"].tolist()


def test_threads_change_nothing(model):
    np.testing.assert_array_equal(fitted(n_jobs=2).predict(NEW_X), model.predict(NEW_X))


def test_every_stored_form_predicts_alike(model, tmp_path, capsys):
    expected = model.predict(NEW_X)
    model.save(tmp_path / "model.npz")
    np.testing.assert_array_equal(load(tmp_path / "model.npz").predict(NEW_X), expected)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(model)).predict(NEW_X), expected)
    describe_model(tmp_path / "model.npz")
    assert model.features_["formula"][0][:20] in capsys.readouterr().out

    model.to_onnx(tmp_path / "model.onnx")
    cells = NEW_X.fillna({"shop": "", "day": ""})
    feeds = {name: cells[[name]].to_numpy() for name in cells}
    exported = onnxruntime.InferenceSession(tmp_path / "model.onnx").run(["prediction"], feeds)[0]
    np.testing.assert_allclose(exported.ravel(), expected, atol=1e-4)


def test_the_commands_report_shows_the_features_as_text(tmp_path):
    X.assign(y=Y).rename(columns={"debt": "<debt>"}).to_csv(tmp_path / "t.csv", index=False)
    files = ["--output", str(tmp_path / "m.npz"), "--report", str(tmp_path / "m.html")]
    CliRunner().invoke(app, ["fit", str(tmp_path / "t.csv"), "--target", "y", "--effort", "0.1", *files])
    formula = load(tmp_path / "m.npz").features_["formula"][0]
    assert "`<debt>`" in formula and html.escape(formula) in (tmp_path / "m.html").read_text()


def test_contributions_pass_through_features_to_the_users_columns(model):
    contributions = model.contributions(NEW_X[:8])
    np.testing.assert_allclose(contributions.sum(axis=1), model.predict(NEW_X[:8]), atol=1e-4)
    sizes = contributions.abs().mean()
    assert min(sizes["debt"], sizes["net income"]) > 5 * sizes["age"]


@pytest.mark.parametrize(
    "feature",
    [
        Formula((0, 1, "/")),
        Formula((2.5, 0, 1, "-", "/", 1.0, "+")),
        Key((KeyPart(0, 0, (0.0, 1.5, 2.0)), KeyPart(2, 3))),
        Key((KeyPart(1, 0, ()), KeyPart(0, 0, (0.5,)))),
    ],
)
def test_onnx_agrees_on_zeros_missing_values_and_edges(feature, tmp_path):
    rng = np.random.default_rng(0)
    columns = np.column_stack([rng.choice([-1, 0, 1, 2, 3, np.nan], (300, 2)), rng.integers(-1, 3, 300)])
    encoder = FeatureEncoder({0: EncodedFeature.of(feature, 0.1, columns)})
    encoder, _ = encoder.fit_transform(rows_of(columns, rng.normal(size=300)), np.arange(300) % 10, ())
    graph = Graph(["columns"])
    inputs = feature_inputs(encoder.features[0], graph.input("columns", np.float64, 3, "")).astype(np.float32)
    expected = encoder.features[0].inputs(columns)
    graph.output("inputs", inputs, expected.shape[1])
    graph.save(tmp_path / "feature.onnx")
    (exported,) = onnxruntime.InferenceSession(tmp_path / "feature.onnx").run(None, {"columns": columns})
    assert np.isfinite(expected).all() and expected.std(axis=0).any()
    np.testing.assert_allclose(exported, expected, atol=1e-6)


def test_a_key_keeps_no_mean_of_one_row_or_its_copies():
    columns = np.array([[0], [1], [1], [2], [2]], float)
    encoder = FeatureEncoder({0: EncodedFeature(Key((KeyPart(0, 4),)), gain=0.1)})
    encoder, _ = encoder.fit_transform(rows_of(columns, np.arange(5.0)), np.array([0, 1, 1, 0, 1]), ())
    alone, copied, shared, unseen = encoder.inputs(np.arange(4.0)[:, None], (0,))[0].tolist()
    assert alone == copied == unseen != shared


@pytest.mark.parametrize("has_times", [False, True])
def test_a_folds_features_are_bred_without_its_held_out_labels(has_times):
    rows = replace(ratio_rows(2500), times=np.arange(2500)) if has_times else ratio_rows()
    folds, before = features_of(rows)
    labels = rows.labels.copy()
    held_out = folds.folds[0].held_out.positions
    labels[held_out] = np.random.default_rng(1).permutation(labels[held_out])
    _, after = features_of(replace(rows, labels=labels))

    def by_fold(encoder):
        return [[encoder.features[number].feature for number in numbers] for numbers in encoder.by_fold]

    assert by_fold(before)[0] and by_fold(before)[0] == by_fold(after)[0]
    assert has_times or by_fold(before)[1:] != by_fold(after)[1:]


def test_noise_gets_no_features():
    for seed in range(5):
        rng = np.random.default_rng(seed)
        assert not features_of(rows_of(rng.normal(size=(600, 8)), rng.normal(size=600)))[1].features


def test_a_resumed_search_goes_on_with_its_features(tmp_path):
    rows = ratio_rows()
    rows = replace(rows, labels=(rows.labels > 0).astype(int), target=ClassificationTarget(("no", "yes")))
    settings = {"genome": "mixed", "families": ["linear"], "vote": "mean", "snapshots": 0, "population": 4}
    checkpoint = Checkpoint(tmp_path / "checkpoint.npz", "test")
    evolve("complement", rows, checkpoint=checkpoint, generations=1, effort=1.0, **settings)
    resumed = evolve("complement", rows, checkpoint=checkpoint, generations=3, effort=1.0, **settings).members
    whole = evolve("complement", rows, generations=3, effort=1.0, **settings).members
    assert resumed.used_features
    np.testing.assert_array_equal(resumed.outputs(rows.raw), whole.outputs(rows.raw))


def test_a_mistake_in_a_given_first_generation_is_named():
    genome = {"family": "linear", "params": {"view": "plain"}, "log_target": False, "sees_features": False}
    with pytest.raises(UserError, match=r"first_generation\[0\].*each gene"):
        EvolvedEnsembleRegressor(settings={"first_generation": [genome]}).fit(X, Y)
