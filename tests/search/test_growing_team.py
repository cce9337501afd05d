"""Residual fitness, the team that it grows, and its competitor."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.special import log_softmax, softmax

from evoensemble import EvolvedEnsembleClassifier, EvolvedEnsembleRegressor
from evoensemble.config.presets import PRESETS
from evoensemble.config.recipes import ConfigExtras, read_recipe, single_recipe
from evoensemble.data.targets import RegressionTarget
from evoensemble.members.neat.backward import load_rows
from evoensemble.members.neat.forward import LANES, new_values
from evoensemble.members.neat.gains import add_gain_gradient
from evoensemble.members.neat.summing import Refit, scaled
from evoensemble.search.checkpoints import Checkpoint
from evoensemble.search.generation import Fitness
from evoensemble.search.growing.residuals import STEPS, Residuals
from evoensemble.search.growing.search import GrowingTeam
from evoensemble.search.loop import run_generation
from evoensemble.tasks.control.kind import Control
from evoensemble.tasks.tables.kinds import Classification
from evoensemble.tasks.tables.training import TableEvaluator
from evoensemble.utils.catalogue import HEURISTICS
from evoensemble.utils.checking import Checker
from evoensemble.utils.errors import UserError
from evoensemble.utils.plugins import Plugin
from evoensemble.utils.settings import Settings
from tests.helpers import evolve, make_rows, mutated, outputs, run, view

CLASSES = make_rows(500)
NUMBERS = replace(CLASSES, labels=np.sin(2 * CLASSES.features[:, 0]).astype(float), target=RegressionTarget(0.0, 1.0))
COMPACT = PRESETS["compact"].settings | {"generations": 12, "max_members": 4, "rows_per_generation": 100}
BOTH = pytest.mark.parametrize("rows", [CLASSES, NUMBERS], ids=["classes", "numbers"])


def residuals_of(rows, ridge=3.0):
    """Of an arbitrary team, on rows of unequal weight."""
    rng = np.random.default_rng(1)
    sums = rng.normal(size=(rows.target.outputs, len(rows))).astype(np.float32)
    return Residuals(rows, rng.uniform(0.5, 1.5, len(rows)).astype(np.float32), sums, ridge)


def plain_gains(residuals, given):
    sums, labels = residuals.sums.astype(float), residuals.rows.labels
    chances = softmax(sums, axis=0)
    g, h = (labels - sums, 1 + 0 * sums) if len(sums) == 1 else (np.eye(3)[labels].T - chances, chances - chances**2)
    g, h = g * residuals.weights, h * residuals.weights
    centred = given - (h * given).sum(axis=2, keepdims=True) / h.sum(axis=1, keepdims=True)
    scales = (g * centred).sum(axis=2) / ((h * centred**2).sum(axis=2) + residuals.ridge)
    return (scales * (g * centred).sum(axis=2)).sum(axis=1), scales


def loss(members, rows):
    sums = members.outputs(rows.features).sum(axis=0)
    if len(sums) == 1:
        return np.mean((sums[0] - rows.labels) ** 2) / 2
    return -log_softmax(sums, axis=0)[rows.labels, np.arange(len(rows))].mean()


@BOTH
def test_gains_are_as_defined_and_a_sample_estimates_them(rows):
    residuals, genomes = residuals_of(rows), mutated(rows=rows, rounds=8, output_activation="random")
    gains, scales = plain_gains(residuals, genomes.outputs(rows.features))
    found = residuals.gains(genomes, residuals.everything)
    np.testing.assert_allclose(found.gains, gains, rtol=2e-3, atol=1e-4)
    np.testing.assert_allclose(found.scales, scales, rtol=2e-3, atol=1e-4)
    sampled = residuals.gains(genomes, residuals.sample(20_000, np.random.default_rng(0)))
    np.testing.assert_allclose(sampled.gains, gains, atol=0.05 * gains.max())


@BOTH
def test_the_gains_gradient_equals_finite_differences(rows):
    rows = rows.take(slice(LANES))
    residuals, genome = residuals_of(rows), mutated(1, 6, rows=rows, hidden_activation="gauss")
    wiring = genome.wiring
    gradient, work = np.zeros_like(wiring.weights), new_values(wiring, 3)
    load_rows(rows.features, np.arange(LANES), work[0])
    add_gain_gradient(wiring, 0, *residuals.everything[1:], residuals.ridge, work, gradient)

    def gain(gene, change):
        genes = genome.genes.copy()
        genes["weight"][gene] += change
        return plain_gains(residuals, replace(genome, genes=genes).outputs(rows.features))[0][0]

    expected = np.array([(gain(gene, 2e-3) - gain(gene, -2e-3)) / 4e-3 for gene in wiring.genes])
    np.testing.assert_allclose(2 * gradient, expected, atol=0.01 * np.abs(expected).max())


def test_the_step_is_searched_on_the_true_loss():
    residuals = replace(residuals_of(CLASSES), weights=np.ones(500, np.float32))
    added = np.float32(5 * np.eye(3)[np.where(np.arange(500) % 4, CLASSES.labels, 0)].T)
    losses = [-log_softmax(residuals.sums + step * added, axis=0)[CLASSES.labels, range(500)].mean() for step in STEPS]
    assert STEPS[0] < residuals.best_step(added) == STEPS[np.argmin(losses)] < 1


def test_a_scaled_genome_gives_scaled_outputs_without_its_idle_genes():
    genomes = mutated(delete_connection_rate=0.7, output_activation="tanh", use_bias=False)
    scales, biases, kept = np.array([2, -0.5, 0.1]), np.array([1, 0, -3]), 0
    for place, given in enumerate(genomes.outputs(CLASSES.features)):
        genes = scaled(genomes.genome(place), genomes.shape, scales, biases)
        member = replace(genomes, genes=genes, starts=np.array([0, len(genes)]))
        member.check()
        np.testing.assert_allclose(
            member.outputs(CLASSES.features)[0], scales[:, None] * given + biases[:, None], atol=0.03
        )
        assert set(genes["target"][genes["target"] > 7]) <= set(genes["source"])
        kept += len(genes) - 6
    assert kept < len(genomes.genes)


@BOTH
def test_each_member_lowers_the_loss_and_training_them_together_lowers_it_further(rows):
    team = evolve("residual", rows, **COMPACT).members
    losses = [loss(team.take(np.arange(size)), rows) for size in range(1, 5)]
    assert len(team) == 4 and (np.diff(losses) < 0).all()
    refitted = replace(team, refit=Refit(100, False)).refitted(rows, np.random.default_rng(0))
    assert loss(refitted, rows) < 0.9 * losses[-1] and refitted.refit is None


def test_breeding_on_the_gain_beats_both_controls():
    rows = make_rows(600, features=30, classes=4)
    given = COMPACT | {"generations": 60, "rows_per_generation": None}
    found = {name: loss(evolve(name, rows, **given).members, rows) for name in ("residual", "control", "random")}
    assert found["residual"] < 0.95 * min(found["control"], found["random"])


@BOTH
def test_gradient_steps_raise_the_gain(rows):
    plain, trained = (evolve("residual", rows, **COMPACT | {"gradient_steps": steps}) for steps in (0, 5))
    assert trained.history["mean_fitness"][0] > 1.5 * plain.history["mean_fitness"][0]


def test_the_size_has_the_lowest_loss_on_rows_that_the_team_never_saw():
    settings = Settings(**COMPACT | {"size_rows": 0.2})
    given = {"description": {}, "train": CLASSES, "settings": settings, "seed": 0, "threads": 1}
    task = TableEvaluator.for_search(GrowingTeam, has_validation=False, **given)
    assert len(task.spared) == 100 and not np.isin(task.rows.row_ids, task.spared).any()
    assert TableEvaluator.for_search(GrowingTeam, has_validation=True, **given).spared is None
    overfitted = COMPACT | {"generations": 40, "max_members": 40, "gain_ridge": 0.01}
    team, unseen = evolve("residual", make_rows(40), **overfitted).members, make_rows(300, seed=5)
    losses = [loss(team.take(np.arange(size)), unseen) for size in range(1, 41)]
    assert run(view(team, unseen), "evolved_team").size == 1 + np.argmin(losses) < 40
    assert run(view(team, unseen), "evolved_team", size=33).size == 33


def test_no_species_is_held_to_its_record_from_before_a_member_joined():
    settings = Settings(**COMPACT | {"population": 20, "species_budget": 5, "max_members": 1})
    search = GrowingTeam(TableEvaluator(CLASSES, settings, 0), settings, 0)
    search.plan(3)
    for generation, value in enumerate([9.0, 8.0, 1.0], 1):
        run_generation(search, generation, lambda judge, _, value=value: np.full(len(judge), value))
    assert {tuple(history) for _, _, history, _ in search.get_state()["species"]} - {()} == {(1.0,)}


def test_a_run_that_is_cut_short_before_the_first_join_has_a_member(monkeypatch):
    monkeypatch.setattr(GrowingTeam, "is_late", True)
    evolved = evolve("residual", CLASSES, **COMPACT)
    assert evolved.history["generation"] == [1] and loss(evolved.members, CLASSES) < 0.9 * np.log(3)


@pytest.mark.parametrize("stop", [2, 7])
def test_resumed_lengthened_and_threaded_runs_equal_an_unbroken_one(tmp_path, stop):
    rows, given, seen = make_rows(1200), COMPACT | {"gradient_steps": 1, "species_budget": 3}, []

    def crash(done, total):
        if done == stop:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        evolve("residual", rows, checkpoint=Checkpoint(tmp_path / "a", "x", 0), progress=crash, **given)
    evolve("residual", rows, checkpoint=Checkpoint(tmp_path / "b", "x"), **given | {"generations": stop})
    unbroken = evolve("residual", rows, **given)
    for name in "ab":
        saved = Checkpoint(tmp_path / name, "x")
        other = evolve("residual", rows, 0, 2, saved, lambda done, _: seen.append(done), **given)
        assert other.history == unbroken.history
        np.testing.assert_array_equal(outputs(other), outputs(unbroken))
    assert seen[0] == stop + 1


@pytest.mark.parametrize(
    ("task", "preset", "fitness", "ensembling", "settings", "said"),
    [
        (Classification, "classic", "residual", None, {"genome": "layers"}, "residual evolves NEAT genomes only"),
        (Classification, "classic", "residual", None, {"search": "neat"}, "residual needs search: growing_team"),
        (Classification, "classic", "control", "evolved_team", {}, "control evolves no ensemble for evolved_team"),
        (Classification, "compact", None, "knora", {}, "ensembling: knora needs members that each predict alone"),
        (Classification, "compact", None, "cma", {}, "ensembling: cma needs members"),
        (Classification, "compact", None, {"name": "greedy1", "votes": "hard"}, {}, "`votes: hard` needs members"),
        (Classification, "classic", "oet1", "best", {}, "ensembling: oet1 evolves whole teams"),
        (Control, "classic", "residual", None, {}, "residual needs labelled rows"),
        (Control, "classic", "negative_correlation", None, {}, "negative_correlation needs labelled rows"),
        (Control, "compact", "control", None, {}, "growing_team needs labelled rows"),
    ],
)
def test_what_cannot_work_is_refused_by_name(task, preset, fitness, ensembling, settings, said):
    kind = task.__new__(task)
    kind.plugins = lambda *_: {}
    with pytest.raises(UserError, match=said):
        single_recipe(kind, preset, fitness, ensembling, task.usual_metric, settings)


@pytest.mark.parametrize(
    ("preset", "ensembling", "expected"),
    [
        ("compact", None, ["evolved_team"]),
        ("classic", None, ["evolved_team"]),
        ("compact", ["best", "stacking"], ["evolved_team", "best", "stacking"]),
        ("classic", ["greedy1", "evolved_team"], ["greedy1", "evolved_team"]),
    ],
)
def test_a_study_runs_the_algorithms_that_it_names_on_a_growing_team(preset, ensembling, expected):
    study = ConfigExtras(preset=preset, fitness=["residual"], ensembling=ensembling)
    (method,) = read_recipe(Checker(), {}, "", study, "", "accuracy", Classification()).methods
    assert [algorithm.label for algorithm in method.algorithms] == expected


def test_the_preset_follows_ensembling_and_its_refit_heeds_the_weights():
    X = CLASSES.features
    y = NUMBERS.labels + X[:, 1] * X[:, 2]

    def fitted(ensembling):
        small = {"population": 20, "generations": 16, "settings": {"max_members": 8}}
        return EvolvedEnsembleRegressor("compact", ensembling=ensembling, random_state=0, **small).fit(X, y)

    assert len(fitted("best").members_) == 1
    assert len(fitted({"name": "greedy1", "size": 3}).members_) == 3
    weighted = {"name": "caruana", "rounds": 20, "size": 20}
    refitted = fitted(weighted)
    assert refitted.weights_.max() > 1
    assert refitted.score(X, y) > fitted(weighted | {"refit": False}).score(X, y)
    stacked = fitted("stacking").predict(X)
    np.testing.assert_array_equal(stacked, fitted({"name": "stacking", "refit": False}).predict(X))


def test_the_preset_fits_curves_and_rare_classes_in_a_few_kilobytes(tmp_path):
    X, quick = CLASSES.features, {"population": 30, "generations": 60, "random_state": 0}
    regressor = EvolvedEnsembleRegressor("compact", **quick).fit(X[:400], 1e6 + NUMBERS.labels[:400])
    assert regressor.score(X[400:], 1e6 + NUMBERS.labels[400:]) > 0.8
    regressor.save(tmp_path / "model.npz")
    assert len(regressor.members_) <= 30 and (tmp_path / "model.npz").stat().st_size < 10_000
    rare = X[:, 0] + np.random.default_rng(0).normal(size=500) > 2
    recalls = [
        EvolvedEnsembleClassifier("compact", metric=metric, **quick).fit(X, rare).predict(X[rare]).mean()
        for metric in ("accuracy", "balanced_accuracy")
    ]
    assert recalls[1] > max(0.7, recalls[0] + 0.2)


@BOTH
def test_negative_correlation_is_liu_and_yaos_penalised_error(rows):
    genomes, settings = mutated(5, 3, rows=rows), Settings()
    given = genomes.outputs(rows.features).astype(float)
    answers, truth = (given, rows.labels) if rows is NUMBERS else (softmax(given, axis=1), np.eye(3)[rows.labels].T)
    mean, expected = answers.mean(axis=0), []
    for place, answer in enumerate(answers):
        penalty = (answer - mean) * sum(other - mean for other in np.delete(answers, place, axis=0))
        expected.append(-((answer - truth) ** 2 / 2 + 0.4 * penalty).sum(axis=0).mean())
    judge = TableEvaluator(rows, settings, 0).evaluate(genomes, 1)
    heuristic = Plugin(HEURISTICS["negative_correlation"], {"strength": 0.4})
    np.testing.assert_allclose(Fitness(heuristic, settings, 0)(judge, 1), expected, rtol=1e-4)
