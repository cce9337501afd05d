"""The scorecard of a fit: where its predictions come from, and what the baselines may learn from."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import accuracy_score, precision_score

from evoensemble import EvolvedEnsembleClassifier
from evoensemble.config.recipes import single_recipe
from evoensemble.data.rows import Splits
from evoensemble.fit import out_of_fold
from evoensemble.fit.out_of_fold import predict_from_search, predict_out_of_fold
from evoensemble.fit.scoring import Scoring
from evoensemble.fit.training import FitConfig, train
from evoensemble.tasks.tables.kinds import Classification
from evoensemble.utils.errors import UserError
from tests.helpers import make_rows

LINEAR = {"families": ["linear"]}


def trained_on(rows, preset="accurate", **settings):
    settings = settings or {"effort": 0.03, "families": ["linear", "boosting"]}
    config = FitConfig(
        recipe=single_recipe(Classification(), preset, None, None, "accuracy", settings), metric="accuracy"
    )
    return train(Splits({"target": "y"}, rows, rows.take(slice(0))), config, 0), config


@pytest.fixture
def tables_are_large(monkeypatch):
    monkeypatch.setattr(out_of_fold, "SMALL_TABLE_ROWS", 0)
    monkeypatch.setattr(out_of_fold, "ENOUGH_HELD_OUT_ROWS", 10)


def test_the_labels_of_a_small_tables_fold_have_no_say_in_its_predictions():
    """Labels are swapped within the groups of the first fold, which leaves the folds as they are."""
    rows = replace(make_rows(120, classes=2), labels=np.tile([0, 0, 1, 1], 30), groups=np.arange(120) // 4)
    before = predict_out_of_fold(*trained_on(rows), 0)
    first = before.folds[0].test
    swapped = replace(rows, labels=np.where(np.isin(np.arange(120), first), np.tile([0, 1, 0, 1], 30), rows.labels))
    after = predict_out_of_fold(*trained_on(swapped), 0)
    np.testing.assert_array_equal(after.folds[0].test, first)
    np.testing.assert_array_equal(after.outputs[: len(first)], before.outputs[: len(first)])
    assert not np.allclose(after.outputs[len(first) :], before.outputs[len(first) :])


def test_rows_that_chose_the_ensemble_are_not_scored_under_it():
    """Among many members that guess, some ensemble looks good on any rows."""
    rows = replace(make_rows(200, features=40, classes=2), labels=np.arange(200) % 2)
    recipe = single_recipe(Classification(), "classic", "random", "greedy2", "accuracy", {"generations": 1})
    trained = train(
        Splits({}, rows.take(slice(50)), rows.take(slice(50, None))), FitConfig(recipe=recipe, metric="accuracy"), 0
    )
    found = predict_from_search(trained, 0)
    assert trained.selected.selection.score_of(trained.selected.ensemble.combiner) > 0.6
    assert accuracy_score(found.tested.labels, found.outputs.argmax(axis=1)) < 0.56


@pytest.mark.parametrize("is_large", [False, True])
@pytest.mark.parametrize("has_times", [False, True])
def test_baselines_learn_what_the_splitter_allows_and_share_the_headlines_rows(request, is_large, has_times):
    if is_large:
        request.getfixturevalue("tables_are_large")
    rng = np.random.default_rng(0)
    times = np.arange(300) // 3
    rows = replace(
        make_rows(300, classes=2), groups=(times + rng.integers(8, size=300)) // 4, times=times if has_times else None
    )
    trained, config = trained_on(rows, effort=0.03, **LINEAR)
    found = predict_out_of_fold(trained, config, 0)
    assert ("slightly optimistic" in found.method) == is_large
    predicted = []
    for learnt, tested in found.folds:
        assert not set(rows.groups[learnt]) & set(rows.groups[tested])
        assert not has_times or times[learnt].max() < times[tested].min()
        line = LogisticRegression(max_iter=1000).fit(rows.features[learnt], rows.labels[learnt])
        predicted.extend(line.predict(rows.features[tested]))

    card = Scoring(found, {"target": "y"}, config, 0).scorecard(None, np.inf, lambda done, total: None)
    assert card.rows == len(predicted) and (card.rows == 300) != has_times
    assert card.baselines.loc["logistic regression", "accuracy"] == pytest.approx(
        accuracy_score(found.tested.labels, predicted)
    )
    assert card.baselines.loc["evoensemble", card.metrics.index].tolist() == card.metrics["value"].tolist()
    assert card.baselines.loc["majority class", "roc_auc"] == pytest.approx(0.5)
    assert card.baselines.loc["majority class", "lead_low"] > 0


def test_a_very_large_table_is_scored_on_as_many_folds_as_make_enough_rows(tables_are_large, monkeypatch):
    monkeypatch.setattr(out_of_fold, "ENOUGH_SCORED_ROWS", 50)
    found = predict_out_of_fold(*trained_on(make_rows(150, classes=2)), 0)
    assert [(len(fold.train), len(fold.test)) for fold in found.folds] == [(120, 30)] * 2
    assert accuracy_score(found.tested.labels, found.outputs.argmax(axis=1)) > 0.75


def test_without_time_for_new_fits_a_scorecard_says_so():
    rows = make_rows(classes=2)
    assert "No time was left" in predict_out_of_fold(*trained_on(rows), 0, deadline=0).method
    with pytest.raises(UserError, match="Allow more minutes"):
        predict_out_of_fold(*trained_on(rows, "classic", generations=1), 0, deadline=0)


@pytest.mark.parametrize(("preset", "how", "rows"), [("accurate", "nested", 150), ("classic", "second fit", 30)])
def test_a_scorecard_says_how_it_was_made_and_changes_no_model(preset, how, rows):
    table = make_rows(classes=2)
    plain, scored = (
        EvolvedEnsembleClassifier(preset, effort=0.03, threshold="tuned", scorecard=asked, random_state=0).fit(
            table.features, table.labels
        )
        for asked in (False, True)
    )
    np.testing.assert_array_equal(plain.predict_proba(table.features), scored.predict_proba(table.features))
    card = scored.scorecard_
    assert plain.threshold_ == scored.threshold_ and f"{plain.threshold_:.4g}" in str(card)
    assert how in card.notes[0] and card.confusion.to_numpy().sum() == rows
    assert 0.75 < card.baselines.loc["random forest", "accuracy"] < 0.99  # 1 on the rows that it learnt from


def faults(seed, count):
    rng = np.random.default_rng(seed)
    is_faulty = rng.random(count) < 0.1
    return rng.normal(size=(count, 2)) + np.outer(is_faulty, [1.2, 0]), np.where(is_faulty, "fault", "sound")


@pytest.mark.parametrize(("class_weight", "threshold"), [("balanced", None), ({"fault": 9}, "tuned")])
def test_class_weights_steer_fits_and_thresholds_but_weigh_no_score(class_weight, threshold):
    given = {"class_weight": class_weight, "threshold": threshold, "settings": LINEAR}
    model = EvolvedEnsembleClassifier(effort=0.03, scorecard=True, random_state=0, **given).fit(*faults(0, 600))
    new, actual = faults(1, 5000)
    card = model.scorecard_
    precision = precision_score(actual, model.predict(new), pos_label="fault")
    assert card.classes.loc["fault", "precision"] == pytest.approx(precision, abs=0.12)  # 0.7 if weighted
    assert card.classes.loc["fault", "recall"] > 0.5  # about 0.1 without class weights
    assert card.baselines.loc["logistic regression", "balanced_accuracy"] > 0.65
    assert card.confusion.to_numpy().sum() == 600
