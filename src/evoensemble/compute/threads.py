"""Work shared among threads in such a way that the result does not depend on their number."""

import math
import os
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from itertools import pairwise
from typing import TypeVar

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
