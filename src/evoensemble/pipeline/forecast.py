"""What a set of jobs will cost on this machine, from their estimates for a usual core."""

import math
import time
from collections import Counter
from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np

from evoensemble.pipeline.schedule import Schedule

START_SECONDS, LOADING_SECONDS, JOB_SECONDS, JOB_BYTES = 6.0, 5.0, 0.04, 12_000
"""What Snakemake takes to start, what the warm process takes beside it, and what each job takes of Snakemake."""
THREADED_SHARE = 0.8
PYTHON_SECONDS, NUMPY_SECONDS = 0.0075, 0.0030
"""What the two trials of `slowness` take on the usual core, a 2.0 GHz Xeon."""


class Forecast(NamedTuple):
    jobs: int
    cpu_seconds: float
    wall_seconds: float
    stored_bytes: float


def slowness() -> float:
    """This machine's time for some work, over a usual core's. Jobs run partly in Python and partly in vector code."""
    values = np.linspace(0, 1, 50_000, dtype=np.float32)

    def least(work: Callable[[], object]) -> float:
        times = []
        for _ in range(5):
            start = time.thread_time()
            work()
            times.append(time.thread_time() - start)
        return min(times)

    in_python = least(lambda: sum({number: number % 7 for number in range(50_000)}.values()))
    in_numpy = least(lambda: [(values * values + values).sum() for _ in range(50)])
    return math.sqrt(in_python / PYTHON_SECONDS * in_numpy / NUMPY_SECONDS)


def forecast(schedule: Schedule, counts: Mapping[str, int], cores: int, pace: float, alone: bool = True) -> Forecast:
    """`counts` gives the jobs of each unit. `alone` says that they are a whole run, which has to start too."""
    cpu, busy, stored, longest, rounds = 0.0, 0.0, 0.0, Counter[tuple[str, str]](), Counter[str]()
    for key, count in counts.items():
        unit, (rule, study, *_) = schedule.units[key], f"{key}/".split("/")
        threads = min(unit.get("threads", 1), cores)
        lasts = unit["seconds"] * (1 - THREADED_SHARE + THREADED_SHARE / threads) + JOB_SECONDS
        cpu += count * (unit["seconds"] + JOB_SECONDS)
        busy += count * lasts * threads
        stored += count * (unit["stored"] + JOB_BYTES)
        longest[study, rule] = max(longest[study, rule], math.ceil(1000 * lasts))
        rounds[key.rpartition("/")[0]] += rule == "propose" and bool(unit["inputs"])
    # A study's rules wait for one another, and so do the rounds of a sweep that learns. Snakemake itself is serial.
    chains = Counter[str]()
    for (study, rule), milliseconds in longest.items():
        chains[study] += milliseconds * (1 + max(rounds.values()) * (rule in ("propose", "evolve", "ensemble")))
    chain, jobs = max(chains.values(), default=0) / 1000, sum(counts.values())
    wall = max(busy / cores + chain * (1 - 1 / cores) / 2, chain, jobs * JOB_SECONDS / 2)
    cpu, wall = cpu + alone * (START_SECONDS + LOADING_SECONDS), wall + alone * START_SECONDS
    return Forecast(jobs, pace * cpu, pace * wall, stored)


def rough_time(seconds: float) -> str:
    unit, length = ("s", 1) if seconds < 100 else ("min", 60) if seconds < 6000 else ("h", 3600)
    return f"{_two_digits(seconds / length)} {unit}"


def rough_size(size: float) -> str:
    return f"{_two_digits(size / 1e6)} MB" if size < 1e9 else f"{_two_digits(size / 1e9)} GB"


def _two_digits(value: float) -> str:
    return f"{float(f'{value:.2g}'):,.10g}"
