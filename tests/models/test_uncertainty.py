"""Prediction sets, quantiles and drift, as estimators, model files and the command line give them."""

import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.naive_bayes import GaussianNB

from evoensemble import EvenClassifier, EvenRegressor, EvolvedEnsembleClassifier, EvolvedEnsembleRegressor, load
from evoensemble.cli.evaluate import evaluate
from evoensemble.cli.predict import predict
from evoensemble.utils.errors import UserError
from tests.storage.test_migrations import header

SAMPLES = Path(__file__).parents[1] / "samples"
SMALL = {"population": 8, "generations": 3, "random_state": 0}


def table(count, seed):
    """Columns, a class that one row in seven has, and an amount that is never negative."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(count, 2)).round(3), columns=["a", "b"])
    signal = X.a + rng.normal(0, 0.5, count)
    return X, np.where(signal > 1.2, "claim", "none"), np.maximum(0, 10 * signal + 5)


X, CLAIM, AMOUNT = table(1500, seed=0)
NEW, NEW_CLAIM, NEW_AMOUNT = table(4000, seed=1)
CLASSIFIERS = {
    "accurate": EvolvedEnsembleClassifier(effort=0.03, class_weight="balanced", random_state=0),
    "validation": EvolvedEnsembleClassifier("classic", validation=0.5, settings={"vote": "mean"}, **SMALL),
    "even": EvenClassifier([("linear", LogisticRegression()), ("bayes", GaussianNB())], votes="probabilities", **SMALL),
}


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("uncertainty")
    classifier = EvolvedEnsembleClassifier("compact", effort=0.02, random_state=0).fit(X, CLAIM)
    classifier.save(folder / "classifier.npz")
    np.testing.assert_array_equal(load(folder / "classifier.npz").predict_set(NEW), classifier.predict_set(NEW))
    EvolvedEnsembleRegressor("classic", **SMALL).fit(X, AMOUNT).save(folder / "regressor.npz")
    NEW[:80].to_csv(folder / "new.csv", index=False)
    return folder


@pytest.mark.parametrize("name", CLASSIFIERS)
def test_sets_cover_each_class(name):
    model = CLASSIFIERS[name].fit(X, CLAIM)
    sets = model.predict_set(NEW, coverage=0.8)
    assert sets.dtype == bool
    for position, label in enumerate(model.classes_):
        assert 0.74 < sets[label == NEW_CLAIM, position].mean() < 0.9


def test_a_recipe_that_holds_out_no_rows_gives_no_sets(tmp_path):
    model = EvolvedEnsembleClassifier("classic", **SMALL).fit(X, CLAIM)
    model.save(tmp_path / "model.npz")
    for each in (model, load(tmp_path / "model.npz")):
        with pytest.raises(UserError, match=r"held out none.*`validation`"):
            each.predict_set(NEW)


@pytest.mark.parametrize(
    "model",
    [EvolvedEnsembleRegressor(effort=0.03, random_state=0), EvenRegressor([("ridge", Ridge())], **SMALL)],
    ids=["evolved", "even"],
)
def test_quantiles_split_new_rows_heed_the_floor_and_agree_with_intervals(model):
    quantiles = model.fit(X, AMOUNT).predict_quantiles(NEW, [0.05, 0.95, 0.8])
    np.testing.assert_array_equal(quantiles[:, :2], model.predict_interval(NEW, 0.9))
    assert quantiles.min() == 0
    # Many true values equal a quantile that is at the floor, and they count on either side of it.
    assert (quantiles[:, 2] > NEW_AMOUNT).mean() < 0.83
    assert (quantiles[:, 2] >= NEW_AMOUNT).mean() > 0.77


def test_the_command_line_writes_what_python_gives(files, capsys):
    predict(files / "classifier.npz", files / "new.csv", set_coverage=0.8)
    written = pd.read_csv(io.StringIO(capsys.readouterr().out))
    expected = load(files / "classifier.npz").predict_set(NEW[:80], 0.8)
    np.testing.assert_array_equal(written[["in_set_claim", "in_set_none"]], expected)

    predict(files / "regressor.npz", files / "new.csv", quantiles="0.9, 0.1")
    written = pd.read_csv(io.StringIO(capsys.readouterr().out))
    expected = load(files / "regressor.npz").predict_quantiles(NEW[:80], [0.9, 0.1])
    np.testing.assert_allclose(written[["quantile_0.9", "quantile_0.1"]], expected)


@pytest.mark.parametrize(
    ("model", "option", "said"),
    [
        ("classifier", {"quantiles": "0.5"}, "Use --set-coverage"),
        ("classifier", {"set_coverage": 90}, "between 0 and 1"),
        ("regressor", {"set_coverage": 0.9}, "Use --interval"),
    ],
)
def test_the_command_line_refuses_what_a_model_cannot_give(files, model, option, said):
    with pytest.raises(UserError, match=said):
        predict(files / f"{model}.npz", files / "new.csv", **option)


def test_each_command_warns_once_of_a_shifted_column(files, tmp_path):
    shifted = tmp_path / "shifted.csv"
    NEW[:200].assign(b=NEW.b + 1, truth=NEW_CLAIM[:200]).to_csv(shifted, index=False)
    with pytest.warns(UserWarning, match="'b' is unlike the training rows") as caught:
        predict(files / "classifier.npz", shifted)
        evaluate(files / "classifier.npz", shifted, target="truth", report=tmp_path / "report.html")
    assert sum("unlike" in str(warning.message) for warning in caught) == 2


def old_models(kind):
    """Each sample of an earlier format, with a row of missing values."""
    for path in sorted(SAMPLES.glob("v[1-4]/*.npz")):
        if header(path)["format"] != "model":
            continue
        model = load(path)
        if getattr(model, "_estimator_type", None) == kind:
            yield model, pd.DataFrame({column.name: [None] for column in model.preprocessing.schema.columns})


@pytest.mark.filterwarnings("ignore:Column")
def test_old_models_give_quantiles_and_say_that_they_have_no_sets():
    classifiers = list(old_models("classifier"))
    regressors = list(old_models("regressor"))
    assert classifiers and regressors
    for model, rows in classifiers:
        with pytest.raises(UserError, match="an earlier release"):
            model.predict_set(rows)
    for model, rows in regressors:
        quantiles = model.predict_quantiles(rows, [0.1, 0.9, 0.5])
        np.testing.assert_array_equal(quantiles[:, :2], model.predict_interval(rows, 0.8))
        np.testing.assert_allclose(quantiles[:, 2], model.predict(rows), rtol=1e-6)
