"""Row and class weights, from the file or the argument to the answer and its score."""

from dataclasses import replace
from functools import partial
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import softmax
from sklearn import metrics
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV, PredefinedSplit
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeRegressor

from evoensemble import EvenClassifier, EvenRegressor, EvolvedEnsembleClassifier, EvolvedEnsembleRegressor
from evoensemble.config.configuration import read_configuration
from evoensemble.data.class_weights import class_weights
from evoensemble.data.dataset import read_dataset
from evoensemble.data.rows import Rows
from evoensemble.data.sources import Split, TableSource
from evoensemble.data.targets import RegressionTarget
from evoensemble.data.weights import resampled
from evoensemble.ensemble.combiners.vote import Combiner
from evoensemble.ensemble.pool import Pool
from evoensemble.ensemble.scoring.jackknife import blocks
from evoensemble.ensemble.scoring.outcome import TableTester
from evoensemble.ensemble.selection.run import Algorithm
from evoensemble.members.families.base import Validation
from evoensemble.members.families.target_encoding import TargetMeans
from evoensemble.members.sklearn.fitting import Agent, fit_and_predict
from evoensemble.members.sklearn.members import Predictions
from evoensemble.metrics.base import as_metric
from evoensemble.pipeline.tables.ensemble import outcome
from evoensemble.pipeline.tables.learners import baseline
from evoensemble.pipeline.tables.prepare import prepare_study_splits
from evoensemble.search.neat.search import NeatSearch
from evoensemble.tasks.tables.training import TableEvaluator
from evoensemble.utils.catalogue import ALGORITHMS, FAMILIES, SEARCHES
from evoensemble.utils.errors import UserError
from evoensemble.utils.plugins import find
from evoensemble.utils.settings import Settings
from tests.helpers import agents_of, make_rows, run, view
from tests.members.fitting import fit_family

RNG = np.random.default_rng(0)
X = pd.DataFrame(RNG.normal(size=(240, 2)), columns=["a", "b"])
IS_FEW = np.arange(240) % 4 == 0
Y = np.where(IS_FEW, -X["a"], X["a"])
"""A quarter of the rows contradict the rest, and only weights can say whom to believe."""
HEAVY = np.where(IS_FEW, 40.0, 1.0) * RNG.uniform(0.5, 1.5, 240)
SIZES = {
    "classic": {"population": 12, "generations": 10, "settings": {"team_size": 3}},
    "compact": {"population": 12, "generations": 6},
    "layered": {"population": 2, "generations": 1, "settings": {"max_epochs": 12, "fitness_rows": 0.5}},
    "accurate": {"generations": 1, "effort": 0.05},
}
ORACLES = {
    "accuracy": metrics.accuracy_score,
    "balanced_accuracy": metrics.balanced_accuracy_score,
    "f1_macro": partial(metrics.f1_score, average="macro"),
    "matthews_corrcoef": metrics.matthews_corrcoef,
    "roc_auc": lambda labels, chances, **more: metrics.roc_auc_score(np.eye(3)[labels], chances, **more),
    "log_loss": metrics.log_loss,
    "rmse": metrics.root_mean_squared_error,
    "mae": metrics.mean_absolute_error,
    "r2": metrics.r2_score,
}


def estimator(preset, is_numeric=False, **more):
    if preset == "even":
        kind, member = (EvenRegressor, Ridge()) if is_numeric else (EvenClassifier, LogisticRegression())
        members = [("plain", member), ("scaled", make_pipeline(StandardScaler(), member))]
        return kind(members, **{"cv": 2, "generations": 3, "population": 8, "random_state": 0} | more)
    kind = EvolvedEnsembleRegressor if is_numeric else EvolvedEnsembleClassifier
    return kind(preset, **SIZES[preset] | {"random_state": 0} | more)


@pytest.mark.parametrize("is_numeric", [False, True])
@pytest.mark.parametrize("preset", [*SIZES, "even"])
def test_heavy_rows_win_and_only_ratios_matter_and_rows_of_weight_0_leave_no_trace(preset, is_numeric):
    y, method = (Y, "predict") if is_numeric else (np.where(Y > 0, "up", "down"), "predict_proba")
    model = estimator(preset, is_numeric).fit(X, y, sample_weight=HEAVY)
    assert model.score(X[IS_FEW], y[IS_FEW]) > 0.7

    junk = pd.DataFrame({"a": [1e9, np.nan], "b": ["a word", 3]})
    rows, labels = pd.concat([junk, X]), np.concatenate([[1e9, np.nan] if is_numeric else ["third", "up"], y])
    again = estimator(preset, is_numeric).fit(rows, labels, sample_weight=[0, 0, *(HEAVY * 0.037)])
    np.testing.assert_array_equal(getattr(again, method)(X), getattr(model, method)(X))


@pytest.mark.parametrize("preset", ["compact", "accurate", "even"])
def test_equal_weights_are_none(preset):
    one, other = (estimator(preset).fit(X, Y > 0, None, weights) for weights in (None, [0.3] * len(X)))
    np.testing.assert_array_equal(one.predict_proba(X), other.predict_proba(X))


def test_class_weights_are_row_weights_however_they_are_given():
    y, mapping = np.where(Y > 0, "yes", "no"), {"yes": 8}
    expected = estimator("compact").fit(X, y, sample_weight=HEAVY * np.where(Y > 0, 8, 1)).predict_proba(X)
    for given_as in {"class_weight": mapping}, {"settings": {"class_weight": {True: 8}}}:
        found = estimator("compact", **given_as).fit(X, y, sample_weight=HEAVY).predict_proba(X)
        np.testing.assert_array_equal(found, expected)
    member = estimator("even", class_weight="balanced").fit(X, Y > 1).members_["plain"]
    np.testing.assert_allclose(member.coef_, LogisticRegression(class_weight="balanced").fit(X, Y > 1).coef_, 1e-5)


def test_a_class_is_named_as_yaml_or_python_would_spell_it():
    assert class_weights({"True": 2}, ("No", "Yes")).tolist() == [1, 2]
    assert class_weights({"1.0": 2, "a": 3}, ("1", "10", "A", "a")).tolist() == [2, 1, 1, 3]
    with pytest.raises(UserError, match="name the same class"):
        class_weights({"True": 2, "yes": 3}, ("no", "yes"))


@pytest.mark.parametrize("family", FAMILIES)
def test_each_family_follows_the_heavy_rows(family):
    maker, inputs, weights = find(FAMILIES[family]), X.to_numpy(np.float32), HEAVY / HEAVY.mean()
    learning, held = slice(160), slice(160, None)
    validation = Validation(inputs[held], Y[held], weights[held])
    model = fit_family(
        maker, inputs[learning], Y[learning], budget=0.02, sample_weight=weights[learning], validation=validation
    )
    assert np.mean(model.predict_raw(inputs[held])[:, 0] * inputs[held, 0] < 0) > 0.75


def test_a_linear_member_and_target_means_count_a_row_of_weight_two_twice():
    rows, counts = make_rows(), 1 + np.arange(150) % 3
    linear = fit_family(
        find(FAMILIES["linear"]), rows.features, rows.labels, sample_weight=counts, penalty=4.0, bends=0
    )
    expected = LogisticRegression(C=1 / 4).fit(rows.features, rows.labels, counts).predict_proba(rows.features)
    np.testing.assert_allclose(softmax(linear.predict_raw(rows.features), axis=1), expected, atol=0.01)
    keys, truth, folds = rows.labels, rows.features[:, :1], np.arange(150) % 4
    repeated = TargetMeans.fit(keys.repeat(counts), truth.repeat(counts, axis=0), False, folds.repeat(counts))[1]
    np.testing.assert_allclose(TargetMeans.fit(keys, truth, False, folds, counts)[1].repeat(counts, 0), repeated, 1e-5)


@given(st.lists(st.floats(1e-6, 1e6), min_size=1, max_size=30), st.integers(0, 99))
def test_an_epoch_holds_each_row_as_often_as_its_weight_calls_for(weights, seed):
    weights = np.array(weights)
    counts = np.bincount(resampled(weights, np.random.default_rng(seed)), minlength=len(weights))
    assert counts.sum() == len(weights) and (np.abs(counts - weights / weights.mean()) < 1 + 1e-9).all()


@pytest.mark.parametrize("scale", [1e-4, 1e5])
@pytest.mark.parametrize("metric", ORACLES)
def test_scores_are_scikit_learns(metric, scale):
    rng, rows = np.random.default_rng(1), make_rows()
    rows, answers = replace(rows, weights=scale * rng.exponential(size=150)), rng.dirichlet([1, 1, 1], 150)
    if is_numeric := metric in ("rmse", "mae", "r2"):
        rows, answers = replace(rows, labels=rng.normal(size=150), target=RegressionTarget(0, 1)), answers[:, :1]
    ballots = "probabilities" if metric in ("roc_auc", "log_loss") else "auto"
    said = answers if is_numeric or ballots == "probabilities" else answers.argmax(axis=1)
    test = TableTester(Predictions.of({"one": answers}, rows.row_ids), rows, metric, ballots)
    combiner, kept = Combiner(np.ones(1), ballots), blocks(rows) != 0

    def expected(among):
        return pytest.approx(ORACLES[metric](rows.labels[among], said[among], sample_weight=rows.weights[among]), 1e-5)

    assert as_metric(metric).sign * test.result(combiner)[0] == expected(slice(None))
    assert as_metric(metric).sign * test.curve(np.ones((1, 1)))[0] == expected(slice(None))
    assert test.jackknife(combiner).scores[0] == expected(kept)


@pytest.mark.parametrize("algorithm", ["best", "greedy1", "greedy2", "caruana", "brute_force", "even", "stacking"])
def test_selection_follows_the_heavy_rows(algorithm):
    rows = replace(make_rows(240, classes=2), labels=(Y > 0).astype(int))
    pool = agents_of([(X["a"] > 0).to_numpy(int), (X["a"] < 0).to_numpy(int)], 2)
    for weights, winner in (None, 0), (HEAVY, 1):
        selection = view(pool, rows, row_weights=weights)
        combiner = run(selection, algorithm, **{"generations": 5} if algorithm == "even" else {}).combiner
        answers = combiner.probabilities(pool.probabilities, pool.vote).argmax(axis=1)
        np.testing.assert_array_equal(answers, selection.decisions()[winner])


def test_an_agent_gets_the_weights_wherever_it_takes_them():
    rows, stump = (
        Rows(X.to_numpy(), Y, RegressionTarget(0, 1), np.arange(240), weights=HEAVY),
        DecisionTreeRegressor(max_depth=1),
    )
    expected = DecisionTreeRegressor(max_depth=1).fit(rows.features, Y, HEAVY).predict(rows.features)
    for learner in stump, GridSearchCV(make_pipeline(StandardScaler(), stump), {}, cv=2):
        np.testing.assert_allclose(
            fit_and_predict("it", Agent(learner), rows, rows.features, 0)[1][:, 0], expected, 1e-5
        )
    with pytest.warns(UserWarning, match="take no weights.*: near"):
        estimator("even").set_params(estimators=[("near", KNeighborsClassifier())]).fit(X, Y > 0, sample_weight=HEAVY)


def test_given_folds_count_the_rows_as_they_were_given():
    folds, kept = np.arange(240) // 80, np.arange(240) % 5 > 0
    expected = estimator("even", True, cv=PredefinedSplit(folds[kept])).fit(X[kept], Y[kept]).history_
    for cv in PredefinedSplit(folds), list(PredefinedSplit(folds).split()):
        pd.testing.assert_frame_equal(estimator("even", True, cv=cv).fit(X, Y, sample_weight=kept).history_, expected)


@pytest.mark.parametrize(
    ("weights", "more", "message"),
    [
        ([1, -2] * 120, {}, "holds -2 at position 1"),
        ([1, np.nan] * 120, {}, "holds nan at position 1"),
        ([1, None] * 120, {}, "holds None"),
        (["1", "2"] * 120, {}, "holds '1'"),
        ([0] * 240, {}, "every weight is zero"),
        ([1, 2], {}, r"shape \(2,\), and X has 240 rows"),
        (Y > 0, {}, "sample_weight leaves only one class"),
        (None, {"class_weight": {"upp": 2}}, "'upp' is not a class of the target. Did you mean 'up'"),
        (None, {"class_weight": {"up": -1}}, "class_weight: .* is not valid"),
        (None, {"settings": {"class_weight": {"upp": 2}}}, "'upp' is not a class of the target"),
        (None, {"settings": {"class_weight": {"up": 0}}}, "class_weight: .* greater than 0"),
    ],
)
def test_bad_weights_get_one_message(weights, more, message):
    with pytest.raises(UserError, match=message):
        estimator("compact", **more).fit(X, np.where(Y > 0, "up", "down"), sample_weight=weights)


def read(tmp_path, text, split=None, **more):
    (path := tmp_path / "t.csv").write_text(text)
    return read_dataset(TableSource(**{"path": str(path), "target": "y", "weight": "W"} | more), split)


def test_a_row_of_weight_0_in_a_file_leaves_no_trace(tmp_path):
    lines = [f"{row % 7};{'ab'[row % 2]};{1 + row % 3},5" for row in range(30)]
    clean = read(tmp_path, "\n".join(["x;y;w", *lines]))
    found = read(tmp_path, "\n".join(["x;y;w", "a word;c;0", *lines, "3;;"]))
    assert (found.classes, list(found.values), found.row_ids.tolist()) == (("a", "b"), ["x"], [*range(1, 31)])
    assert found.weights[:3].tolist() == [1.5, 2.5, 3.5] and "1 of 32 rows have a weight of 0" in found.notes[0]
    one, other = (prepare_study_splits(dataset, Split(), 0) for dataset in (clean, found))
    assert one.description["preprocessing"]["steps"] == other.description["preprocessing"]["steps"]
    np.testing.assert_array_equal(one.test.weights, other.test.weights)
    np.testing.assert_array_equal(one.test.weights, 1.5 + one.test.row_ids % 3)


def test_a_studys_jobs_score_by_the_column_and_a_pool_by_its_class_weights_too(tmp_path):
    frame = X.assign(y=np.where(Y > 0.5, "yes", "no"), w=np.where(Y > 0.5, 3, 1) * RNG.uniform(1, 2, 240))
    prepared = prepare_study_splits(read(tmp_path, frame.to_csv(index=False)), Split(), 0)
    for part in "train", "validation", "test":
        getattr(prepared, part).save(tmp_path / part)
    entry = {"label": "majority", "path": "sklearn.dummy:DummyClassifier", "options": {}}
    job = SimpleNamespace(split=SimpleNamespace(rows=tmp_path.joinpath), seed=0, threads=1)
    job.settings = {"metric": "accuracy", "entry": entry, "search": SEARCHES["neat"]}
    test = frame.iloc[prepared.test.row_ids]
    assert baseline(job, prepared.description)["test_score"] == pytest.approx(
        np.average(test["y"] == "yes", weights=test["w"])
    )

    class_weight = {"no": 9}
    given = {"description": {}, "train": prepared.train, "has_validation": False, "seed": 0, "threads": 1}
    task = TableEvaluator.for_search(NeatSearch, settings=Settings(class_weight=class_weight), **given)
    weights = frame["w"] * np.where(frame["y"] == "no", 9, 1)
    np.testing.assert_allclose(task.rows.weights, weights[prepared.train.row_ids])
    description = prepared.description | {"class_weight": class_weight}
    pool = Pool(agents_of([np.zeros(240, int), np.ones(240, int)], 2), description)
    found = outcome(job, pool, Algorithm("best", ALGORITHMS["best"]))
    assert found["test_score"] == pytest.approx(np.average(test["y"] == "no", weights=weights[test.index]))
    job.settings |= study({"a": {"class_weight": {"no": 9}}}).task.testing
    assert baseline(job, prepared.description)["test_score"] == pytest.approx(found["test_score"])


def study(configs, **more):
    return read_configuration({"studies": {"s": {"data": "heart", "configs": configs, **more}}})[1]["s"].experiments[0]


@pytest.mark.parametrize(
    ("other", "more"), [({}, {}), ({"class_weight": {"0": 3}}, {}), (None, {"agents": ["heterogeneous"]})]
)
def test_a_study_whose_scores_would_be_weighted_differently_is_refused(other, more):
    weighted = {"class_weight": {"0": 2}}
    with pytest.raises(UserError, match="class_weight: a mapping also weights the test scores"):
        study({"a": weighted, "b": weighted if other is None else other}, **more)


def test_a_test_file_has_weights_of_its_own(tmp_path):
    (other := tmp_path / "u.csv").write_text("w,x,y\n0,1,c\n7,2,a\n")
    found = read(tmp_path, "x,y,w\n1,a,0\n5,a,1\n2,b,2\n5,b,3\n", Split(test_file=str(other)))
    assert found.row_ids[found.in_test_file].tolist() == [5] and found.weights.tolist() == [1, 2, 3, 7]


@pytest.mark.parametrize(
    ("cells", "more", "message"),
    [
        ("1 -1 1", {}, "line 3, column 'w': the weight is negative"),
        ("1 1 NA", {}, "line 4, column 'w': the weight is missing"),
        ("1 heavy 1", {}, "line 3, column 'w': 'heavy' is not a number"),
        ("1 inf 1", {}, "line 3, column 'w': the value is infinite"),
        ("0 0 0", {}, "every weight in 'w' is zero"),
        ("1 2 3", {"weight": "y"}, "both the weight and the target"),
        ("1 2 3", {"weight": "ww"}, "has no column 'ww'"),
    ],
)
def test_a_bad_weight_column_gets_one_message(tmp_path, cells, more, message):
    with pytest.raises(UserError, match=message):
        read(tmp_path, "x,y,w\n5,a,{}\n2,b,{}\n5,a,{}\n".format(*cells.split()), **more)


def test_version_3_rows(samples):
    rows = Rows.load(samples / "v4" / "weighted_rows.npz")
    assert rows.weights.tolist() == [0.5, 2, 30] and rows.take(slice(1, None)).join(rows).weights[:2].tolist() == [
        2,
        30,
    ]
    assert Rows.load(next((samples / "v3").rglob("train.npz"))).weights is None


@pytest.mark.parametrize("class_weight", [{"paused": 5}, {"yes": 1, "no": 1, "paused": 5}, {7: 2}])
def test_a_weight_for_a_class_that_the_rows_lack_changes_nothing(class_weight):
    y = np.where(Y > 0.5, "yes", "no")
    model = EvolvedEnsembleClassifier("classic", population=12, generations=3, random_state=0)
    plain = model.fit(X, y).predict_proba(X)
    np.testing.assert_array_equal(model.set_params(class_weight=class_weight).fit(X, y).predict_proba(X), plain)
