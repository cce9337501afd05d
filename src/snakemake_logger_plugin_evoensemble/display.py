"""Progress on standard error: a bar on a terminal, and a line now and then elsewhere."""

import os
import sys
import threading
from datetime import timedelta

from snakemake_logger_plugin_evoensemble.progress import Progress, Status

PAUSE_SHARE = 0.25
"""Lines come ever more rarely: after this share of the time so far, within the next two bounds in seconds."""
FIRST_PAUSE = 15.0
LONGEST_PAUSE = 600.0
REDRAW_SECONDS = 0.5
BAR_WIDTH = 24


def describe(status: Status) -> str:
    """The progress as one line."""
    elapsed = timedelta(seconds=round(status.elapsed))
    left = timedelta(seconds=round(status.left))
    return f"{int(100 * status.share):3d}%  {status.finished} of {status.jobs} jobs in {elapsed}, about {left} left"


class Display:
    """Messages alone. Its subclasses add the progress."""

    def __init__(self, progress: Progress) -> None:
        self.progress = progress
        self.closed = threading.Event()
        self.ticker = threading.Thread(target=self._show_until_closed, daemon=True)
        self.ticker.start()

    def _show_until_closed(self) -> None:
        """Runs in a thread of its own."""

    def say(self, text: str) -> None:
        sys.stderr.write(f"{text}\n")

    def close(self) -> None:
        self.closed.set()
        self.ticker.join()


class Lines(Display):
    """For a log file or a pipe."""

    def _show_until_closed(self) -> None:
        pause = FIRST_PAUSE
        while not self.closed.wait(pause):
            status = self.progress.status()
            self.say(describe(status))
            pause = min(max(FIRST_PAUSE, PAUSE_SHARE * status.elapsed), LONGEST_PAUSE)


class Bar(Display):
    """For a terminal."""

    def __init__(self, progress: Progress, is_plain: bool) -> None:
        import rich.console  # not at the top: every workflow imports this module
        import rich.progress

        console = rich.console.Console(stderr=True, no_color=is_plain or None)
        columns = rich.progress.BarColumn(BAR_WIDTH), "{task.description}"
        self.bar = rich.progress.Progress(
            *columns, console=console, auto_refresh=False, transient=True, redirect_stdout=False
        )
        self.bar.start()
        console.show_cursor()  # or a run that is killed leaves the terminal without one
        super().__init__(progress)

    def _show_until_closed(self) -> None:
        task = self.bar.add_task("", total=1)
        while not self.closed.wait(REDRAW_SECONDS):
            status = self.progress.status()
            self.bar.update(task, completed=status.share, description=describe(status), refresh=True)

    def say(self, text: str) -> None:
        self.bar.console.out(text, highlight=False)

    def close(self) -> None:
        super().close()
        self.bar.stop()


def open_display(progress: Progress, is_silent: bool, is_plain: bool) -> Display:
    """Start the display that suits standard error. A plain one has no colours."""
    if is_silent:
        return Display(progress)
    is_terminal = sys.stderr.isatty() and os.environ.get("TERM") != "dumb"
    return Bar(progress, is_plain) if is_terminal else Lines(progress)
