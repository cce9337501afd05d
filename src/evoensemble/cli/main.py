"""The program: it runs a command, and words its errors, its warnings and its interruption.

Little is imported up here, so that Ctrl-C is in hand from the start.
"""

import os
import re
import signal
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from evoensemble.utils.errors import UserError
from evoensemble.utils.files import remove_unfinished

SHOW_CURSOR = b"\x1b[?25h\n"


def main() -> None:
    with _quiet_interruption(), _plain_warnings():
        from evoensemble.cli.commands import app

        try:
            app()
        except UserError as error:
            sys.exit(f"Error: {with_options(str(error))}")
        except BrokenPipeError:
            os._exit(0)
        except OSError as error:
            sys.exit(f"Error: {error}. Check the path, and that the disk has room.")


@contextmanager
def _quiet_interruption() -> Iterator[None]:
    """Ctrl-C ends the process. As an exception, imports and compilers would print it, wrap it or swallow it."""

    def stop(*_: object) -> None:
        with suppress(OSError):
            remove_unfinished()
            if os.isatty(2):
                os.write(2, SHOW_CURSOR)  # a progress bar hides it
        os._exit(128 + signal.SIGINT)

    before = signal.getsignal(signal.SIGINT)
    signal.signal(signal.SIGINT, before if before == signal.SIG_IGN else stop)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, before)


@contextmanager
def _plain_warnings() -> Iterator[None]:
    shown = set()

    def show(message: Warning | str, *_: object, **__: object) -> None:
        if (line := " ".join(str(message).split())) not in shown:
            shown.add(line)
            print(f"Warning: {with_options(line)}", file=sys.stderr)

    with warnings.catch_warnings():
        warnings.showwarning = show
        yield


def with_options(message: str) -> str:
    """A study's keys are options here."""
    from evoensemble.data.sources import Reading

    keys = "|".join([*vars(Reading()), "group", "time", "task", "threshold", "pos_label", "weight"])
    message = message.replace("`header` to true or false", "--header or --no-header")
    message = message.replace("`header` to false", "--no-header")
    return re.sub(f"`({keys})`", lambda found: "--" + found[1].replace("_", "-"), message)
