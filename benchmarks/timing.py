"""What every benchmark shares: how time is taken, and how a result is reported."""

import time
from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Ratio:
    """`peer / ours`, with both measured in this run. A module's `measure()` yields these, and remarks."""

    work: str
    beside: str
    ours: float
    peer: float
    target: float | None = None
    unit: str = "s"

    def __str__(self) -> str:
        ratio = self.peer / self.ours
        verdict = (
            "" if self.target is None else f" (target {self.target:g}×: {'met' if ratio >= self.target else 'MISSED'})"
        )
        times = f"{self.ours:.3g} against {self.peer:.3g} {self.unit}"
        return f"{self.work}, beside {self.beside}: {times}, {float(f'{ratio:.3g}'):g}×{verdict}"


def seconds(work: Callable[[], object], repeats: int = 3, clock: Callable[[], float] = time.process_time) -> float:
    """The least CPU time of a few runs, which other processes on the machine disturb far less than wall time."""
    times = []
    for _ in range(repeats):
        start = clock()
        work()
        times.append(clock() - start)
    return min(times)
