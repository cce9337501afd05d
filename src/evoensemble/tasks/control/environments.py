"""Making Gymnasium's environments, and keeping them for later episodes."""

import warnings
from functools import cache
from typing import Any

import gymnasium
import numpy as np

from evoensemble.tasks.control.source import GymSource
from evoensemble.utils.errors import UserError
from evoensemble.utils.plugins import allow_local_imports

EXTRAS = {"box2d": "box2d", "mujoco": "mujoco", "imageio": "mujoco"}
"""By a word in Gymnasium's complaint."""


def make(source: GymSource, **more: Any) -> gymnasium.Env:
    allow_local_imports()
    try:
        with warnings.catch_warnings(action="ignore"):
            return gymnasium.make(source.gym, disable_env_checker=True, **source.kwargs | more)
    except Exception as error:
        extra = next((extra for word, extra in EXTRAS.items() if word in str(error).lower()), None)
        if isinstance(error, gymnasium.error.DependencyNotInstalled) or (extra and isinstance(error, ImportError)):
            remedy = f"Install evoensemble with its `{extra}` extra." if extra else error
            raise UserError(f"gym: {source.gym} needs a package that is not installed. {remedy}") from None
        cause = str(error).split(" was raised from")[0].rstrip(".")
        raise UserError(f"gym: cannot make {source.gym}: {cause}. Check its name and `kwargs`.") from None


def is_gymnasiums_own(env: gymnasium.Env) -> bool:
    """Whether it is one of Gymnasium's tasks, with no wrapper that could change the units of its observations."""
    spec = env.spec
    return spec is not None and str(spec.entry_point).startswith("gymnasium.envs.") and not spec.additional_wrappers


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


@cache
def _shelf(gym: str, kwargs: str) -> list[gymnasium.Env]:
    return []


def borrow(source: GymSource, count: int) -> list[gymnasium.Env]:
    shelf = _shelf(source.gym, repr(source.kwargs))
    return [shelf.pop() if shelf else make(source) for _ in range(count)]


def hand_back(source: GymSource, envs: list[gymnasium.Env]) -> None:
    shelf = _shelf(source.gym, repr(source.kwargs))
    if shelf or not _keeps_its_world(envs[0]):
        shelf += envs
    else:
        for env in envs:
            env.close()


def _keeps_its_world(env: gymnasium.Env) -> bool:
    """A Box2D world that outlives a reset, as BipedalWalker's does, makes an episode depend on those before it."""
    world = getattr(env.unwrapped, "world", None)
    if world is not None:
        env.reset()
    return world is not None and world is getattr(env.unwrapped, "world", None)
