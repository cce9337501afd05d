"""A fork of the warm process. It takes job after job, because a new fork costs as much as a short job does."""

import os
import socket
import sys
import threading
import traceback
from contextlib import suppress

from evoensemble.pipeline.runner import main
from evoensemble.pipeline.schedule import VARIABLE
from evoensemble.storage.job import peak_megabytes

MOST_GROWTH_MEGABYTES = 200


def work(channel: socket.socket) -> None:
    """Until a job may have left something behind: it failed, had threads, grew large, or loaded anyone else's code."""
    known, megabytes = {*sys.modules, *sys.stdlib_module_names}, peak_megabytes()
    while descriptors := socket.recv_fds(channel, 1, 1)[1]:
        with socket.socket(fileno=descriptors[0]) as link:
            status, threads = _run_job(link)
            is_spent = bool(status) or threads > 1 or peak_megabytes() > megabytes + MOST_GROWTH_MEGABYTES
            if is_spent or any(name.partition(".")[0] not in known for name in list(sys.modules)):
                channel.close()
                link.sendall(bytes([status]))
                return
            channel.sendall(b"!")  # first, so that the job which follows this one finds it free
            link.sendall(bytes([status]))


def _run_job(link: socket.socket) -> tuple[int, int]:
    """Its exit status, and its threads."""
    for descriptor, standard in zip(socket.recv_fds(link, 1, 2)[1], (1, 2), strict=True):
        os.dup2(descriptor, standard)
        os.close(descriptor)
    with link.makefile(encoding="utf-8") as request:
        os.environ[VARIABLE], *arguments = request.readline().rstrip("\n").split("\t")
    link.sendall(b"!")
    finished = threading.Event()
    threading.Thread(target=_end_with_the_client, args=(link.dup(), finished), daemon=True).start()
    try:
        status = main(arguments)
    except BaseException:
        traceback.print_exc()
        status = 1
    sys.stdout.flush()
    sys.stderr.flush()
    finished.set()
    return status, int(arguments[1])


def _end_with_the_client(link: socket.socket, finished: threading.Event) -> None:
    with link, suppress(OSError):
        link.recv(1)
    if not finished.is_set():
        os._exit(1)
