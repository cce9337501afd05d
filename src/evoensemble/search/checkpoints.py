"""Saved progress that is used only by the run that made it."""

import logging
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NotRequired, TypedDict

import numpy as np

from evoensemble.storage.container import Format
from evoensemble.storage.records import Content
from evoensemble.utils.costs import CLOCK
from evoensemble.utils.errors import UserError

FORMAT = Format("checkpoint", 5)
log = logging.getLogger(__name__)


class FitnessState(TypedDict):
    knows_last: bool
    memory: NotRequired[Any]


class RunState(FitnessState):
    generation: int
    search: Content
    chronicle: Content


@dataclass
class Checkpoint:
    path: Path
    fingerprint: str
    """Stands for the data, code and settings, but for the number of generations."""
    every_seconds: float = 60.0
    earlier_seconds: float = 0.0
    """The CPU time that earlier jobs spent on the state that was loaded."""
    _saved: float = field(default_factory=time.monotonic)

    def is_due(self) -> bool:
        return time.monotonic() - self._saved >= self.every_seconds

    def save(self, state: RunState, horizon: int | None) -> None:
        """`horizon` is the run's number of generations, if the state depends on it."""
        seconds = self.earlier_seconds + CLOCK.cpu_seconds()
        content = {"fingerprint": self.fingerprint, "horizon": horizon, "seconds": seconds, "state": state}
        FORMAT.save(self.path, content)
        self._saved = time.monotonic()

    def load(self, generations: int) -> RunState | None:
        """The state, if a run of `generations` would have passed through it."""
        if not self.path.exists():
            return None
        try:
            content = FORMAT.load(self.path)
        except UserError:
            log.warning("The checkpoint %s is damaged. Passing over it, and starting again.", self.path)
            return None
        state = content["state"]
        if content["fingerprint"] != self.fingerprint:
            log.info("The checkpoint is from other settings, data or code. Starting again.")
        elif content["horizon"] not in (None, generations) or state["generation"] > generations:
            log.info("The checkpoint does not lead to a run of %d generations. Starting again.", generations)
        else:
            log.info("Resuming from the checkpoint after generation %d.", state["generation"])
            self.earlier_seconds = content["seconds"]
            return state
        return None


CONTAINERS = {"list": list, "tuple": tuple, "set": set, "dict": dict}


def stored(value: Any) -> Any:
    if type(value) in CONTAINERS.values():
        return [type(value).__name__, [stored(item) for item in (value.items() if type(value) is dict else value)]]
    if isinstance(value, np.generic):
        return ["scalar", stored(np.asarray(value))]
    if type(value) in (type(None), bool, int, float, str) or (type(value) is np.ndarray and value.dtype != object):
        return value
    raise TypeError(type(value).__name__)


def restored(value: Any) -> Any:
    if not isinstance(value, list):
        return value
    kind, content = value
    return content[()] if kind == "scalar" else CONTAINERS[kind](map(restored, content))
