"""Work shared among threads in such a way that the result does not depend on their number."""

import os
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
    parts = min(threads, pieces)
    if parts <= 1:
        work(0, pieces)
        return
    own, *others = pairwise(pieces * part // parts for part in range(parts + 1))
    futures = [_helpers(threads - 1, os.getpid()).submit(work, *bounds) for bounds in others]
    work(*own)
    for future in futures:
        future.result()
