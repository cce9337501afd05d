"""What every benchmark shares: how time and memory are taken, and how a result is reported."""

import multiprocessing
import re
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple


@dataclass(frozen=True)
class Ratio:
    """How many times as fast we are as a peer of the same run. A module's `measure()` yields these, and remarks."""

    work: str
    beside: str
    ours: float
    peer: float
    target: float | None = None
    unit: str = "s"

    def __str__(self) -> str:
        ratio = self.peer / self.ours
        line = f"{self._amounts()}, {_rounded(ratio)}×"
        return line if self.target is None else f"{line} (target {self.target:g}×: {_verdict(ratio >= self.target)})"

    def _amounts(self) -> str:
        return f"{self.work}, beside {self.beside}: {_rounded(self.ours)} against {_rounded(self.peer)} {self.unit}"


class Multiple(Ratio):
    """The other way round: how many times as much we take as the peer. Its `target` is an upper limit."""

    def __str__(self) -> str:
        multiple = self.ours / self.peer
        line = f"{self._amounts()}, {_rounded(multiple)} times as much"
        if self.target is None:
            return line
        return f"{line} (target at most {self.target:g}: {_verdict(multiple <= self.target)})"


def _rounded(number: float) -> str:
    """To three digits, with no exponent."""
    return f"{float(f'{number:.3g}'):g}"


def _verdict(is_met: bool) -> str:
    return "met" if is_met else "MISSED"


def seconds(work: Callable[[], object], repeats: int = 3, clock: Callable[[], float] = time.process_time) -> float:
    """The least CPU time of a few runs, which other processes on the machine disturb far less than wall time."""
    times = []
    for _ in range(repeats):
        start = clock()
        work()
        times.append(clock() - start)
    return min(times)


def in_turns(*works: Callable[[], object], repeats: int = 3) -> list[float]:
    """As `seconds`, for several works. They take turns, since a shared machine's speed drifts."""
    rounds = [[seconds(work, repeats=1) for work in works] for _ in range(repeats)]
    return [min(times) for times in zip(*rounds, strict=True)]


class Cost(NamedTuple):
    """Of some work in a process of its own."""

    seconds: float
    megabytes: float
    """The peak of the whole process."""


def cost(work: Callable[[], object], warm_up: Callable[[], object] | None = None) -> Cost:
    """Both functions must be picklable. It needs Linux."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(_cost_here, work, warm_up).result()


def _cost_here(work: Callable[[], object], warm_up: Callable[[], object] | None) -> Cost:
    if warm_up:
        warm_up()
    spent = seconds(work, repeats=1)
    (kilobytes,) = re.findall(r"VmHWM:\s+(\d+)", Path("/proc/self/status").read_text())
    return Cost(spent, int(kilobytes) / 1e3)
