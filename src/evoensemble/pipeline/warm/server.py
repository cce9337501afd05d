"""The process that `warm.py` asks. It loads the libraries once, and forks workers that take one job after another."""

import atexit
import gc
import importlib
import os
import select
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

from evoensemble.pipeline.warm import ONE_THREAD, VARIABLE
from evoensemble.utils.catalogue import ALGORITHMS, HEURISTICS, METRICS

STAGES = ("prepare", "evolve", "ensemble", "survey", "baseline", "aggregate", "tables", "figures")
PRELOADED = (
    *("pipeline.warm_worker", *(f"pipeline.stages.{name}" for name in STAGES)),
    *(f"pipeline.tables.{name}" for name in ("prepare", "ensemble", "survey", "learners")),
    "tasks.tables.training",
    *("members.sklearn.baselines", "tasks.control.combining", "tasks.control.training"),
    *("search.neat.search", "search.team_evolution", "search.mlp"),
)
KEEP_MEMORY = {"MALLOC_MMAP_THRESHOLD_": str(32 << 20), "MALLOC_TRIM_THRESHOLD_": str(128 << 20)}
"""For glibc, which would otherwise hand back large arrays' memory, and take it again a page at a time."""


def start() -> str:
    """Its address, or none where there can be no such process. It ends when this one does, by whatever means."""
    if os.environ.get(VARIABLE) == "" or sys.platform != "linux":  # elsewhere, libraries may not survive a fork
        return ""
    address = Path(tempfile.mkdtemp(prefix="evoensemble-"), "socket")
    atexit.register(shutil.rmtree, address.parent, ignore_errors=True)
    with socket.socket(socket.AF_UNIX) as listener:
        try:
            listener.bind(str(address))
        except OSError:
            return ""
        listener.listen(1024)
        lifeline, _held_until_exit = os.pipe()
        server = subprocess.Popen(
            [sys.executable, "-m", __name__, str(listener.fileno())],
            stdin=lifeline,
            stdout=subprocess.DEVNULL,
            pass_fds=[listener.fileno()],
            env=KEEP_MEMORY | os.environ | dict.fromkeys(ONE_THREAD, "1"),
        )
    atexit.register(server.kill)  # it may still be loading, for a run that had nothing to do
    return str(address)


def _load() -> None:
    gc.disable()  # nothing that is made here is garbage
    for name in PRELOADED:
        importlib.import_module(f"evoensemble.{name}")
    for path in (*ALGORITHMS.values(), *HEURISTICS.values(), *METRICS.values()):
        importlib.import_module(path.partition(":")[0])
    from evoensemble.utils.compiled import load_cached_kernels

    load_cached_kernels()
    gc.freeze()
    gc.enable()


def _new_worker(others: list[socket.socket]) -> socket.socket:
    """The channel on which it is handed jobs, and says when it is free again."""
    from evoensemble.pipeline.warm_worker import work

    ours, theirs = socket.socketpair()
    if os.fork() == 0:
        try:
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)
            for other in (ours, *others):
                other.close()
            work(theirs)
        finally:
            os._exit(0)
    theirs.close()
    return ours


def serve(listener: socket.socket) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    _load()
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # finished workers need no waiting for
    is_free: dict[socket.socket, bool] = {}
    while sys.stdin not in (ready := select.select([listener, sys.stdin, *is_free], [], [])[0]):
        for channel in [channel for channel in is_free if channel in ready]:
            del is_free[channel]
            with suppress(OSError):
                if channel.recv(1):
                    is_free[channel] = True
        if listener in ready:
            channel = next(filter(is_free.get, is_free), None) or _new_worker([listener, *is_free])
            is_free[channel] = False
            with listener.accept()[0] as link, suppress(OSError):  # if the worker has just died, the job starts afresh
                socket.send_fds(channel, [b"!"], [link.fileno()])


if __name__ == "__main__":
    serve(socket.socket(fileno=int(sys.argv[1])))
