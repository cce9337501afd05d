"""Environments as users write them: missing readings, unusual units, faulty rewards and bonuses for staying alive."""

import gymnasium
import numpy as np
import onnxruntime
import pytest
from gymnasium import spaces

from evoensemble import load
from evoensemble.ensemble.combiners.vote import Combiner
from evoensemble.models.policy import Policy
from evoensemble.tasks.control.actors import EnsembleBatch
from evoensemble.tasks.control.environment_spec import EnvironmentSpec
from evoensemble.tasks.control.episodes import EpisodeRules, play
from evoensemble.tasks.control.selection import EpisodeSelection, EpisodeTester
from evoensemble.tasks.control.settings import GymSource
from evoensemble.utils.errors import UserError
from tests.helpers import run
from tests.tasks.test_policies import random_policies, train

EPISODE_STEPS = 8


class Thermostat(gymnasium.Env):
    """Pays 1 for heating when the first sensor is cold, or for resting when it is warm.

    The second sensor is noise, and reads `fault` in a share of the steps. The third is constant.
    """

    action_space = spaces.Discrete(2)

    def __init__(self, scale=1.0, offset=0.0, fault=0.0, fault_rate=0.0, nested=False):
        self.scale = np.array(scale)
        self.offset = np.array(offset)
        self.fault = fault
        self.fault_rate = fault_rate
        self.nested = nested
        sensors = spaces.Box(-np.inf, np.inf, (3,), np.float64)
        self.observation_space = spaces.Dict(sensors=sensors) if nested else sensors

    def observe(self):
        self.is_cold = self.np_random.random() < 0.5
        sensors = np.array([-1.0 if self.is_cold else 1.0, self.np_random.normal(), 0.3]) * self.scale + self.offset
        if self.np_random.random() < self.fault_rate:
            sensors[1] = self.fault
        return {"sensors": sensors} if self.nested else sensors

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return self.observe(), {}

    def step(self, action):
        reward = float(action == self.is_cold)
        return self.observe(), reward, False, False, {}


class FaultyPay(Thermostat):
    """Pays `reward` once it has taken `sound_steps`, over all of its episodes."""

    def __init__(self, reward, sound_steps):
        super().__init__()
        self.reward = reward
        self.sound_steps = sound_steps

    def step(self, action):
        observation, reward, *rest = super().step(action)
        self.sound_steps -= 1
        return observation, self.reward if self.sound_steps < 0 else reward, *rest


class OldHopper(Thermostat):
    """Pays for being alive as MuJoCo's -v4 tasks do, without saying so in `info`."""

    healthy_reward = 5.0

    def step(self, action):
        return self.observe(), 0.25 + self.healthy_reward, False, False, {"x_velocity": 0.25}


for environment in (Thermostat, FaultyPay, OldHopper):
    gymnasium.register(f"{environment.__name__}-v0", environment, max_episode_steps=EPISODE_STEPS)


def untrained_policy(gym, **kwargs):
    spec = EnvironmentSpec.measure(GymSource(gym=gym, kwargs=kwargs), 0)
    return Policy(random_policies(spec, 1), Combiner(np.ones(1)), spec)


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("preset", ["accurate", "classic"])
@pytest.mark.parametrize(
    ("kwargs", "onnx_dtype"),
    [
        ({"fault": np.nan, "fault_rate": 0.1}, np.float32),
        ({"fault": -np.inf, "fault_rate": 0.1}, np.float32),
        ({"fault": np.nan, "fault_rate": 1.0}, np.float32),
        ({"scale": 1e-6}, np.float32),
        ({"scale": [1e-9, 1e9, 1.0]}, np.float32),
        ({"scale": 1e-60}, np.float64),
        ({"offset": 1.7e9}, np.float64),
        ({"scale": 1e-6, "offset": 300.0, "fault": np.inf, "fault_rate": 0.1, "nested": True}, np.float64),
    ],
    ids=str,
)
def test_faulty_sensors_and_other_units_are_learnt_saved_and_exported(preset, kwargs, onnx_dtype, tmp_path):
    data = {"gym": "Thermostat-v0", "kwargs": kwargs, "selection_episodes": 5, "test_episodes": 5}
    spec, evolved = train(data, preset, steps=6000, population=16)
    combiner = run(EpisodeSelection(evolved.members, spec, 0), "best").combiner
    assert EpisodeTester(evolved.members, spec, 0).result(combiner)[0] == EPISODE_STEPS

    Policy(*combiner.narrowed(evolved.members), spec).save(tmp_path / "policy.npz")
    policy = load(tmp_path / "policy.npz")
    policy.to_onnx(tmp_path / "policy.onnx")
    session = onnxruntime.InferenceSession(tmp_path / "policy.onnx")
    env = Thermostat(**kwargs)
    for seed in range(40):
        observation, _ = env.reset(seed=seed)
        flat = spaces.flatten(env.observation_space, observation).astype(onnx_dtype)
        (exported_action,) = session.run(["action"], {"observation": flat[None]})
        assert policy(observation) == exported_action.item() == env.is_cold


def test_a_missing_reading_counts_as_its_mean():
    policy = untrained_policy("Pendulum-v1")
    expected = policy([0.5, policy.spec.centre[1], 1.0])
    assert policy([0.5, 0.9, 1.0]) != pytest.approx(expected)
    for missing in (np.nan, np.inf, -np.inf):
        assert policy([0.5, missing, 1.0]) == pytest.approx(expected, abs=1e-6)


def test_a_wrapper_that_changes_the_units_of_a_built_in_task_changes_no_standardised_reading():
    def shrunk():
        return gymnasium.wrappers.TransformObservation(gymnasium.make("CartPole-v1"), lambda one: one * 1e-6, None)

    gymnasium.register("ShrunkPole-v0", shrunk)
    usual = EnvironmentSpec.measure(GymSource(gym="CartPole-v1"), 0)
    small = EnvironmentSpec.measure(GymSource(gym="ShrunkPole-v0"), 0)
    np.testing.assert_allclose(small.spread, usual.spread * 1e-6, rtol=1e-5)


def test_gymnasiums_own_tasks_have_a_smallest_spread():
    spec = EnvironmentSpec.measure(GymSource(gym="MountainCar-v0", kwargs={"max_episode_steps": 5}), 0)
    assert spec.spread[1] == 0.01


@pytest.mark.parametrize("reward", [np.nan, -np.inf])
@pytest.mark.parametrize("sound_steps", [3, 100], ids=["in random play", "in training"])
def test_a_reward_that_is_not_finite_is_blamed_on_the_environment(reward, sound_steps):
    data = {"gym": "FaultyPay-v0", "kwargs": {"reward": reward, "sound_steps": sound_steps}}
    with pytest.raises(UserError, match=rf"FaultyPay-v0 gave a reward of {reward}, in the episode with seed \d+"):
        train(data, steps=20_000, population=4)


def training_rewards(gym, survival_bonus, **kwargs):
    policy = untrained_policy(gym, **kwargs)
    batch = EnsembleBatch.from_weights(policy.members, np.ones(1))
    rules = EpisodeRules(max_steps=40, survival_bonus=survival_bonus)
    return next(play(policy.spec, batch, [0], compiled=False, rules=rules)).steps.rewards


def test_a_survival_bonus_that_info_leaves_out_is_removed():
    assert set(training_rewards("OldHopper-v0", survival_bonus=True)) == {5.25}
    assert set(training_rewards("OldHopper-v0", survival_bonus=False)) == {0.25}


@pytest.mark.parametrize("version", ["v4", "v5"])
@pytest.mark.parametrize("task", ["Ant", "Hopper", "Humanoid", "Walker2d", "HalfCheetah", "InvertedDoublePendulum"])
def test_training_on_mujoco_pays_what_the_task_would_with_no_survival_bonus(task, version):
    pytest.importorskip("mujoco")
    gym = f"{task}-{version}"
    no_bonus = {} if task in ("HalfCheetah", "InvertedDoublePendulum") else {"healthy_reward": 0.0}
    expected = training_rewards(gym, survival_bonus=True, **no_bonus)
    np.testing.assert_allclose(training_rewards(gym, survival_bonus=False), expected, atol=1e-9)


@pytest.mark.parametrize("nested", [False, True])
@pytest.mark.parametrize(
    "observation",
    [None, 1.0, "abc", ["a", "b", "c"], np.zeros(2), np.zeros((2, 3)), (np.zeros(3), {}), {}, {"sensors": [1, [2], 3]}],
    ids=repr,
)
def test_an_observation_of_the_wrong_shape_is_named(observation, nested):
    policy = untrained_policy("Thermostat-v0", nested=nested)
    with pytest.raises(UserError, match=r"takes one observation of 3 numbers, as Thermostat-v0 gives it, and was"):
        policy(observation)
