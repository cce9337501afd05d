"""Families of a user's own, and scikit-learn's estimators as families, in estimators and single searches."""

import pickle
import sys
from dataclasses import replace

import numpy as np
import onnxruntime
import pytest
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, SVR
from sklearn.tree import ExtraTreeClassifier

from evoensemble import EvolvedEnsembleClassifier, EvolvedEnsembleRegressor, load
from evoensemble.members.base import pack, unpack
from evoensemble.members.families.entries import read_family, user_code
from evoensemble.metrics.losses import LOG_LOSS
from evoensemble.search.checkpoints import Checkpoint
from evoensemble.search.mixed.restoring import restore_populations
from evoensemble.utils.errors import UserError
from tests.helpers import evolve, make_rows, outputs

RNG = np.random.default_rng(0)
X = RNG.normal(size=(400, 3))
Y = X @ [2.0, -1.0, 0.0] + RNG.normal(0, 0.1, 400)
CLASSES = np.digitize(Y, [-1, 1])
SEARCH = {"genome": "mixed", "population": 3, "generations": 3, "effort": 1.0, "vote": "mean", "snapshots": 0}
RANDOM_TREES = {"name": "sklearn.tree.ExtraTreeClassifier", "space": {"max_depth": [2, 4, None]}}


class LeastSquares:
    """The least that the protocol allows: no genes, a `fit` that returns nothing, and predictions of one dimension."""

    search_space = {}  # noqa: RUF012

    def fit(self, X, y, **_):
        self.weights = np.linalg.lstsq(X, y - y.mean())[0]

    def predict_raw(self, X):
        return X @ self.weights


class Stored(LeastSquares):
    def to_dict(self):
        return {"weights": self.weights}

    @classmethod
    def from_dict(cls, state):
        model = cls()
        model.weights = state["weights"]
        return model

    def to_onnx(self, inputs):
        return inputs @ self.weights[:, None]


class Misshapen(LeastSquares):
    def predict_raw(self, X):
        return np.zeros((2, len(X)))


class Broken(LeastSquares):
    def fit(self, X, y, **_):
        return 1 / 0


def fitted(families, y, effort=0.03, **given):
    estimator = EvolvedEnsembleClassifier if y.dtype.kind in "ib" else EvolvedEnsembleRegressor
    return estimator(effort=effort, random_state=0, settings={"families": families}).fit(X[:300], y[:300], **given)


@pytest.mark.parametrize(
    ("family", "y"),
    [
        (LeastSquares, Y),
        (LeastSquares(), Y > 0),
        (f"{__name__}:Stored", Y),
        (Ridge(alpha=0.1), Y),
        ({"name": "sklearn.svm.SVR", "kernel": "linear", "space": {"C": ["1e-1", 1], "epsilon": [0.1]}}, Y),
        ({"name": SVC, "kernel": "linear"}, CLASSES),
        ({"name": SVC, "kernel": "linear"}, Y > 0),
        ({"name": make_pipeline(StandardScaler(), SVC(kernel="linear")), "space": {"svc__C": [10, 30]}}, CLASSES),
        ({"name": "linear", "bends": 0, "space": {"penalty": [0.1, 0.2]}}, CLASSES),
    ],
)
def test_each_form_of_a_family_evolves_predicts_and_is_pickled(family, y):
    model = fitted([family], y, effort=0.2)
    assert len(model.history_) == 2
    assert model.score(X[300:], y[300:]) > 0.88
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(model)).predict(X), model.predict(X))


def test_an_estimator_alone_predicts_as_it_does_in_scikit_learn():
    model = fitted([{"name": LinearRegression, "view": "plain"}], Y)
    expected = LinearRegression().fit(X[:300], Y[:300]).predict(X[:300])
    np.testing.assert_allclose(model.predict(X[:300]), expected, atol=1e-3)


def test_evolution_finds_the_best_value_of_a_space():
    model = fitted([{"name": Ridge, "space": {"alpha": [1, 1e3, 1e4]}}], Y, effort=0.5)
    assert model.score(X[300:], Y[300:]) > 0.97  # the middle value, with which it starts, scores under 0.5


@pytest.mark.parametrize("estimator", [KNeighborsClassifier(15), LogisticRegression()])
def test_weights_count_even_for_an_estimator_that_takes_none(estimator):
    is_heavy = np.arange(400) % 2 == 0
    y = (X[:, 0] > 0) == is_heavy
    model = fitted([estimator], y, sample_weight=np.where(is_heavy, 20.0, 1.0)[:300])
    assert np.mean(model.predict(X[300:]) == (X[300:, 0] > 0)) > 0.8


@pytest.mark.parametrize("present", [[0, 2, 3], [1, 3], [2]])
def test_classes_that_a_fold_lacks_keep_their_columns(present):
    y = np.array(present)[CLASSES % len(present)]
    model = read_family(SVC(C=100)).new_model(outputs=4)
    model.fit(X, y, params={}, loss=LOG_LOSS, sample_weight=None, validation=None, budget=1, rng=RNG)
    logits = model.predict_raw(X)
    assert logits.shape == (400, 4)
    assert np.mean(logits.argmax(axis=1) == y) > 0.95


@pytest.mark.parametrize(
    ("family", "message"),
    [
        ("bosting", r"families\[1\].*'bosting'.*boosting"),
        ("nowhere:Family", "Cannot load 'nowhere:Family'"),
        ("collections:Counter", "lacks `search_space`, `fit`, `predict_raw`"),
        ({"space": {}}, "lacks a `name`"),
        ({"name": SVR, "space": {"c": [1]}}, "`c` is no parameter of SVR"),
        ({"name": SVR, "space": {"C": 1}}, "Give a list"),
        ({"name": SVR, "space": {"C": [1, -1]}}, "'C' parameter"),
        ({"name": SVR, "colour": 1}, "colour"),
        ({"name": "linear", "space": {"penalti": [1]}}, "`penalti` is no gene"),
        (StandardScaler(), "no classifier or regressor"),
        (SVC(), "SVC is a classifier, and the target is numeric"),
        (Misshapen, "Misshapen gave the shape"),
        (Broken, "ZeroDivisionError in test_user_families.py"),
    ],
)
def test_a_mistake_is_named(family, message):
    with pytest.raises(UserError, match=message):
        fitted(["linear", family], Y)


def test_what_cannot_be_stored_is_refused_by_name(tmp_path):
    model = fitted([Ridge()], Y)
    for write, message in (model.save, "'Ridge' cannot be stored"), (model.to_onnx, "'Ridge' cannot be exported"):
        with pytest.raises(UserError, match=message):
            write(tmp_path / "model")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(("family", "y"), [(Stored, Y), (Stored, Y > 0), ({"name": "linear", "bends": 0}, CLASSES)])
def test_a_family_with_the_extras_is_saved_and_exported(family, y, tmp_path):
    model = fitted([family], y)
    model.save(tmp_path / "model.npz")
    np.testing.assert_array_equal(load(tmp_path / "model.npz").predict(X), model.predict(X))
    model.to_onnx(tmp_path / "model.onnx")
    session = onnxruntime.InferenceSession(tmp_path / "model.onnx")
    feed = {column.name: X[:, [position]] for position, column in enumerate(session.get_inputs())}
    exported = session.run(None, feed)
    if y is Y:
        np.testing.assert_allclose(exported[0], model.predict(X), atol=1e-4)
    else:
        np.testing.assert_allclose(exported[1], model.predict_proba(X), atol=1e-4)


def test_opening_a_model_imports_only_a_module_that_the_user_names(tmp_path, monkeypatch):
    (tmp_path / "far_away.py").write_text(f"from {__name__} import Stored\nclass Far(Stored): pass\n")
    monkeypatch.syspath_prepend(tmp_path)
    model = fitted(["far_away:Far"], Y)
    model.save(tmp_path / "model.npz")
    monkeypatch.delitem(sys.modules, "far_away")
    with pytest.raises(UserError, match="`import far_away` first"):
        load(tmp_path / "model.npz").predict(X)
    assert "far_away" not in sys.modules
    monkeypatch.setenv("EVOENSEMBLE_FAMILIES", "far_away")
    np.testing.assert_array_equal(load(tmp_path / "model.npz").predict(X), model.predict(X))


def test_threads_and_a_resumed_run_give_the_same_members(tmp_path):
    settings = SEARCH | {"families": [RANDOM_TREES, {"name": ExtraTreeClassifier, "max_depth": 1}]}
    plain = evolve("complement", **settings)
    threaded = evolve("complement", threads=2, **settings)
    evolve("complement", checkpoint=Checkpoint(tmp_path / "c", "x"), **settings | {"generations": 2})
    resumed = evolve("complement", checkpoint=Checkpoint(tmp_path / "c", "x"), **settings)
    for other in threaded, resumed:
        assert other.history == plain.history
        np.testing.assert_array_equal(outputs(other), outputs(plain))


@pytest.mark.parametrize("extra", [{}, {"weights": 1.0 + np.arange(150) % 3}, {"times": np.arange(150)}])
def test_a_stored_pool_is_trained_again_to_the_same_models(extra):
    rows = replace(make_rows(), **extra)
    pool = evolve("complement", rows, **SEARCH | {"families": [RANDOM_TREES, "linear"], "population": 12}).members
    assert RANDOM_TREES["name"] in pool.families
    (restored,) = restore_populations([unpack(pack(pool))], rows)
    new = make_rows(seed=1).features
    np.testing.assert_array_equal(restored.outputs(new), pool.outputs(new))


def test_a_users_code_is_tracked_and_a_librarys_is_not():
    assert user_code(["boosting", RANDOM_TREES, {"name": f"{__name__}:Stored"}]) == [f"{__name__}:Stored"]
