"""Saved progress, which is used only by the run that made it."""

import logging
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypedDict

import numpy as np

from evoensemble.storage.container import Format
from evoensemble.storage.records import Content
from evoensemble.utils.costs import CLOCK
from evoensemble.utils.errors import UserError

FORMAT = Format("checkpoint", 5)
CONTAINERS = {"list": list, "tuple": tuple, "set": set, "dict": dict}
PLAIN_TYPES = (type(None), bool, int, float, str)
STORABLE = "numbers, text, arrays, and lists, tuples, sets and dictionaries of them"

log = logging.getLogger(__name__)


class FitnessState(TypedDict):
    """What a checkpoint holds of the heuristic: see `generation.Fitness`."""

    knows_last: bool
    memory: Any


class RunState(FitnessState):
    """All that a checkpoint holds of a run, after `generation`."""

    generation: int
    search: Content
    chronicle: Content
    """The state of the run's `History`, under the key that files have for it."""


@dataclass
class Checkpoint:
    """The file in which a run saves its state now and then."""

    path: Path
    fingerprint: str
    """A digest of the data, the code and all settings except the number of generations."""
    every_seconds: float = 60.0
    earlier_seconds: float = 0.0
    """The CPU time that earlier jobs spent on the state that was loaded."""
    _saved_at: float = field(default_factory=time.monotonic)

    def is_due(self) -> bool:
        return time.monotonic() - self._saved_at >= self.every_seconds

    def save(self, state: RunState, horizon: int | None) -> None:
        """`horizon` is the run's number of generations, if the state depends on it."""
        seconds = self.earlier_seconds + CLOCK.cpu_seconds()
        content = {"fingerprint": self.fingerprint, "horizon": horizon, "seconds": seconds, "state": state}
        FORMAT.save(self.path, content)
        self._saved_at = time.monotonic()

    def load(self, generations: int) -> RunState | None:
        """The state, if a run of `generations` would have passed through it."""
        if not self.path.exists():
            return None
        try:
            content = FORMAT.load(self.path)
        except UserError:
            log.warning("The checkpoint %s is damaged. Starting again without it.", self.path)
            return None
        state = content["state"]
        if content["fingerprint"] != self.fingerprint:
            log.info("The checkpoint is from other settings, data or code. Starting again.")
            return None
        if content["horizon"] not in (None, generations) or state["generation"] > generations:
            log.info("The checkpoint does not lead to a run of %d generations. Starting again.", generations)
            return None
        log.info("Resuming from the checkpoint after generation %d.", state["generation"])
        self.earlier_seconds = content["seconds"]
        return state


class Codec:
    """Stores a plug-in's values so that they come back with the types that they had.

    JSON alone would turn tuples into lists, and the keys of dictionaries into text. So all but plain values and arrays
    become a pair of a tag and the content.
    """

    def encode(self, value: Any) -> Any:
        """What cannot be stored raises a `TypeError` with the name of its type."""
        if type(value) in CONTAINERS.values():
            items = value.items() if type(value) is dict else value
            return [type(value).__name__, [self.encode(item) for item in items]]
        if isinstance(value, np.generic):
            return ["scalar", self.encode(np.asarray(value))]
        if type(value) in PLAIN_TYPES or (type(value) is np.ndarray and value.dtype != object):
            return value
        raise TypeError(type(value).__name__)

    def decode(self, stored: Any) -> Any:
        if not isinstance(stored, list):
            return stored
        tag, content = stored
        if tag == "scalar":
            return content[()]
        return CONTAINERS[tag](map(self.decode, content))
