"""The evolution strategy, budgets of steps, memory, gates, and episodes that are reused and shared out."""

import json
import random
from dataclasses import replace

import gymnasium
import neat
import numpy as np
import pytest
from gymnasium import spaces
from scipy.special import softmax

from benchmarks.stock import as_stock, configuration
from evoensemble import from_neat, load
from evoensemble.config.configuration import read_configuration
from evoensemble.ensemble.combiners.gate import Gate
from evoensemble.members.neat.members import NeatMembers
from evoensemble.models.policy import Policy
from evoensemble.search.checkpoints import Checkpoint
from evoensemble.search.cma import search as strategy
from evoensemble.search.cma.layout import SHARPNESS, PolicyLayout, whitening_matrix
from evoensemble.search.loop import evolve
from evoensemble.tasks.control import environments
from evoensemble.tasks.control.actors import EnsembleBatch
from evoensemble.tasks.control.environment_spec import EnvironmentSpec
from evoensemble.tasks.control.environments import episode_seeds
from evoensemble.tasks.control.episodes import EpisodeRules, play
from evoensemble.tasks.control.selection import EpisodeSelection, EpisodeTester
from evoensemble.tasks.control.settings import SHAPINGS, EpisodeSettings, GymSource
from evoensemble.tasks.control.training import ControlEvaluator
from evoensemble.utils.catalogue import HEURISTICS
from evoensemble.utils.costs import CLOCK
from evoensemble.utils.errors import UserError
from evoensemble.utils.plugins import Plugin, find
from tests.helpers import run


class Fork(gymnasium.Env):
    """Pays for an action on the side that it shows. It counts its steps, and pays for being alive as MuJoCo does."""

    observation_space = spaces.Box(-1, 1, (1,))
    action_space = spaces.Box(-1, 1, (1,))
    steps = 0

    def observe(self):
        self.side = self.np_random.choice([-1.0, 1.0])
        return np.array([self.side], np.float32)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return self.observe(), {}

    def step(self, action):
        Fork.steps += 1
        parts = {"reward_forward": float(action[0] * self.side), "reward_survive": 2.0}
        return self.observe(), sum(parts.values()), False, False, parts


class Ledge(Fork):
    """Stepping to the right may end it. It notes how long a policy has played it at most."""

    longest = 0

    def __init__(self, can_fall):
        self.can_fall = can_fall

    def reset(self, *, seed=None, options=None):
        self.actions = []
        return super().reset(seed=seed)

    def step(self, action):
        self.actions.append(action[0])
        if self.actions[0] == self.actions[-1]:  # unlike the random play that scales the observations
            Ledge.longest = max(Ledge.longest, len(self.actions))
        return np.array([self.side], np.float32), 1.0, self.can_fall and action[0] > 0, False, {}


gymnasium.register("Fork-v0", Fork, max_episode_steps=5)
gymnasium.register("Ledge-v0", Ledge, max_episode_steps=3000)


def experiment(data, preset="accurate", fitness="control", **config):
    study = {"data": data, "preset": preset, "fitness": [fitness], "configs": {"default": config}}
    return read_configuration({"studies": {"s": study}})[1]["s"].experiments[0]


def train(data, *recipe, seed=0, threads=1, checkpoint=None, progress=None, **config):
    planned = experiment(data, *recipe, **config)
    recipe = planned.recipes["default"]
    spec = EnvironmentSpec.measure(planned.task.source, seed)
    (method,) = recipe.methods
    shaping = Plugin(recipe.plugins["shaping"].path)
    settings = recipe.settings_of(method)
    task = ControlEvaluator(
        spec, settings.of(EpisodeSettings), shaping, seed=seed, threads=threads, effort=settings.effort
    )
    heuristic = Plugin(HEURISTICS.get(method.label, HEURISTICS["control"]))
    return spec, evolve(find(method.search)(task, settings, seed), settings, heuristic, checkpoint, progress)


def random_policies(spec, count, recurrent=False):
    layout = PolicyLayout(
        inputs=spec.inputs, outputs=spec.outputs, hidden=3, is_continuous=spec.is_continuous, recurrent=recurrent
    )
    return layout.members(np.random.default_rng(0).normal(0, 0.3, (count, len(layout))), np.eye(layout.inputs + 1))


def by_hand(policy, seeds, **kwargs):
    totals = []
    for seed in seeds:
        env = gymnasium.make(policy.environment, **kwargs)
        total = 0.0
        is_over = False
        observation = env.reset(seed=seed)[0]
        policy.reset()
        while not is_over:
            observation, reward, terminated, truncated, _ = env.step(policy(observation))
            total += reward
            is_over = terminated or truncated
        totals.append(total)
    return totals


def test_a_layout_is_a_linear_path_beside_a_hidden_layer_on_normalised_inputs():
    rng = np.random.default_rng(0)
    layout = PolicyLayout(inputs=3, outputs=2, hidden=4, is_continuous=True, recurrent=False)
    seen = np.column_stack([np.ones(500), rng.normal(size=(500, 3)) @ rng.normal(size=(3, 3)) + 5])
    vector = rng.normal(size=len(layout))
    whitening = whitening_matrix(seen.T @ seen)
    inputs = seen @ whitening.T
    np.testing.assert_allclose(inputs.mean(axis=0), [1, 0, 0, 0], atol=1e-9)
    assert np.linalg.cond(np.cov(inputs[:, 1:].T)) < np.linalg.cond(np.corrcoef(seen[:, 1:].T))
    hidden = (SHARPNESS * inputs @ vector[16:].reshape(4, 4).T).clip(-1, 1)
    expected = (np.hstack([inputs, hidden]) @ vector[:16].reshape(2, 8).T).clip(-1, 1)
    members = layout.members(vector[None], whitening)
    members.check()
    np.testing.assert_allclose(members.outputs(seen[:, 1:])[0].T, expected, atol=1e-3)


@pytest.mark.parametrize("can_fall", [False, True])
def test_episodes_are_cut_short_only_while_none_ends_by_itself(can_fall):
    Ledge.longest = 0
    train({"gym": "Ledge-v0", "kwargs": {"can_fall": can_fall}}, steps=40_000, population=4)
    assert (Ledge.longest == 3000) == can_fall


def test_accurate_swings_the_pendulum_up_and_holds_it_after_a_restart_with_a_hidden_layer():
    # With this budget, about half of all runs find the swing, and rounding may decide which. So take the first.
    for seed in range(10):
        spec, evolved = train({"gym": "Pendulum-v1", "selection_episodes": 100}, steps=3_000_000, seed=seed)
        alone = np.eye(len(evolved.members))
        scores = EpisodeSelection(evolved.members, spec, seed).scores(alone)
        if scores.max() > -250:  # random actions score about −1,240
            break
    assert len(scores) == 8 + evolved.history["restarts"][-1] == 9
    assert scores.max() > -250
    assert scores[-1] < -400  # the linear policy of the first run cannot do it

    best = EnsembleBatch.from_weights(evolved.members, alone[scores.argmax()])
    (played,) = play(spec, best, episode_seeds(seed, "test", 20), compiled=False)
    heights = played.steps.observations[:, 0].reshape(20, 200)  # cos θ, which is 1 at the top
    is_held = heights[:, -50:].min(axis=1) > 0.9
    assert (heights[:, 0] < -0.5).sum() >= 3  # some begin near the bottom
    assert is_held.sum() >= 19


@pytest.mark.parametrize(
    ("preset", "fitness"), [("accurate", "control"), ("classic", "control"), ("classic", "warmup"), ("classic", "oet1")]
)
@pytest.mark.parametrize("steps", [7, 3000])
def test_the_steps_that_are_reported_were_played_and_keep_to_the_budget(preset, fitness, steps):
    Fork.steps = 0
    scaling = 25  # five episodes of five steps
    history = train({"gym": "Fork-v0"}, preset, fitness, steps=steps, population=6, effort=2)[1].history
    assert history["steps"][-1] == Fork.steps - scaling <= 2 * steps
    assert steps == 7 or history["steps"][-1] > 1.5 * steps


def test_generations_end_a_run_with_a_budget_only_if_they_are_given():
    lengths = [
        len(train({"gym": "Fork-v0"}, "classic", steps=2500, population=2, episodes=1, **more)[1].history["steps"])
        for more in ({}, {"generations": 3})
    ]
    assert lengths == [250, 3]


@pytest.mark.parametrize("population", [6, 7])
@pytest.mark.parametrize("recurrent", [False, True])
def test_a_resumed_strategy_equals_an_unbroken_one(tmp_path, monkeypatch, population, recurrent):
    monkeypatch.setattr(strategy, "STEPS_PER_WEIGHT", 300)
    monkeypatch.setattr("evoensemble.utils.cma.MOST_CORRELATED", 200 if population == 6 else 1)
    given = {"steps": 80_000, "population": population, "recurrent": recurrent}

    def interrupt(done, last):
        if done == 8:
            raise KeyboardInterrupt

    checkpoint = Checkpoint(tmp_path / "c.npz", "", every_seconds=0)
    with pytest.raises(KeyboardInterrupt):
        train({"gym": "Pendulum-v1"}, checkpoint=checkpoint, progress=interrupt, **given)
    resumed = train({"gym": "Pendulum-v1"}, checkpoint=replace(checkpoint, every_seconds=99), **given)[1]
    whole = train({"gym": "Pendulum-v1"}, **given)[1]
    assert resumed.history == whole.history and whole.history["restarts"][-1] > 0
    np.testing.assert_array_equal(resumed.members.genes, whole.members.genes)


def test_the_bonus_for_staying_alive_is_left_out_of_training_alone():
    spec, evolved = train({"gym": "Fork-v0"}, steps=3000, population=8)
    assert 0 < evolved.history["best_reward"][-1] <= 5
    assert 10 < EpisodeTester(evolved.members, spec, 0).mean_score(np.eye(len(evolved.members))[0]) <= 15


@pytest.mark.parametrize("gym", ["Pendulum-v1", "LunarLander-v3", "BipedalWalker-v3"])
def test_neither_threads_nor_earlier_episodes_change_a_result(gym):
    spec = EnvironmentSpec.measure(GymSource(gym=gym, kwargs={} if "Pen" in gym else {"max_episode_steps": 60}), 0)
    batch = EnsembleBatch.from_weights(random_policies(spec, 3), np.eye(3))
    before = CLOCK.borrowed
    first, again, shared = (next(play(spec, batch, [1, 2], compiled=True, threads=count)) for count in (1, 1, 2))
    for ours, *others in zip(first.steps, again.steps, shared.steps, strict=True):
        np.testing.assert_array_equal([ours, ours], others)
    assert (CLOCK.borrowed > before) == (gym != "Pendulum-v1")
    assert bool(environments.idle_environments(spec.source)) == (gym == "LunarLander-v3") or "Pen" in gym


@pytest.mark.parametrize("seed", range(3))
def test_recurrent_networks_are_neat_pythons_step_for_step(seed):
    given = {"recurrent": True, "generations": 25, "population": 8, "episodes": 1, "episode_steps": 2 + seed}
    rates = {"add_connection_rate": 0.9, "delete_connection_rate": 0.3, "output_activation": "tanh"}
    members = train({"gym": "CartPole-v1", "observe": [0, 2]}, "classic", **given, **rates)[1].members
    genes = members.genes[members.genes["enabled"]]
    assert members.recurrent and ((genes["source"] > 2) & (genes["source"] <= 4)).any()  # outputs feed back
    steps = np.random.default_rng(seed).normal(size=(30, 2))
    config = configuration(2, 2, feed_forward=False)
    networks = [neat.nn.RecurrentNetwork.create(as_stock(members, place), config) for place in range(len(members))]
    expected = [[network.activate(seen) for seen in steps.tolist()] for network in networks]
    restored = NeatMembers.from_content(members.content())
    np.testing.assert_allclose(restored.outputs(steps).transpose(0, 2, 1), expected, atol=2e-3)


def stock_population(outputs):
    random.seed(0)
    config = configuration(2, outputs, feed_forward=False, conn_add_prob=0.9, weight_init_stdev=0.5)
    genomes = neat.Population(config, seed=0).population
    for genome in (chosen := list(genomes.values())[:12]):
        for _ in range(12):
            genome.mutate(config.genome_config)
    return chosen, config


@pytest.mark.parametrize("outputs", [1, 2])
def test_a_stock_recurrent_population_plays_as_in_neat_python(outputs):
    genomes, config = stock_population(outputs)
    steps = np.random.default_rng(0).normal(size=(20, 2))
    for genome in genomes:
        network = neat.nn.RecurrentNetwork.create(genome, config)
        expected = np.array([network.activate(seen) for seen in steps.tolist()])
        converted = from_neat([genome], config)
        np.testing.assert_allclose(converted.outputs(steps)[0].T, expected, atol=1e-3)
        policy = converted.policy("CartPole-v1", "best", observe=[0, 2], selection_episodes=1)
        actions = np.array([policy([x, 9, angle, 9]) for x, angle in steps])
        margins = expected[:, -1] - (0.5 if outputs == 1 else expected[:, 0])
        np.testing.assert_array_equal(actions[abs(margins) > 1e-3], margins[abs(margins) > 1e-3] > 0)
    with pytest.raises(UserError, match=r"recurrent.*Use `policy`"):
        from_neat(genomes, config).ensemble(steps, np.arange(20) % 2)
    with pytest.raises(UserError, match=r"2 inputs.*needs 4"):
        from_neat(genomes, config).policy("CartPole-v1")


def test_a_saved_policy_with_memory_and_a_gate_scores_what_its_test_did(tmp_path):
    source = GymSource(gym="Pendulum-v1", observe=[1, 0], test_kwargs={"g": 3.0}, test_episodes=2, selection_episodes=2)
    spec = EnvironmentSpec.measure(source, 0)
    members = random_policies(spec, 3, recurrent=True)
    gate = Gate(np.array([1.0, 0, 2]), slopes=np.random.default_rng(0).normal(size=(3, 2)))
    Policy(*gate.narrowed(members), spec).save(tmp_path / "p.npz")
    policy = load(tmp_path / "p.npz")
    seeds = episode_seeds(0, "test", 2)
    np.testing.assert_allclose(EpisodeTester(members, spec, 0).rewards(gate), by_hand(policy, seeds, g=3.0), rtol=1e-6)
    batch = EnsembleBatch.from_combiners(members, [gate])
    short = EpisodeRules(max_steps=15)
    ours, theirs = (next(play(spec, batch, seeds, compiled=flag, rules=short)).steps for flag in (True, False))
    np.testing.assert_allclose(ours.actions, theirs.actions, atol=1e-3)
    policy.reset()
    assert policy([1, 0, 0]) != policy([1, 0, 0])


def test_a_gate_weighs_members_by_the_softmax_of_the_observation():
    spec = EnvironmentSpec.measure(GymSource(gym="Pendulum-v1"), 0)
    rng = np.random.default_rng(0)
    members = random_policies(spec, 3)
    gate = Gate(rng.random(3), slopes=rng.normal(size=(3, 3)))
    inputs = rng.normal(size=(10, 3))
    shares = softmax(np.log(gate.weights)[:, None] + gate.slopes @ inputs.T, axis=0)
    actions = [Policy(members, gate, spec)(seen)[0] for seen in inputs * spec.spread + spec.centre]
    np.testing.assert_allclose(actions, 2 * (shares * members.outputs(inputs)[:, 0]).sum(axis=0), atol=1e-3)


def test_an_evolved_gate_gives_each_specialist_its_side():
    spec = EnvironmentSpec.measure(GymSource(gym="Fork-v0", team_budget=40, test_episodes=20), 0)
    layout = PolicyLayout(inputs=1, outputs=1, hidden=0, is_continuous=True, recurrent=False)
    one_sided = layout.members(np.array([[9.0, 0], [-9, 0]]), np.eye(2))
    selection = EpisodeSelection(one_sided, spec, 0)
    test = EpisodeTester(one_sided, spec, 0)
    gated, best = (test.result(run(selection, name).combiner)[0] for name in ("gate", "best"))
    assert gated > 14 and best < 12


@pytest.mark.parametrize(
    ("data", "config", "said"),
    [
        ({"gym": "CartPole-v1", "observe": [0, 4]}, {}, "observe: CartPole-v1 has 4 numbers"),
        ({"gym": "CartPole-v1", "observe": [2, 2]}, {}, "observe: a part occurs twice"),
        ({"gym": "CartPole-v1", "observe": []}, {}, "observe"),
        ({"gym": "Pendulum-v1", "test_kwargs": {"gravity": 2}}, {}, "test_kwargs: cannot make .*gravity"),
        ({"gym": "LunarLander-v3", "test_kwargs": {"continuous": True}}, {}, "Change only the physics"),
        ({"gym": "CartPole-v1"}, {"steps": None}, "steps: search: cma plans its runs"),
        ("heart", {"recurrent": True}, "recurrent network needs episodes"),
        ("heart", {"search": "cma"}, "cma needs episodes"),
    ],
)
def test_mistakes_are_named(data, config, said):
    with pytest.raises(UserError, match=said):
        experiment(data, **config)


@pytest.mark.parametrize("written", [3_000_000, "3e6", 3e6, "3_000_000"])
def test_a_budget_may_be_written_as_people_write_large_numbers(written):
    assert experiment({"gym": "CartPole-v1"}, steps=written).recipes["default"].settings.steps == 3_000_000


def test_version_4_policy(samples):
    expected = json.loads((samples / "v4" / "policy.json").read_text())
    policy = load(samples / "v4" / "policy.npz")
    assert policy.members.recurrent and policy.combiner.kind == "gate"
    np.testing.assert_allclose(list(map(policy, expected["observations"])), expected["actions"], atol=1e-4)


@pytest.mark.parametrize("gym", ["CartPole-v1", "Pendulum-v1"])
def test_a_members_behaviour_is_its_mean_input_and_action_in_the_episodes_of_its_fitness(gym):
    spec = EnvironmentSpec.measure(GymSource(gym=gym), 0)
    members = random_policies(spec, 3)
    task = ControlEvaluator(spec, EpisodeSettings(episodes=2, episode_steps=12), Plugin(SHAPINGS["plain"]), seed=0)
    evaluation = task.evaluate(members, generation=1)
    behaviours = evaluation.descriptors()
    steps_used = task.budget.used
    evaluation.own()
    assert task.budget.used == steps_used

    alone = EnsembleBatch.from_members(members, np.array([[2]]))
    steps = next(play(spec, alone, evaluation.seeds, compiled=False, rules=evaluation.rules)).steps
    inputs = (steps.observations.mean(axis=0) - spec.centre) / spec.spread
    action = steps.actions.mean()
    outputs = [action / 2] if spec.is_continuous else [1 - action, action]
    np.testing.assert_allclose(behaviours[2], [*inputs, *outputs], atol=1e-3)
