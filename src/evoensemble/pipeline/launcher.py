"""The command of every rule: it hands its job to the warm process, or else becomes a fresh process that runs it.

Rules run this file as a script with `-S`, and it imports next to nothing: even Python's own start-up counts here.
Its arguments are those of `python -m evoensemble.pipeline`.
"""

import _socket
import os
import sys

SOCKET_VARIABLE = "EVOENSEMBLE_WARM"
"""Holds the server's address. A user sets it to nothing to turn the warm start off."""
CONDA_VARIABLE = "EVOENSEMBLE_CONDA"
"""Not empty where jobs run in a conda environment."""
LONGEST_WARM_MINUTES = 2
ONE_THREAD = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "NUMBA_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
)
"""Variables that are set to 1. Stages share out their threads themselves, in a way that leaves results unchanged."""
SIGNAL = b"!"
"""A message whose content does not matter."""
STANDARD_STREAMS = (1, 2)
"""The file descriptors of standard output and standard error, which the job takes over."""
DESCRIPTOR_BYTES = 4


def read_options(arguments: list[str]) -> dict[str, list[str]]:
    """The words after each `--option`. Importing argparse would take longer than all the rest of this script."""
    options = {"threads": ["1"], "minutes": ["1"], "inputs": []}
    words: list[str] = []
    for argument in arguments:
        if argument.startswith("--"):
            words = options[argument.removeprefix("--")] = []
        else:
            words.append(argument)
    return options


def write_to_log(arguments: list[str]) -> None:
    """Send all that this process and its job print to the job's log."""
    (path,) = read_options(arguments)["log"]
    with open(path, "wb") as log:  # noqa: PTH123, as pathlib is slow to import
        for stream in STANDARD_STREAMS:
            os.dup2(log.fileno(), stream)


def run_warm(arguments: list[str]) -> int | None:
    """Have the warm process run a job. Returns its exit status, or None if it has not been run."""
    (minutes,) = read_options(arguments)["minutes"]
    address = os.environ.get(SOCKET_VARIABLE)
    if not address or int(minutes) > LONGEST_WARM_MINUTES:
        return None

    connection = _socket.socket(_socket.AF_UNIX)
    descriptors = b"".join(number.to_bytes(DESCRIPTOR_BYTES, sys.byteorder) for number in STANDARD_STREAMS)
    request = "\t".join([os.environ["EVOENSEMBLE_RUN"], *arguments]) + "\n"
    try:
        connection.connect(address)
        connection.sendmsg([SIGNAL], [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, descriptors)])
        connection.sendall(request.encode())
        has_started = connection.recv(1)
    except OSError:
        return None
    if not has_started:
        return None

    if status := connection.recv(1):
        return status[0]
    print("The job was killed, perhaps for lack of memory.", file=sys.stderr, flush=True)
    return 1


if __name__ == "__main__":
    write_to_log(sys.argv[1:])
    exit_status = run_warm(sys.argv[1:])
    if exit_status is not None:
        os._exit(exit_status)
    command = [sys.executable, "-m", "evoensemble.pipeline", *sys.argv[1:]]
    environment = os.environ | dict.fromkeys(ONE_THREAD, "1")
    if environment.get(CONDA_VARIABLE):  # it gives the libraries, and the run gives the package that it digested
        environment["PYTHONPATH"] = f"{environment['EVOENSEMBLE_RUN']}/code"
    os.execve(sys.executable, command, environment)
