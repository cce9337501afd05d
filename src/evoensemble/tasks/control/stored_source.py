"""An environment's source on its way into a policy's file, and out of it. A file holds names, and never code."""

import inspect
import json
import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np

from evoensemble.tasks.control.environments import function_of
from evoensemble.tasks.control.settings import GymSource
from evoensemble.utils.errors import UserError
from evoensemble.utils.plugins import find, local_folders, name_of

NAMELESS = "an environment made in Python"
"""Stands for one that no names can make again, as with a lambda."""


def storable(source: GymSource) -> GymSource:
    """With import paths in place of functions and classes or, if some part has no name, as `NAMELESS`."""
    try:
        wrappers = [{"name": _path_of(wrapper), **options} for wrapper, options in source.opened_wrappers]
        named = replace(source, gym=_path_of(source.gym), wrappers=wrappers)
        json.dumps(vars(named), default=_as_list)
    except TypeError:
        return GymSource(gym=NAMELESS, observe=source.observe)
    return named


def _path_of(reference: Any) -> str:
    if isinstance(reference, str):
        return reference
    module, _, name = name_of(reference).partition(":")
    if getattr(sys.modules.get(module), name, None) is not reference:
        raise TypeError("it cannot be imported")
    return name_of(reference)


def _as_list(value: Any) -> Any:
    if not isinstance(value, np.ndarray | np.generic):
        raise TypeError("it is no plain value")
    return value.tolist()


def check_remakeable(source: GymSource, is_env_given: bool) -> None:
    """Refuse to call what a file names, unless that is an environment, a wrapper, or the user's own function.

    Otherwise a policy from a stranger could call any installed function, with arguments of its choice. If the user
    has given the environment, only the wrappers are in question.
    """
    remedy = "Give the environment as `env` in Python, or as --env module:function."
    if source.gym == NAMELESS and not is_env_given:
        raise UserError(f"This policy was evolved in {NAMELESS}, which its file cannot hold. {remedy}")
    try:
        maker = function_of(source) if isinstance(source.gym, str) and not is_env_given else None
    except ImportError as error:
        raise UserError(f"Cannot import {source.name}: {error}. {remedy}") from None
    wrappers = [find(wrapper) for wrapper, _options in source.opened_wrappers if isinstance(wrapper, str)]
    for named in filter(None, [maker, *wrappers]):
        is_gymnasiums_kind = isinstance(named, type) and issubclass(named, gymnasium.Env)
        if not is_gymnasiums_kind and not _is_users_own(named):
            raise UserError(f"This policy names {name_of(named)}, which is not defined in this folder. {remedy}")


def _is_users_own(function: Any) -> bool:
    """Whether the running script defines it, or a module or package that lies directly in the working folder."""
    if not inspect.isfunction(function):
        return False
    if function.__module__ == "__main__":
        return True
    file = Path(function.__code__.co_filename).resolve()
    package = function.__module__.partition(".")[0]
    homes = [Path(folder, package).resolve() for folder in local_folders()]
    return any(file == home.with_suffix(".py") or file.is_relative_to(home) for home in homes)
