import numpy as np
import pytest
from sklearn import datasets
from sklearn.naive_bayes import BernoulliNB, GaussianNB
from sklearn.svm import LinearSVC

from evoensemble.data.rows import Rows
from evoensemble.data.targets import Classes
from evoensemble.members.sklearn import sets
from evoensemble.members.sklearn.fitting import Agent, predict_all
from evoensemble.members.sklearn.imported import read_predictions
from evoensemble.members.sklearn.rules import OneR, RuleList
from evoensemble.members.sklearn.trees import ModelTree, NaiveBayes
from evoensemble.tasks.classification.kind import Classification
from evoensemble.utils.errors import UserError
from evoensemble.utils.plugins import find
from tests.helpers import make_rows

TRAIN, NEW, RNG = make_rows(500), make_rows(300, seed=1), np.random.default_rng(0)


@pytest.mark.parametrize(
    "name", ["heterogeneous", "random_trees", "partitioned_trees", "partitioned_oner", "baselines"]
)
def test_every_agent_beats_chance_whatever_the_threads(name):
    if name == "baselines":
        paths = {
            label: path for label, path in Classification.baselines.items() if label not in ("majority", "catboost")
        }
        agents = {label: Agent(find(path)()) for label, path in paths.items()}  # CatBoost is not among our dependencies
    else:
        agents = getattr(sets, name)(len(TRAIN), RNG, **{} if name == "heterogeneous" else {"members": 4})
    one, two = (predict_all(agents, TRAIN, NEW.features, 0, threads) for threads in (1, 2))
    for label, chances in one.items():
        np.testing.assert_array_equal(chances, two[label])
        np.testing.assert_allclose(chances.sum(axis=1), 1, atol=1e-5)
        assert (chances.argmax(axis=1) == NEW.labels).mean() > np.bincount(NEW.labels).max() / len(NEW), label


def test_partitions_are_disjoint_and_cover_the_rows():
    assert sorted(np.concatenate([agent.rows for agent in sets.partitioned_trees(103, RNG, 7).values()])) == list(
        range(103)
    )


def test_an_agent_that_never_saw_a_class_or_has_no_probabilities_lines_up():
    agents = {"blind": Agent(GaussianNB(), np.flatnonzero(TRAIN.labels != 1)), "labels": Agent(LinearSVC())}
    chances = predict_all(agents, TRAIN, NEW.features, 0, 1)
    assert not chances["blind"][:, 1].any() and (chances["blind"].argmax(axis=1)[NEW.labels == 2] == 2).mean() > 0.7
    assert set(chances["labels"].ravel()) == {0, 1}


def test_one_r_picks_a_petal_on_iris_as_holte_reports():
    X, y = datasets.load_iris(return_X_y=True)
    model = OneR().fit(X, y)
    assert model.column_ in (2, 3) and model.score(X, y) > 0.94


def test_rules_and_model_trees_find_what_is_planted():
    X, fresh = RNG.integers(0, 8, (2, 1500, 5)).astype(float)

    def rule(rows):
        return np.where((rows[:, 0] > 5) & (rows[:, 1] < 3), 2, (rows[:, 2] > 6).astype(int))

    assert RuleList(0).fit(X, rule(X)).score(fresh, rule(fresh)) > 0.99
    assert (
        ModelTree(NaiveBayes(), 0).fit(X, rule(X)).score(fresh, rule(fresh))
        > 0.99
        > NaiveBayes().fit(X, rule(X)).score(fresh, rule(fresh))
    )


def test_naive_bayes_is_scikit_learns_on_columns_of_one_kind():
    for X, peer in [(TRAIN.features, GaussianNB(var_smoothing=1e-3)), (np.sign(TRAIN.features), BernoulliNB())]:
        np.testing.assert_allclose(
            NaiveBayes().fit(X, TRAIN.labels).predict_proba(X), peer.fit(X, TRAIN.labels).predict_proba(X), atol=1e-4
        )


def imported(tmp_path, text):
    (tmp_path / "p.csv").write_text(text)
    return read_predictions(
        str(tmp_path / "p.csv"),
        Rows(np.zeros((2, 1)), np.zeros(2, int), Classes(("NA", "b")), np.array([4, 1])),
        np.array([0]),
    )


def test_predictions_are_matched_by_row_number(tmp_path):
    assert imported(tmp_path, "row,prediction\n0,b\n1,NA\n4,b\n").tolist() == [[0, 1], [1, 0]]
    assert imported(tmp_path, "b;Row;NA\n0,25;1;0,75\n1;4;0\n").tolist() == [[0, 1], [0.75, 0.25]]


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("row,prediction\n1,b\n", "no prediction for row 4"),
        ("row,prediction\n1,b\n4,b\n4,b\n", "more than one prediction for row 4"),
        ("row,prediction\n1,b\n4,b\n9,b\n", "does not have: row 9"),
        ('row,prediction\n1,b\n"1,004",b\n', "line 3: the row is no plain number"),
        ("row;prediction\n1.004;b\n4;b\n", "line 2: the row is no plain number"),
        ("row,prediction\n1,b\n4,c\n", "line 3: 'c' is not a class"),
        ("row,NA,c\n1,1,0\n4,0,1\n", "no column for the class 'b'"),
        ("row,NA,b\n1,1,0\n4,2,3\n", "line 3: these are not probabilities"),
    ],
)
def test_a_mismatch_is_named(tmp_path, text, said):
    with pytest.raises(UserError, match=said):
        imported(tmp_path, text)
