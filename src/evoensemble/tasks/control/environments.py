"""Gymnasium's environments: making them, seeding their episodes, reading their rewards, and reusing them."""

import warnings
from copy import deepcopy
from functools import cache
from typing import Any, Literal, NamedTuple

import gymnasium
import numpy as np

from evoensemble.tasks.control.settings import GymSource
from evoensemble.utils.errors import UserError
from evoensemble.utils.plugins import allow_local_imports
from evoensemble.utils.seeds import stream

Part = Literal["scaling", "training", "selection", "test"]
PARTS: tuple[Part, ...] = ("scaling", "training", "selection", "test")
"""What episodes are played for."""
SEEDS_PER_PART = 2**31 // len(PARTS)
"""Seeds stay below 2³¹, since an environment may keep its seed in an int32, or give it to a RandomState."""
FALLBACK_STEPS = 10_000
"""Where an environment states no limit, episodes end here."""
EXTRAS = {"box2d": "box2d", "mujoco": "mujoco", "imageio": "mujoco"}
"""For a word in Gymnasium's complaint about a missing package, the extra of ours that installs it."""


def make(source: GymSource, **more_kwargs: Any) -> gymnasium.Env:
    """Make the environment, or raise a `UserError` that says what to do."""
    allow_local_imports()
    try:
        with warnings.catch_warnings(action="ignore"):
            return gymnasium.make(source.gym, disable_env_checker=True, **source.kwargs | more_kwargs)
    except Exception as error:  # a user's environment may raise anything
        raise UserError(_why_not_made(source.gym, error)) from None


def _why_not_made(name: str, error: Exception) -> str:
    complaint = str(error)
    extra = next((extra for word, extra in EXTRAS.items() if word in complaint.lower()), None)
    if isinstance(error, gymnasium.error.DependencyNotInstalled) or (extra and isinstance(error, ImportError)):
        remedy = f"Install evoensemble with its `{extra}` extra." if extra else complaint
        return f"gym: {name} needs a package that is not installed. {remedy}"
    cause = complaint.split(" was raised from")[0].rstrip(".")
    return f"gym: cannot make {name}: {cause}. Check its name and `kwargs`."


def is_gymnasiums_own(env: gymnasium.Env) -> bool:
    """Whether it is one of Gymnasium's tasks, with no wrapper that could change the units of its observations."""
    spec = env.spec
    return spec is not None and str(spec.entry_point).startswith("gymnasium.envs.") and not spec.additional_wrappers


def step_limit(env: gymnasium.Env) -> int:
    """The most steps that an episode may have."""
    if env.spec and env.spec.max_episode_steps:
        return env.spec.max_episode_steps
    return FALLBACK_STEPS


def episode_seeds(seed: int, part: Part, count: int, first: int = 0) -> list[int]:
    """Give the seeds of consecutive episodes.

    Parameters
    ----------
    seed : int
        The trial's seed, which picks a place to start in the part's range of seeds.
    part : {"scaling", "training", "selection", "test"}
        Each has a range of its own, so that no two parts share an episode, even across trials.
    count : int
        The number of episodes.
    first : int, default=0
        How many of the trial's episodes to skip.
    """
    range_start = PARTS.index(part) * SEEDS_PER_PART
    start = int(stream(seed, "episodes", part).integers(SEEDS_PER_PART)) + first
    return [range_start + position % SEEDS_PER_PART for position in range(start, start + count)]


class RandomEpisode(NamedTuple):
    """An episode of random actions."""

    observations: list[Any]
    """As the environment gives them: one from the reset, and one from each step."""
    rewards: list[float]


def random_play(env: gymnasium.Env, seed: int) -> RandomEpisode:
    """Play the episode of that seed with random actions."""
    observation, _ = env.reset(seed=seed)
    env.action_space.seed(seed)
    observations = [deepcopy(observation)]  # an environment may update its observation in place
    rewards = []
    for _ in range(step_limit(env)):
        observation, reward, terminated, truncated, _ = env.step(env.action_space.sample())
        observations.append(deepcopy(observation))
        rewards.append(float(reward))
        if terminated or truncated:
            break
    name = env.spec.id if env.spec else str(env)
    check_rewards(name, np.array(rewards), seeds=np.full(len(rewards), seed))
    return RandomEpisode(observations, rewards)


def check_rewards(name: str, rewards: np.ndarray, seeds: np.ndarray) -> None:
    """Refuse `rewards` (steps,) that are not finite. `seeds` (steps,) are those of the steps' episodes."""
    faulty = np.flatnonzero(~np.isfinite(rewards))
    if faulty.size:
        step = faulty[0]
        raise UserError(
            f"gym: {name} gave a reward of {rewards[step]}, in the episode with seed {seeds[step]}. "
            "Correct the environment's `step`, so that every reward is a finite number."
        )


def survival_bonus(env: gymnasium.Env, info: dict[str, Any]) -> float:
    """What MuJoCo paid for staying alive in the step that gave `info`, if the task also pays for moving forward."""
    if "reward_forward" in info:
        return info.get("reward_survive", 0.0)
    if "x_velocity" in info:  # most of the -v4 tasks leave the bonus out of `info`, or give it another name
        return getattr(env.unwrapped, "healthy_reward", 0.0)
    return 0.0


def borrow(source: GymSource, count: int) -> list[gymnasium.Env]:
    """Get that many environments. Making one is slow, so those that were handed back are used first."""
    idle = _idle_environments(source.gym, repr(source.kwargs))
    return [idle.pop() if idle else make(source) for _ in range(count)]


def hand_back(source: GymSource, envs: list[gymnasium.Env]) -> None:
    """Keep borrowed environments for later episodes, or close them if a reset would not make them as new."""
    idle = _idle_environments(source.gym, repr(source.kwargs))
    is_reusable = bool(idle) or not _keeps_its_world(envs[0])  # those that are idle have passed this check
    if is_reusable:
        idle.extend(envs)
    else:
        for env in envs:
            env.close()


@cache
def _idle_environments(gym: str, kwargs: str) -> list[gymnasium.Env]:
    """This process's one list for those arguments."""
    return []


def _keeps_its_world(env: gymnasium.Env) -> bool:
    """A Box2D world that outlives a reset, as BipedalWalker's does, makes an episode depend on those before it."""
    world = getattr(env.unwrapped, "world", None)
    if world is None:
        return False
    env.reset()
    return world is getattr(env.unwrapped, "world", None)
