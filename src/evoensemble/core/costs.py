"""Rough estimates of a job, for a slow core. A retry makes up for one that is too low."""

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
