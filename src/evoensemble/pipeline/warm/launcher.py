"""Short jobs run in forks of one process that has its libraries loaded, since importing them takes longer than the job.

The process lives as long as one local run, and listens on a socket in a folder that only its user can open. Jobs that
are long, retried or on a cluster start afresh, and so does any job that cannot reach it.

Rules run this file as a script with `-S`, and it imports next to nothing: even Python's own start-up counts here.
"""

import _socket
import os
import sys

VARIABLE = "EVOENSEMBLE_WARM"
SHORT_MINUTES = 2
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
    if not os.environ.get(VARIABLE) or int(arguments[2]) > SHORT_MINUTES:
        return None
    link = _socket.socket(_socket.AF_UNIX)
    output_and_error = b"".join(descriptor.to_bytes(4, sys.byteorder) for descriptor in (1, 2))
    try:
        link.connect(os.environ[VARIABLE])
        link.sendmsg([b"!"], [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, output_and_error)])
        link.sendall("\t".join([os.environ["EVOENSEMBLE_RUN"], *arguments]).encode() + b"\n")
        if not link.recv(1):
            return None
    except OSError:
        return None
    if status := link.recv(1):
        return status[0]
    print("The job was killed, perhaps for lack of memory.", file=sys.stderr, flush=True)
    return 1


if __name__ == "__main__":
    if (exit_status := ask_warm_process(sys.argv[1:])) is not None:
        os._exit(exit_status)
    command = [sys.executable, "-m", "evoensemble.pipeline", *sys.argv[1:]]
    os.execve(sys.executable, command, os.environ | dict.fromkeys(ONE_THREAD, "1"))
