"""The compiled roll-out: its lanes are independent, and it follows `vary` as Gymnasium does."""

import gymnasium
import numpy as np
import pytest

from evoensemble import ActuatorFault
from evoensemble.tasks.control.actors import EnsembleBatch
from evoensemble.tasks.control.environment_spec import EnvironmentSpec
from evoensemble.tasks.control.episodes import EpisodeRules, PlayedEpisodes, play
from evoensemble.tasks.control.settings import COMPILED, GymSource
from tests.tasks.test_control import train
from tests.tasks.test_policies import random_policies

FAULT = ["evoensemble.ActuatorFault"]


@pytest.mark.parametrize("gym", COMPILED)
@pytest.mark.parametrize("recurrent", [False, True])
def test_an_episode_is_the_same_to_the_last_bit_whatever_shares_the_lanes(gym, recurrent):
    spec, evolved = train(gym, generations=4, population=5, episode_steps=5, recurrent=recurrent)
    members = random_policies(spec, 9, recurrent).join(evolved.members)  # of one structure, and then of several
    batch = EnsembleBatch.from_members(members, np.arange(len(members))[:, None])
    seeds = [1, 2, 3]
    rules = EpisodeRules(max_steps=150)
    (together,) = play(spec, batch, seeds, compiled=True, rules=rules)
    each_alone = [
        next(play(spec, batch.take([position]), [seed], compiled=True, rules=rules))
        for position in range(len(batch))
        for seed in seeds
    ]
    expected = PlayedEpisodes.concatenate(each_alone, episodes=len(seeds))
    np.testing.assert_array_equal(together.lengths, expected.lengths)
    for found, wanted in zip(together.steps, expected.steps, strict=True):
        np.testing.assert_array_equal(found, wanted)


@pytest.mark.parametrize(
    ("gym", "vary"),
    [
        ("Pendulum-v1", [{"g": 4.0}, {"strength": -0.5}, {"g": 14.0, "strength": 3.0}, {"dead": 0}]),
        ("MountainCarContinuous-v0", [{}, {"strength": 0.3}, {"strength": [-4.0]}, {"dead": [0]}]),
    ],
)
def test_compiled_physics_follows_gravity_and_faults(gym, vary):
    spec = EnvironmentSpec.measure(GymSource(gym=gym, wrappers=FAULT, vary=vary), 0)
    batch = EnsembleBatch.from_weights(random_policies(spec, 2), np.eye(2))
    rules = EpisodeRules(max_steps=30)
    ours, theirs = (next(play(spec, batch, [7] * 4, compiled=flag, rules=rules)) for flag in (True, False))
    assert spec.is_compiled and len(np.unique(theirs.steps.observations[29::30, -1][:4])) == 4
    for found, wanted in zip(ours.steps, theirs.steps, strict=True):
        np.testing.assert_allclose(found, wanted, atol=1e-3)


@pytest.mark.parametrize(
    "changes",
    [
        {"vary": [{}, {"max_episode_steps": 9}]},
        {"wrappers": ["gymnasium.wrappers.ClipReward"]},
        {"wrappers": FAULT * 2},
    ],
)
def test_any_other_change_is_played_in_gymnasium(changes):
    assert not GymSource(gym="Pendulum-v1", **changes).is_compiled


def test_a_fault_scales_each_actuator_within_its_bounds():
    env = gymnasium.make("Pendulum-v1")
    env.action_space = gymnasium.spaces.Box(-1, 1, (2, 2))
    faulty = ActuatorFault(env, dead=[1], strength=[0.5, 1, -1, 4])
    np.testing.assert_array_equal(faulty.action(np.full((2, 2), 0.5)), [[0.25, 0], [-0.5, 1]])
