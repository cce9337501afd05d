"""The program: it runs a command, and words its errors, its warnings and its interruption.

Little is imported up here, so that Ctrl-C is in hand from the start.
"""

import os
import signal
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from evoensemble.cli.printing import with_options
from evoensemble.utils.errors import UserError
from evoensemble.utils.files import remove_unfinished

STDERR = 2
KILLED_BY_SIGNAL = 128
"""By the shells' custom, the exit code is this plus the signal's number."""


def main() -> None:
    """Run the command in `sys.argv`."""
    with _quiet_interruption(), _plain_warnings():
        from evoensemble.cli.commands import app

        try:
            app()
        except UserError as error:
            sys.exit(f"Error: {with_options(str(error))}")
        except BrokenPipeError:  # the reader has seen enough, as with `| head`
            os._exit(0)
        except OSError as error:
            sys.exit(f"Error: {error}. Check the path, and that the disk has room.")


@contextmanager
def _quiet_interruption() -> Iterator[None]:
    """Ctrl-C ends the process. As an exception, imports and compilers would print it, wrap it or swallow it."""

    def stop(*_: object) -> None:
        with suppress(OSError):
            remove_unfinished()
            if os.isatty(STDERR):
                os.write(STDERR, b"\n")  # so that the prompt does not follow a progress bar
        os._exit(KILLED_BY_SIGNAL + signal.SIGINT)

    before = signal.getsignal(signal.SIGINT)
    if before != signal.SIG_IGN:  # a background job is meant to ignore Ctrl-C
        signal.signal(signal.SIGINT, stop)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, before)


@contextmanager
def _plain_warnings() -> Iterator[None]:
    """Each warning is shown once, on one line, without a place in the source."""
    shown = set()

    def show(message: Warning | str, *_: object, **__: object) -> None:
        line = " ".join(str(message).split())
        if line not in shown:
            shown.add(line)
            print(f"Warning: {with_options(line)}", file=sys.stderr)

    with warnings.catch_warnings():
        warnings.showwarning = show
        yield
