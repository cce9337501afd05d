"""Scorecards and thresholds, against scikit-learn's metrics and brute force."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import binomtest
from sklearn import metrics
from sklearn.calibration import calibration_curve

from evoensemble.data.targets import ClassificationTarget, RegressionTarget
from evoensemble.evaluation.predictions import Predictions
from evoensemble.evaluation.scorecard import Scorecard
from evoensemble.evaluation.thresholds import best_threshold, cross_fitted_decisions

ON_CLASSES = {
    "accuracy": metrics.accuracy_score,
    "balanced_accuracy": metrics.balanced_accuracy_score,
    "f1_macro": lambda *labels, **more: metrics.f1_score(*labels, average="macro", **more),
    "matthews_corrcoef": metrics.matthews_corrcoef,
}


def predictions_of(classes, count=300, seed=0, weighted=False):
    """True to their probabilities, with a common first class."""
    rng = np.random.default_rng(seed)
    chances = rng.dirichlet([2] + [0.7] * (classes - 1), count)
    labels = (chances.cumsum(axis=1) < rng.random((count, 1))).sum(axis=1)
    weights = rng.exponential(1e-3, count) if weighted else None
    return Predictions(ClassificationTarget(tuple(map(str, range(classes)))), labels, chances, weights)


@pytest.mark.parametrize(("classes", "weighted"), [(2, False), (2, True), (4, True)])
def test_a_scorecard_of_classes_agrees_with_scikit_learn(classes, weighted):
    predictions = predictions_of(classes, weighted=weighted)
    y, chances, by = predictions.labels, predictions.outputs, {"sample_weight": predictions.weights}
    decided = (chances[:, 1] >= 0.3).astype(int) if classes == 2 else chances.argmax(axis=1)
    card = Scorecard.of("y", replace(predictions, decided=decided), [])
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
    y, weights, units = rng.normal(500, 40, 200), rng.random(200), RegressionTarget(480, 30)
    predicted = y + rng.normal(0, 10, 200)
    card = Scorecard.of("y", Predictions(units, units.encode(y), units.encode(predicted)[:, None], weights), [])
    oracles = metrics.root_mean_squared_error, metrics.mean_absolute_error, metrics.r2_score
    expected = [oracle(y, predicted, sample_weight=weights) for oracle in oracles]
    assert card.metrics["value"].tolist() == pytest.approx(expected, rel=1e-5)
    assert card.calibration["actual"].between(400, 600).all() and card.classes is None


def test_intervals_are_as_wide_as_the_sampling_error():
    predictions = predictions_of(2, 400)
    width = np.ptp(Scorecard.of("y", predictions, []).metrics.loc["accuracy", ["low", "high"]])
    spread = np.std([predictions_of(2, 400, seed).value("accuracy") for seed in range(200)])
    assert width == pytest.approx(2 * 1.96 * spread, rel=0.2)
    copies = np.repeat(np.arange(400), 9)  # they add no knowledge
    grouped = Scorecard.of("y", replace(predictions.take(copies), groups=copies), [])
    assert np.ptp(grouped.metrics.loc["accuracy", ["low", "high"]]) == pytest.approx(width)


def test_a_few_rows_of_one_class_without_a_mistake_still_leave_doubt():
    card = Scorecard.of(
        "y", Predictions(ClassificationTarget(("a", "b")), np.zeros(10, int), np.tile([0.9, 0.1], (10, 1))), []
    )
    assert card.metrics.loc["accuracy", "low"] == pytest.approx(0.722, abs=1e-3)
    assert "roc_auc" not in card.metrics.index and "nan" not in str(card)


@pytest.mark.parametrize("positive", [0, 1])
@pytest.mark.parametrize("metric", ON_CLASSES)
def test_no_threshold_beats_the_tuned_one(metric, positive):
    predictions = replace(predictions_of(2, 60, seed=len(metric), weighted=True), positive=positive)
    chances = predictions.outputs[:, positive]

    def score(threshold):
        return ON_CLASSES[metric](
            predictions.labels == positive, chances >= threshold, sample_weight=predictions.weights
        )

    assert score(best_threshold(predictions, metric)) == pytest.approx(max(map(score, [*chances, 1])))


def test_rows_that_chose_a_threshold_are_not_scored_under_it():
    rng = np.random.default_rng(0)
    labels = np.arange(150) % 2
    accuracies = []
    for _ in range(30):
        guesses = Predictions(ClassificationTarget(("a", "b")), labels, rng.dirichlet([1, 1], 150))
        accuracies.append(np.mean(cross_fitted_decisions(guesses, "accuracy", np.arange(150) % 5) == labels))
    assert np.mean(accuracies) < 0.52  # 0.55 with the threshold that is best on all rows


def test_roc_auc_ranks_rows_only_within_their_fold():
    predictions = predictions_of(2)
    labels = predictions.labels
    folds = np.arange(len(labels)) % 5
    priors = np.array([labels[folds != fold].mean() for fold in folds])
    constant = replace(predictions, outputs=np.stack([1 - priors, priors], axis=1), folds=folds)
    assert metrics.roc_auc_score(labels, priors) < 0.48
    assert constant.value("roc_auc") == pytest.approx(0.5)
    areas = [metrics.roc_auc_score(labels[folds == fold], predictions.outputs[folds == fold, 1]) for fold in range(5)]
    assert replace(predictions, folds=folds).value("roc_auc") == pytest.approx(np.mean(areas))


@pytest.mark.parametrize("positive", [0, 1])
def test_curves_and_calibration_are_of_the_positive_class(positive):
    predictions = replace(predictions_of(2, 900), positive=positive)
    is_positive = predictions.labels == positive
    chances = predictions.outputs[:, positive]
    card = Scorecard.of("y", predictions, [])
    np.testing.assert_allclose(card.calibration[["actual", "predicted"]].T, calibration_curve(is_positive, chances))
    assert list(card.curves) == [str(positive)]
    roc, points = card.curves[str(positive)]
    assert metrics.auc(*roc.to_numpy().T) == pytest.approx(metrics.roc_auc_score(is_positive, chances), abs=2e-3)
    threshold = points.index[len(points) // 2]
    precision = metrics.precision_score(is_positive, chances >= threshold)
    assert points.loc[threshold, "precision"] == pytest.approx(precision)
