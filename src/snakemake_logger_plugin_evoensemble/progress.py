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
OVERRUN = 0.25
"""A running job is taken to need at least this share of its time so far again, or what is left of its estimate."""


class Status(NamedTuple):
    share: float
    """Of the whole run's time. It never falls."""
    elapsed: float
    left: float
    finished: int
    jobs: int


@dataclass
class Kind:
    """Jobs that differ only in their seed, and so take about equally long."""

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
        A cluster may turn out to give more.
    clock : callable
        Gives the time in seconds.
    """

    def __init__(
        self, jobs: Mapping[int, tuple[str, float, int]], cores: int, clock: Callable[[], float] = time.monotonic
    ) -> None:
        self.kinds = {name: Kind(seconds, threads) for name, seconds, threads in jobs.values()}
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
        self.lock = threading.Lock()

    def start(self, job: int) -> None:
        with self.lock:
            if job in self.kind_of and job not in self.running:
                self.running[job] = self.clock()
                self.kind_of[job].waiting -= 1

    def finish(self, job: int) -> None:
        with self.lock:
            if job in self.running:
                self.kind_of[job].took += self.clock() - self.running.pop(job)
                self.kind_of[job].finished += 1

    def fail(self, job: int) -> None:
        """The job waits again, since it may be retried."""
        with self.lock:
            if self.running.pop(job, None) is not None:
                self.kind_of[job].waiting += 1

    def status(self) -> Status:
        """How far the run has come."""
        with self.lock:
            now = self.clock()
            self.cores = max(self.cores, sum(self.kind_of[job].threads for job in self.running))
            elapsed = now - self.began
            left = self._seconds_left(now)
            self.share = max(self.share, elapsed / (elapsed + left) if left else 1.0)
            finished = sum(kind.finished for kind in self.kinds.values())
            return Status(share=self.share, elapsed=elapsed, left=left, finished=finished, jobs=len(self.kind_of))

    def _pace(self) -> float:
        """What the finished jobs took, over their estimates."""
        took = sum(kind.took for kind in self.kinds.values())
        estimated = sum(kind.finished * kind.seconds for kind in self.kinds.values())
        return (self.trust + took) / (self.trust + estimated)

    def _seconds_left(self, now: float) -> float:
        """The remaining work shared among the cores, or the longest job if that takes longer."""
        pace = self._pace()
        # Each entry is the seconds that one job still needs, and the cores that such jobs would fill.
        needs = [(kind.expected(pace), kind.waiting * kind.threads) for kind in self.kinds.values() if kind.waiting]
        for job, start in self.running.items():
            kind = self.kind_of[job]
            so_far = now - start
            needs.append((max(kind.expected(pace) - so_far, OVERRUN * so_far), kind.threads))
        shared = sum(seconds * cores for seconds, cores in needs) / self.cores
        longest = max((seconds for seconds, _ in needs), default=0.0)
        return max(shared, longest)
