"""How much of a run is left: its jobs' estimates, corrected by how long those that have finished took."""

import threading
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

TRUST_SECONDS, TRUST_SHARE = 10.0, 0.02
"""The estimates count for as much as this many seconds of finished jobs, or this share of a long run."""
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
        return (self.took + pace * self.seconds / 2) / (self.finished + 1 / 2)  # the estimate counts as half a job


class Progress:
    def __init__(
        self, jobs: Mapping[int, tuple[str, float, int]], cores: int, clock: Callable[[], float] = time.monotonic
    ) -> None:
        """`jobs` gives each one's kind, seconds and threads. A cluster may turn out to give more than `cores`."""
        self.kinds = {name: Kind(seconds, threads) for name, seconds, threads in jobs.values()}
        self.kind_of = {job: self.kinds[name] for job, (name, _, _) in jobs.items()}
        for kind in self.kind_of.values():
            kind.waiting += 1
        self.cores, self.clock, self.began, self.share = cores, clock, clock(), 0.0
        self.trust = max(TRUST_SECONDS, TRUST_SHARE * sum(seconds for _, seconds, _ in jobs.values()))
        self.running: dict[int, float] = {}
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
        with self.lock:
            if self.running.pop(job, None) is not None:
                self.kind_of[job].waiting += 1

    def status(self) -> Status:
        with self.lock:
            now, kinds = self.clock(), self.kinds.values()
            estimated = sum(kind.finished * kind.seconds for kind in kinds)
            pace = (self.trust + sum(kind.took for kind in kinds)) / (self.trust + estimated)
            # Each entry is what one job still needs, and the cores that such jobs would fill.
            needs = [(kind.expected(pace), kind.waiting * kind.threads) for kind in kinds if kind.waiting]
            for job, start in self.running.items():
                kind = self.kind_of[job]
                needs.append((max(kind.expected(pace) - (now - start), OVERRUN * (now - start)), kind.threads))
            self.cores = max(self.cores, sum(self.kind_of[job].threads for job in self.running))
            shared = sum(seconds * cores for seconds, cores in needs) / self.cores
            left, elapsed = max([shared, *(seconds for seconds, _ in needs)]), now - self.began
            self.share = max(self.share, elapsed / (elapsed + left) if left else 1.0)
            return Status(self.share, elapsed, left, sum(kind.finished for kind in kinds), len(self.kind_of))
