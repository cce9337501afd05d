"""What a set of jobs will cost on this machine, from their estimates for a usual core."""

import math
import os
import statistics
import time
from collections import Counter
from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np

from evoensemble.pipeline.schedule import Schedule, Unit
from evoensemble.utils.parallel import in_processes

SNAKEMAKE_START_SECONDS = 6.0
WARM_START_SECONDS = 5.0
"""The warm process loads its libraries while Snakemake starts, so this adds CPU time and no wall time."""
JOB_SECONDS = 0.04
"""What Snakemake spends on each job. About half of it is in its one scheduling thread."""
JOB_BYTES = 12_000
"""A job's log, benchmark and records."""
THREADED_SHARE = 0.8
"""The part of a job's work that more threads shorten."""
RULES_OF_A_ROUND = ("propose", "evolve", "ensemble")
"""They run again for each round of a sweep that learns from earlier rounds."""

# The two probes of `slowness`, and what they take on the usual core, a 2.0 GHz Xeon.
PROBE_SIZE = 50_000
PROBE_NUMPY_PASSES = 50
PROBE_REPEATS = 5
LOAD_PROBES = 9
PROBE_PYTHON_SECONDS = 0.0075
PROBE_NUMPY_SECONDS = 0.0030


class Forecast(NamedTuple):
    jobs: int
    cpu_seconds: float
    wall_seconds: float
    stored_bytes: float


def slowness() -> float:
    """This machine's time for some work, over a usual core's. Jobs run partly in Python and partly in vector code."""
    values = np.linspace(0, 1, PROBE_SIZE, dtype=np.float32)
    in_python = _least_seconds(lambda: sum({number: number % 7 for number in range(PROBE_SIZE)}.values()))
    in_numpy = _least_seconds(lambda: [(values * values + values).sum() for _ in range(PROBE_NUMPY_PASSES)])
    return math.sqrt(in_python / PROBE_PYTHON_SECONDS * in_numpy / PROBE_NUMPY_SECONDS)


def slowness_under_load(cores: int) -> float:
    """The same while that many cores work, as they do in a run. Busy cores often share their circuits and power."""
    workers = min(cores, os.cpu_count() or 1)
    return statistics.mean(in_processes(_sustained_slowness, range(workers), workers))


def _sustained_slowness(_worker: int) -> float:
    return statistics.median(slowness() for _ in range(LOAD_PROBES))


def forecast(schedule: Schedule, counts: Mapping[str, int], cores: int, pace: float, alone: bool = True) -> Forecast:
    """Estimate the time and the disk space that some jobs take.

    Parameters
    ----------
    schedule : Schedule
    counts : mapping
        The number of jobs of each unit, by its key in the schedule.
    cores : int
    pace : float
        This machine's `slowness`.
    alone : bool
        Whether the jobs are a whole run, which has to start too.
    """
    cpu_seconds = 0.0
    core_seconds = 0.0  # with the time for which a job holds threads that it leaves idle
    stored_bytes = 0.0
    for key, count in counts.items():
        unit = schedule.units[key]
        cpu_seconds += count * (unit["seconds"] + JOB_SECONDS)
        core_seconds += count * _duration(unit, cores) * _threads(unit, cores)
        stored_bytes += count * (unit["stored"] + JOB_BYTES)

    jobs = sum(counts.values())
    path_seconds = _critical_path_seconds({key: schedule.units[key] for key in counts}, cores)
    # Halfway between a perfect packing of the cores and Graham's bound on a greedy one.
    packed_seconds = core_seconds / cores + path_seconds * (1 - 1 / cores) / 2
    scheduling_seconds = jobs * JOB_SECONDS / 2
    wall_seconds = max(packed_seconds, path_seconds, scheduling_seconds)
    if alone:
        cpu_seconds += SNAKEMAKE_START_SECONDS + WARM_START_SECONDS
        wall_seconds += SNAKEMAKE_START_SECONDS
    return Forecast(jobs, pace * cpu_seconds, pace * wall_seconds, stored_bytes)


def rough_time(seconds: float) -> str:
    """To two digits, in the smallest unit of which there are fewer than a hundred."""
    if seconds < 100:
        return f"{_two_digits(seconds)} s"
    if seconds < 100 * 60:
        return f"{_two_digits(seconds / 60)} min"
    return f"{_two_digits(seconds / 3600)} h"


def rough_size(size: float) -> str:
    """A number of bytes, to two digits."""
    return f"{_two_digits(size / 1e6)} MB" if size < 1e9 else f"{_two_digits(size / 1e9)} GB"


def _least_seconds(work: Callable[[], object]) -> float:
    times = []
    for _ in range(PROBE_REPEATS):
        start = time.thread_time()
        work()
        times.append(time.thread_time() - start)
    return min(times)


def _threads(unit: Unit, cores: int) -> int:
    return min(unit.get("threads", 1), cores)


def _duration(unit: Unit, cores: int) -> float:
    """The wall time of one job, by Amdahl's law."""
    return unit["seconds"] * (1 - THREADED_SHARE + THREADED_SHARE / _threads(unit, cores)) + JOB_SECONDS


def _critical_path_seconds(units: Mapping[str, Unit], cores: int) -> float:
    """The wait that no number of cores shortens: a study's rules follow one another, and so do a sweep's rounds."""
    longest_job: dict[tuple[str, str], float] = {}
    rounds_of_sweep = Counter[str]()
    for key, unit in units.items():
        rule, _, wildcards = key.partition("/")
        study = wildcards.partition("/")[0]
        longest_job[study, rule] = max(longest_job.get((study, rule), 0), _duration(unit, cores))
        if rule == "propose" and unit["inputs"]:
            rounds_of_sweep[key.rpartition("/")[0]] += 1

    rounds = max(rounds_of_sweep.values(), default=0)
    paths: dict[str, float] = {}
    for (study, rule), seconds in longest_job.items():
        repeats = 1 + rounds if rule in RULES_OF_A_ROUND else 1
        paths[study] = paths.get(study, 0) + repeats * seconds
    return max(paths.values(), default=0)


def _two_digits(value: float) -> str:
    rounded = float(f"{value:.2g}")
    return f"{rounded:,.10g}"  # without an exponent
