"""How much of a run is left: its jobs' estimates, corrected by how long those that have finished took."""

import threading
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

TRUST_SECONDS = 10.0
"""In judging the machine's pace, the estimates count for as much as this many seconds of finished jobs."""
TRUST_SHARE = 0.02
"""In a long run, they count for this share of it instead."""
ESTIMATE_WEIGHT = 0.5
"""In judging one kind of job, its estimate counts for this many finished ones."""
SLOWEST_PACE = 5.0
"""The most that some kinds of job can say about others. Beyond it, short jobs have met a delay, not a slow machine."""
OVERRUN = 0.25
"""A job that is late is taken to need this share of its delay again."""
NEARLY_DONE_SECONDS = 60.0
"""A long job that is due is still taken to need this much."""
HEARTBEAT_SECONDS = 1.0
LONGEST_HEARTBEAT_SECONDS = 5.0
"""A heartbeat that takes longer shows that the run was suspended."""


class Status(NamedTuple):
    share: float
    """Of the whole run's time. It falls only when a job is tried again."""
    elapsed: float
    left: float
    finished: int
    jobs: int
    queued: int = 0
    """The submissions that wait in a cluster's queue."""


def still_needs(expected: float, so_far: float) -> float:
    """The seconds that a running job has left. One that is on time is believed, however long it has run."""
    margin = min(OVERRUN * so_far, NEARLY_DONE_SECONDS)
    return max(expected - so_far, OVERRUN * (so_far - expected), margin)


class AwakeClock:
    """A clock that stands still while the run is suspended, as by Ctrl-Z, so that no job is charged for the pause.

    Parameters
    ----------
    source : callable
        Gives the time in seconds.
    """

    def __init__(self, source: Callable[[], float] = time.monotonic) -> None:
        self.source = source
        self.last_reading = source()
        self.seconds = 0.0
        self.lock = threading.Lock()

    def __call__(self) -> float:
        with self.lock:
            reading = self.source()
            self.seconds += min(reading - self.last_reading, LONGEST_HEARTBEAT_SECONDS)
            self.last_reading = reading
            return self.seconds

    def beat_until(self, stopped: threading.Event) -> None:
        """Read the clock often enough to tell a pause from a quiet time. This needs a thread of its own."""
        while not stopped.wait(HEARTBEAT_SECONDS):
            self()


@dataclass
class Kind:
    """Jobs that differ only in their seed, and so take about equally long."""

    name: str
    seconds: float
    threads: int
    waiting: int = 0
    finished: int = 0
    took: float = 0.0

    def expected(self, pace: float) -> float:
        """The seconds of the next such job, on a machine that takes `pace` times the estimates."""
        return (self.took + ESTIMATE_WEIGHT * pace * self.seconds) / (self.finished + ESTIMATE_WEIGHT)


class Progress:
    """Follows a run's jobs, by their ids. Any thread may call it.

    Parameters
    ----------
    jobs : mapping
        Each job's kind, estimated seconds and threads.
    cores : int
        An executor may turn out to give more.
    clock : callable
        Gives the time in seconds.
    """

    def __init__(
        self, jobs: Mapping[int, tuple[str, float, int]], cores: int, clock: Callable[[], float] = time.monotonic
    ) -> None:
        self.kinds = {name: Kind(name, seconds, threads) for name, seconds, threads in jobs.values()}
        self.kind_of = {job: self.kinds[name] for job, (name, _, _) in jobs.items()}
        for kind in self.kind_of.values():
            kind.waiting += 1
        self.cores = cores
        self.clock = clock
        self.began = clock()
        self.share = 0.0
        self.trust = max(TRUST_SECONDS, TRUST_SHARE * sum(seconds for _, seconds, _ in jobs.values()))
        self.running: dict[int, float] = {}
        """When each running job started."""
        self.finished: set[int] = set()
        self.failed: set[int] = set()
        self.lock = threading.Lock()

    def start(self, job: int) -> None:
        with self.lock:
            if job in self.kind_of and job not in self.running:
                self._revive(job)
                self.running[job] = self.clock()
                self.kind_of[job].waiting -= 1

    def finish(self, job: int) -> None:
        with self.lock:
            if job in self.running:
                self.kind_of[job].took += self.clock() - self.running.pop(job)
                self.kind_of[job].finished += 1
                self.finished.add(job)

    def fail(self, job: int) -> None:
        """The job takes no more time, unless it is retried."""
        with self.lock:
            if self.running.pop(job, None) is not None:
                self.failed.add(job)

    def retry(self, name: str) -> None:
        """A failed job waits again. `name` is its id, or its group's, as Snakemake prints it."""
        with self.lock:
            for job in self._jobs_named(name):
                self._revive(job)

    def status(self) -> Status:
        """How far the run has come."""
        with self.lock:
            now = self.clock()
            self.cores = max(self.cores, sum(self.kind_of[job].threads for job in self.running))
            elapsed = now - self.began
            left = self._seconds_left(now)
            self.share = max(self.share, elapsed / (elapsed + left) if left else 1.0)
            return Status(
                share=self.share,
                elapsed=elapsed,
                left=left,
                finished=len(self.finished),
                jobs=len(self.kind_of),
                queued=self._count_queued(),
            )

    def _jobs_named(self, name: str) -> list[int]:
        return [int(name)] if name.isdigit() else []

    def _count_queued(self) -> int:
        return 0

    def _revive(self, job: int) -> None:
        if job in self.failed:
            self.failed.remove(job)
            self.kind_of[job].waiting += 1
            self.share = 0.0  # it may have been worked out without this job

    def _pace(self) -> float:
        """What the finished jobs took, over their estimates."""
        took = sum(kind.took for kind in self.kinds.values())
        estimated = sum(kind.finished * kind.seconds for kind in self.kinds.values())
        return min((self.trust + took) / (self.trust + estimated), SLOWEST_PACE)

    def _seconds_left(self, now: float) -> float:
        """The remaining work shared among the cores, or the longest job if that takes longer."""
        pace = self._pace()
        # Each entry is the seconds that one job still needs, and the cores that such jobs would fill.
        needs = [(kind.expected(pace), kind.waiting * kind.threads) for kind in self.kinds.values() if kind.waiting]
        for job, start in self.running.items():
            kind = self.kind_of[job]
            needs.append((still_needs(kind.expected(pace), so_far=now - start), kind.threads))
        shared = sum(seconds * cores for seconds, cores in needs) / self.cores
        longest = max((seconds for seconds, _ in needs), default=0.0)
        return max(shared, longest)
