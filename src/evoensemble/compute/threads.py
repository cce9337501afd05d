"""Work shared among threads in such a way that the result does not depend on their number."""

import math
import os
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from itertools import pairwise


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
