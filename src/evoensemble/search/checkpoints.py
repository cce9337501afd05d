"""Saved progress that is used only by the run that made it."""

import logging
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NotRequired, TypedDict

from evoensemble.core.costs import CLOCK
from evoensemble.core.errors import UserError
from evoensemble.core.records import Content
from evoensemble.storage.container import Format

FORMAT = Format("checkpoint", 4)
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
