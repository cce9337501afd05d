"""The one progress bar: redrawn on a terminal, and written as a line now and then elsewhere.

Snakemake's logger and `evoensemble --help` load this module, so it imports nothing heavy.
"""

import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from datetime import timedelta
from threading import Event, Thread
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from rich.live import Live

SECONDS_BETWEEN_LINES = 10.0
REDRAWS_PER_SECOND = 4
BAR_WIDTH = 24


class Snapshot(NamedTuple):
    """How far some work has come."""

    share: float | None
    """From 0 to 1, or None while its length is unknown."""
    line: str


def clock_time(seconds: float) -> str:
    """Such as 0:01:05."""
    return str(timedelta(seconds=round(seconds)))


class ProgressBar:
    """Shows progress on standard error until it is closed.

    It goes by the clock, in a thread of its own, so that even a single long step is not silent.

    Parameters
    ----------
    snapshot : callable
        Gives the progress at the moment of the call.
    pause : callable
        Without a terminal, gives the seconds to wait for the next line.
    is_silent : bool
        Whether to show nothing but what `say` is given.
    is_plain : bool
        Whether to do without colours.
    """

    def __init__(
        self,
        snapshot: Callable[[], Snapshot],
        *,
        pause: Callable[[], float] = lambda: SECONDS_BETWEEN_LINES,
        is_silent: bool = False,
        is_plain: bool = False,
    ) -> None:
        self._closed = Event()
        self._live: Live | None = None
        self._writer: Thread | None = None
        if is_silent:
            return
        if _can_redraw():
            self._live = _start_drawing(snapshot, is_plain)
        else:
            self._writer = Thread(target=self._write_lines, args=[snapshot, pause], daemon=True)
            self._writer.start()

    def say(self, text: str) -> None:
        """Print a message above the bar."""
        if self._live:
            self._live.console.out(text, highlight=False)
        else:
            sys.stderr.write(f"{text}\n")

    def close(self) -> None:
        """Stop, and take the bar off the screen."""
        self._closed.set()
        if self._live:
            self._live.stop()
        if self._writer:
            self._writer.join()

    def _write_lines(self, snapshot: Callable[[], Snapshot], pause: Callable[[], float]) -> None:
        while not self._closed.wait(pause()):
            self.say(snapshot().line)


def _can_redraw() -> bool:
    is_terminal = sys.stderr.isatty() and os.environ.get("TERM") != "dumb"
    is_notebook = "ipykernel" in sys.modules
    return is_terminal or is_notebook


def _start_drawing(snapshot: Callable[[], Snapshot], is_plain: bool) -> "Live":
    from rich import progress_bar
    from rich.console import Console
    from rich.live import Live
    from rich.table import Table
    from rich.text import Text

    def draw() -> Table:
        share, line = snapshot()
        bar = progress_bar.ProgressBar(total=1, completed=share or 0, width=BAR_WIDTH, pulse=share is None)
        row = Table.grid(padding=(0, 1))
        row.add_row(bar, Text(line))
        return row

    # For None, rich follows the variable NO_COLOR.
    console = Console(stderr=True, soft_wrap=True, no_color=is_plain or None)
    live = Live(
        get_renderable=draw,
        console=console,
        refresh_per_second=REDRAWS_PER_SECOND,
        transient=True,
        redirect_stdout=False,
    )
    live.start(refresh=True)
    console.show_cursor()  # or a run that is killed leaves the terminal without one
    return live


class Stages:
    """The progress of work that passes through named stages. It serves as their callback `(done, total)`."""

    def __init__(self, name: str) -> None:
        self._started = time.monotonic()
        self._name = name
        self._share: float | None = None

    def begin(self, name: str) -> "Stages":
        """Move on to the next stage, and give its callback."""
        self._name = name
        self._share = None
        return self

    def __call__(self, done: int, total: int) -> None:
        self._share = done / total

    def snapshot(self) -> Snapshot:
        """Such as "[0:00:10] Fitting: 25%"."""
        share = self._share
        if share is None:
            return Snapshot(None, self.heading())
        if share == 1:  # the work that follows the last step is not counted
            return Snapshot(None, f"{self.heading()}: finishing")
        return Snapshot(share, f"{self.heading()}: {share:.0%}")

    def heading(self) -> str:
        """The time so far, and the current stage."""
        return f"[{clock_time(time.monotonic() - self._started)}] {self._name}"


@contextmanager
def show_stages(first_stage: str, *, is_silent: bool = False, says_done: bool = False) -> Iterator[Stages]:
    """Show a bar while the block runs. With `says_done`, a last line stays behind."""
    stages = Stages(first_stage)
    with closing(ProgressBar(stages.snapshot, is_silent=is_silent)):
        yield stages
    if says_done and not is_silent:
        print(f"{stages.heading()}: 100%", file=sys.stderr)
