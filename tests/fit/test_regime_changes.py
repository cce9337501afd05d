"""A class, a category or a level that first appears in the latest rows."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import root_mean_squared_error

from evoensemble import EvolvedEnsembleClassifier, EvolvedEnsembleRegressor
from evoensemble.data.regimes import foreseeable, settled_holdout
from evoensemble.data.rows import Rows, Splits
from evoensemble.data.targets import RegressionTarget
from evoensemble.ensemble.pool import Pool
from evoensemble.ensemble.selection.run import Algorithm
from evoensemble.fit.select import select
from evoensemble.utils.catalogue import ALGORITHMS

DAYS = np.arange(500)
NEXT_DAYS = np.arange(500, 520).repeat(15)
ACCURATE = {"effort": 0.05}
COMPACT = {"preset": "compact", "effort": 0.1}
LAYERED = {"preset": "layered", "settings": {"population": 4, "generations": 1}}
VALIDATED = {"validation": 0.2}
CASES = {
    "accurate": (ACCURATE, 410),
    "accurate, late": (ACCURATE, 475),
    "accurate, validation rows": (ACCURATE | VALIDATED, 410),
    "accurate, late, stacked": (ACCURATE | {"ensembling": "stacking"}, 475),
    "compact": (COMPACT, 410),
    "layered": (LAYERED, 410),
    "layered, validation rows": (LAYERED | VALIDATED, 410),
}
EVERY_CASE = pytest.mark.parametrize(("recipe", "start"), CASES.values(), ids=CASES)


def table(days, rng):
    return pd.DataFrame(
        {"day": pd.Timestamp("2021-03-01") + pd.to_timedelta(days, "D"), "x": rng.normal(size=len(days))}
    )


def deliveries(days, start, rng):
    X = table(days, rng)
    is_new = (days >= start) & (rng.random(len(days)) < 0.7)
    X["carrier"] = np.where(is_new, "ship", rng.choice(["rail", "road"], len(days)))
    return X, 5 * X.x + 4 * (X.carrier == "road") + 30 * is_new + rng.normal(size=len(days)), is_new


def faults(days, start, rng):
    X = table(days, rng)
    is_new = (days >= start) & (rng.random(len(days)) < 0.7)
    X["heat"] = rng.normal(size=len(days)) + 6 * is_new
    return X, np.where(is_new, "fire", np.where(X.x > 0, "leak", "wear")), is_new


@EVERY_CASE
def test_a_new_category_is_learnt_and_spoils_no_other(recipe, start):
    rng = np.random.default_rng(0)
    X, y, _ = deliveries(DAYS, start, rng)
    new, actual, is_new = deliveries(NEXT_DAYS, start, rng)
    predicted = EvolvedEnsembleRegressor(random_state=0, **recipe).fit(X, y, times=X.day).predict(new)
    assert root_mean_squared_error(actual[~is_new], predicted[~is_new]) < 2.5
    assert root_mean_squared_error(actual[is_new], predicted[is_new]) < 8


@EVERY_CASE
def test_a_new_class_is_learnt_and_spoils_no_other(recipe, start):
    rng = np.random.default_rng(0)
    X, y, _ = faults(DAYS, start, rng)
    new, actual, is_new = faults(NEXT_DAYS, start, rng)
    is_right = EvolvedEnsembleClassifier(random_state=0, **recipe).fit(X, y, times=X.day).predict(new) == actual
    assert is_right[~is_new].mean() > 0.9
    assert is_right[is_new].mean() > 0.8


@pytest.mark.parametrize("metric", ["rmse", "mae"])
def test_a_jump_in_the_level_is_counted_once(metric):
    rng = np.random.default_rng(0)
    X = table(DAYS, rng)
    y = 3 * X.x + 30 * (DAYS >= 420) + rng.normal(size=len(X))
    model = EvolvedEnsembleRegressor(metric=metric, random_state=0, **ACCURATE).fit(X, y, times=X.day)
    new = table(NEXT_DAYS, rng)
    assert root_mean_squared_error(3 * new.x + 30, model.predict(new)) < 5


@pytest.mark.parametrize("seed", range(3))
def test_a_jump_in_the_second_year_does_not_pass_for_a_season_and_a_season_stays(seed):
    rng = np.random.default_rng(seed)
    X = table(DAYS, rng)
    new = table(NEXT_DAYS, rng)
    noise = rng.normal(size=len(X))
    model = EvolvedEnsembleRegressor(random_state=0, **ACCURATE)
    model.fit(X, 3 * X.x + 30 * (DAYS >= 420) + noise, times=X.day)
    assert root_mean_squared_error(3 * new.x + 30, model.predict(new)) < 5

    model.fit(X, 3 * X.x + 30 * (X.day.dt.month % 3 == 0) + noise, times=X.day)
    autumn = table(np.arange(540, 620), rng)
    assert root_mean_squared_error(3 * autumn.x + 30 * (autumn.day.dt.month % 3 == 0), model.predict(autumn)) < 8


@pytest.mark.parametrize("ensembling", ["stacking", None])
def test_an_ensemble_has_once_a_jump_that_its_members_learn_only_in_their_refit(ensembling):
    rng = np.random.default_rng(0)
    X = table(DAYS, rng)
    y = 5 * X.x.abs() + 40 * (DAYS >= 400) + rng.normal(size=len(X))
    model = EvolvedEnsembleRegressor(ensembling=ensembling, random_state=0, **ACCURATE, **VALIDATED)
    new = table(NEXT_DAYS, rng)
    assert root_mean_squared_error(5 * new.x.abs() + 40, model.fit(X, y, times=X.day).predict(new)) < 8


def test_a_shift_in_the_shares_is_not_added_to_what_members_learn():
    """The model is given no date, so its probabilities should be right for the rows as a whole."""
    rng = np.random.default_rng(0)
    y = rng.random(len(DAYS)) < np.where(DAYS >= 400, 0.5, 0.1)
    X = rng.normal(size=(len(DAYS), 2)) + y[:, None] / 2
    model = EvolvedEnsembleClassifier(random_state=0, **ACCURATE).fit(X, y, times=DAYS)
    assert model.predict_proba(X)[:, 1].mean() == pytest.approx(y.mean(), abs=0.06)


class SimpleMembers:
    vote = "average"

    def __init__(self, fixed_outputs):
        self.fixed_outputs = fixed_outputs

    def __len__(self):
        return len(self.fixed_outputs)

    def outputs(self, features, row_ids, threads):
        return self.fixed_outputs


def rows_in_time(labels=None, codes=None):
    labels = np.random.default_rng(0).normal(size=len(DAYS)) + (0 if labels is None else labels)
    columns = (np.zeros(len(DAYS)) if codes is None else codes).astype(np.float32)[:, None]
    return Rows(
        columns, labels, RegressionTarget(0, 1), DAYS, times=DAYS, columns=columns, levels=(int(columns.max()) + 1,)
    )


STEADY = {
    "noise": rows_in_time(),
    "trend": rows_in_time(labels=DAYS / 10),
    "random walk": rows_in_time(labels=np.random.default_rng(1).normal(size=len(DAYS)).cumsum()),
    "a new year": rows_in_time(codes=DAYS // 400),
    "new months": rows_in_time(codes=DAYS // 30),
    "many rare values": rows_in_time(codes=np.random.default_rng(1).integers(200, size=len(DAYS))),
}


@pytest.mark.parametrize("rows", STEADY.values(), ids=STEADY)
def test_the_usual_passing_of_time_changes_nothing(rows):
    fold = settled_holdout(rows, 0.2, np.random.default_rng(0))
    assert fold.test.tolist() == list(range(400, 500))
    assert foreseeable(rows.take(fold.train), rows.take(fold.test)).all()


def test_the_cut_moves_past_a_jump_and_keeps_groups_apart():
    rows = replace(rows_in_time(labels=10 * (DAYS >= 420)), groups=DAYS // 7)
    train, test = settled_holdout(rows, 0.2, np.random.default_rng(0))
    assert 440 <= train.max() < test.min()
    assert not np.isin(rows.groups[train], rows.groups[test]).any()


def test_a_jump_does_not_favour_the_member_that_errs_towards_it():
    rows = rows_in_time(labels=20 * (DAYS >= 400))
    train = rows.take(slice(400))
    validation = rows.take(slice(400, None))
    exact = validation.labels - 20
    outputs = np.array([exact - 2, exact, np.full(100, 2)], np.float32)[:, None]
    pool = Pool(SimpleMembers(outputs), {})
    selected = select(pool, Splits({}, train, validation), Algorithm("best", ALGORITHMS["best"]), "rmse", 0)
    assert selected.ensemble.combiner.weights.argmax() == 1


def test_a_change_too_late_to_learn_is_left_out_of_the_choice():
    has_code = (DAYS >= 480) & (DAYS % 2 == 0)
    for rows, is_changed in (rows_in_time(codes=has_code), has_code), (rows_in_time(10 * (DAYS >= 480)), DAYS >= 480):
        train, test = settled_holdout(rows, 0.2, np.random.default_rng(0))
        assert foreseeable(rows.take(train), rows.take(test)).tolist() == (~is_changed[400:]).tolist()
