"""The one door for heuristics, ensembling algorithms and shaping functions, ours and users' alike."""

import importlib
import os
import sys
import traceback
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from evoensemble.utils.errors import UserError


def local_folders() -> list[str]:
    """The working directory and the workflow's folder, which differ under `--directory`."""
    return [str(Path.cwd()), *filter(None, [os.environ.get("EVOENSEMBLE_WORKFLOW")])]


def allow_local_imports() -> None:
    """Let a file in one of those count as a module."""
    sys.path += [folder for folder in local_folders() if folder not in sys.path]


def find(path: str) -> Any:
    """The object that `module:name` or `module.name` stands for."""
    module, _, name = path.rpartition(":" if ":" in path else ".")
    if not module.startswith("evoensemble."):
        allow_local_imports()
    try:
        return getattr(importlib.import_module(module), name)
    except Exception as error:
        raise UserError(
            f"Cannot load {path!r}: {type(error).__name__}: {error}. "
            "It must be `module:name`, from an installed package or a file in the workflow folder."
        ) from None


@dataclass(frozen=True)
class Plugin:
    """A function named by its import path, with the keyword options that it is always called with."""

    path: str
    options: Mapping[str, Any] = field(default_factory=dict)

    @cached_property
    def function(self) -> Callable[..., Any]:
        return find(self.path)

    def __call__(self, *arguments: Any) -> Any:
        function = self.function
        try:
            return function(*arguments, **self.options)
        except UserError:
            raise
        except Exception as error:
            if self.path.startswith("evoensemble."):
                raise
            frames = traceback.extract_tb(error.__traceback__)
            source = getattr(sys.modules.get(getattr(function, "__module__", "")), "__file__", None)
            place = next((frame for frame in reversed(frames) if frame.filename == source), frames[-1])
            where = f"{Path(place.filename).name}, line {place.lineno}"
            raise self.fault(f"raised {type(error).__name__} in {where}: {error}") from error

    def fault(self, what: str) -> UserError:
        """The error for a result that breaks the protocol, as in `raise plugin.fault("returned NaN")`."""
        return UserError(f"The plug-in {self.path} {what}. Correct it and run again.")
