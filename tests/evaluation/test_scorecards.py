"""Scorecards and thresholds, against scikit-learn's metrics and brute force."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import binomtest
from sklearn import metrics
from sklearn.calibration import calibration_curve

from evoensemble import EvolvedEnsembleClassifier
from evoensemble.config.recipes import single_recipe
from evoensemble.data.rows import Splits
from evoensemble.data.targets import Classes, Numbers
from evoensemble.evaluation.predictions import Answers
from evoensemble.evaluation.scorecard import Scorecard
from evoensemble.evaluation.thresholds import best_threshold
from evoensemble.fit.callbacks import Callbacks
from evoensemble.fit.out_of_fold import predict_out_of_fold
from evoensemble.fit.training import FitConfig, train
from evoensemble.tasks.classification.kind import Classification
from tests.helpers import make_rows

ON_CLASSES = {
    "accuracy": metrics.accuracy_score,
    "balanced_accuracy": metrics.balanced_accuracy_score,
    "f1_macro": lambda *labels, **more: metrics.f1_score(*labels, average="macro", **more),
    "matthews_corrcoef": metrics.matthews_corrcoef,
}


def answers_of(classes, count=300, seed=0, weighted=False):
    """True to their probabilities, with a common first class."""
    rng = np.random.default_rng(seed)
    chances = rng.dirichlet([2] + [0.7] * (classes - 1), count)
    labels = (chances.cumsum(axis=1) < rng.random((count, 1))).sum(axis=1)
    weights = rng.exponential(1e-3, count) if weighted else None
    return Answers(Classes(tuple(map(str, range(classes)))), labels, chances, weights)


@pytest.mark.parametrize(("classes", "weighted"), [(2, False), (2, True), (4, True)])
def test_a_scorecard_of_classes_agrees_with_scikit_learn(classes, weighted):
    answers = answers_of(classes, weighted=weighted)
    y, chances, by = answers.labels, answers.outputs, {"sample_weight": answers.weights}
    decided = (chances[:, 1] >= 0.3).astype(int) if classes == 2 else chances.argmax(axis=1)
    card = Scorecard("y", replace(answers, decided=decided), [])
    expected = {name: metric(y, decided, **by) for name, metric in ON_CLASSES.items()}
    areas = [metrics.roc_auc_score(y == place, chances[:, place], **by) for place in range(classes)]
    expected |= {"roc_auc": np.mean(areas), "log_loss": metrics.log_loss(y, chances, **by)}
    assert card.metrics["value"].to_dict() == pytest.approx(expected, abs=1e-5)
    assert card.metrics.eval("low < value < high").all()
    precision, recall, *_ = metrics.precision_recall_fscore_support(y, decided, **by)
    np.testing.assert_allclose(card.classes[["precision", "recall"]].T, [precision, recall])
    np.testing.assert_allclose(card.confusion, metrics.confusion_matrix(y, decided, **by))
    if not weighted:
        np.testing.assert_allclose(card.calibration[["actual", "predicted"]].T, calibration_curve(y, chances[:, 1]))
        wilson = binomtest(int((decided & y).sum()), int(y.sum())).proportion_ci(method="wilson")
        assert card.classes.loc["1", ["recall_low", "recall_high"]].tolist() == pytest.approx(list(wilson))


def test_a_scorecard_of_a_number_is_in_its_units():
    rng = np.random.default_rng(0)
    y, weights, units = rng.normal(500, 40, 200), rng.random(200), Numbers(480, 30)
    predicted = y + rng.normal(0, 10, 200)
    card = Scorecard("y", Answers(units, units.encode(y), units.encode(predicted)[:, None], weights), [])
    oracles = metrics.root_mean_squared_error, metrics.mean_absolute_error, metrics.r2_score
    expected = [oracle(y, predicted, sample_weight=weights) for oracle in oracles]
    assert card.metrics["value"].tolist() == pytest.approx(expected, rel=1e-5)
    assert card.calibration["actual"].between(400, 600).all() and card.classes is None


def test_intervals_are_as_wide_as_the_doubt():
    answers = answers_of(2, 400)
    width = np.ptp(Scorecard("y", answers, []).metrics.loc["accuracy", ["low", "high"]])
    spread = np.std([answers_of(2, 400, seed).value("accuracy") for seed in range(200)])
    assert width == pytest.approx(2 * 1.96 * spread, rel=0.2)
    copies = np.repeat(np.arange(400), 9)  # they add no knowledge
    grouped = Scorecard("y", replace(answers.take(copies), groups=copies), [])
    assert np.ptp(grouped.metrics.loc["accuracy", ["low", "high"]]) == pytest.approx(width)


def test_a_few_rows_of_one_class_without_a_mistake_still_leave_doubt():
    card = Scorecard("y", Answers(Classes(("a", "b")), np.zeros(10, int), np.tile([0.9, 0.1], (10, 1))), [])
    assert card.metrics.loc["accuracy", "low"] == pytest.approx(0.722, abs=1e-3)
    assert "roc_auc" not in card.metrics.index and "nan" not in str(card)


@pytest.mark.parametrize("metric", ON_CLASSES)
def test_no_threshold_beats_the_tuned_one(metric):
    answers = answers_of(2, 60, seed=len(metric), weighted=True)
    chances = answers.outputs[:, 1]

    def score(threshold):
        return ON_CLASSES[metric](answers.labels, chances >= threshold, sample_weight=answers.weights)

    assert score(best_threshold(answers, metric)) == pytest.approx(max(map(score, [*chances, 1])))


def test_rows_that_chose_the_team_or_the_threshold_do_not_flatter_it():
    """Among many members that guess, some team looks good on any rows."""
    rng = np.random.default_rng(0)
    rows = replace(make_rows(200, features=40, classes=2), labels=np.arange(200) % 2)
    recipe = single_recipe(Classification(), "classic", "random", "greedy2", "accuracy", {"generations": 1})
    config = FitConfig(recipe=recipe, metric="accuracy")
    trained = train(Splits({}, rows.take(slice(50)), rows.take(slice(50, None))), config, 0)
    unseen = predict_out_of_fold(trained, config, 0, Callbacks())
    assert trained.selected.selection.score_of(trained.selected.ensemble.combiner) > 0.6
    assert unseen.answers.value("accuracy") < 0.56

    found = []
    for _ in range(30):
        guesses = replace(unseen.answers, outputs=rng.dirichlet([1, 1], 150))
        found.append(unseen._decided(guesses, "tuned").value("accuracy"))
    assert np.mean(found) < 0.52  # 0.55 with the threshold that is best on all rows


@pytest.mark.parametrize(("preset", "how", "rows"), [("accurate", "out of fold", 150), ("classic", "second fit", 30)])
def test_a_scorecard_says_how_it_was_made_and_changes_no_model(preset, how, rows):
    table = make_rows(classes=2)
    plain, scored = (
        EvolvedEnsembleClassifier(preset, effort=0.03, scorecard=asked, random_state=0).fit(
            table.features, table.labels
        )
        for asked in (False, True)
    )
    np.testing.assert_array_equal(plain.predict_proba(table.features), scored.predict_proba(table.features))
    card = scored.scorecard_
    assert how in card.notes[0] and card.confusion.to_numpy().sum() == card.baseline_rows == rows
    assert card.baselines.loc["evoensemble", "accuracy"] == pytest.approx(card.metrics.loc["accuracy", "value"])
    assert card.baselines.loc["majority class", "lead_low"] > 0
    assert 0.75 < card.baselines.loc["random forest", "accuracy"] < 0.99  # 1 on the rows that it learnt from
