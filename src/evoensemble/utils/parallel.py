"""Work shared among threads in such a way that the result does not depend on their number."""

import math
import os
import threading
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from functools import cache, partial
from itertools import pairwise
from multiprocessing import parent_process
from typing import Any, TypeVar

from evoensemble.utils.costs import CLOCK, pause_clock_for_imports

Piece = TypeVar("Piece")
Result = TypeVar("Result")


@cache
def _helpers(count: int, process: int) -> ThreadPoolExecutor:
    """One pool for each process, since threads do not survive a fork."""
    return ThreadPoolExecutor(count)


def share(work: Callable[[int, int], object], pieces: int, threads: int) -> None:
    """Call `work(first, last)` on ranges that cover `pieces`. It must keep each piece's result apart."""
    if min(threads, pieces) <= 1:
        work(0, pieces)
        return
    bounds = [0]
    while bounds[-1] < pieces:  # ever shorter ranges, so that no thread waits long for a slower one
        bounds.append(bounds[-1] + math.ceil((pieces - bounds[-1]) / (2 * threads)))
    waiting = deque(pairwise(bounds))

    def take_turns() -> None:
        while True:
            try:
                first, last = waiting.popleft()
            except IndexError:
                return
            work(first, last)

    futures = [_helpers(threads - 1, os.getpid()).submit(take_turns) for _ in range(min(threads, pieces) - 1)]
    try:
        take_turns()
    finally:
        waiting.clear()  # after an interrupt, the helpers start nothing more
    for future in futures:
        future.result()


def in_threads(work: Callable[[Piece], Result], pieces: Sequence[Piece], threads: int) -> list[Result]:
    """The result for each piece."""
    results: dict[int, Result] = {}
    share(lambda first, last: results.update({at: work(pieces[at]) for at in range(first, last)}), len(pieces), threads)
    return [results[at] for at in range(len(pieces))]


def in_processes(work: Callable[[Piece], Result], pieces: Sequence[Piece], count: int) -> list[Result]:
    """The result for each piece. This process takes the first, and the others' CPU time counts as its own."""
    futures = [_workers(count - 1, os.getpid()).submit(partial(_timed, work, piece)) for piece in pieces[1:]]
    results = [work(pieces[0])]
    for future in futures:
        result, seconds = future.result()
        results.append(result)
        CLOCK.borrowed += seconds
    return results


@cache
def _workers(count: int, process: int) -> ProcessPoolExecutor:
    return ProcessPoolExecutor(count, initializer=_follow_parent)


def _timed(work: Callable[[Any], Result], piece: Any) -> tuple[Result, float]:
    pause_clock_for_imports()
    CLOCK.restart()
    result = work(piece)
    return result, CLOCK.cpu_seconds()


def _follow_parent() -> None:
    """A job that is killed must leave no worker behind."""

    def watch() -> None:
        if parent := parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
