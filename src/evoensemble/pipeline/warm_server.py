"""The process that `warm.py` asks."""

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
import threading
import traceback
from pathlib import Path

from evoensemble.pipeline.warm import ONE_THREAD, VARIABLE

STAGES = ("prepare", "evolve", "ensemble", "survey", "baseline", "tables", "figures")
PRELOADED = (
    *("pipeline.runner", *(f"pipeline.stages.{name}" for name in STAGES)),
    *(f"tasks.tables.{name}" for name in ("prepare", "training", "combining", "survey", "learners")),
    *("members.agents.baselines", "ensembling.algorithms.even", "tasks.control.combining", "tasks.control.training"),
    *("search.neat.search", "search.teams", "search.layers", "tasks.classification.metrics"),
)


def start() -> None:
    """Start it for this process's jobs. It ends when this process does, by whatever means."""
    if os.environ.get(VARIABLE) == "" or sys.platform != "linux":  # elsewhere, libraries may not survive a fork
        return
    address = Path(tempfile.mkdtemp(prefix="evoensemble-"), "socket")
    atexit.register(shutil.rmtree, address.parent, ignore_errors=True)
    with socket.socket(socket.AF_UNIX) as listener:
        try:
            listener.bind(str(address))
        except OSError:
            return
        listener.listen(1024)
        lifeline, _held_until_exit = os.pipe()
        command = [sys.executable, "-m", __name__, str(listener.fileno())]
        environment = os.environ | dict.fromkeys(ONE_THREAD, "1")
        subprocess.Popen(
            command, stdin=lifeline, stdout=subprocess.DEVNULL, pass_fds=[listener.fileno()], env=environment
        )
    os.environ[VARIABLE] = str(address)


def _load() -> None:
    from evoensemble.compute.compiled import load_cached_kernels

    for name in PRELOADED:
        importlib.import_module(f"evoensemble.{name}")
    load_cached_kernels()
    gc.freeze()


def _run_job(link: socket.socket) -> int:
    from evoensemble.pipeline.runner import main

    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    for descriptor, standard in zip(socket.recv_fds(link, 1, 2)[1], (1, 2), strict=True):
        os.dup2(descriptor, standard)
    arguments = link.makefile().readline().rstrip("\n").split("\t")
    link.sendall(b"!")

    def end_with_the_client() -> None:
        try:
            link.recv(1)
        finally:
            os._exit(1)

    threading.Thread(target=end_with_the_client, daemon=True).start()
    try:
        return main(arguments)
    except BaseException:
        traceback.print_exc()
        return 1
    finally:
        sys.stdout.flush()
        sys.stderr.flush()


def serve(listener: socket.socket) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    loaded = False
    while sys.stdin not in select.select([listener, sys.stdin], [], [])[0]:
        if not loaded:
            _load()
            signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # finished jobs need no waiting for
            loaded = True
        with listener.accept()[0] as link:
            if os.fork() == 0:
                try:
                    listener.close()
                    link.sendall(bytes([_run_job(link)]))
                finally:
                    os._exit(0)


if __name__ == "__main__":
    serve(socket.socket(fileno=int(sys.argv[1])))
