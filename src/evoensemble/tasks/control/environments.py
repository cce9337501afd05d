"""Gymnasium's environments: making them, seeding their episodes, reading their rewards, and reusing them."""

import importlib
import inspect
import warnings
from collections.abc import Callable
from copy import deepcopy
from functools import partial
from typing import Any, Literal, NamedTuple

import gymnasium
import numpy as np

from evoensemble.tasks.control.choices import Choices, mask_in
from evoensemble.tasks.control.faults import ActuatorFault
from evoensemble.tasks.control.settings import GymSource
from evoensemble.utils.errors import UserError
from evoensemble.utils.plugins import allow_local_imports, find, name_of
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

_idle: dict[str, tuple[GymSource, list[gymnasium.Env]]] = {}
"""This process's environments that await another episode. A key may hold addresses, so its source is kept alive."""


def make(source: GymSource, **more_kwargs: Any) -> gymnasium.Env:
    """Make the environment of the first context, in its wrappers, or raise a `UserError` that says what to do."""
    allow_local_imports()
    kwargs = source.contexts[0].kwargs | more_kwargs
    wrappers = [(find(wrapper), options) for wrapper, options in source.opened_wrappers]
    taken = {name for wrapper, _options in wrappers for name in _options_of(wrapper)}
    try:
        with warnings.catch_warnings(action="ignore"):
            maker = function_of(source) or partial(gymnasium.make, source.gym, disable_env_checker=True)
            env = maker(**{name: value for name, value in kwargs.items() if name not in taken})
    except Exception as error:  # a user's environment may raise anything
        raise UserError(_why_not_made(source.name, error)) from None
    if not isinstance(env, gymnasium.Env):
        raise UserError(f"gym: {source.name} gave a {type(env).__name__}. It must return one Gymnasium environment.")

    for wrapper, options in wrappers:
        given = {name: kwargs[name] for name in _options_of(wrapper) if name in kwargs}
        env = _wrap(env, wrapper, options | given)
    return env


def make_for_filming(source: GymSource) -> gymnasium.Env:
    """With the render mode `rgb_array`, if the environment has it."""
    env = make(source)
    if "rgb_array" not in env.metadata.get("render_modes", ()):
        return env
    function = function_of(source)
    if function is None or "render_mode" in inspect.signature(function).parameters:
        env.close()
        return make(source, render_mode="rgb_array")
    env.unwrapped.render_mode = "rgb_array"  # Gymnasium's own tasks look at it only when they draw
    return env


def function_of(source: GymSource) -> Callable[..., Any] | None:
    """The function or class that makes the environment, or None for one of Gymnasium's registry."""
    if not isinstance(source.gym, str):
        return source.gym
    module, _, name = source.gym.rpartition(":")
    if not module or not name.isidentifier():
        return None
    imported = importlib.import_module(module)
    is_registered = any(spec.name == name for spec in gymnasium.registry.values())  # a name needs no version
    return None if is_registered else getattr(imported, name, None)


def _options_of(wrapper: Any) -> list[str]:
    """The names of its parameters after the environment."""
    try:
        _env, *parameters = inspect.signature(wrapper).parameters.values()
    except (TypeError, ValueError):  # it is no wrapper, which calling it will show
        return []
    return [parameter.name for parameter in parameters]


def _wrap(env: gymnasium.Env, wrapper: Any, options: dict[str, Any]) -> gymnasium.Env:
    try:
        wrapped = wrapper(env, **options)
    except Exception as error:  # as in `make`
        cause = str(error).rstrip(".") or type(error).__name__
        raise UserError(f"wrappers: cannot apply {name_of(wrapper)}: {cause}. Check its options.") from None
    if not isinstance(wrapped, gymnasium.Env):
        raise UserError(f"wrappers: {name_of(wrapper)} gave no environment. Name a Gymnasium wrapper.")
    return wrapped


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
    if spec is None or not str(spec.entry_point).startswith("gymnasium.envs."):
        return False
    return all(wrapper.name == ActuatorFault.__name__ for wrapper in spec.additional_wrappers)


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


def trial_seeds(seed: int, count: int) -> list[int]:
    """Those of trial episodes. They choose a member, so they are selection episodes, but far from the others."""
    return episode_seeds(seed, "selection", count, first=SEEDS_PER_PART // 2)


class RandomEpisode(NamedTuple):
    """An episode of random actions."""

    observations: list[Any]
    """As the environment gives them: one from the reset, and one from each step."""
    rewards: list[float]
    is_masked: bool
    """Whether the environment gave an action mask."""


def random_play(env: gymnasium.Env, seed: int) -> RandomEpisode:
    """Play the episode of that seed with random actions, among those that any mask allows."""
    observation, info = env.reset(seed=seed)
    space = env.action_space
    space.seed(seed)
    choices = Choices.of(space)
    observations = [deepcopy(observation)]  # an environment may update its observation in place
    rewards = []
    is_masked = False
    for _ in range(step_limit(env)):
        if choices and (mask := mask_in(info)) is not None:
            is_masked = True
            (action,) = choices.pick(space.np_random.random((1, choices.outputs)), choices.allowed(mask))
        else:
            action = space.sample()
        observation, reward, terminated, truncated, info = env.step(action)
        observations.append(deepcopy(observation))
        rewards.append(float(reward))
        if terminated or truncated:
            break
    name = env.spec.id if env.spec else str(env)
    check_rewards(name, np.array(rewards), seeds=np.full(len(rewards), seed))
    return RandomEpisode(observations, rewards, is_masked)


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


def borrow(context: GymSource) -> gymnasium.Env:
    """Get an environment. Making one is slow, so those that were handed back are used first."""
    idle = idle_environments(context)
    return idle.pop() if idle else make(context)


def hand_back(source: GymSource, envs: list[gymnasium.Env]) -> None:
    """Keep borrowed environments for later episodes, or close them if a reset would not make them as new."""
    idle = idle_environments(source)
    is_reusable = bool(idle) or not _keeps_its_world(envs[0])  # those that are idle have passed this check
    if is_reusable:
        idle.extend(envs)
    else:
        for env in envs:
            env.close()


def idle_environments(source: GymSource) -> list[gymnasium.Env]:
    """This process's one list for that context."""
    key = repr((source.gym, source.kwargs, source.wrappers))
    return _idle.setdefault(key, (source, []))[1]


def close_idle_environments() -> None:
    """Free them. A name that is registered anew after this gives its new environment."""
    while _idle:
        _key, (_source, envs) = _idle.popitem()
        for env in envs:
            env.close()


def _keeps_its_world(env: gymnasium.Env) -> bool:
    """A Box2D world that outlives a reset, as BipedalWalker's does, makes an episode depend on those before it."""
    world = getattr(env.unwrapped, "world", None)
    if world is None:
        return False
    env.reset()
    return world is getattr(env.unwrapped, "world", None)
