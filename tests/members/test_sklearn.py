"""The built-in agents and baselines, and predictions that are read from a file."""

import numpy as np
import pytest
from sklearn import datasets
from sklearn.naive_bayes import BernoulliNB, GaussianNB
from sklearn.svm import LinearSVC

from evoensemble.data.rows import Rows
from evoensemble.data.targets import ClassificationTarget
from evoensemble.members.sklearn.agents import partitioned_classification_trees
from evoensemble.members.sklearn.fitting import Agent, predict_all
from evoensemble.members.sklearn.imported import read_predictions
from evoensemble.members.sklearn.stand_ins import ModelTree, NaiveBayes, OneR, RuleList
from evoensemble.tasks.tables.kinds import Classification
from evoensemble.utils.errors import UserError
from evoensemble.utils.plugins import find
from tests.helpers import make_rows

TRAIN = make_rows(500)
NEW = make_rows(300, seed=1)


def assert_all_beat_the_majority_on_any_threads(agents):
    on_one_thread = predict_all(agents, TRAIN, NEW.features, seed=0, threads=1)
    on_two_threads = predict_all(agents, TRAIN, NEW.features, seed=0, threads=2)
    majority_accuracy = np.bincount(NEW.labels).max() / len(NEW)
    for name, probabilities in on_one_thread.items():
        np.testing.assert_array_equal(probabilities, on_two_threads[name])
        np.testing.assert_allclose(probabilities.sum(axis=1), 1, atol=1e-5)
        assert (probabilities.argmax(axis=1) == NEW.labels).mean() > majority_accuracy, name


@pytest.mark.parametrize("name", Classification.agent_sets)
def test_every_agent_beats_chance_whatever_the_threads(name):
    make_agents = find(Classification.agent_sets[name])
    options = {} if name == "heterogeneous" else {"members": 4}
    assert_all_beat_the_majority_on_any_threads(make_agents(len(TRAIN), np.random.default_rng(0), **options))


def test_every_baseline_beats_chance_whatever_the_threads():
    left_out = ("majority", "catboost")  # CatBoost is not among our dependencies
    agents = {name: Agent(find(path)()) for name, path in Classification.baselines.items() if name not in left_out}
    assert_all_beat_the_majority_on_any_threads(agents)


def test_partitions_are_disjoint_and_cover_the_rows():
    agents = partitioned_classification_trees(103, np.random.default_rng(0), members=7)
    rows = np.concatenate([agent.rows for agent in agents.values()])
    assert sorted(rows) == list(range(103))


def test_an_agent_that_never_saw_a_class_or_has_no_probabilities_lines_up():
    agents = {
        "without class 1": Agent(GaussianNB(), rows=np.flatnonzero(TRAIN.labels != 1)),
        "labels only": Agent(LinearSVC()),
    }
    probabilities = predict_all(agents, TRAIN, NEW.features, seed=0, threads=1)

    assert not probabilities["without class 1"][:, 1].any()
    predicted = probabilities["without class 1"].argmax(axis=1)
    assert (predicted[NEW.labels == 2] == 2).mean() > 0.7
    assert set(probabilities["labels only"].ravel()) == {0, 1}


def test_one_r_picks_a_petal_on_iris_as_holte_reports():
    X, y = datasets.load_iris(return_X_y=True)
    model = OneR().fit(X, y)
    assert model.column_ in (2, 3)
    assert model.score(X, y) > 0.94


def test_rules_and_model_trees_find_what_is_planted():
    X_train, X_test = np.random.default_rng(0).integers(0, 8, (2, 1500, 5)).astype(float)

    def planted(X):
        return np.where((X[:, 0] > 5) & (X[:, 1] < 3), 2, (X[:, 2] > 6).astype(int))

    def accuracy(model):
        return model.fit(X_train, planted(X_train)).score(X_test, planted(X_test))

    assert accuracy(RuleList(random_state=0)) > 0.99
    assert accuracy(ModelTree(NaiveBayes(), random_state=0)) > 0.99
    assert accuracy(NaiveBayes()) < 0.99


@pytest.mark.parametrize(
    ("X", "oracle"), [(TRAIN.features, GaussianNB(var_smoothing=1e-3)), (np.sign(TRAIN.features), BernoulliNB())]
)
def test_naive_bayes_is_scikit_learns_on_columns_of_one_kind(X, oracle):
    expected = oracle.fit(X, TRAIN.labels).predict_proba(X)
    np.testing.assert_allclose(NaiveBayes().fit(X, TRAIN.labels).predict_proba(X), expected, atol=1e-4)


def imported(tmp_path, text):
    """The predictions in `text` for rows 4 and 1. Row 0 is a training row."""
    path = tmp_path / "predictions.csv"
    path.write_text(text)
    wanted = Rows(np.zeros((2, 1)), np.zeros(2, int), ClassificationTarget(("NA", "b")), np.array([4, 1]))
    return read_predictions(str(path), wanted, training=np.array([0]))


def test_predictions_are_matched_by_row_id(tmp_path):
    assert imported(tmp_path, "row,prediction\n0,b\n1,NA\n4,b\n").tolist() == [[0, 1], [1, 0]]
    assert imported(tmp_path, "b;Row;NA\n0,25;1;0,75\n1;4;0\n").tolist() == [[0, 1], [0.75, 0.25]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("row,prediction\n1,b\n", "no prediction for row 4"),
        ("row,prediction\n1,b\n4,b\n4,b\n", "more than one prediction for row 4"),
        ("row,prediction\n1,b\n4,b\n9,b\n", "does not have: row 9"),
        ('row,prediction\n1,b\n"1,004",b\n', "line 3: the row is not a plain number"),
        ("row;prediction\n1.004;b\n4;b\n", "line 2: the row is not a plain number"),
        ("row,prediction\n1,b\n4,c\n", "line 3: 'c' is not a class"),
        ("row,NA,c\n1,1,0\n4,0,1\n", "no column for the class 'b'"),
        ("row,NA,b\n1,1,0\n4,2,3\n", "line 3: these are not class probabilities"),
    ],
)
def test_a_mismatch_is_named(tmp_path, text, message):
    with pytest.raises(UserError, match=message):
        imported(tmp_path, text)
