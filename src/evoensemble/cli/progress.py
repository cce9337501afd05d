"""What a long command is doing: a bar on a terminal, and elsewhere a line now and then."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from threading import Event, Thread

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

SECONDS_BETWEEN_LINES = 10.0


class Status:
    """Call it with how much of the current stage is done, and how much there is."""

    def __init__(self, bar: Progress, stage: str) -> None:
        self._bar, self._task, self._start = bar, bar.add_task(stage, total=None), time.monotonic()
        self._stage, self._share = stage, ""

    def begin(self, stage: str) -> "Status":
        self._bar.remove_task(self._task)
        self._task, self._stage, self._share = self._bar.add_task(stage, total=None), stage, ""
        return self

    def __call__(self, done: int, total: int) -> None:
        self._bar.update(self._task, completed=done, total=total)
        self._share = f": {done / total:.0%}"
        if done == total:  # what follows the last step is not counted
            self.begin(self._stage.removesuffix(": finishing") + ": finishing")

    def repeat(self, until: Event) -> None:
        while not until.wait(SECONDS_BETWEEN_LINES):
            elapsed = timedelta(seconds=round(time.monotonic() - self._start))
            sys.stderr.write(f"[{elapsed}] {self._stage}{self._share}\n")


@contextmanager
def status(stage: str) -> Iterator[Status]:
    """Both go by the clock, so that even a single long step is not silent."""
    console, ended = Console(stderr=True, soft_wrap=True), Event()
    columns = TextColumn("{task.description}"), BarColumn(), TaskProgressColumn(), TimeElapsedColumn()
    bar = Progress(*columns, console=console, transient=True, redirect_stdout=False)
    shown = Status(bar, stage)
    if console.is_interactive:
        with bar:
            yield shown
        return
    (lines := Thread(target=shown.repeat, args=[ended], daemon=True)).start()
    try:
        yield shown
    finally:
        ended.set()
        lines.join()
