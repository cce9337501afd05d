"""What a job costs: estimates for a usual core, with its libraries loaded, and the clock."""

import time
from typing import NamedTuple

START_SECONDS, START_MEGABYTES = 0.03, 700.0


class Size(NamedTuple):
    rows: float = 0
    features: float = 0
    outputs: float = 0


class Cost(NamedTuple):
    seconds: float
    megabytes: float
    stored: float = 0
    """The bytes that it leaves on disk."""


def job_cost(seconds: float, memory: float = 0, stored: float = 0) -> Cost:
    """With what starting takes. `memory` is in bytes."""
    return Cost(START_SECONDS + seconds, START_MEGABYTES + memory / 1e6, stored)


class Clock:
    borrowed = 0.0
    """What other processes have spent on this one's work."""

    def cpu_seconds(self) -> float:
        return time.process_time() + self.borrowed

    def restart(self) -> None:
        """For the next job of a process that runs several."""
        self.borrowed = -time.process_time()


CLOCK = Clock()
