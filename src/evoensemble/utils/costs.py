"""What a job costs: estimates for a usual core with its libraries loaded, and the clock that measures it."""

import importlib
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any, NamedTuple

START_SECONDS = 0.03
START_MEGABYTES = 700.0
BYTES_PER_MEGABYTE = 1e6


class Size(NamedTuple):
    """The size of a table, from which the cost of work on it is estimated."""

    rows: float = 0
    features: float = 0
    outputs: float = 0


class Cost(NamedTuple):
    """An estimate for one job."""

    seconds: float
    megabytes: float
    """Its peak memory."""
    stored: float = 0
    """The bytes that it leaves on disk."""


def job_cost(seconds: float, memory: float = 0, stored: float = 0) -> Cost:
    """The cost of some work, with what starting a job adds. `memory` and `stored` are in bytes."""
    return Cost(START_SECONDS + seconds, START_MEGABYTES + memory / BYTES_PER_MEGABYTE, stored)


class _Pause(threading.local):
    """One thread's pause. Pauses nest, as when one import leads to another."""

    depth = 0
    began = 0.0


class Clock:
    """Measures the CPU time of a job: that of its threads, and of the processes that work for it.

    Whether a job has to import libraries, and to load or compile kernels, depends on where it runs and not on its
    method. That can take far longer than the method does, so the clock is paused for it.
    """

    def __init__(self) -> None:
        self.borrowed = 0.0
        """The seconds that other processes have spent on this job."""
        self._began = 0.0
        self._paused_seconds = 0.0
        self._pause = _Pause()

    def restart(self) -> None:
        """Start from zero, for the next job of a process that runs several."""
        self.borrowed = 0.0
        self._began = time.process_time()
        self._paused_seconds = 0.0

    def cpu_seconds(self) -> float:
        """The time of the job's own work so far."""
        return self.total_seconds() - self._paused_seconds

    def total_seconds(self) -> float:
        """The time so far, with the pauses."""
        return time.process_time() - self._began + self.borrowed

    def pause(self) -> None:
        """Leave out what this thread does until it calls `resume`. The other threads' work still counts."""
        if self._pause.depth == 0:
            self._pause.began = time.thread_time()
        self._pause.depth += 1

    def resume(self) -> None:
        """End the latest pause of this thread."""
        if self._pause.depth == 1:
            seconds = time.thread_time() - self._pause.began
            self._paused_seconds += seconds
        self._pause.depth = max(0, self._pause.depth - 1)

    @contextmanager
    def paused(self) -> Iterator[None]:
        """Leave out what this thread does in the block."""
        self.pause()
        try:
            yield
        finally:
            self.resume()


CLOCK = Clock()


@cache
def pause_clock_for_imports() -> None:
    """From here on, no import counts as work, wherever it stands. Only processes that run jobs call this.

    Python has no public hook for the end of an import. Both the `import` statement and `importlib.import_module` go
    through the function that is wrapped here, which is also the one that `python -X importtime` times.
    """
    machinery: Any = vars(importlib)["_bootstrap"]
    find_and_load = machinery._find_and_load

    def find_and_load_while_paused(*arguments: Any, **options: Any) -> Any:
        with CLOCK.paused():
            return find_and_load(*arguments, **options)

    machinery._find_and_load = find_and_load_while_paused
