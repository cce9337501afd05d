"""What the members of an EVEN estimator are given: the columns' form, and the rows of each fold."""

import pickle
from typing import ClassVar

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.base import BaseEstimator, TransformerMixin, clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import (
    AdaBoostClassifier,
    HistGradientBoostingClassifier,
    RandomForestClassifier,
    StackingClassifier,
    VotingClassifier,
)
from sklearn.feature_extraction.text import CountVectorizer, HashingVectorizer
from sklearn.feature_selection import SelectKBest, chi2
from sklearn.frozen import FrozenEstimator
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold, RepeatedKFold
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import FunctionTransformer, MinMaxScaler, OneHotEncoder, OrdinalEncoder, StandardScaler
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from evoensemble import EvenClassifier, EvenRegressor
from evoensemble.ensemble.selection.table import TableSelection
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
    X, y = orders(200)  # so that each fold of a search within a fold has every depot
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


class ZeroForMissing(TransformerMixin, BaseEstimator):
    def fit(self, X, y=None):
        return self

    def transform(self, X):
        return X[["boxes", "bags"]].fillna(0)


def with_missing(X):
    return X.mask(np.eye(*X.shape, dtype=bool) | np.eye(*X.shape, k=-40, dtype=bool))


def by_type(numeric_step, text_step):
    is_number = make_column_selector(dtype_include="number")
    return make_column_transformer((numeric_step, is_number), remainder=text_step)


@pytest.mark.parametrize(
    "steps",
    [
        [ZeroForMissing(), LogisticRegression()],
        [FunctionTransformer(lambda X: X[["bags"]]), StandardScaler(), DecisionTreeClassifier(random_state=0)],
        [OneHotEncoder(handle_unknown="ignore"), LogisticRegression()],
        [by_type("passthrough", OrdinalEncoder()), booster()],
        [by_type(make_union(SimpleImputer(), SimpleImputer(strategy="constant")), "drop"), LogisticRegression()],
        [by_type(MinMaxScaler(), OneHotEncoder(handle_unknown="ignore")), SimpleImputer(), MultinomialNB()],
    ],
)
def test_a_member_that_handles_missing_values_and_text_itself_is_left_to(steps):
    X, y = orders()
    X = with_missing(X)
    member = make_pipeline(*steps)
    assert_same(even(member).fit(X, y), clone(member).fit(X, y), X)


@pytest.mark.parametrize(
    "member",
    [
        make_pipeline(FunctionTransformer(np.log1p), LogisticRegression()),
        make_pipeline(StandardScaler(), AdaBoostClassifier(DecisionTreeClassifier(max_depth=1), n_estimators=2)),
        make_pipeline(OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1), LogisticRegression()),
    ],
)
def test_a_pipeline_that_would_pass_missing_values_on_has_them_imputed(member):
    X, y = orders(91)
    X = with_missing(X[["boxes", "bags"]])
    filled = X.fillna(X.median())
    assert_same(even(member).fit(X, y), clone(member).fit(filled, y), X, filled)


@pytest.mark.parametrize(
    "member",
    [
        booster(),
        make_pipeline(SelectKBest(chi2, k=2), LogisticRegression()),
        CalibratedClassifierCV(MultinomialNB(), cv=2),
        StackingClassifier([("counts", MultinomialNB()), ("tree", DecisionTreeClassifier())], cv=2, passthrough=True),
    ],
)
@pytest.mark.parametrize("columns", [["depot", "boxes", "day"], ["boxes", "chill"]])
def test_text_dates_and_negative_numbers_are_encoded_for_the_parts_of_a_member(member, columns):
    X, y = orders()
    X = X.assign(chill=-X["bags"], day=pd.to_datetime(X.index % 7, unit="D"))[columns]
    assert even(member).fit(X, y).score(X, y) > 0.7


class Spy(DecisionTreeRegressor):
    """Notes the first column of the rows that each copy learns from."""

    seen: ClassVar[list] = []

    def fit(self, X, y):
        self.seen.append(np.asarray(X)[:, 0].astype(int))
        if self.max_depth == 13:
            raise MemoryError("out of luck")
        return super().fit(X, y)


@pytest.fixture
def seen():
    Spy.seen.clear()
    return Spy.seen


def spied(member=None, **given):
    return EvenRegressor([("spy", member or Spy())], population=8, generations=2, random_state=0, **given)


def numbered_rows():
    rng = np.random.default_rng(0)
    return np.column_stack([np.arange(120), rng.normal(size=120)]), rng.normal(size=120)


def test_a_members_error_is_raised_after_one_attempt(seen):
    with pytest.raises(UserError, match="spy failed: MemoryError: out of luck") as raised:
        spied(Spy(max_depth=13)).fit(*numbered_rows())
    assert isinstance(raised.value.__cause__, MemoryError)
    assert len(seen) == 1


@pytest.mark.parametrize("cv", [4, GroupKFold(4)])
def test_groups_stay_whole_in_the_folds_and_in_the_selections_own(cv, seen, monkeypatch):
    X, y = numbered_rows()
    groups = np.arange(120) % 20
    selected_on = []
    on = TableSelection.on
    monkeypatch.setattr(
        TableSelection, "on", lambda self, rows: selected_on.append(self.labels[rows]) or on(self, rows)
    )
    spied(cv=cv).fit(X, groups + y / 1000, groups=[f"patient {group}" for group in groups])
    assert [len(rows) for rows in seen] == [120, 90, 90, 90, 90]
    assert all(set(np.bincount(groups[rows])) <= {0, 6} for rows in seen)
    assert len(selected_on) == 4
    assert all(np.count_nonzero(np.diff(np.sort(labels)) > 0.05) + 1 == len(labels) / 6 for labels in selected_on)


def test_with_times_each_fold_learns_from_the_past_alone(seen):
    X, y = numbered_rows()
    days = pd.to_datetime(np.random.default_rng(1).permutation(120), unit="D")
    spied(cv=3).fit(X, y, times=days)
    assert [sorted(days[rows]) for rows in seen[1:]] == [sorted(days)[:count] for count in (30, 60, 90)]


def test_a_splitter_is_used_as_it_is(seen):
    X, y = numbered_rows()
    cv = RepeatedKFold(n_splits=2, n_repeats=2, random_state=0)
    spied(cv=cv).fit(X, y, times=np.arange(120))
    np.testing.assert_array_equal(seen[1:], [train for train, _ in cv.split(X)])


@pytest.mark.parametrize("has_identifier", [False, True])
def test_copies_of_coin_flips_do_not_look_learnable(has_identifier):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(np.tile(rng.normal(size=(150, 3)), (3, 1)))
    if has_identifier:
        X[3] = rng.permutation(len(X))
    model = even(DecisionTreeClassifier(), cv=5).fit(X, np.tile(rng.integers(2, size=150), 3))
    assert model.history_["best_fitness"].max() < 0.65


def test_a_pickle_holds_no_cell_of_free_text():
    X, y = orders()
    X["note"] = [f"secret number {row}" for row in X.index]
    member = make_pipeline(make_column_transformer((HashingVectorizer(n_features=8), "note")), LogisticRegression())
    assert b"secret number" not in pickle.dumps(even(member).fit(X, y))


def test_a_pickle_holds_no_column_of_numbers():
    X, y = numbered_rows()
    stored = pickle.dumps(EvenRegressor([("line", LinearRegression())], generations=2).fit(X, y * (1 + X[:, 0])))
    assert sum(value.tobytes() in stored for value in X[:, 1]) <= 1  # the median, which stands in for a missing value


@pytest.mark.parametrize("member", [LogisticRegression(), DecisionTreeClassifier(max_depth=2)])
@pytest.mark.parametrize("spelling", [{"late": 1, "prompt": 0}, {"late": "fined", "prompt": "paid"}])
def test_a_column_that_restates_the_target_is_not_learnt_from(member, spelling):
    X, y = orders(200)
    X = X[["boxes", "bags"]].assign(outcome=pd.Series(y).map(spelling))
    with pytest.warns(UserWarning, match="'outcome', which restates the target"):
        model = even(member).fit(X, y)
    swapped = X.assign(outcome=X["outcome"].to_numpy()[::-1])
    np.testing.assert_array_equal(model.predict_proba(swapped), model.predict_proba(X))
    assert model.score(X, y) > 0.8


@pytest.mark.parametrize("cv", [3, list(KFold(3).split(range(121)))])
@pytest.mark.parametrize("last", ["total", "slip"])
def test_a_total_or_a_wild_target_is_left_out(last, cv):
    X, noise = numbered_rows()
    y = 50 + 3 * X[:, 1] + noise
    model = EvenRegressor([("line", LinearRegression())], cv=cv, generations=2)
    with pytest.warns(UserWarning, match="position 120 is left out"):
        model.fit(np.append(X[:, 1], 0)[:, None], np.append(y, y.sum() if last == "total" else 3e7))
    np.testing.assert_allclose(model.predict(X[:, 1:]), LinearRegression().fit(X[:, 1:], y).predict(X[:, 1:]), 1e-5)


def test_repeated_visits_of_a_patient_do_not_look_learnable():
    rng = np.random.default_rng(0)
    patients = np.arange(100).repeat(5)
    X = pd.DataFrame(rng.normal(size=(100, 3))[patients] + rng.normal(0, 0.01, (500, 3))).assign(patient=patients)
    y = rng.integers(2, size=100)[patients]
    model = even(DecisionTreeClassifier(), cv=5)
    assert model.fit(X, y, groups="none").history_["best_fitness"].max() > 0.9
    with pytest.warns(UserWarning, match="'patient'.*taken as the group"):
        assert model.fit(X, y).history_["best_fitness"].max() < 0.65


def test_a_dated_series_is_predicted_from_its_past(seen):
    X = pd.DataFrame({"step": np.arange(300)}, index=pd.date_range("2020-01-01", periods=300))
    with pytest.warns(UserWarning, match="taken as the time"):
        spied(cv=2).fit(X, np.random.default_rng(0).normal(size=300).cumsum())
    assert [rows.tolist() for rows in seen[1:]] == [list(range(100)), list(range(200))]
