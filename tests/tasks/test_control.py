"""Compiled physics, episodes and their seeds, actions, and choosing an ensemble of policies."""

import math
from fractions import Fraction

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces
from hypothesis import given, settings
from hypothesis import strategies as st

from evoensemble import load
from evoensemble.ensemble.scoring.outcome import score_ensemble
from evoensemble.models.policy import Policy
from evoensemble.search.loop import evolve
from evoensemble.search.neat.search import NeatSearch
from evoensemble.tasks.control import episodes, physics
from evoensemble.tasks.control.actors import Actor, EnsembleBatch
from evoensemble.tasks.control.environment_spec import EnvironmentSpec, check_spaces
from evoensemble.tasks.control.environments import PARTS, episode_seeds, random_play
from evoensemble.tasks.control.episodes import EpisodeRules, play
from evoensemble.tasks.control.selection import EpisodeSelection, EpisodeTester
from evoensemble.tasks.control.settings import COMPILED, SHAPINGS, EpisodeSettings, GymSource
from evoensemble.tasks.control.training import ControlEvaluator
from evoensemble.utils.catalogue import ALGORITHMS, HEURISTICS
from evoensemble.utils.errors import UserError
from evoensemble.utils.plugins import Plugin
from evoensemble.utils.settings import Settings
from tests.helpers import run


class Corridor(gymnasium.Env):
    """Walk to the side that the observation names. It truncates itself, and notes the seeds that it is given."""

    seeds = []  # noqa: RUF012

    def __init__(self, length=3, actions=None, observations=None):
        self.length = length
        self.action_space = actions or spaces.Discrete(2, start=5)
        self.observation_space = observations or spaces.Dict(goal=spaces.Discrete(2), at=spaces.Box(-9, 9, (1, 1)))

    def observe(self):
        return {"goal": self.goal, "at": np.array([[self.at]], np.float32)}

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.seeds.append(seed)
        self.goal = int(self.np_random.integers(2))
        self.at = 0
        self.steps = 0
        return self.observe(), {}

    def step(self, action):
        assert self.action_space.contains(action) and self.steps < 7
        self.at += 1 if action == 6 else -1
        self.steps += 1
        ended = abs(self.at) == self.length
        return self.observe(), float(ended and (self.at > 0) == self.goal), ended, self.steps == 7, {}


class Counter(gymnasium.Env):
    """Counts from 0 to 4 in one array, which it updates in place. It seeds itself in the old way."""

    def __init__(self, nested=False, actions=None):
        box = spaces.Box(0, 4, (1,))
        self.count = np.zeros(1, np.float32)
        self.observation = {"parts": (self.count,)} if nested else self.count
        self.observation_space = spaces.Dict(parts=spaces.Tuple([box])) if nested else box
        self.action_space = actions or spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        self.random = np.random.RandomState(seed)
        self.count[:] = 0
        return self.observation, {}

    def step(self, action):
        self.count += 1
        return self.observation, 0.0, self.count[0] == 4, False, {}


def uninstalled():
    raise gymnasium.error.DependencyNotInstalled("MuJoCo is not installed")


gymnasium.register("Uninstalled-v0", uninstalled)
gymnasium.register("Corridor-v0", Corridor)
gymnasium.register("Counter-v0", Counter)
ENVIRONMENTS = {name: gymnasium.make(name).unwrapped for name in COMPILED}


def train(gym, heuristic="control", shaping="plain", source=None, **given):
    spec = EnvironmentSpec.measure(GymSource(gym=gym, **source or {}), seed=0)
    config = Settings(**{"population": 30, "generations": 5} | given)
    task = ControlEvaluator(spec, config.of(EpisodeSettings), Plugin(SHAPINGS[shaping]), seed=0)
    return spec, evolve(NeatSearch(task, config, seed=0), config, Plugin(HEURISTICS[heuristic]))


def within(*limits):
    return st.tuples(*(st.floats(-limit, limit) for limit in limits))


ON_THE_HILL = st.tuples(st.floats(-1.2, 0.6), st.floats(-0.07, 0.07))


@pytest.mark.filterwarnings("ignore:.*calling 'step")
@settings(max_examples=800)
@given(
    st.one_of(
        st.tuples(st.just("Acrobot-v1"), within(math.pi, math.pi, 4 * math.pi, 9 * math.pi), st.integers(0, 2)),
        st.tuples(st.just("CartPole-v1"), within(2.5, 3, 0.25, 3), st.integers(0, 1)),
        st.tuples(st.just("MountainCar-v0"), ON_THE_HILL, st.integers(0, 2)),
        st.tuples(st.just("MountainCarContinuous-v0"), ON_THE_HILL, st.floats(-1, 1).map(np.atleast_1d)),
        st.tuples(st.just("Pendulum-v1"), within(40, 8), st.floats(-2, 2).map(np.atleast_1d)),
    )
)
def test_a_compiled_step_is_gymnasiums(case):
    name, start, action = case
    env = ENVIRONMENTS[name]
    state = np.array(start)
    env.reset(seed=0)
    env.state = state.copy()
    expected, reward, ended, *_ = env.step(action)
    (worlds,) = np.zeros(1, physics.WORLDS)
    worlds["state"][: len(state)] = state[:, None]
    worlds["action"] = np.sum(action)
    worlds["gravity"] = 10
    physics.step(COMPILED.index(name), worlds, physics.LANES)
    lane = physics.LANES - 1
    state = worlds["state"][: len(state), lane]
    assert (worlds["reward"][lane], worlds["has_ended"][lane]) == (pytest.approx(reward), ended)
    np.testing.assert_allclose(worlds["observation"][: len(expected), lane], expected, atol=1e-5)
    # Compared on the unit circle, since −π and π are one angle.
    np.testing.assert_allclose(np.exp(1j * state), np.exp(1j * np.array(env.state)), atol=1e-7)


@pytest.mark.parametrize("name", ENVIRONMENTS)
@pytest.mark.parametrize("limits", [{"max_steps": 60}, {"max_steps": 60, "stall_steps": 9}])
def test_compiled_episodes_are_gymnasiums(name, limits):
    spec, evolved = train(name, generations=1)
    batch = EnsembleBatch.from_members(evolved.members, np.arange(12).reshape(4, 3))
    rules = EpisodeRules(**limits)
    (ours,) = play(spec, batch, [1, 2], compiled=True, rules=rules)
    (theirs,) = play(spec, batch, [1, 2], compiled=False, rules=rules)
    np.testing.assert_array_equal(ours.lengths, theirs.lengths)
    for own, expected in zip(ours.steps, theirs.steps, strict=True):
        np.testing.assert_allclose(own, expected, atol=1e-3)


def test_an_ensembles_action_is_the_argmax_of_its_summed_outputs_or_their_scaled_mean():
    for name in ("Acrobot-v1", "Pendulum-v1"):
        spec, evolved = train(name, generations=1, population=4, episodes=1)
        observations = np.random.default_rng(0).normal(spec.centre, spec.spread, (20, spec.inputs))
        mean = evolved.members.outputs((observations - spec.centre) / spec.spread).mean(axis=0).T
        actor = Actor(spec, EnsembleBatch.from_weights(evolved.members, np.ones(4)), np.zeros(20, int))
        actions = actor.act(observations.astype(np.float32), np.arange(20))
        np.testing.assert_allclose(
            actions, mean.argmax(axis=1) if spec.bounds is None else 2 * mean.clip(-1, 1), atol=1e-4
        )


def test_training_selection_and_test_episodes_are_disjoint():
    def seeds_of(work):
        Corridor.seeds.clear()
        return work(), set(Corridor.seeds)

    (spec, evolved), training = seeds_of(lambda: train("Corridor-v0", "warmup", generations=6))
    ensemble, selection = seeds_of(lambda: run(EpisodeSelection(evolved.members, spec, 0), "greedy2"))
    (score, _), test = seeds_of(lambda: EpisodeTester(evolved.members, spec, 0).result(ensemble.combiner))
    assert [len(training), len(selection), len(test), len(training | selection | test)] == [5 + 18, 10, 50, 83]
    assert score == 1


def test_episode_seeds_fit_an_int32_and_no_trial_trains_on_anothers_test():
    seeds = [
        episode_seeds(trial, part, 50, first)
        for trial, first in [(0, 0), (1, 0), (2**32 - 1, 0), (7, 2**29 - 3), (8, 2**40)]
        for part in PARTS
    ]
    assert np.min(seeds) >= 0 and np.max(seeds) <= np.iinfo(np.int32).max and len(np.unique(seeds)) == np.size(seeds)
    assert episode_seeds(3, "training", 2, first=5) == episode_seeds(3, "training", 7)[5:]


@pytest.mark.parametrize("nested", [False, True])
def test_an_observation_that_is_updated_in_place_has_the_right_statistics(nested):
    spec = EnvironmentSpec.measure(GymSource(gym="Counter-v0", kwargs={"nested": nested}), 1)
    assert (spec.centre, spec.spread) == (pytest.approx([2]), pytest.approx([math.sqrt(2)]))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("dtype", ["int8", "uint8", "int64", "uint64", "float16", "float32", "float64"])
def test_actions_stretch_over_the_full_range_of_their_type(dtype):
    limits = np.finfo(dtype) if "float" in dtype else np.iinfo(dtype)
    bounds = np.array([[limits.min], [limits.max]], dtype)
    spec = EnvironmentSpec(
        source=GymSource(gym="Counter-v0"), centre=np.zeros(1), spread=np.ones(1), outputs=1, bounds=bounds
    )
    actions = spec.actions(np.array([[-3], [-1], [-0.5], [0.75], [1], [3]]))
    low, high = map(Fraction, bounds.ravel().tolist())
    between = [pytest.approx(float(low + (high - low) * eighths / 8), rel=1e-3, abs=0.5) for eighths in (2, 7)]
    assert actions.dtype == dtype and actions.ravel().tolist() == [low, low, *between, high, high]


@pytest.mark.parametrize("algorithm", sorted(set(ALGORITHMS) - {"stacking", "knora"}))
def test_each_algorithm_keeps_near_its_budget(algorithm):
    spec, evolved = train(
        "Corridor-v0",
        generations=1,
        source={"team_budget": 40, "selection_episodes": 2, "test_episodes": 2, "kwargs": {"length": 2}},
    )
    selection = EpisodeSelection(evolved.members, spec, 0)
    options = {"shortlist": 5} if algorithm == "brute_force" else {}
    found = score_ensemble(run(selection, algorithm, **options), selection, EpisodeTester(evolved.members, spec, 0))
    most_ensembles = 30 + 1.2 * 40  # each member alone, and about the budget
    assert len(selection._scoring._known) <= most_ensembles
    assert selection.steps <= 2 * 7 * most_ensembles  # two episodes of at most seven steps
    assert 0 <= found["test_score"] <= 1


def test_the_defaults_solve_acrobot_in_gymnasium_itself(monkeypatch):
    spec, evolved = train("Acrobot-v1", shaping="height", source={"test_episodes": 100}, population=100, generations=30)
    ensemble = run(EpisodeSelection(evolved.members, spec, 0), "greedy2")
    monkeypatch.delattr(episodes, "roll_out")
    assert EpisodeTester(evolved.members, spec, 0).result(ensemble.combiner)[0] > -100
    history = evolved.history
    assert history["best_height"][-1] > 1
    assert history["fewest_steps"][-1] == pytest.approx(1 - history["best_reward"][-1])


def test_a_continuous_task_is_learnt_beyond_random_play():
    spec, evolved = train(
        "MountainCarContinuous-v0",
        generations=2,
        population=12,
        episodes=1,
        episode_steps=300,
        source={"selection_episodes": 1, "test_episodes": 2},
    )
    best = run(EpisodeSelection(evolved.members, spec, 0), "best")
    assert EpisodeTester(evolved.members, spec, 0).result(best.combiner)[0] > 50
    assert sum(random_play(spec.envs[0], seed=0).rewards) < 0


def test_a_saved_policy_plays_without_making_its_environment(tmp_path, monkeypatch):
    spec, evolved = train("Corridor-v0")
    combiner = run(EpisodeSelection(evolved.members, spec, 0), "greedy2").combiner
    Policy(*combiner.narrowed(evolved.members), spec).save(tmp_path / "p.npz")
    monkeypatch.delattr(gymnasium, "make")
    policy = load(tmp_path / "p.npz")
    env = Corridor()
    for seed in range(4):
        observation, _ = env.reset(seed=seed)
        ended = False
        while not ended:
            observation, reward, ended, *_ = env.step(policy(observation))
        assert reward == 1


@pytest.mark.parametrize(
    ("gym", "kwargs", "said"),
    [
        ("Acrobat-v1", {}, "Did you mean: `Acrobot`"),
        ("CartPole-v1", {"colour": 1}, "colour"),
        ("Uninstalled-v0", {}, "not installed. Install evoensemble with its `mujoco` extra"),
        ("Corridor-v0", {"actions": spaces.Tuple([spaces.Discrete(2)])}, "acts in Tuple"),
        ("Corridor-v0", {"actions": spaces.Box(-np.inf, np.inf)}, "bounded"),
        ("Corridor-v0", {"observations": spaces.Sequence(spaces.Discrete(2))}, "Sequence"),
    ],
)
def test_what_cannot_be_played_is_named(gym, kwargs, said):
    with pytest.raises(UserError, match=said):
        check_spaces(GymSource(gym=gym, kwargs=kwargs))
