"""Work shared among threads or processes in such a way that the result does not depend on their number."""

import math
import os
import threading
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from functools import cache
from multiprocessing import parent_process
from typing import TypeVar

from evoensemble.utils.costs import CLOCK, pause_clock_for_imports

Piece = TypeVar("Piece")
Result = TypeVar("Result")


def share(work: Callable[[int, int], object], pieces: int, threads: int) -> None:
    """Share numbered pieces of work among threads, of which the caller's is one.

    Parameters
    ----------
    work : callable
        `work(first, last)` does the pieces in `range(first, last)`. It must keep each piece's result apart, since the
        ranges depend on the number of threads.
    pieces : int
        How many there are.
    threads : int
        The most that work at once.
    """
    if min(threads, pieces) <= 1:
        work(0, pieces)
        return
    waiting = _shrinking_ranges(pieces, threads)

    def work_until_done() -> None:
        while True:
            try:
                first, last = waiting.popleft()
            except IndexError:
                return
            work(first, last)

    pool = _thread_pool(threads - 1, os.getpid())
    futures = [pool.submit(work_until_done) for _ in range(min(threads, pieces) - 1)]
    try:
        work_until_done()
    finally:
        waiting.clear()  # after an interrupt, the other threads start nothing more
    for future in futures:
        future.result()


def in_threads(work: Callable[[Piece], Result], pieces: Sequence[Piece], threads: int) -> list[Result]:
    """The result of `work` for each piece, in order."""
    results: dict[int, Result] = {}

    def work_on_range(first: int, last: int) -> None:
        for index in range(first, last):
            results[index] = work(pieces[index])

    share(work_on_range, len(pieces), threads)
    return [results[index] for index in range(len(pieces))]


def in_processes(work: Callable[[Piece], Result], pieces: Sequence[Piece], count: int) -> list[Result]:
    """The result of `work` for each piece, in order, for work that holds the GIL.

    This process is one of the `count`, and takes the first piece. The others' CPU time counts as its own.
    """
    futures = [_process_pool(count - 1, os.getpid()).submit(_timed, work, piece) for piece in pieces[1:]]
    results = [work(pieces[0])]
    for future in futures:
        result, seconds = future.result()
        results.append(result)
        CLOCK.borrowed += seconds
    return results


def end_processes() -> None:
    """Let the workers of `in_processes` end. New ones will know all that this process has defined since."""
    _process_pool.cache_clear()  # a pool shuts down once nothing refers to it


def _shrinking_ranges(pieces: int, threads: int) -> deque[tuple[int, int]]:
    """Each is half of a fair share of what is left, so that no thread waits long for a slower one at the end."""
    ranges: deque[tuple[int, int]] = deque()
    first = 0
    while first < pieces:
        last = first + math.ceil((pieces - first) / (2 * threads))
        ranges.append((first, last))
        first = last
    return ranges


@cache
def _thread_pool(count: int, process_id: int) -> ThreadPoolExecutor:
    """One for each process, since a pool does not survive a fork."""
    return ThreadPoolExecutor(count)


@cache
def _process_pool(count: int, process_id: int) -> ProcessPoolExecutor:
    return ProcessPoolExecutor(count, initializer=_start_worker)


def _start_worker() -> None:
    pause_clock_for_imports()
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    """A job that is killed must leave no worker behind."""
    if parent := parent_process():
        parent.join()
        os._exit(1)


def _timed(work: Callable[[Piece], Result], piece: Piece) -> tuple[Result, float]:
    CLOCK.restart()
    result = work(piece)
    return result, CLOCK.cpu_seconds()
