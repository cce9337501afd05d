"""A fork of the warm process. It takes job after job, because a new fork costs as much as a short job does."""

import os
import socket
import sys
import threading
import traceback
from contextlib import suppress

from evoensemble.pipeline.launcher import SIGNAL, STANDARD_STREAMS, read_options
from evoensemble.pipeline.runner import run_job
from evoensemble.pipeline.schedule import RUN_VARIABLE
from evoensemble.storage.job import peak_megabytes

MOST_GROWTH_MEGABYTES = 200


def take_jobs(channel: socket.socket) -> None:
    """Run the jobs that the server sends, until one may have left something behind that would affect the next."""
    known_modules = {*sys.modules, *sys.stdlib_module_names}
    most_megabytes = peak_megabytes() + MOST_GROWTH_MEGABYTES
    while descriptors := _receive_descriptors(channel, 1):
        with socket.socket(fileno=descriptors[0]) as connection:
            arguments = _accept_job(connection)
            status = _run_while_connected(arguments, connection)

            (threads,) = read_options(arguments)["threads"]
            has_new_package = any(name.partition(".")[0] not in known_modules for name in list(sys.modules))
            if status != 0 or int(threads) > 1 or peak_megabytes() > most_megabytes or has_new_package:
                channel.close()
                connection.sendall(bytes([status]))
                return
            channel.sendall(SIGNAL)  # first, so that the job which follows this one finds the worker free
            connection.sendall(bytes([status]))


def _receive_descriptors(sender: socket.socket, count: int) -> list[int]:
    _, descriptors, _, _ = socket.recv_fds(sender, len(SIGNAL), count)
    return descriptors


def _accept_job(connection: socket.socket) -> list[str]:
    """Take over the launcher's output, and return its arguments."""
    descriptors = _receive_descriptors(connection, len(STANDARD_STREAMS))
    for descriptor, standard in zip(descriptors, STANDARD_STREAMS, strict=True):
        os.dup2(descriptor, standard)
        os.close(descriptor)
    with connection.makefile(encoding="utf-8") as request:
        run_folder, *arguments = request.readline().rstrip("\n").split("\t")
    os.environ[RUN_VARIABLE] = run_folder
    connection.sendall(SIGNAL)
    return arguments


def _run_while_connected(arguments: list[str], connection: socket.socket) -> int:
    """Returns the job's exit status. Snakemake cancels a job by killing its launcher, and then this process ends."""
    finished = threading.Event()

    def end_with_launcher(watched: socket.socket) -> None:
        with watched, suppress(OSError):
            watched.recv(1)
        if not finished.is_set():
            os._exit(1)

    threading.Thread(target=end_with_launcher, args=(connection.dup(),), daemon=True).start()
    try:
        status = run_job(arguments)
    except BaseException:
        traceback.print_exc()
        status = 1
    sys.stdout.flush()
    sys.stderr.flush()
    finished.set()
    return status
