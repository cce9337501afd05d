"""The ensembling algorithms, against naive versions, scikit-learn's metrics and planted optima."""

from functools import cache
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import softmax
from sklearn import metrics

from evoensemble import Choice
from evoensemble.ensemble.combiners.vote import Combiner
from evoensemble.ensemble.scoring.diversity import diversity
from evoensemble.ensemble.scoring.outcome import TableTester, score_ensemble
from evoensemble.ensemble.selection.accuracy import AdditionAccuracy
from evoensemble.ensemble.selection.run import SizeCurve
from evoensemble.ensemble.selection.table import TableSelection
from evoensemble.utils.catalogue import ALGORITHMS
from evoensemble.utils.errors import UserError
from tests.helpers import LAYERS, agents_of, evolve, make_rows, mutated, run, view

ROWS = make_rows(300)
SKLEARN = {
    "accuracy": lambda y, p: metrics.accuracy_score(y, p.argmax(axis=1)),
    "balanced_accuracy": lambda y, p: metrics.balanced_accuracy_score(y, p.argmax(axis=1)),
    "f1_macro": lambda y, p: metrics.f1_score(y, p.argmax(axis=1), average="macro"),
    "matthews_corrcoef": lambda y, p: metrics.matthews_corrcoef(y, p.argmax(axis=1)),
    "roc_auc": lambda y, p: metrics.roc_auc_score(y, p[:, 1] if p.shape[1] == 2 else p, multi_class="ovr"),
    "log_loss": lambda y, p: -metrics.log_loss(y, p),
}


def noisy_agents(rows, accuracies, seed=0):
    rng = np.random.default_rng(seed)
    classes = rows.target.outputs
    wrong = (rows.labels + rng.integers(1, classes, (len(accuracies), len(rows)))) % classes
    is_right = rng.random(wrong.shape) < np.array(accuracies)[:, None]
    return agents_of(np.where(is_right, rows.labels, wrong), classes)


@cache
def pool(kind):
    return {
        "neat": lambda: mutated(7, 6),
        "mean": lambda: mutated(7, 6, vote="mean"),
        "layers": lambda: evolve(**LAYERS).members,
        "agents": lambda: noisy_agents(ROWS, [0.5, 0.6, 0.7, 0.5, 0.8, 0.6, 0.4]),
    }[kind]()


def plain_vote(members, weights, rows):
    """(rows, classes), by a loop."""
    outputs = members.outputs(rows.features, rows.row_ids).astype(float)
    votes = np.array(
        [sum(weight * own[:, row] for weight, own in zip(weights, outputs, strict=True)) for row in range(len(rows))]
    )
    if members.vote == "sum":
        return softmax(votes, axis=1)
    means = votes / sum(weights)
    return means if members.vote == "share" else softmax(means, axis=1)


@pytest.mark.parametrize("metric", SKLEARN)
@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("kind", ["sum", "mean", "share"])
def test_votes_equal_a_plain_loop_and_metrics_scikit_learns(metric, classes, kind):
    rows = make_rows(300, classes=classes)
    members = noisy_agents(rows, [0.6] * 5) if kind == "share" else mutated(5, 5, rows=rows, vote=kind)
    ensembles = np.array([[1, 0, 0, 0, 0], [1, 1, 1, 1, 0], [0.25, 0.5, 0, 1, 0.125]])
    expected = [plain_vote(members, weights, rows) for weights in ensembles]
    expected_scores = [SKLEARN[metric](rows.labels, predicted) for predicted in expected]
    np.testing.assert_allclose(view(members, rows, metric).scores(ensembles), expected_scores, atol=2e-5)
    outputs = members.outputs(rows.features, rows.row_ids)
    np.testing.assert_allclose(Combiner(ensembles[2]).probabilities(outputs, kind), expected[2], atol=1e-5)


def naive_key(members, picks):
    """It sorts ensembles from best to worst: by accuracy, and then by log loss."""
    predicted = plain_vote(members, np.bincount(picks, minlength=len(members)), ROWS)
    accuracy = SKLEARN["accuracy"](ROWS.labels, predicted)
    return -round(accuracy, 9), round(metrics.log_loss(ROWS.labels, predicted), 5)


def accuracies_of_subsets(members, size):
    return [-naive_key(members, list(subset))[0] for subset in combinations(range(len(members)), size)]


@pytest.mark.parametrize("kind", ["neat", "agents"])
def test_searches_equal_their_naive_versions(kind):
    members = pool(kind)
    everyone = range(7)
    greedy = []
    caruana = []
    for _ in everyone:
        greedy.append(min(set(everyone) - set(greedy), key=lambda n: naive_key(members, [*greedy, n])))
        caruana.append(min(everyone, key=lambda n: naive_key(members, [*caruana, n])))
    alone = sorted(everyone, key=lambda n: naive_key(members, [n]))
    for name, options, order in [("greedy1", {}, greedy), ("greedy2", {}, alone), ("caruana", {"rounds": 7}, caruana)]:
        np.testing.assert_array_equal(
            run(view(members, ROWS), name, **options).curve.weights, np.eye(7)[order].cumsum(axis=0)
        )
    best = [max(accuracies_of_subsets(members, size)) for size in range(1, 8)]
    np.testing.assert_allclose(run(view(members, ROWS), "brute_force").selection_scores, best)
    means = [np.mean(accuracies_of_subsets(members, size)) for size in (1, 2)]
    np.testing.assert_allclose(run(view(members, ROWS), "random").selection_scores[:2], means)


@given(st.integers(0, 1000), st.sampled_from(["genes", "predictions"]))
def test_dbrr_at_an_infinite_threshold_is_greedy2(seed, distance):
    selection = view(mutated(9, 4, seed), ROWS)
    np.testing.assert_array_equal(
        run(selection, "dbrr", threshold=np.inf, distance=distance).curve.weights,
        run(selection, "greedy2").curve.weights,
    )


def test_dbrr_takes_species_in_turn():
    labels = np.zeros(20, int)
    errors = [[0], [0, 1], [0, 1, 2], range(10, 16), range(10, 17)]
    members = agents_of([np.isin(range(20), wrong).astype(int) for wrong in errors], 2)
    selection = TableSelection(members, members.probabilities, labels, "accuracy")
    prefixes = run(selection, "dbrr", threshold=0.2).curve.weights
    order = np.diff(prefixes, axis=0, prepend=0).argmax(axis=1)
    assert order.tolist() == [0, 3, 1, 4, 2]


def test_random_ensembles_are_distinct_and_sizes_can_be_fixed():
    selection = view(mutated(12, 2), ROWS)
    curve = run(selection, "random", teams=60).curve
    assert len(np.unique(curve.weights, axis=0)) == len(curve.weights)
    assert len(curve.of_size(2)) == 60
    assert [run(selection, "greedy2", size).size for size in (3, 0.5, 1.0, 99)] == [3, 6, 12, 12]
    with pytest.raises(UserError, match="at most 20 members"):
        run(view(mutated(21, 0), ROWS), "brute_force")


@pytest.mark.parametrize("algorithm", [name for name in ALGORITHMS if name not in ("evolved_team", "trial")])
@pytest.mark.parametrize("kind", ["neat", "mean", "layers", "agents"])
@pytest.mark.parametrize(
    ("metric", "ballots"),
    [("accuracy", "auto"), ("log_loss", "probabilities"), ("roc_auc", "auto"), ("f1_macro", "hard")],
)
def test_every_algorithm_runs_on_every_pool(algorithm, kind, metric, ballots):
    selection = view(pool(kind), ROWS, metric, ballots=ballots)
    quick_options = {"even": {"generations": 3, "population": 12}, "caruana": {"rounds": 4}}
    ensemble = run(selection, algorithm, **quick_options.get(algorithm, {}))
    found = score_ensemble(ensemble, selection, TableTester(pool(kind), ROWS, metric, ballots))
    on_its_rows = found["selection_score"] if ensemble.score is None else abs(selection.score_of(ensemble.combiner))
    assert found["test_score"] == pytest.approx(on_its_rows, abs=1e-4)  # the same rows, by two routes
    assert found.get("test_score_best_size", found["test_score"]) == pytest.approx(found["test_score"], abs=1e-4)


@pytest.mark.parametrize("scale", [1.0, 1e-6, 1e-15])
def test_mean_scores_of_any_scale_stay_apart_but_ignore_the_order_of_a_sum(scale):
    curve = SizeCurve(np.repeat([[1], [2], [3]], 3, axis=0))
    means = curve.average(scale * np.array([0.1, 0.2, 0.3, 0.3, 0.2, 0.1, 0.2, 0.2, 0.2001]))
    assert means[0] == means[1] < means[2]


def planted(good, seed=0):
    """Three independent agents that are right together, outvoted by five that copy each other's mistakes."""
    rows = make_rows(600, seed=seed)
    blind = np.where(np.arange(600) % 5 < 2, (rows.labels + 1) % 3, rows.labels)
    decisions = np.tile(blind, (8, 1))
    for turn, agent in enumerate(good):
        decisions[agent] = np.where(np.arange(600) % 3 == turn, (rows.labels + 2) % 3, rows.labels)
    return view(agents_of(decisions, 3), rows)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"seeded": False},
        {"crossover": "one_point"},
        {"crossover": "two_point"},
        {"crossover": "blend"},
        {"mutation": "reset"},
    ],
    ids=str,
)
def test_even_finds_a_planted_optimum_that_the_uniform_vote_misses(options):
    selection = planted([0, 3, 6])
    assert selection.scores(np.vstack([np.eye(8), np.ones(8)])).max() < 0.7
    assert selection.score_of(run(selection, "even", generations=150, **options).combiner) == 1


@given(st.integers(0, 1000), st.sampled_from(sorted(SKLEARN)), st.sampled_from([0.0, 0.6]))
def test_even_is_never_below_the_best_agent_or_the_uniform_vote(seed, metric, threshold):
    accuracies = np.random.default_rng(seed).uniform(0.3, 0.9, 6)
    selection = view(noisy_agents(ROWS, accuracies, seed), ROWS, metric, seed=seed)
    found = run(selection, "even", generations=2, population=4, threshold=threshold, repeats=2)
    weights = found.combiner.weights
    assert selection.score_of(found.combiner) >= selection.scores(np.vstack([np.eye(6), np.ones(6)])).max() - 1e-6
    assert ((weights == 0) | (weights >= min(threshold, weights.max()))).all()
    assert weights.max() <= 1
    assert found.details["repeats"].shape == (2, 6)


def test_diversity_on_a_worked_example():
    # Both are right on 4 rows, only the first on 2, only the second on 1, and neither on 3.
    decisions = np.array([[0, 0, 0, 0, 0, 0, 1, 1, 1, 1], [0, 0, 0, 0, 1, 1, 0, 1, 1, 1]])
    assert diversity(decisions, np.zeros(10, int)) == pytest.approx(
        {"disagreement": 0.3, "q_statistic": (12 - 2) / (12 + 2), "double_fault": 0.3}
    )


def test_stacking_copes_with_a_class_that_the_selection_rows_lack():
    members = pool("agents")
    rows = ROWS.take(np.flatnonzero(ROWS.labels != 1))
    score, predictions = TableTester(members, rows, "accuracy").result(run(view(members, rows), "stacking").combiner)
    assert score > 0.85
    assert set(predictions) == {0, 2}


def answer(selection, *, choice):
    return choice


@pytest.mark.parametrize(
    "choice",
    [
        None,
        Choice(),
        Choice(weights=np.ones(3)),
        Choice(weights=np.full(7, np.nan)),
        Choice(weights=np.zeros(7)),
        Choice(order=np.array([7])),
        Choice(teams=np.full((1, 7), 0.5)),
    ],
)
def test_a_faulty_algorithm_is_named(choice):
    with pytest.raises(UserError, match="test_algorithms:answer"):
        run(view(pool("neat"), ROWS), f"{__name__}:answer", choice=choice)


@given(st.integers(0, 10**6), st.integers(0, 30), st.booleans())
def test_passing_over_settled_rows_changes_no_accuracy(seed, size, with_ties):
    rng = np.random.default_rng(seed)
    outputs = (rng.normal(size=(7, 4, 50)) + rng.normal(size=(4, 50))).round(0 if with_ties else 6).astype(np.float32)
    labels = rng.integers(4, size=50)
    weights = rng.random(50)
    votes = outputs[rng.integers(7, size=size)].sum(axis=0)
    expected = ((votes + outputs).argmax(axis=1) == labels) @ weights
    np.testing.assert_allclose(AdditionAccuracy(outputs, labels, weights).accuracies(votes), expected)
