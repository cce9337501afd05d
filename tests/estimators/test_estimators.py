import random
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn import datasets
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import recall_score
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.estimator_checks import parametrize_with_checks

from evoensemble import EvenClassifier, EvolvedEnsembleClassifier, load
from evoensemble.utils.errors import UserError
from tests.helpers import known_departures

RNG = np.random.default_rng(0)
IRIS = datasets.load_iris(return_X_y=True)


def classic(**given):
    return EvolvedEnsembleClassifier("classic", **{"population": 20, "generations": 25, "random_state": 0} | given)


def layered(**given):
    return EvolvedEnsembleClassifier(
        "layered", **{"population": 3, "generations": 2, "random_state": 0, "settings": {"max_epochs": 5}} | given
    )


def even(**given):
    members = [("tree", DecisionTreeClassifier(max_depth=3)), ("linear", LogisticRegression())]
    return EvenClassifier(
        **{"estimators": members, "cv": 2, "generations": 5, "population": 8, "random_state": 0} | given
    )


@pytest.mark.filterwarnings("ignore")
@parametrize_with_checks([classic(), layered(), even()], expected_failed_checks=known_departures)
def test_scikit_learns_own_checks(estimator, check):
    check(estimator)


def mixed(count):
    frame = pd.DataFrame(
        {
            "size": RNG.normal(size=count),
            "colour": RNG.choice(["red", "blue", None], count),
            "day": pd.Timestamp("2020") + pd.to_timedelta(RNG.integers(99, size=count), "D"),
        }
    )
    labels = np.where((frame["colour"] == "red") | (frame["size"] > 1), "=1+1", "<b>")
    return frame.assign(size=frame["size"].mask(RNG.random(count) < 0.05)), labels


@pytest.mark.parametrize("make", [classic, layered])
def test_frames_with_text_and_gaps_give_a_model_that_predicts_alike_in_a_fresh_process(tmp_path, make):
    (X, y), (new, truth) = mixed(400), mixed(200)
    state = random.getstate(), np.random.get_state()[1].tobytes()  # noqa: NPY002
    model = make().fit(X, y)
    make(random_state=None, generations=1).fit(X, y)
    assert (random.getstate(), np.random.get_state()[1].tobytes()) == state  # noqa: NPY002
    assert (
        model.score(new, truth) > 0.85
        and len(model.members_) == len(model.weights_)
        and len(model.history_) == model.generations
    )
    np.testing.assert_array_equal(model.predict(new), model.classes_[model.predict_proba(new).argmax(axis=1)])

    model.save(tmp_path / "model.npz")
    new.iloc[:, ::-1].assign(extra=1).to_parquet(tmp_path / "new.parquet")
    script = (
        "import evoensemble, numpy, pandas; numpy.save('out', "
        "evoensemble.load('model.npz').predict_proba(pandas.read_parquet('new.parquet')))"
    )
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
    np.testing.assert_array_equal(np.load(tmp_path / "out.npy"), model.predict_proba(new))


def test_even_encodes_text_and_gaps_for_members_that_cannot():
    (X, y), (new, truth) = mixed(300), mixed(100)
    assert even().fit(X, y).score(new, truth) > 0.9


def test_they_work_in_pipelines_and_searches(tmp_path):
    assert cross_val_score(make_pipeline(StandardScaler(), classic()), *IRIS, cv=2).mean() > 0.8
    assert GridSearchCV(classic(), {"generations": [1, 40]}, cv=2).fit(*IRIS).best_params_ == {"generations": 40}
    search = GridSearchCV(even(estimators=[("tree", DecisionTreeClassifier())]), {"tree__max_depth": [1, 3]}, cv=2).fit(
        *IRIS
    )
    assert search.best_params_ == {"tree__max_depth": 3}
    classic(ensembling="stacking", validation=0.3).fit(*IRIS).save(tmp_path / "m.npz")
    assert (load(tmp_path / "m.npz").predict(IRIS[0]) == IRIS[1]).mean() > 0.8


@pytest.mark.parametrize(
    "make",
    [
        classic,
        layered,
        lambda **given: even(
            estimators=[("plain", LogisticRegression(C=0.01)), ("fair", LogisticRegression(class_weight="balanced"))],
            **given,
        ),
    ],
)
def test_balanced_accuracy_finds_a_rare_class(make):
    y = (np.arange(3000) % 20 == 0).astype(int)
    X = RNG.normal(size=(3000, 3)) + 0.8 * y[:, None]
    recall = {
        metric: recall_score(y[1000:], make(metric=metric).fit(X[:1000], y[:1000]).predict(X[1000:]))
        for metric in ("accuracy", "balanced_accuracy")
    }
    assert recall["balanced_accuracy"] > 0.55 > 0.35 > recall["accuracy"]


def test_even_weighs_on_rows_that_its_members_did_not_learn_from():
    X = RNG.normal(size=(400, 6))
    y = (X[:, 0] + RNG.normal(size=400) > 0).astype(int)
    model = even(estimators=[("memory", KNeighborsClassifier(1)), ("bayes", GaussianNB())], cv=5).fit(X, y)
    assert model.weights_[1] > model.weights_[0] and model.history_["best_fitness"].max() < 0.85


def test_a_warm_start_follows_a_drifting_domain():
    """Each fitted member reads one column, and the truth moves from the first seven columns to later ones."""
    X = RNG.normal(size=(500, 16))
    members = [
        (f"m{n}", make_pipeline(FunctionTransformer(lambda rows, n=n: rows[:, [n]]), GaussianNB()).fit(X, X[:, n] > 0))
        for n in range(16)
    ]
    scores = {}
    for warm in (True, False):
        model, rng = (
            EvenClassifier(members, cv="prefit", generations=12, population=24, warm_start=warm),
            np.random.default_rng(1),
        )
        for step in np.repeat(range(6), 3):
            X = rng.normal(size=(600, 16))
            y = np.sign(X[:, step : step + 7]).sum(axis=1) > 0
            model.set_params(random_state=int(rng.integers(999))).fit(X[:400], y[:400])
            scores.setdefault(warm, []).append(model.score(X[400:], y[400:]))
        if warm:
            assert model.weights_[5:12].mean() > 2 * model.weights_[:5].mean()
    assert np.mean(scores[True][3:]) > np.mean(scores[False][3:]) + 0.03


@pytest.mark.parametrize(
    ("model", "said"),
    [
        (classic(fitness="warmpu"), "Did you mean 'warmup'"),
        (classic(ensembling="random", generations=1), "none to keep"),
        (layered(fitness="oet1"), "NEAT genomes only"),
        (even(cv="prefit"), "tree is not fitted"),
        (even(settings={"mutaton": "reset"}), "Did you mean 'mutation'"),
    ],
)
def test_what_makes_no_sense_is_refused_by_name(model, said):
    with pytest.raises(UserError, match=said):
        model.fit(*IRIS)
