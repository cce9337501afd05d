"""Users' functions and scikit-learn's scorers as metrics, against scikit-learn's own values."""

import pickle
from functools import partial

import numpy as np
import pytest
from sklearn import metrics
from sklearn.base import clone
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from evoensemble import EvenClassifier, EvenRegressor, EvolvedEnsembleClassifier, EvolvedEnsembleRegressor
from evoensemble.data.targets import ClassificationTarget, RegressionTarget
from evoensemble.evaluation.predictions import Predictions
from evoensemble.evaluation.thresholds import best_threshold
from evoensemble.metrics.base import score_probabilities
from evoensemble.metrics.custom import resolve_metric, typed_labels
from evoensemble.pipeline.plan import Plan
from evoensemble.utils.errors import UserError

RNG = np.random.default_rng(0)
X = RNG.normal(size=(160, 3))
SIGNAL = X[:, 0] + RNG.normal(0, 0.7, len(X))
CLAIMS = np.where(SIGNAL > 0.8, "claim", "none")  # the positive class comes first, where scikit-learn's is the last
GRADES = np.array([2, 10, 30])[np.digitize(SIGNAL, [-0.5, 0.6])]  # their order as text is another
AMOUNTS = np.maximum(0, 1000 * (SIGNAL + 1)).round(2)
WEIGHTS = RNG.integers(1, 50, len(X)).astype(float)
SMALL = {"preset": "classic", "population": 8, "generations": 2, "random_state": 0}
TWO_CLASSES = ["average_precision", "f1", "recall", "precision", "jaccard", "neg_brier_score"]
ANY_CLASSES = ["neg_log_loss", "f1_weighted", "recall_macro", "roc_auc_ovr", "d2_log_loss_score", "rand_score"]


def our_value(given, model, y, sample_weight=None):
    """Of a fitted scikit-learn classifier, with the classes as text, as a file gives them."""
    target = ClassificationTarget(tuple(sorted(map(str, model.classes_))))
    columns = np.argsort(model.classes_.astype(str))
    labels = np.searchsorted(target.classes, y.astype(str))
    metric = resolve_metric(given, "classification").for_target(target, positive=0)
    return metric.direction() * score_probabilities(model.predict_proba(X)[:, columns], labels, metric, sample_weight)


@pytest.mark.parametrize("weights", [None, WEIGHTS], ids=["plain", "weighted"])
@pytest.mark.parametrize("name", TWO_CLASSES)
def test_a_binary_scorer_is_about_the_positive_class(name, weights):
    is_claim = CLAIMS == "claim"
    expected = metrics.get_scorer(name)(LogisticRegression().fit(X, is_claim), X, is_claim, sample_weight=weights)
    assert our_value(name, LogisticRegression().fit(X, CLAIMS), CLAIMS, weights) == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("y", [CLAIMS, GRADES], ids=["two", "three"])
@pytest.mark.parametrize("name", ANY_CLASSES)
def test_a_scorer_gives_scikit_learns_value_in_any_order_of_classes(name, y):
    model = LogisticRegression().fit(X, y)
    assert our_value(name, model, y) == pytest.approx(metrics.get_scorer(name)(model, X, y), abs=1e-5)


def mean_probability(y_true, y_pred):
    return y_pred.mean()


@pytest.mark.parametrize(
    "scorer",
    [
        metrics.make_scorer(metrics.fbeta_score, beta=2, pos_label="none"),
        metrics.make_scorer(metrics.average_precision_score, response_method="predict_proba", pos_label="none"),
        metrics.make_scorer(metrics.zero_one_loss, greater_is_better=False),
        metrics.make_scorer(mean_probability, response_method="predict_proba"),
    ],
    ids=str,
)
def test_a_scorer_object_keeps_its_meaning(scorer):
    model = LogisticRegression().fit(X, CLAIMS)
    assert our_value(scorer, model, CLAIMS) == pytest.approx(scorer(model, X, CLAIMS), abs=1e-5)


def test_a_function_gets_the_probability_of_the_positive_class_and_a_partial_keeps_its_options():
    model = LogisticRegression().fit(X, CLAIMS)
    found = our_value({"name": mean_probability, "response": "proba", "greater_is_better": False}, model, CLAIMS)
    assert found == pytest.approx(model.predict_proba(X)[:, 0].mean())
    recall = partial(metrics.recall_score, pos_label="none")
    assert our_value(recall, model, CLAIMS) == recall(CLAIMS, model.predict(X))


@pytest.mark.parametrize("name", ["neg_median_absolute_error", "neg_mean_squared_log_error", "explained_variance"])
def test_a_numeric_target_is_scored_in_its_own_units(name):
    model = DecisionTreeRegressor(max_depth=2).fit(X, AMOUNTS)
    target = RegressionTarget.fit(AMOUNTS)
    metric = resolve_metric(name, "regression").for_target(target)
    score = score_probabilities(target.encode(model.predict(X))[:, None], target.encode(AMOUNTS), metric)
    expected = metrics.get_scorer(name)(model, X, AMOUNTS)
    assert metric.direction(target.spread) * score == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize(
    ("names", "labels"),
    [
        (("0", "1"), [0, 1]),
        (("-1.0", "1.0"), [-1, 1]),
        (("False", "True"), [False, True]),
        (("01", "1"), ["01", "1"]),
        (("1", "b"), ["1", "b"]),
    ],
)
def test_the_labels_of_a_file_have_the_type_that_they_spell(names, labels):
    assert repr(typed_labels(names).tolist()) == repr(labels)


def even_classifier(**parameters):
    members = [("majority", DummyClassifier()), ("tree", DecisionTreeClassifier(max_depth=2))]
    return EvenClassifier(members, cv=2, population=6, generations=3, random_state=0, **parameters)


def even_regressor(**parameters):
    members = [("ridge", Ridge()), ("tree", DecisionTreeRegressor(max_depth=2))]
    return EvenRegressor(members, cv=2, population=6, generations=3, random_state=0, **parameters)


evolved_classifier = partial(EvolvedEnsembleClassifier, **SMALL)
evolved_regressor = partial(EvolvedEnsembleRegressor, **SMALL)


@pytest.mark.parametrize("weights", [None, WEIGHTS], ids=["plain", "weighted"])
@pytest.mark.parametrize(
    ("make", "y"),
    [
        (evolved_classifier, GRADES),
        (evolved_classifier, GRADES.astype(str)),
        (even_classifier, GRADES),
        (evolved_regressor, AMOUNTS),
        (even_regressor, AMOUNTS),
    ],
)
def test_every_estimator_gives_a_function_the_users_own_rows(make, y, weights):
    calls = []

    def recording(y_true, y_pred, **options):
        calls.append((y_true, y_pred, options))
        return np.mean(y_true == y_pred)

    clone(make(metric=recording)).fit(X, y, sample_weight=weights)
    assert calls
    for y_true, y_pred, options in calls:
        assert set(y_true) <= set(y) and y_pred.dtype.kind == y.dtype.kind
        assert list(options) == ([] if weights is None else ["sample_weight"])
        assert set(options.get("sample_weight", ())) <= set(WEIGHTS)
    assert max(len(y_true) for y_true, *_ in calls) > 30  # no rows were merged


@pytest.mark.parametrize("make", [evolved_classifier, even_classifier])
def test_selection_follows_the_function_in_either_direction(make):
    def claims(y_true, y_pred):
        return np.mean(y_pred == "claim")

    most = make(metric=claims).fit(X, CLAIMS).predict(X)
    fewest = make(metric={"name": claims, "greater_is_better": False}).fit(X, CLAIMS).predict(X)
    assert claims(CLAIMS, most) > claims(CLAIMS, fewest)


def total_cost(y_true, y_pred):
    return 5 * np.sum((y_true == "claim") & (y_pred == "none")) + np.sum((y_true == "none") & (y_pred == "claim"))


COST = {"name": f"{__name__}:total_cost", "greater_is_better": False, "label": "total cost"}


def test_a_tuned_threshold_is_the_best_of_all():
    probabilities = LogisticRegression().fit(X, CLAIMS).predict_proba(X)
    predictions = Predictions(
        ClassificationTarget(("claim", "none")), (CLAIMS == "none").astype(int), probabilities, positive=0
    )

    def cost_at(threshold):
        return total_cost(CLAIMS, np.where(probabilities[:, 0] >= threshold, "claim", "none"))

    found = best_threshold(predictions, resolve_metric(COST, "classification"))
    assert cost_at(found) == min(map(cost_at, probabilities[:, 0])) < cost_at(0.5)


def test_scorecards_lead_with_the_function_and_hold_none_of_its_code():
    model = evolved_classifier(metric=COST, threshold="tuned", scorecard=True).fit(X, CLAIMS)
    assert model.scorecard_.baselines.columns[0] == COST["name"] and "Lead in total cost" in str(model.scorecard_)
    assert b"MetricFunction" not in pickle.dumps(model)
    value, low, high = model.evaluate(X, CLAIMS).metrics.loc[COST["name"]]
    assert low < value == total_cost(CLAIMS, model.predict(X)) < high


def test_pos_label_reaches_a_scorer():
    model = evolved_classifier(metric="recall", pos_label="none").fit(X, CLAIMS)
    expected = metrics.recall_score(CLAIMS, model.predict(X), pos_label="none")
    assert model.evaluate(X, CLAIMS).metrics.at["recall", "value"] == pytest.approx(expected)


def dividing(y_true, y_pred):
    return 1 / 0


@pytest.mark.parametrize("make", [evolved_classifier, even_classifier])
@pytest.mark.parametrize(
    ("metric", "said"),
    [
        (dividing, r"dividing raised ZeroDivisionError in test_custom.py, line \d+"),
        (lambda y_true, y_pred: np.nan, "<lambda> returned NaN"),
        (lambda y_true, y_pred: y_true == y_pred, "returned ndarray"),
        (lambda estimator, X, y: 1, "It should take .y_true, y_pred"),
        ("f1", "f1 cannot score this target"),
        (metrics.make_scorer(metrics.hinge_loss, response_method="decision_function"), "which an ensemble lacks"),
    ],
)
def test_a_faulty_metric_is_named(make, metric, said):
    with pytest.raises(UserError, match=said):
        make(metric=metric).fit(X, GRADES)


@pytest.mark.parametrize("make", [evolved_classifier, even_classifier])
def test_weights_are_never_dropped_in_silence(make):
    with pytest.raises(UserError, match="total_cost takes no `sample_weight`"):
        make(metric=COST).fit(X, CLAIMS, sample_weight=WEIGHTS)


@pytest.mark.parametrize(
    ("study", "said"),
    [
        ({"metric": "average_precison"}, "Did you mean 'average_precision'"),
        ({"metric": "nowhere:cost"}, "Cannot load 'nowhere:cost'"),
        ({"metric": "neg_median_absolute_error"}, "is not a metric for classification"),
        ({"data": "diabetes", "metric": "recall"}, "recall is not a metric for regression"),
        ({"data": "diabetes", "metric": COST | {"response": "proba"}}, "is not a metric for regression"),
        ({"data": [{"name": "iris", "metric": "recall"}]}, r"data\[0\].metric: recall cannot score this target"),
        ({"metric": COST | {"response": "probability"}}, "It should be label or proba"),
        ({"metric": COST | {"greater": True}}, "'greater' is an unknown key"),
        ({"metric": {"name": "log_loss", "greater_is_better": True}}, "cannot be changed"),
        ({"metric": COST, "configs": {"default": {"class_weight": "balanced"}}}, "takes no `sample_weight`"),
        ({"show": {"metrics": ["nowhere:cost"]}}, "show.metrics: Cannot load"),
        ({"data": "iris", "show": {"metrics": ["f1"]}}, "show.metrics: f1 cannot score"),
    ],
)
def test_a_mistake_is_found_while_planning(study, said):
    with pytest.raises(UserError, match=said):
        Plan({"studies": {"s": {"data": "heart"} | study}})


@pytest.mark.parametrize(
    ("data", "name"), [("breast_cancer", "f1"), ("iris", "roc_auc_ovo"), ("diabetes", "neg_max_error")]
)
def test_no_evolution_depends_on_a_custom_metric(data, name):
    def evolutions(metric):
        files = Plan({"studies": {"s": {"data": data, "metric": metric}}}).files["s"]
        return {file for file in files if "/evolve/" in file}

    assert evolutions(name) == evolutions(COST) == evolutions(None) != set()
