"""What a job costs: rough estimates, for a slow core, and the clock. A retry makes up for an estimate too low."""

import time
from typing import NamedTuple

START_SECONDS, START_MEGABYTES = 2.0, 700.0


class Size(NamedTuple):
    rows: float = 0
    features: float = 0
    outputs: float = 0


class Cost(NamedTuple):
    seconds: float
    megabytes: float


def job_cost(seconds: float, memory: float = 0) -> Cost:
    """With what starting takes. `memory` is in bytes."""
    return Cost(START_SECONDS + seconds, START_MEGABYTES + memory / 1e6)


class Clock:
    borrowed = 0.0
    """What other processes have spent on this one's work."""

    def cpu_seconds(self) -> float:
        return time.process_time() + self.borrowed

    def restart(self) -> None:
        """For the next job of a process that runs several."""
        self.borrowed = -time.process_time()


CLOCK = Clock()
