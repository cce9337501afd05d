"""Making Gymnasium's environments, and keeping them for later episodes."""

import warnings
from functools import cache
from typing import Any

import gymnasium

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
