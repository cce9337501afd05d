"""Novelty search, NSGA-II and MAP-Elites against their definitions, and the behaviour that all three read."""

import math
from types import SimpleNamespace

import gymnasium
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import softmax
from sklearn import datasets
from sklearn.neighbors import NearestNeighbors

from evoensemble import EvolvedEnsembleClassifier, EvolvedEnsembleRegressor, load, networks
from evoensemble.pipeline.plan import Plan
from evoensemble.search import loop, map_elites
from evoensemble.search.base import search_class
from evoensemble.search.checkpoints import Checkpoint
from evoensemble.search.fitness.novelty import novelty
from evoensemble.search.fitness.nsga2 import crowding_distances, nsga2, pareto_fronts
from evoensemble.search.map_elites import MapElites, fittest_of_each_cell
from evoensemble.tasks.control.environment_spec import EnvironmentSpec
from evoensemble.tasks.control.settings import SHAPINGS, EpisodeSettings, GymSource
from evoensemble.tasks.control.training import ControlEvaluator
from evoensemble.tasks.tables.training import TableEvaluator
from evoensemble.utils.catalogue import HEURISTICS, SEARCHES
from evoensemble.utils.errors import UserError
from evoensemble.utils.plugins import Plugin
from evoensemble.utils.settings import Settings
from examples.climb import Climb
from tests.helpers import evolve, make_rows, mutated, outputs

BASELINES = [("novelty", "neat"), ("nsga2", "neat"), ("control", "map_elites")]


class GivenGeneration(SimpleNamespace):
    def __len__(self):
        return len(self.behaviour)


def generation_of(behaviour, own=None, memory=None, seed=0):
    return GivenGeneration(
        behaviour=np.array(behaviour, float),
        own_fitness=lambda: np.array(own, float),
        memory={} if memory is None else memory,
        rng=np.random.default_rng(seed),
    )


def cart_pole(settings):
    spec = EnvironmentSpec.measure(GymSource(gym="CartPole-v1"), seed=0)
    return ControlEvaluator(spec, settings.of(EpisodeSettings), Plugin(SHAPINGS["plain"]), seed=0)


def evolve_policies(heuristic, search, checkpoint=None, **given):
    settings = Settings(**{"population": 20, "generations": 8, "cells": 10} | given)
    search = search_class(SEARCHES[search])(cart_pole(settings), settings, 0)
    return loop.evolve(search, settings, Plugin(HEURISTICS[heuristic]), checkpoint)


def evolve_on_table(heuristic, search, **given):
    return evolve(heuristic, search=search, cells=10, rows_per_generation=100, **given)


def test_behaviour_is_probabilities_on_the_same_rows_in_every_generation():
    few_rows = make_rows(30)
    members = mutated(5, 3)
    behaviour = TableEvaluator(few_rows, Settings(), 0).evaluate(members, 1).descriptors()
    expected = softmax(members.outputs(few_rows.features), axis=1)
    np.testing.assert_allclose(behaviour, expected.reshape(5, -1), atol=1e-6)

    task = TableEvaluator(make_rows(500), Settings(rows_per_generation=50), 0)
    first, later = (task.evaluate(members, generation).descriptors() for generation in (1, 7))
    assert first.shape == (5, 3 * 100)
    np.testing.assert_array_equal(first, later)


def test_behaviour_in_control_is_the_mean_of_gymnasiums_own_steps():
    most_steps = 40  # over hundreds, a balancing pole amplifies rounding errors
    task = cart_pole(Settings(episode_steps=most_steps))
    members = networks(np.random.default_rng(0).normal(size=(3, 4, 2)))
    evaluation = task.evaluate(members, 1)
    env = gymnasium.make("CartPole-v1")
    for member, behaviour in enumerate(evaluation.descriptors()):
        steps = []
        for seed in evaluation.seeds:
            inputs = task.spec.standardise(env.reset(seed=seed)[0][None])
            for _ in range(most_steps):
                action = members.outputs(inputs)[member].argmax()
                observation, _, terminated, _, _ = env.step(action)
                inputs = task.spec.standardise(observation[None])
                steps.append([*inputs[0], action == 0, action == 1])
                if terminated:
                    break
        np.testing.assert_allclose(behaviour, np.mean(steps, axis=0), atol=1e-4)


def test_a_number_outside_the_targets_range_is_no_new_behaviour():
    seen = []

    def watch(generation):
        seen.append((generation.behaviour, generation.outputs[:, 0], generation.labels))
        return generation.own_fitness()

    X, y = datasets.make_regression(60, 3, random_state=0)
    settings = {"initial_weight_scale": 5.0}
    EvolvedEnsembleRegressor("classic", fitness=watch, generations=1, settings=settings, random_state=0).fit(X, y)
    ((behaviour, predictions, labels),) = seen
    assert predictions.max() > labels.max()
    np.testing.assert_allclose(behaviour, predictions.clip(labels.min(), labels.max()), atol=1e-5)


@pytest.mark.parametrize("neighbours", [1, 4, 99])
def test_novelty_is_scikit_learns_mean_distance_to_neighbours(neighbours):
    batches = np.random.default_rng(0).normal(size=(4, 8, 3))
    batches[:, 1] = batches[:, 0]  # a twin is a neighbour, though the genome itself is not
    memory = {}
    for number, batch in enumerate(batches):
        archive = batches[:number].reshape(-1, 3)[-12:]
        points = np.concatenate([batch, archive])
        oracle = NearestNeighbors(n_neighbors=min(neighbours, len(points) - 1), algorithm="kd_tree").fit(points)
        distances, _ = oracle.kneighbors()
        options = {"neighbours": neighbours, "fitness_weight": 0, "archive_rate": 1, "archive_size": 12}
        np.testing.assert_allclose(novelty(generation_of(batch, memory=memory), **options), distances[:8].mean(axis=1))


def test_novelty_blends_on_equal_scales_and_archives_at_its_rate():
    blended = novelty(generation_of([[0], [1], [3], [8]], own=[30, 10, 20, 10]), neighbours=1, fitness_weight=0.75)
    np.testing.assert_allclose(blended, 0.25 * np.array([0, 0, 0.25, 1]) + 0.75 * np.array([1, 0, 0.5, 0]))
    assert novelty(generation_of([[2]], own=[1])).tolist() == [0]

    generation = generation_of(np.zeros((1000, 1)), own=np.zeros(1000))
    assert not novelty(generation, archive_rate=0.2).any()
    assert 160 < len(generation.memory["archive"]) < 240


@given(st.lists(st.tuples(st.integers(0, 5), st.integers(0, 5)), min_size=1, max_size=20))
def test_fronts_are_those_found_by_peeling(points):
    def dominates(one, other):
        return one != other and one[0] >= other[0] and one[1] >= other[1]

    front_of = {}
    left = set(points)
    front = 0
    while left:
        undominated = {point for point in left if not any(dominates(other, point) for other in left)}
        front_of |= dict.fromkeys(undominated, front)
        left -= undominated
        front += 1
    assert pareto_fronts(np.array(points)).tolist() == [front_of[point] for point in points]


def test_nsga2_on_a_worked_example():
    front = np.array([[4, 6], [0, 20], [10, 0], [1, 10]], float)
    np.testing.assert_allclose(crowding_distances(front), [9 / 10 + 10 / 20, math.inf, math.inf, 4 / 10 + 14 / 20])

    # The summed distances are 39, 35, 36, 42 and 96, so all dominate the second genome. The third and the fifth are
    # the front's ends. Between them, the fourth has a crowding distance of 9/10 + 57/60, and the first 2/10 + 6/60.
    generation = generation_of([[3], [5], [4], [12], [30]], own=[9, -1, 10, 8, 0])
    assert np.argsort(-nsga2(generation)).tolist() == [2, 4, 3, 0, 1]


@given(st.integers(0, 1000), st.integers(1, 8), st.integers(1, 30))
def test_each_cell_keeps_its_first_fittest_member(seed, cells, members):
    rng = np.random.default_rng(seed)
    centroids = rng.normal(size=(cells, 3))
    behaviour = rng.normal(size=(members, 3))
    fitness = rng.integers(-2, 2, members).astype(float)
    kept = {}
    for position in range(members):
        cell = min(range(cells), key=lambda cell: math.dist(centroids[cell], behaviour[position]))
        if cell not in kept or fitness[position] > fitness[kept[cell]]:
            kept[cell] = position
    expected = sorted(kept.values(), key=lambda position: (-fitness[position], position))
    assert fittest_of_each_cell(centroids, fitness, behaviour).tolist() == expected


def test_the_elites_are_those_of_one_pyribs_archive_that_saw_each_child_once():
    from ribs.archives import CVTArchive

    told = []

    class Watched(MapElites):
        def tell(self, fitness, behaviour):
            record = super().tell(fitness, behaviour)
            told.append((fitness, behaviour, self.centroids))
            return record

    evolved = evolve("control", search=Watched, cells=10, generations=15)
    _, behaviour, centroids = told[7]  # the cells of generation 8 last until 15
    archive = CVTArchive(solution_dim=1, centroids=centroids, ranges=[(0, 1)] * behaviour.shape[1])
    for number, (fitness, behaviour, _) in enumerate(told[7:]):
        new = slice(-20 if number else None, None)
        archive.add(np.zeros((len(fitness[new]), 1)), fitness[new], behaviour[new])

    pool_fitness = TableEvaluator(make_rows(), Settings(), 0).evaluate(evolved.members, 1).own()
    np.testing.assert_array_equal(pool_fitness, np.sort(archive.data("objective"))[::-1])
    assert len(evolved.members) == 10
    assert (np.diff(evolved.history["best_fitness"]) >= 0).all()
    # As a user's class, it runs as it does under its name.
    assert evolved.history == evolve("control", search="map_elites", cells=10, generations=15).history


def test_map_elites_copes_with_fewer_behaviours_than_cells():
    frozen = {"initial_weight_scale": 0.0, "perturbation_scale": 0.0, "add_node_rate": 0.0}
    assert len(evolve("control", search="map_elites", **frozen).members) == 1
    assert len(evolve("control", search="map_elites", population=2, generations=1).members) == 2
    assert len(evolve_policies("control", "map_elites", steps=5).members) == 1


def test_a_users_search_is_told_the_behaviour_that_a_heuristic_sees():
    told = []

    class Told(Climb):
        def tell(self, fitness, behaviour):
            told.append(behaviour)
            return super().tell(fitness)

    seen = []
    evolve(lambda generation: seen.append(generation.behaviour) or generation.own_fitness(), search=Told)
    assert len(told) == 8
    np.testing.assert_array_equal(told, seen)


@pytest.mark.parametrize("run", [evolve_on_table, evolve_policies])
@pytest.mark.parametrize(("heuristic", "search"), [*BASELINES, ("novelty", "map_elites")])
def test_a_resumed_run_equals_an_unbroken_one(tmp_path, caplog, run, heuristic, search):
    unbroken = run(heuristic, search, population=40, generations=9)
    run(heuristic, search, population=40, generations=5, checkpoint=Checkpoint(tmp_path / "a", "x"))
    with caplog.at_level("INFO"):
        resumed = run(heuristic, search, population=40, generations=9, checkpoint=Checkpoint(tmp_path / "a", "x"))
    assert "Resuming" in caplog.text
    assert resumed.history == unbroken.history
    np.testing.assert_array_equal(resumed.members.genes, unbroken.members.genes)


def test_the_archive_changes_the_run():
    def without_archive(generation):
        return novelty(generation, archive_rate=0)

    given = {"population": 40, "generations": 9}
    assert not np.array_equal(outputs(evolve("novelty", **given)), outputs(evolve(without_archive, **given)))


@pytest.mark.parametrize(("heuristic", "search"), BASELINES)
def test_each_learns_to_balance_a_pole_within_its_budget(heuristic, search):
    history = evolve_policies(heuristic, search, steps=300_000, generations=1000).history
    assert history["steps"][-1] <= 300_000
    assert history["mean_reward"][-1] > 2 * history["mean_reward"][0]


def test_behaviour_costs_no_steps():
    first_steps = {evolve_policies(*baseline, generations=1).history["steps"][0] for baseline in BASELINES[:2]}
    assert first_steps == {evolve_policies("control", "neat", generations=1).history["steps"][0]}


@pytest.mark.parametrize(("heuristic", "search"), BASELINES)
def test_estimators_learn_and_are_saved(tmp_path, heuristic, search):
    given = {"fitness": heuristic, "population": 30, "generations": 40, "settings": {"search": search}}
    for estimator, (X, y) in [
        (EvolvedEnsembleClassifier, datasets.load_iris(return_X_y=True)),
        (EvolvedEnsembleRegressor, datasets.make_regression(150, 3, random_state=0)),
    ]:
        model = estimator("classic", random_state=0, **given).fit(X[::2], y[::2])
        assert model.score(X[1::2], y[1::2]) > 0.8
        model.save(tmp_path / "model.npz")
        np.testing.assert_array_equal(load(tmp_path / "model.npz").predict(X), model.predict(X))


def test_a_study_is_checked_before_any_job(monkeypatch):
    def plan(ensembling=("best",), **config):
        study = {"data": "iris", "fitness": ["control"], "ensembling": list(ensembling), "configs": {"default": config}}
        return Plan({"studies": {"s": study}})

    plan(["brute_force"], search="map_elites", cells=8)
    with pytest.raises(UserError, match="a pool has 50"):
        plan(["brute_force"], search="map_elites", population=8)
    with pytest.raises(UserError, match="cells"):
        plan(search="map_elites", cells=0)
    monkeypatch.setattr(map_elites, "find_spec", lambda name: None)
    with pytest.raises(UserError, match=r"search: map_elites needs pyribs.*`ribs` extra"):
        plan(search="map_elites")
