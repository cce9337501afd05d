"""The one resolver: from a built-in name, `module:Name` or an object to the code that it stands for.

Heuristics, algorithms, searches, families and metrics all come through here, ours and users' alike.
"""

import importlib
import inspect
import os
import sys
import traceback
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from evoensemble.utils.errors import UserError, suggest

Reference = Any
"""An import path or, in Python, the function or class itself. A study has only paths, since jobs get them as JSON."""
OURS = "evoensemble."


def local_folders() -> list[str]:
    """The working directory and the workflow's folder, which differ under `--directory`."""
    folders = [str(Path.cwd())]
    if workflow := os.environ.get("EVOENSEMBLE_WORKFLOW"):
        folders.append(workflow)
    return folders


def allow_local_imports() -> None:
    """Let a file in one of the `local_folders` count as a module."""
    sys.path += [folder for folder in local_folders() if folder not in sys.path]


def find(reference: Reference) -> Any:
    """The object that `module:name` or `module.name` stands for. Any other object stands for itself."""
    if not isinstance(reference, str):
        return reference
    module, _, name = reference.rpartition(":" if ":" in reference else ".")
    if not module.startswith(OURS):
        allow_local_imports()
    try:
        return getattr(importlib.import_module(module), name)
    except Exception as error:  # importing a user's module runs it
        raise UserError(
            f"Cannot load {reference!r}: {type(error).__name__}: {error}. "
            "It must be `module:name`, from an installed package or a file in the workflow folder."
        ) from None


def name_of(reference: Reference) -> str:
    """For messages: a path as it is, and an object as the path that it would have."""
    if isinstance(reference, str):
        return reference
    named = _definition_of(reference)
    return f"{named.__module__}:{named.__name__}"


def _definition_of(given: Any) -> Any:
    """The function or class whose code runs when `given` is called."""
    while isinstance(given, partial):
        given = given.func
    return given if hasattr(given, "__name__") else type(given)


def is_built_in(reference: Reference) -> bool:
    """Whether it is part of this package."""
    return name_of(reference).startswith(OURS)


def reference_to(given: Any, built_in: Mapping[str, str], protocol: type | None = None) -> Reference:
    """Check what a user has given, and put a built-in name's path in its place.

    Parameters
    ----------
    given : str or object
        A key of `built_in`, an import path, a function or a class.
    built_in : mapping
        One of the catalogue's tables.
    protocol : Protocol class, optional
        All of its public methods and attributes must be there. Without one, anything that can be called will do.
    """
    if isinstance(given, str):
        if given in built_in:
            return built_in[given]  # not imported yet, so that planning loads only what it needs
        if ":" not in given and "." not in given:
            raise UserError(f"{given!r} is unknown. {suggest(given, built_in)}")
    found = find(given)
    if protocol is None:
        if not callable(found):
            raise UserError(f"{name_of(given)} is not a function or a class. Name one that is.")
    elif lacking := [name for name in _members_of(protocol) if not hasattr(found, name)]:
        raise UserError(
            f"{name_of(given)} is not a {protocol.__name__}: it lacks {', '.join(f'`{name}`' for name in lacking)}. "
            f"Add what `evoensemble.{protocol.__name__}` describes."
        )
    return given


def resolve(given: Any, built_in: Mapping[str, str], protocol: type | None = None) -> Any:
    """The function or class that a user has given. The parameters are those of `reference_to`."""
    return find(reference_to(given, built_in, protocol))


def _members_of(protocol: type) -> list[str]:
    names = [*inspect.get_annotations(protocol), *vars(protocol)]
    return [name for name in dict.fromkeys(names) if not name.startswith("_")]


def fault(reference: Reference, what: str) -> UserError:
    """The error for a plug-in that breaks its protocol, as in `raise fault(reference, "returned NaN")`."""
    return UserError(f"The plug-in {name_of(reference)} {what}. Correct it and run again.")


@contextmanager
def blamed_on(reference: Reference) -> Iterator[None]:
    """Turn an exception from a user's code into a message that names its file and line. Ours keep their traceback."""
    try:
        yield
    except UserError:
        raise
    except Exception as error:
        if is_built_in(reference):
            raise
        module = sys.modules.get(_definition_of(find(reference)).__module__)
        source = getattr(module, "__file__", None)
        frames = traceback.extract_tb(error.__traceback__)
        frame = next((frame for frame in reversed(frames) if frame.filename == source), frames[-1])
        where = f"{Path(frame.filename).name}, line {frame.lineno}"
        raise fault(reference, f"raised {type(error).__name__} in {where}: {error}") from error


@dataclass(frozen=True)
class Plugin:
    """A function, with the keyword options that it is always called with."""

    path: Reference
    options: Mapping[str, Any] = field(default_factory=dict)

    @cached_property
    def function(self) -> Callable[..., Any]:
        return find(self.path)

    def __call__(self, *arguments: Any) -> Any:
        with blamed_on(self.path):
            return self.function(*arguments, **self.options)

    def fault(self, what: str) -> UserError:
        """The error for a result that breaks the protocol, as in `raise plugin.fault("returned NaN")`."""
        return fault(self.path, what)
