"""Short jobs fork from one process that has its libraries loaded, since importing them takes longer than the job.

The process lives as long as one local run, and listens on a socket in a folder that only its user can open. Jobs that
are long, retried or on a cluster start afresh, and so does any job that cannot reach it.
"""

import json
import os
import socket
import sys

VARIABLE = "EVOENSEMBLE_WARM"
SHORT_MINUTES = 1
ONE_THREAD = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "NUMBA_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
)
"""Stages share out their threads themselves, in a way that leaves results unchanged."""


def ask_warm_process(arguments: list[str]) -> int | None:
    """The job's exit status, or None if it has not been run."""
    os.environ.update(dict.fromkeys(ONE_THREAD, "1"))
    if not os.environ.get(VARIABLE) or int(arguments[2]) > SHORT_MINUTES:
        return None
    with socket.socket(socket.AF_UNIX) as link:
        try:
            link.connect(os.environ[VARIABLE])
            socket.send_fds(link, [b"!"], [sys.stdout.fileno(), sys.stderr.fileno()])
            link.sendall(json.dumps(arguments).encode() + b"\n")
            if not link.recv(1):
                return None
        except OSError:
            return None
        if status := link.recv(1):
            return status[0]
    print("The job was killed, perhaps for lack of memory.", file=sys.stderr)
    return 1
