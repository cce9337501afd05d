"""Work that holds Python's lock, shared among processes."""

import os
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from multiprocessing import parent_process
from typing import Any, TypeVar

from evoensemble.core.costs import CLOCK

Piece = TypeVar("Piece")
Result = TypeVar("Result")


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
    start = time.process_time()
    return work(piece), time.process_time() - start


def _follow_parent() -> None:
    """A job that is killed must leave no worker behind."""

    def watch() -> None:
        if parent := parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
