"""What EvenClassifier's members are given, against the same members by themselves."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier, VotingClassifier
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.frozen import FrozenEstimator
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.tree import DecisionTreeClassifier

from evoensemble import EvenClassifier
from evoensemble.utils.errors import UserError

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


def even(*members, **given):
    named = [(f"member{place}", member) for place, member in enumerate(members)]
    usual = {"cv": 2, "votes": "probabilities", "population": 8, "generations": 2, "random_state": 0}
    return EvenClassifier(named, **usual | given)


def orders(count=90, seed=0):
    rng = np.random.default_rng(seed)
    late = rng.random(count) < 0.5
    depots = np.where(late ^ (rng.random(count) < 0.2), "north", rng.choice(["east", "west"], count))
    frame = pd.DataFrame({"depot": depots, "boxes": rng.poisson(3 + 4 * late), "bags": rng.poisson(7 - 4 * late)})
    return frame, np.where(late, "late", "prompt")


def by_name():
    return make_pipeline(
        make_column_transformer((OneHotEncoder(), ["depot"]), remainder="passthrough"), LogisticRegression()
    )


def booster(**given):
    return HistGradientBoostingClassifier(max_iter=3, min_samples_leaf=5, **given)


def assert_same(model, member, rows, members_rows=None):
    expected = member.predict_proba(rows if members_rows is None else members_rows)
    np.testing.assert_allclose(model.predict_proba(rows), expected, atol=1e-5)


@pytest.mark.parametrize(
    ("member", "dtype"),
    [
        (GridSearchCV(by_name(), {"logisticregression__C": [0.1, 1]}, cv=2), str),
        (VotingClassifier([("inner", by_name())], voting="soft"), str),
        (booster(categorical_features=["depot"]), str),
        (booster(categorical_features="from_dtype"), "category"),
        (make_pipeline(make_column_transformer((CountVectorizer(), "depot")), MultinomialNB()), str),
    ],
)
def test_a_member_that_can_take_the_columns_gets_them_as_they_are(member, dtype):
    X, y = orders()
    X = X.astype({"depot": dtype})
    assert_same(even(member).fit(X, y), clone(member).fit(X, y), X)


@pytest.mark.parametrize("member", [MultinomialNB(), GridSearchCV(MultinomialNB(), {"alpha": [1]}, cv=2)])
def test_counts_stay_counts_beside_text_gaps_and_negative_numbers(member):
    X, y = orders()
    X = X.assign(bags=X["bags"].mask(X.index < 4), chill=np.resize([-8.0, 2, -3], len(X)))
    by_hand = pd.get_dummies(X.fillna(X[["bags"]].median()).assign(chill=(X["chill"] + 8) / 10))
    assert_same(even(member).fit(X, y), MultinomialNB().fit(by_hand, y), X, by_hand)


def test_a_member_that_picks_columns_by_place_has_gaps_filled_and_is_never_given_others():
    X, y = orders()
    X = X.assign(bags=X["bags"].mask(X.index < 3))
    picking = make_pipeline(make_column_transformer(("passthrough", [2])), LogisticRegression())
    filled = X.fillna(X[["bags"]].median())
    assert_same(even(picking).fit(X, y), clone(picking).fit(filled, y), X, filled)
    with pytest.raises(UserError, match=r"member0 failed.*could not convert"):
        even(booster(categorical_features=[1])).fit(X, y)


def test_column_kinds_come_from_all_rows_and_not_from_a_fold():
    """In each half, `site` is constant, so a fold by itself would leave it out and have nothing to learn from."""
    X, y = pd.DataFrame({"site": np.repeat(["a", "b"], 20)}), np.repeat([0, 1, 1, 0], [18, 2, 18, 2])
    assert even(LogisticRegression(), cv=KFold(2)).fit(X, y).score(X, y) == 0.9


@pytest.mark.parametrize("members", [[by_name()], [LogisticRegression(), MultinomialNB(), booster()]])
def test_each_unfamiliar_column_gets_one_warning(members):
    X, y = orders()
    model = even(*members).fit(X, y)
    with pytest.warns(UserWarning, match="unlike the training rows") as caught:
        model.predict(X.assign(boxes=X["boxes"] + 1e5, bags=np.nan))
    assert [str(warning.message).split("'")[1] for warning in caught] == ["boxes", "bags"]


def test_columns_are_never_read_by_position_if_they_have_names():
    X, y = orders()
    expected = even(by_name(), MultinomialNB()).fit(X, y).predict_proba(X)
    model = even(by_name(), MultinomialNB()).fit(pl.from_pandas(X), y)
    np.testing.assert_array_equal(model.predict_proba(X), expected)
    with pytest.raises(ValueError, match="same order"):
        model.predict(pl.from_pandas(X).select("depot", "bags", "boxes"))

    numbered = X[["boxes", "bags"]].set_axis([7, 3], axis=1)
    assert_same(even(MultinomialNB()).fit(numbered, y), MultinomialNB().fit(numbered, y), numbered[[3, 7]], numbered)


def test_a_column_that_is_left_out_is_named_once():
    X, y = orders()
    with pytest.warns(UserWarning, match="firm") as caught:
        even(LogisticRegression(), MultinomialNB()).fit(X.assign(firm="ours"), y)
    assert len(caught) == 1


@pytest.mark.parametrize("cv", [2, "prefit"])
@pytest.mark.parametrize(
    "stored", [lambda X: X, lambda X: X.astype("Int64"), lambda X: X.to_numpy(float), lambda X: X.to_numpy(object)]
)
def test_a_first_gap_in_new_rows_is_filled_with_the_middle_value(cv, stored):
    X, y = orders(91)
    X = X[["boxes", "bags"]]
    member, new = LogisticRegression().fit(stored(X), y), X.assign(bags=X["bags"].mask(X.index == 5))
    assert_same(even(member, cv=cv).fit(stored(X), y), member, stored(new), stored(new.fillna(X.median())))


def test_only_the_gaps_that_a_member_cannot_take_are_filled():
    X, y = orders(91)
    steps = (OneHotEncoder(), ["depot"]), (SimpleImputer(strategy="constant", fill_value=30), ["boxes"])
    member = make_pipeline(make_column_transformer(*steps, remainder="passthrough"), LogisticRegression())
    new = X.mask(np.eye(91, 3, dtype=bool))
    filled = new.fillna({"depot": X["depot"].mode()[0], "bags": X["bags"].median()})
    assert_same(even(member).fit(X, y), member.fit(X, y), new, filled)


@pytest.mark.parametrize("cv", [2, "prefit"])
def test_a_frozen_member_is_never_fitted_again(cv):
    member, (X, y) = by_name().fit(*orders(seed=1)), orders()
    expected = member.predict_proba(X)
    search = GridSearchCV(even(FrozenEstimator(member), cv=cv), {"generations": [1, 2]}, cv=2, error_score="raise")
    model = pickle.loads(pickle.dumps(search.fit(X, y)))
    np.testing.assert_allclose(model.predict_proba(X), expected, atol=1e-5)
    calibrated = CalibratedClassifierCV(FrozenEstimator(member), cv=2)
    assert_same(even(calibrated).fit(X, y), calibrated.fit(X, y), X)


@pytest.mark.parametrize("cv", [2, "prefit"])
@pytest.mark.parametrize("labels", [["oak", "ash", "elm"], [1, 2, 3], ["0", "1", "2"]])
def test_a_member_with_other_classes_is_refused_by_name(cv, labels):
    X, y = np.arange(30.0)[:, None], np.repeat(labels, 10)
    forest = RandomForestClassifier(1).fit(X, y)
    with pytest.raises(UserError, match="member1 was fitted on the classes"):
        even(FrozenEstimator(forest), FrozenEstimator(forest.estimators_[0]), cv=cv).fit(X, y)


def test_a_member_may_know_more_classes_or_fewer():
    X, y = np.arange(30.0)[:, None], np.repeat(["oak", "ash", "elm"], 10)
    whole, part = (DecisionTreeClassifier().fit(X[:count], y[:count]) for count in (30, 10))
    assert even(whole, part, cv="prefit", generations=20).fit(X[:20], y[:20]).score(X, y) == 1


@pytest.mark.parametrize(("member", "said"), [(LogisticRegression(C=-1), "'C'"), (LinearRegression(), "the labels")])
def test_a_member_that_cannot_work_is_named(member, said):
    X, y = orders()
    with pytest.raises(UserError, match=f"member1 failed.*{said}"):
        even(MultinomialNB(), member).fit(X, (y == "late").astype(int))
