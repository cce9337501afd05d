"""How much of a run on a cluster is left.

Snakemake counts a job as running from when it is submitted until a poll finds it finished. That span holds the wait in
the queue, the wait for the poll and, in a group, every other job of the group: for a short job, thousands of times its
work. So the pace is learned only from what Slurm says that each *submission*, a job or a group, has run for.

The time left comes from playing the remaining submissions through, in the order of their dependencies. A wait for the
run's own submissions is part of that. A wait for other users' cannot be foreseen, and is left out.
"""

import heapq
import math
import statistics
import time
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from graphlib import TopologicalSorter
from typing import Any

from snakemake_logger_plugin_evoensemble.progress import ESTIMATE_WEIGHT, SLOWEST_PACE, Progress, still_needs

SUBMISSION_START_SECONDS = 4.0
"""What it takes to start Snakemake on a node, until that has been measured."""
JOB_START_SECONDS = 3.0
"""Each job imports its libraries afresh."""
SHORT_SECONDS = 10.0
"""A submission with less work than this measures the time to start, and not the pace."""
POLL_SECONDS = 40.0
"""The time between polls, unless a shorter one is seen."""
NEVER = math.inf
"""When a submission ends that has failed for good, or that needs one which has."""


@dataclass
class Submission:
    """A job, or a group of them, and what is known of it so far."""

    jobs: list[int]
    after: set[str]
    """The names of those that must finish first."""
    is_local: bool
    kind: str
    """That of its longest job."""
    work: float
    """Its estimated seconds."""
    polls_in_queue: int = 0
    """How many polls in a row have found it waiting."""
    seconds: float | None = None
    """How long its present attempt had run at the last poll. None if it had not started."""
    earlier_seconds: float = 0.0
    """What interrupted attempts ran for. Checkpoints and a group's finished results carry their work over."""

    def interrupt(self) -> None:
        self.earlier_seconds += self.seconds or 0.0
        self.seconds = None


class ClusterProgress(Progress):
    """Follows a run's submissions.

    Parameters
    ----------
    jobs : mapping
        Each job's kind, estimated seconds and threads.
    submissions : mapping
        By name, each one's `jobs`, the names that it comes `after`, and whether it `is_local` to the login node.
    group_cores : int
        The cores that a group's jobs share.
    slots : int
        The most submissions at once.
    clock : callable
        Gives the time in seconds.
    """

    def __init__(
        self,
        jobs: Mapping[int, tuple[str, float, int]],
        submissions: Mapping[str, Mapping[str, Any]],
        group_cores: int,
        slots: int,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        super().__init__(jobs, cores=1, clock=clock)
        order = TopologicalSorter({name: layout["after"] for name, layout in submissions.items()}).static_order()
        self.submissions = {name: self._estimate(**submissions[name], cores=group_cores) for name in order}
        self.slots = slots
        self.most_running = 0
        self.is_crowded = False
        """Whether the cluster runs some of the run's submissions, and has no room for others."""
        self.last_poll: float | None = None
        self.poll_seconds = POLL_SECONDS

    def observe(self, queue: Mapping[str, tuple[bool, float | None]]) -> None:
        """Take in a poll. By name, it says whether each submission is waiting, and for how long it has run."""
        with self.lock:
            now = self.clock()
            if self.last_poll is not None:
                self.poll_seconds = min(self.poll_seconds, now - self.last_poll)
            self.last_poll = now

            polled = {name: self.submissions[name] for name in queue if name in self.submissions}
            for name, submission in polled.items():
                is_waiting, seconds = queue[name]
                if is_waiting:
                    submission.interrupt()  # if it had started, it has been requeued
                    submission.polls_in_queue += 1
                else:
                    submission.seconds = seconds
                    submission.polls_in_queue = 0

            running = sum(not submission.polls_in_queue for submission in polled.values())
            self.most_running = max(self.most_running, running)
            # One poll may catch a submission just before the scheduler does.
            self.is_crowded = running > 0 and any(submission.polls_in_queue > 1 for submission in polled.values())

    def retry(self, name: str) -> None:
        super().retry(name)
        with self.lock:
            if submission := self.submissions.get(name):
                submission.interrupt()

    def _estimate(self, jobs: list[int], after: set[str], is_local: bool, cores: int) -> Submission:
        """A submission's work is its longest job, or all its jobs shared among its cores."""
        kinds = [self.kind_of[job] for job in jobs]
        longest = max(kinds, key=lambda kind: kind.seconds)
        start = 0.0 if is_local else JOB_START_SECONDS
        shared = sum((start + kind.seconds) * min(kind.threads, cores) for kind in kinds) / cores
        return Submission(jobs, after, is_local, kind=longest.name, work=max(start + longest.seconds, shared))

    def _jobs_named(self, name: str) -> list[int]:
        return self.submissions[name].jobs if name in self.submissions else []

    def _count_queued(self) -> int:
        waiting = [submission for submission in self.submissions.values() if submission.polls_in_queue]
        return sum(submission.jobs[0] in self.running for submission in waiting)

    def _expected_seconds(self) -> dict[str, float]:
        """How long each submission runs for in all, going by those that finished at their first attempt."""
        starts = [SUBMISSION_START_SECONDS]
        measured = []
        for submission in self.submissions.values():
            if submission.jobs[0] not in self.finished or submission.seconds is None or submission.earlier_seconds:
                continue
            if submission.work < SHORT_SECONDS:
                starts.append(max(submission.seconds - submission.work, 0.0))
            else:
                measured.append((submission, submission.seconds))
        start = statistics.median_low(starts)

        took: defaultdict[str, float] = defaultdict(float)
        estimated: defaultdict[str, float] = defaultdict(float)
        for submission, seconds in measured:
            took[submission.kind] += max(seconds - start, 0.0)
            estimated[submission.kind] += submission.work
        pace = min((self.trust + sum(took.values())) / (self.trust + sum(estimated.values())), SLOWEST_PACE)

        expected = {}
        for name, submission in self.submissions.items():
            weight = ESTIMATE_WEIGHT * submission.work
            if submission.is_local:
                expected[name] = submission.work
            else:
                own_pace = (took[submission.kind] + weight * pace) / (estimated[submission.kind] + weight)
                expected[name] = start + own_pace * submission.work
        return expected

    def _still_needs(self, submission: Submission, expected: float, now: float) -> float:
        """The seconds that an unfinished submission has yet to run."""
        expected = max(expected - submission.earlier_seconds, SUBMISSION_START_SECONDS)
        if submission.seconds is None or self.last_poll is None:
            return expected
        # Only the time until the poll can be an overrun: it may have finished since.
        left_at_poll = still_needs(expected, so_far=submission.seconds)
        return max(left_at_poll - (now - self.last_poll), 0.0)

    def _seconds_left(self, now: float) -> float:
        """When the last submission would end, if each took the first free slot (list scheduling)."""
        expected = self._expected_seconds()
        slots = min(self.slots, self.most_running) if self.is_crowded else self.slots
        free_at = [0.0] * min(slots, len(self.submissions))
        ends: dict[str, float] = {}

        # Those that have started hold their slots already. The sort is stable, so dependencies still come first.
        for name, submission in sorted(self.submissions.items(), key=lambda item: item[1].seconds is None):
            job = submission.jobs[0]
            if job in self.finished:
                continue
            ready = max((ends.get(other, 0.0) for other in submission.after), default=0.0)
            if job in self.failed or ready == NEVER:
                ends[name] = NEVER
            elif submission.is_local:
                ends[name] = ready + expected[name]
            else:
                end = max(ready, free_at[0]) + self._still_needs(submission, expected[name], now)
                heapq.heapreplace(free_at, end)
                # Snakemake sees the end at its next poll.
                ends[name] = max(end + self.poll_seconds / 2, ready + self.poll_seconds)
        return max((end for end in ends.values() if end != NEVER), default=0.0)
