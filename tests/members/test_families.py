"""Mixed families: each against its maker or a plain version, and the search against what it must never do."""

import time
from dataclasses import replace

import lightgbm
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import softmax
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score, log_loss, roc_auc_score
from sklearn.utils.estimator_checks import parametrize_with_checks

from evoensemble import EvolvedEnsembleClassifier, EvolvedEnsembleRegressor, load
from evoensemble.config.recipes import single_recipe
from evoensemble.data.calendar import calendar_parts
from evoensemble.data.rows import Splits
from evoensemble.fit.callbacks import Callbacks
from evoensemble.fit.training import FitConfig, train
from evoensemble.members.base import outputs_on, pack, unpack
from evoensemble.members.families.boosting import Boosting
from evoensemble.members.families.forest import Forest
from evoensemble.members.families.kernel_ridge import kernel_matrix
from evoensemble.members.families.linear import Linear
from evoensemble.members.families.target_encoding import COMMON_ROWS, SMOOTHING, TargetMeans
from evoensemble.metrics.calibration import calibration
from evoensemble.search.checkpoints import Checkpoint
from evoensemble.storage.formats import MODEL
from evoensemble.tasks.tables.kinds import Classification
from evoensemble.utils.catalogue import FAMILIES
from evoensemble.utils.errors import UserError
from tests.helpers import evolve, known_departures, make_rows, outputs
from tests.members.fitting import fit_family

MIXED = {"genome": "mixed", "population": 3, "generations": 3, "effort": 1.0, "vote": "mean", "snapshots": 0}
MIXED |= {"families": ["boosting", "linear", "kernel"]}
QUICK = {"effort": 0.1, "random_state": 0}
TINY = {"generations": 1, "random_state": 0, "settings": {"families": ["linear", "kernel"]}}


@pytest.mark.filterwarnings("ignore")
@parametrize_with_checks(
    [EvolvedEnsembleClassifier(**TINY), EvolvedEnsembleRegressor(**TINY)], expected_failed_checks=known_departures
)
def test_scikit_learns_own_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(("classes", "leaves"), [(1, 8), (2, 300), (3, 8)])
def test_our_trees_give_what_lightgbm_does(classes, leaves):
    rows = make_rows(1100, classes=max(2, classes))
    objective = {1: "l2", 2: "binary", 3: "multiclass"}[classes]
    parameters = {"objective": objective, "num_class": 3 if classes == 3 else 1, "num_leaves": leaves, "verbose": -1}
    labels = np.random.default_rng(0).permutation(rows.labels)  # noise needs every leaf
    booster = lightgbm.train(parameters | {"min_data_in_leaf": 1}, lightgbm.Dataset(rows.features, labels), 6)
    trees = Boosting.from_dict(Boosting().read_text(booster.model_to_string(), classes).to_dict())
    expected = booster.predict(rows.features, raw_score=True).reshape(len(rows), -1).T
    np.testing.assert_allclose(trees.predict_raw(rows.features).T[-len(expected) :], expected, atol=1e-5)


def test_a_forests_shares_are_those_of_its_training_labels_and_a_linear_model_is_logistic_regression():
    rows = make_rows(300)
    forest = fit_family(Forest, rows.features, rows.labels)
    shares = forest.sums(rows.features).T
    # Leaves hold means, so over the training rows they add up to the count of each class.
    np.testing.assert_allclose(shares.sum(axis=0), np.bincount(rows.labels), rtol=1e-4)
    np.testing.assert_allclose(shares.sum(axis=1), 1, atol=1e-5)
    assert (shares.argmax(axis=1) == rows.labels).mean() > 0.8
    linear = fit_family(Linear, rows.features, rows.labels, penalty=4.0, bends=0)
    expected = LogisticRegression(C=1 / 4).fit(rows.features, rows.labels).predict_proba(rows.features)
    np.testing.assert_allclose(softmax(linear.predict_raw(rows.features), axis=1), expected, atol=0.01)


def test_the_kernels_are_laplaces_and_materns():
    points = make_rows(30).features
    distances = np.linalg.norm(points[:10, None] - points[10:], axis=2)
    for smooth in (False, True):
        expected = (1 + smooth * distances) * np.exp(-distances)
        np.testing.assert_allclose(kernel_matrix(points[:10], points[10:], smooth), expected, atol=1e-4)


@given(st.lists(st.tuples(st.integers(0, 4), st.integers(-3, 3), st.integers(0, 2)), min_size=1, max_size=40))
def test_a_rows_target_mean_comes_from_the_other_folds(cases):
    keys, labels, folds = np.array(cases).T
    means, inputs = TargetMeans.fit(keys, labels[:, None].astype(np.float32), False, folds)

    def smoothed(among):
        among &= len(set(folds[among])) > 1 or among.sum() >= COMMON_ROWS  # or it might be one row's value
        return (labels[among].sum() + SMOOTHING * labels.mean()) / (among.sum() + SMOOTHING)

    expected = [smoothed((keys == key) & (folds != fold)) for key, fold in zip(keys, folds, strict=True)]
    np.testing.assert_allclose(inputs[:, 1], expected, atol=1e-5)
    np.testing.assert_allclose(
        means.inputs(np.arange(-1, 7))[:, 1], [smoothed(keys == key) for key in range(-1, 7)], atol=1e-5
    )


@given(st.datetimes(pd.Timestamp("1800").to_pydatetime(), pd.Timestamp("2200").to_pydatetime()))
def test_calendar_parts_are_pythons(moment):
    moment = pd.Timestamp(moment).floor("s")
    weekday, month, *_ = calendar_parts(np.array([moment.timestamp() / 86400, np.nan]))
    assert (weekday.tolist(), month.tolist()) == ([moment.weekday(), -1], [moment.month - 1, -1])


def test_calibration_undoes_overconfidence_and_a_wrong_prior():
    rng = np.random.default_rng(0)
    logits = rng.normal(size=(3, 20_000))
    labels = (logits + rng.gumbel(size=logits.shape)).argmax(axis=0)
    factor, offsets = calibration(2 * logits + [[1], [0], [-1]], labels, np.ones(len(labels)))
    np.testing.assert_allclose([factor, *offsets], [0.5, -0.5, 0, 0.5], atol=0.05)


@pytest.mark.parametrize("family", FAMILIES)
def test_each_family_learns_and_is_stored_as_it_was_judged(family):
    members, new = evolve("complement", **MIXED | {"families": [family], "generations": 1}).members, make_rows(seed=1)
    assert set(members.families) == {family}
    assert (members.outputs(new.features).mean(axis=0).argmax(axis=0) == new.labels).mean() > 0.7
    np.testing.assert_array_equal(unpack(pack(members)).outputs(new.features), members.outputs(new.features))
    many = make_rows(1500).features
    # On some CPUs, a matrix product's last bit depends on the batch.
    np.testing.assert_allclose(members.outputs(many[7:8]), members.outputs(many)[..., 7:8], atol=2e-6)


def test_threads_and_a_resumed_run_give_the_same_members(tmp_path):
    plain, threaded = (evolve("complement", threads=threads, **MIXED) for threads in (1, 2))
    evolve("complement", checkpoint=Checkpoint(tmp_path / "c", "x"), **MIXED | {"generations": 2})
    for other in threaded, evolve("complement", checkpoint=Checkpoint(tmp_path / "c", "x"), **MIXED):
        assert other.history == plain.history
        np.testing.assert_array_equal(outputs(other), outputs(plain))
    assert plain.history["work"][-1] > plain.history["work"][0]


def test_fitness_cannot_be_earned_by_memorising_rows_or_categories():
    rng = np.random.default_rng(0)
    rows = replace(make_rows(1200, classes=2), labels=rng.integers(2, size=1200), levels=(400, 400, 0))
    rows = replace(rows, columns=np.column_stack([rng.integers(400, size=(1200, 2)), rng.random(1200)]).astype("f4"))
    evolved = evolve("control", rows, **MIXED | {"generations": 1, "families": list(FAMILIES)})
    assert (outputs_on(evolved.members, rows).argmax(axis=1) == rows.labels).mean(axis=1).max() < 0.58


def test_many_categories_weekdays_and_gaps_are_learnt_and_saved(tmp_path):
    rng = np.random.default_rng(0)
    shops, days = (
        rng.integers(300, size=4000),
        pd.Timestamp("2020") + pd.to_timedelta(rng.integers(2000, size=4000), "D"),
    )
    gaps, effects = rng.random(4000) < 0.3, rng.choice([-1, 1], 300)
    X = pd.DataFrame(
        {"shop_id": [f"s{shop}" for shop in shops], "day": days, "x": np.where(gaps, np.nan, rng.random(4000))}
    )
    y = effects[shops] + 2.0 * (days.day_of_week >= 5) + 2.0 * gaps + rng.normal(0, 0.2, 4000)
    with pytest.warns(UserWarning, match="shop_id.*`groups`"):
        model = EvolvedEnsembleRegressor(**QUICK).fit(X[:3000], y[:3000])
    assert model.score(X[3000:], y[3000:]) > 0.95  # each of the three is about a third of the variance
    model.save(tmp_path / "m.npz")
    np.testing.assert_array_equal(load(tmp_path / "m.npz").predict(X[3000:]), model.predict(X[3000:]))
    np.testing.assert_allclose(model.predict(X[3000:3001]), model.predict(X[3000:])[:1], rtol=1e-7)


def test_a_price_is_learnt_better_than_by_a_forest_at_any_scale_or_shift():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(900, 5))
    y = np.exp(0.3 * X.sum(axis=1) + rng.normal(0, 0.1, 900))
    scores = [
        EvolvedEnsembleRegressor(**QUICK).fit(X[:600], moved[:600]).score(X[600:], moved[600:])
        for moved in (y, 1e9 * y, 1e9 + y)
    ]
    assert np.ptp(scores) < 0.01
    assert min(scores) > RandomForestRegressor(random_state=0).fit(X[:600], y[:600]).score(X[600:], y[600:]) + 0.1


def test_probabilities_are_calibrated_and_a_rare_class_is_found():
    rng = np.random.default_rng(0)
    y = (rng.random(12_000) < 0.04).astype(int)
    X = rng.normal(size=(12_000, 3)) + 0.9 * y[:, None]
    truth = 1 / (1 + 24 * np.exp(-0.9 * X.sum(axis=1) + 1.5 * 0.81))[2000:]
    plain, even = (
        EvolvedEnsembleClassifier(metric=metric, **QUICK).fit(X[:2000], y[:2000]).predict_proba(X[2000:])[:, 1]
        for metric in ("log_loss", "balanced_accuracy")
    )
    assert log_loss(y[2000:], plain) < 1.05 * log_loss(y[2000:], truth) and roc_auc_score(y[2000:], plain) > 0.8
    assert balanced_accuracy_score(y[2000:], even > 0.5) > balanced_accuracy_score(y[2000:], truth > 0.04) - 0.02


def test_rows_in_time_are_judged_on_the_latest_and_then_all_learnt_from():
    rows = replace(make_rows(), times=np.arange(150))
    evolved = evolve("complement", rows, **MIXED | {"generations": 1})
    assert evolved.held_out.tolist() == list(range(120, 150))
    refitted = evolved.members.refitted(rows, np.random.default_rng(0))
    latest = rows.take(slice(120, None))
    relabelled = rows.take(slice(120)).join(replace(latest, labels=(latest.labels + 1) % 3))
    misled = evolved.members.refitted(relabelled, np.random.default_rng(0))
    differences = np.abs(refitted.outputs(latest.features) - misled.outputs(latest.features))
    assert (differences.mean(axis=(1, 2)) > 0.1).all()


def test_a_deadline_gives_the_best_so_far_and_says_so():
    rows, recipe = make_rows(), single_recipe(Classification(), "accurate", None, None, "accuracy", {"effort": 100})
    with pytest.warns(UserWarning, match="Stopped at the deadline, in generation 1"):
        config = FitConfig(recipe=recipe, metric="accuracy")
        trained = train(Splits({}, rows, rows.take(slice(0))), config, 0, Callbacks(deadline=time.monotonic()))
    assert len(trained.selected.pool.members) == 1


def test_effort_multiplies_generations():
    rows = make_rows()
    model = EvolvedEnsembleClassifier("classic", population=12, generations=10, effort=0.3, random_state=0)
    assert len(model.fit(rows.features, rows.labels).history_) == 3


def test_trees_that_point_outside_themselves_are_refused(tmp_path):
    rows = make_rows()
    model = EvolvedEnsembleClassifier(settings={"families": ["boosting"]}, **QUICK).fit(rows.features, rows.labels)
    model.save(tmp_path / "m.npz")
    content = MODEL.load(tmp_path / "m.npz")
    content["members"]["members"][0]["models"][0]["children"][0] = 10**6
    MODEL.save(tmp_path / "m.npz", content)
    with pytest.raises(UserError, match="damaged"):
        load(tmp_path / "m.npz")
