"""The warm process. It loads the libraries once, and forks workers that take one job after another."""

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
from functools import cache
from pathlib import Path

from evoensemble.pipeline.digests import module_of
from evoensemble.pipeline.launcher import ONE_THREAD, SIGNAL, SOCKET_VARIABLE
from evoensemble.pipeline.warm.worker import take_jobs
from evoensemble.utils.catalogue import ALGORITHMS, HEURISTICS, METRICS

PRELOADED = (
    "pipeline.stages.prepare",
    "pipeline.stages.evolve",
    "pipeline.stages.ensemble",
    "pipeline.stages.survey",
    "pipeline.stages.baseline",
    "pipeline.stages.aggregate",
    "pipeline.stages.tables",
    "pipeline.stages.figures",
    "pipeline.tables.prepare",
    "pipeline.tables.ensemble",
    "pipeline.tables.survey",
    "pipeline.tables.learners",
    "pipeline.control.prepare",
    "pipeline.control.outcomes",
    "members.sklearn.baselines",
    "tasks.tables.training",
    "tasks.control.training",
    "search.neat.search",
    "search.team_evolution",
    "search.mlp",
)
KEEP_MEMORY = {
    "MALLOC_MMAP_THRESHOLD_": str(32 * 2**20),
    "MALLOC_TRIM_THRESHOLD_": str(128 * 2**20),
}
"""For glibc, which would otherwise hand back large arrays' memory, and take it again a page at a time."""
MOST_WAITING_JOBS = 1024


@cache
def start() -> str:
    """Start the warm process, which ends when this one does, by whatever means.

    Returns
    -------
    str
        Its address, or an empty string where there can be no such process.
    """
    if os.environ.get(SOCKET_VARIABLE) == "" or sys.platform != "linux":  # elsewhere, libraries may not survive a fork
        return ""
    address = Path(tempfile.mkdtemp(prefix="evoensemble-"), "socket")
    atexit.register(shutil.rmtree, address.parent, ignore_errors=True)
    with socket.socket(socket.AF_UNIX) as listener:
        try:
            listener.bind(str(address))
        except OSError:
            return ""
        listener.listen(MOST_WAITING_JOBS)
        # The writing end is never closed, so the server's standard input ends just when this process does.
        reading_end, _writing_end = os.pipe()
        server = subprocess.Popen(
            [sys.executable, "-m", __name__, str(listener.fileno())],
            stdin=reading_end,
            stdout=subprocess.DEVNULL,
            pass_fds=[listener.fileno()],
            env=KEEP_MEMORY | os.environ | dict.fromkeys(ONE_THREAD, "1"),
        )
    atexit.register(server.kill)  # it may still be loading, for a run that had nothing to do
    return str(address)


def serve(listener: socket.socket) -> None:
    """Pass each launcher's connection to a free worker, until standard input ends."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    _preload()
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # finished workers need no waiting for
    is_free: dict[socket.socket, bool] = {}  # by each worker's channel
    while True:
        ready, _, _ = select.select([listener, sys.stdin, *is_free], [], [])
        if sys.stdin in ready:
            return
        for channel in [channel for channel in is_free if channel in ready]:
            del is_free[channel]
            with suppress(OSError):
                if channel.recv(1):  # otherwise the worker has ended
                    is_free[channel] = True
        if listener in ready:
            free = [channel for channel in is_free if is_free[channel]]
            channel = free[0] if free else _fork_worker(inherited=[listener, *is_free])
            is_free[channel] = False
            connection, _ = listener.accept()
            with connection, suppress(OSError):  # if the worker has just died, the job starts afresh
                socket.send_fds(channel, [SIGNAL], [connection.fileno()])


def _preload() -> None:
    gc.disable()  # nothing that is made here is garbage
    for name in PRELOADED:
        importlib.import_module(f"evoensemble.{name}")
    for path in (*ALGORITHMS.values(), *HEURISTICS.values(), *METRICS.values()):
        importlib.import_module(module_of(path))
    from evoensemble.utils.compiled import load_cached_kernels  # not at the top: Snakemake imports this module

    load_cached_kernels()
    gc.freeze()  # a worker's collections would otherwise walk, and so copy, all of this
    gc.enable()


def _fork_worker(inherited: list[socket.socket]) -> socket.socket:
    """Returns the channel on which the new worker is handed jobs, and says when it is free again."""
    server_end, worker_end = socket.socketpair()
    if os.fork() == 0:
        try:
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)
            for other in (server_end, *inherited):
                other.close()
            take_jobs(worker_end)
        finally:
            os._exit(0)
    worker_end.close()
    return server_end


if __name__ == "__main__":
    serve(socket.socket(fileno=int(sys.argv[1])))
