from functools import cache
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import softmax
from sklearn import metrics

from evoensemble import Choice
from evoensemble.ensemble.additions import Additions
from evoensemble.ensemble.combiners.vote import Combiner
from evoensemble.ensemble.diversity import diversity
from evoensemble.ensemble.table_selection import TableSelection
from evoensemble.ensemble.testing import TableTest, assess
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
    rng, classes = np.random.default_rng(seed), rows.target.outputs
    wrong = (rows.labels + rng.integers(1, classes, (len(accuracies), len(rows)))) % classes
    return agents_of(np.where(rng.random(wrong.shape) < np.array(accuracies)[:, None], rows.labels, wrong), classes)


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
    outputs = members.outputs(rows.features, rows.numbers).astype(float)
    votes = np.array(
        [sum(weight * own[:, row] for weight, own in zip(weights, outputs, strict=True)) for row in range(len(rows))]
    )
    return (
        votes / sum(weights)
        if members.vote == "share"
        else softmax(votes / (sum(weights) if members.vote == "mean" else 1), axis=1)
    )


@pytest.mark.parametrize("metric", SKLEARN)
@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("kind", ["sum", "mean", "share"])
def test_votes_equal_a_plain_loop_and_metrics_scikit_learns(metric, classes, kind):
    rows = make_rows(300, classes=classes)
    members = noisy_agents(rows, [0.6] * 5) if kind == "share" else mutated(5, 5, rows=rows, vote=kind)
    teams = np.array([[1, 0, 0, 0, 0], [1, 1, 1, 1, 0], [0.25, 0.5, 0, 1, 0.125]])
    expected = [plain_vote(members, team, rows) for team in teams]
    np.testing.assert_allclose(
        view(members, rows, metric).scores(teams), [SKLEARN[metric](rows.labels, own) for own in expected], atol=2e-5
    )
    np.testing.assert_allclose(
        Combiner(teams[2]).probabilities(members.outputs(rows.features, rows.numbers), kind), expected[2], atol=1e-5
    )


def naive_key(members, team):
    chances = plain_vote(members, np.bincount(team, minlength=len(members)), ROWS)
    return -round(SKLEARN["accuracy"](ROWS.labels, chances), 9), -round(SKLEARN["log_loss"](ROWS.labels, chances), 5)


@pytest.mark.parametrize("kind", ["neat", "agents"])
def test_searches_equal_their_naive_versions(kind):
    members, everyone, greedy, caruana = pool(kind), range(7), [], []
    for _ in everyone:
        greedy.append(min(set(everyone) - set(greedy), key=lambda n: naive_key(members, [*greedy, n])))
        caruana.append(min(everyone, key=lambda n: naive_key(members, [*caruana, n])))
    alone = sorted(everyone, key=lambda n: naive_key(members, [n]))
    for name, options, order in [("greedy1", {}, greedy), ("greedy2", {}, alone), ("caruana", {"rounds": 7}, caruana)]:
        np.testing.assert_array_equal(
            run(view(members, ROWS), name, **options).curve.teams, np.eye(7)[order].cumsum(axis=0)
        )
    best = [-min(naive_key(members, list(team)) for team in combinations(everyone, size))[0] for size in range(1, 8)]
    np.testing.assert_allclose(run(view(members, ROWS), "brute_force").selection_scores, best)
    means = [-np.mean([naive_key(members, list(team))[0] for team in combinations(everyone, size)]) for size in (1, 2)]
    np.testing.assert_allclose(run(view(members, ROWS), "random").selection_scores[:2], means)


@given(st.integers(0, 1000), st.sampled_from(["genes", "predictions"]))
def test_dbrr_at_an_infinite_threshold_is_greedy2(seed, distance):
    selection = view(mutated(9, 4, seed), ROWS)
    np.testing.assert_array_equal(
        run(selection, "dbrr", threshold=np.inf, distance=distance).curve.teams, run(selection, "greedy2").curve.teams
    )


def test_dbrr_takes_species_in_turn():
    labels = np.zeros(20, int)
    errors = [[0], [0, 1], [0, 1, 2], range(10, 16), range(10, 17)]
    members = agents_of([np.isin(range(20), wrong).astype(int) for wrong in errors], 2)
    selection = TableSelection(members, members.probabilities, labels, "accuracy")
    assert np.diff(run(selection, "dbrr", threshold=0.2).curve.teams, axis=0, prepend=0).argmax(axis=1).tolist() == [
        0,
        3,
        1,
        4,
        2,
    ]


def test_random_teams_are_distinct_and_sizes_can_be_fixed():
    selection = view(mutated(12, 2), ROWS)
    curve = run(selection, "random", teams=60).curve
    assert len(np.unique(curve.teams, axis=0)) == len(curve.teams) and len(curve.of_size(2)) == 60
    assert [run(selection, "greedy2", size).size for size in (3, 0.5, 1.0, 99)] == [3, 6, 12, 12]
    with pytest.raises(UserError, match="at most 20 members"):
        run(view(mutated(21, 0), ROWS), "brute_force")


@pytest.mark.parametrize("algorithm", [name for name in ALGORITHMS if name != "evolved_team"])
@pytest.mark.parametrize("kind", ["neat", "mean", "layers", "agents"])
@pytest.mark.parametrize(
    ("metric", "ballots"),
    [("accuracy", "auto"), ("log_loss", "probabilities"), ("roc_auc", "auto"), ("f1_macro", "hard")],
)
def test_every_algorithm_runs_on_every_pool(algorithm, kind, metric, ballots):
    selection = view(pool(kind), ROWS, metric, ballots=ballots)
    ensemble = run(
        selection,
        algorithm,
        **{"even": {"generations": 3, "population": 12}, "caruana": {"rounds": 4}}.get(algorithm, {}),
    )
    found = assess(ensemble, selection, TableTest(pool(kind), ROWS, metric, ballots))
    on_its_rows = found["selection_score"] if ensemble.score is None else abs(selection.score_of(ensemble.combiner))
    assert found["test_score"] == pytest.approx(on_its_rows, abs=1e-4)  # the same rows, by two routes
    assert found.get("test_score_best_size", found["test_score"]) == pytest.approx(found["test_score"], abs=1e-4)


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
    selection = view(
        noisy_agents(ROWS, np.random.default_rng(seed).uniform(0.3, 0.9, 6), seed), ROWS, metric, seed=seed
    )
    found = run(selection, "even", generations=2, population=4, threshold=threshold, repeats=2)
    weights = found.combiner.weights
    assert selection.score_of(found.combiner) >= selection.scores(np.vstack([np.eye(6), np.ones(6)])).max() - 1e-6
    assert ((weights == 0) | (weights >= min(threshold, weights.max()))).all() and weights.max() <= 1
    assert found.details["repeats"].shape == (2, 6)


def test_diversity_on_a_worked_example():
    decisions = np.array(
        [[0, 0, 0, 0, 0, 0, 1, 1, 1, 1], [0, 0, 0, 0, 1, 1, 0, 1, 1, 1]]
    )  # 4 both right, 2 and 1 alone, 3 neither
    assert diversity(decisions, np.zeros(10, int)) == pytest.approx(
        {"disagreement": 0.3, "q_statistic": (12 - 2) / (12 + 2), "double_fault": 0.3}
    )


def test_stacking_copes_with_a_class_that_the_selection_rows_lack():
    members, rows = pool("agents"), ROWS.take(np.flatnonzero(ROWS.labels != 1))
    score, predictions = TableTest(members, rows, "accuracy").result(run(view(members, rows), "stacking").combiner)
    assert score > 0.85 and set(predictions) == {0, 2}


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
    labels, weights, votes = rng.integers(4, size=50), rng.random(50), outputs[rng.integers(7, size=size)].sum(axis=0)
    expected = ((votes + outputs).argmax(axis=1) == labels) @ weights
    np.testing.assert_allclose(Additions(outputs, labels, weights).accuracies(votes), expected)
