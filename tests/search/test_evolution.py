import logging
import random
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import log_softmax

from evoensemble.members.neat.activations import NAMES
from evoensemble.members.neat.genes import BIAS
from evoensemble.search.checkpoints import Checkpoint
from evoensemble.search.generation import Fitness
from evoensemble.search.sampling import sample_teams
from evoensemble.tasks.tables import training as classification
from evoensemble.tasks.tables.training import TableEvaluator
from evoensemble.utils.catalogue import HEURISTICS, TEAM_METHODS
from evoensemble.utils.errors import UserError
from evoensemble.utils.plugins import Plugin
from evoensemble.utils.settings import Settings
from tests.helpers import FOLDED, LAYERS, evolve, make_rows, mutated, outputs

ROWS = make_rows(300)


def fitness(heuristic, members, generation=1, **given):
    settings = Settings(**{"team_size": 3, "teams_per_genome": 1.0} | given)
    judge = TableEvaluator(ROWS, settings, 0).evaluate(members, generation)
    return Fitness(Plugin(HEURISTICS.get(heuristic, heuristic)), settings, 0)(judge, generation)


def value(members, team, metric, weights=None):
    """Of one team, in plain NumPy."""
    votes = members.outputs(ROWS.features)[list(team)].astype(float).sum(axis=0) / (
        len(team) if members.vote == "mean" else 1
    )
    each = (
        log_softmax(votes, axis=0)[ROWS.labels, np.arange(len(ROWS))]
        if metric == "loss"
        else votes.argmax(axis=0) == ROWS.labels
    )
    return np.average(each, weights=weights)


@pytest.mark.parametrize("vote", ["sum", "mean"])
@pytest.mark.parametrize("metric", ["loss", "accuracy"])
@pytest.mark.parametrize("size", [2, 5, 6])
def test_heuristics_equal_full_enumeration(vote, metric, size):
    members, scale = mutated(7, 5, vote=vote), np.exp if metric == "loss" else np.asarray
    teams = {team: value(members, team, metric) for team in combinations(range(7), size)}
    own = scale([value(members, [n], metric) for n in range(7)])
    together = scale([np.mean([own for team, own in teams.items() if n in team]) for n in range(7)])
    gain = [
        np.mean([own - value(members, set(team) - {n}, metric) for team, own in teams.items() if n in team])
        for n in range(7)
    ]
    given = {"own_metric": metric, "ensemble_metric": metric, "team_size": size, "generations": 5}
    for name, generation, expected in [
        ("control", 1, own),
        ("ensemble", 1, together),
        ("marginal", 1, gain),
        *(("warmup", generation, (1 - a) * own + a * together) for generation, a in [(1, 0.1), (3, 0.5), (5, 0.9)]),
    ]:
        np.testing.assert_allclose(fitness(name, members, generation, **given), expected, atol=2e-5)


def test_boosted_balanced_and_complement_follow_their_definitions():
    members = mutated(6, 5)
    own = np.array([value(members, [n], "loss") for n in range(6)])
    wrong = members.outputs(ROWS.features)[np.argsort(-own)[:3]].sum(axis=0).argmax(axis=0) != ROWS.labels
    for name, more, weights in [
        ("boosted", {}, 1 + wrong),
        ("control", {"class_weight": "balanced"}, 1 / np.bincount(ROWS.labels)[ROWS.labels]),
    ]:
        np.testing.assert_allclose(
            fitness(name, members, **more), np.exp([value(members, [n], "loss", weights) for n in range(6)]), atol=1e-5
        )
    first, second = np.argsort(-fitness("complement", members))[:2]
    assert first == own.argmax()
    assert second == max(set(range(6)) - {first}, key=lambda n: value(members, [first, n], "loss"))


@given(st.integers(2, 40), st.integers(2, 40), st.integers(1, 6))
def test_each_genome_is_credited_equally_in_teams_without_repeats(population, size, limit):
    teams, credited = sample_teams(population, min(size, population), limit, np.random.default_rng(0))
    counts = np.bincount(teams[credited], minlength=population)
    assert 1 <= counts.min() == counts.max() <= limit
    assert all(len(set(team)) == len(team) for team in teams.tolist())


@pytest.mark.parametrize(
    "given",
    [
        {"speciation_threshold": 0.0},
        {"speciation_threshold": 0.0, "species_budget": 99, "stagnation": 1},
        {"speciation": "behaviour", "disagreement_threshold": 0.01},
    ],
)
@pytest.mark.parametrize("population", [2, 7, 30])
def test_the_population_is_exact_and_the_champion_survives(population, given):
    evolved = evolve("control", population=population, generations=12, snapshots=12, elitism=0, **given)
    assert [len(members) for members in evolved.snapshots.values()] == [population] * 12
    assert max(evolved.history["species"]) == min(given.get("species_budget", 10), population // 2)
    assert (np.diff(evolved.history["best_fitness"]) >= 0).all()


def changed_weights(evolved):
    """How far the second generation's weights are from the nearest of the first's, gene by gene."""
    before, after = (evolved.snapshots[n].genes["weight"].reshape(20, -1) for n in (1, 2))
    return np.abs(after[:, None] - before).min(axis=1)


def test_structural_settings_have_their_effects():
    def last(column, **given):
        return evolve(generations=15, **given).history[column][-1]

    assert (
        last("mean_hidden_nodes", add_node_rate=0.0)
        == 0
        < last("mean_hidden_nodes", add_node_rate=0.2)
        < last("mean_hidden_nodes", add_node_rate=1.0)
    )
    fixed = {"add_node_rate": 1.0, "elitism": 0, "reenable_rate": 0.0}
    assert last("mean_connections", add_connection_rate=0.0, **fixed) + 3 < last(
        "mean_connections", add_connection_rate=1.0, **fixed
    )
    assert last("species", speciation_threshold=1e9) == 1 < last("species", speciation_threshold=0.1)
    disabled = [(~mutated(reenable_rate=rate).genes["enabled"]).sum() for rate in (0.0, 1.0)]
    assert disabled[0] > 10 * disabled[1]
    for use_bias in (False, True):
        genes = evolve(use_bias=use_bias).members.genes
        assert genes["weight"][genes["source"] == BIAS].any() == use_bias


def test_deletions_undo_growth_and_activations_mutate():
    grown = mutated().sizes()
    assert mutated(delete_node_rate=0.9).sizes()["mean_hidden_nodes"] < grown["mean_hidden_nodes"] / 3
    bare = mutated(delete_connection_rate=1.0, add_node_rate=0.0, add_connection_rate=0.0)
    assert bare.sizes()["mean_connections"] == 0
    members = mutated(activation_mutation_rate=1.0, activation_options=["sin", "abs"], add_node_rate=0.0)
    assert {NAMES[number] for number in members.wiring.activations} == {"sin", "abs"}
    mutated(delete_node_rate=0.3, delete_connection_rate=0.5, initial_connections=0).check()


@pytest.mark.parametrize(("wanted", "links"), [(0, 0), (1, 1), (0.3, 3), (1.0, 10), (99, 10)])
def test_fresh_genomes_have_as_many_inputs_as_wanted_and_favour_none(wanted, links):
    members = mutated(300, 0, rows=make_rows(features=10), initial_connections=wanted)
    members.check()
    sources = members.genes["source"].reshape(900, 1 + links)
    assert (np.diff(sources) > 0).all()
    np.testing.assert_allclose(np.bincount(sources.ravel(), minlength=11)[1:], 90 * links, rtol=0.3)


def test_immigrants_are_fresh_and_a_price_keeps_genomes_small():
    growing = {"add_node_rate": 1.0, "species_budget": 1, "generations": 20}
    assert (np.diff(evolve("control", immigrants=0.3, **growing).members.starts) == 15).sum() == 6
    assert len(evolve("control", immigrants=1.0).members) == 20
    free, priced = (evolve("random", size_price=price, **growing).members for price in (0.0, 1.0))
    assert len(priced.genes) < len(free.genes) / 2


def test_weight_and_selection_settings_have_their_effects():
    still = {"add_node_rate": 0.0, "add_connection_rate": 0.0, "generations": 2, "species_budget": 1}
    assert not changed_weights(evolve(weight_mutation_rate=0.0, **still)).any()
    every = {"weight_mutation_rate": 1.0, "mutated_weight_fraction": 1.0, "perturbation_scale": 1e-4}
    assert 0 < changed_weights(evolve(perturbation_rate=1.0, **every, **still)).max() < 1e-3
    assert changed_weights(evolve(perturbation_rate=0.0, **every, **still)).max() > 0.05
    for fraction, distinct in [(0.05, range(1, 2)), (1.0, range(15, 21))]:
        assert (
            len(np.unique(outputs(evolve(weight_mutation_rate=0.0, survival_fraction=fraction, **still)), axis=0))
            in distinct
        )


@pytest.mark.parametrize(
    "given",
    [
        {"team_size": 0.5},
        {"teams_per_genome": 1},
        {"teams_per_genome": 0.01},
        {"own_metric": "accuracy"},
        {"ensemble_metric": "accuracy"},
        {"vote": "mean"},
        {"warmup_generations": 3},
        {"warmup_last_weight": 0.1},
        {"rows_per_generation": 50},
    ],
    ids=str,
)
def test_fitness_settings_reach_the_run(given):
    assert evolve(**given).history["mean_fitness"] != evolve().history["mean_fitness"]


@pytest.mark.parametrize("method", sorted({*HEURISTICS, *TEAM_METHODS} - {"random", "residual", "excess"}))
def test_each_method_learns(method):
    evolved, rows = evolve(method, generations=40, population=30, vote="mean"), make_rows()
    accuracy = {
        n: (members.outputs(rows.features).sum(axis=0).argmax(axis=0) == rows.labels).mean()
        for n, members in evolved.snapshots.items()
    }
    assert accuracy[40] > max(0.7, accuracy[1] + 0.1)


def test_team_evolution_makes_as_many_networks_as_neat(monkeypatch):
    judged, own = [], classification.TableEvaluation.own
    monkeypatch.setattr(classification.TableEvaluation, "own", lambda judge: judged.append(len(judge)) or own(judge))
    evolve("island", population=20, generations=9)
    assert sum(judged) == 20 * 9


def test_gradient_steps_help_and_are_inherited():
    plain, trained = (evolve("control", gradient_steps=steps).history["mean_fitness"] for steps in (0, 3))
    assert trained[0] > plain[0] and trained[-1] > max(plain[-1], trained[0]) + 0.05


def test_recording_threads_and_blocks_change_nothing(monkeypatch):
    rows, state = make_rows(3000), (random.getstate(), np.random.get_state()[1].tobytes())  # noqa: NPY002
    plain = evolve(rows=rows, snapshots=0)
    recorded = evolve(rows=rows, threads=3, snapshots=8, archive=4)
    assert plain.history == recorded.history and len(recorded.members) == 23
    np.testing.assert_array_equal(outputs(plain), outputs(recorded)[:20])
    assert (random.getstate(), np.random.get_state()[1].tobytes()) == state  # noqa: NPY002
    monkeypatch.setattr(classification, "OUTPUTS_AT_ONCE", 50_000)
    np.testing.assert_allclose(evolve(rows=rows).history["mean_fitness"], plain.history["mean_fitness"])
    assert evolve(rows=rows, seed=1).history != plain.history


KINDS = [
    ("warmup", {"warmup_generations": 4, "archive": 2, "snapshots": 2, "stagnation": 2}),
    ("control", {"speciation": "behaviour", "gradient_steps": 1}),
    ("oet2", {}),
    ("complement", LAYERS | {"archive": 3}),
    ("complement", FOLDED | {"archive": 3}),
]


def assert_same(one, other):
    assert one.history == other.history and one.snapshots.keys() == other.snapshots.keys()
    np.testing.assert_array_equal(outputs(one), outputs(other))


@pytest.mark.parametrize(("method", "given"), KINDS)
@pytest.mark.parametrize("stop", [1, 5])
def test_a_resumed_or_lengthened_run_equals_an_unbroken_one(tmp_path, method, given, stop):
    given, seen = given | {"generations": 9}, []
    unbroken = evolve(method, **given)

    def crash(done, total):
        if done == stop:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        evolve(method, checkpoint=Checkpoint(tmp_path / "a", "x", 0), progress=crash, **given)
    evolve(method, checkpoint=Checkpoint(tmp_path / "b", "x"), **given | {"generations": stop})
    for name in "ab":
        assert_same(
            evolve(
                method, checkpoint=Checkpoint(tmp_path / name, "x"), progress=lambda done, _: seen.append(done), **given
            ),
            unbroken,
        )
    assert seen == 2 * list(range(stop + 1, 10))


@pytest.mark.parametrize(
    ("fingerprint", "generations", "damage", "said"),
    [("y", 4, 0, "other settings"), ("x", 8, 0, "does not lead"), ("x", 2, 0, "does not lead"), ("x", 4, 1, "damaged")],
)
def test_a_checkpoint_that_does_not_fit_is_passed_over(tmp_path, caplog, fingerprint, generations, damage, said):
    path = tmp_path / "checkpoint.npz"
    evolve("warmup", checkpoint=Checkpoint(path, "x"), generations=4)
    path.write_bytes(path.read_bytes()[: 900 if damage else None])
    with caplog.at_level(logging.INFO):
        assert_same(
            evolve("warmup", checkpoint=Checkpoint(path, fingerprint), generations=generations),
            evolve("warmup", generations=generations),
        )
    assert said in caplog.text


@pytest.mark.parametrize(
    ("body", "said"),
    [
        ("1 / 0", "raised ZeroDivisionError in"),
        ("[1.0]", "shape"),
        ("None", "NoneType"),
        ("g.own_fitness() * float('nan')", "NaN"),
    ],
)
def test_a_faulty_heuristic_is_named(tmp_path, monkeypatch, body, said):
    name = f"faulty_{said[:5]}"
    (tmp_path / f"{name}.py").write_text(f"def mine(g):\n    return {body}\n")
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(UserError, match=f"{name}:mine .*{said}"):
        evolve(f"{name}:mine")
