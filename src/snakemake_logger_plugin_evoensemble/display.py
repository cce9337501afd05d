"""Progress on standard error: a bar on a terminal, and a line now and then elsewhere."""

import os
import sys
import threading
from datetime import timedelta

from snakemake_logger_plugin_evoensemble.progress import Progress, Status

FIRST_PAUSE, LONGEST_PAUSE, PAUSE_SHARE = 15.0, 600.0, 0.25
"""Lines come ever more rarely: after this share of the time so far, within these bounds in seconds."""


def describe(status: Status) -> str:
    elapsed, left = (timedelta(seconds=round(seconds)) for seconds in (status.elapsed, status.left))
    return f"{int(100 * status.share):3d}%  {status.finished} of {status.jobs} jobs in {elapsed}, about {left} left"


class Display:
    """Messages alone. Its subclasses add the progress."""

    def __init__(self, progress: Progress) -> None:
        self.progress, self.closed = progress, threading.Event()
        self.ticker = threading.Thread(target=self._keep_up, daemon=True)
        self.ticker.start()

    def _keep_up(self) -> None:
        pass

    def say(self, text: str) -> None:
        sys.stderr.write(f"{text}\n")

    def close(self) -> None:
        self.closed.set()
        self.ticker.join()


class Lines(Display):
    def _keep_up(self) -> None:
        pause = FIRST_PAUSE
        while not self.closed.wait(pause):
            self.say(describe(status := self.progress.status()))
            pause = min(max(FIRST_PAUSE, PAUSE_SHARE * status.elapsed), LONGEST_PAUSE)


class Bar(Display):
    def __init__(self, progress: Progress, is_plain: bool) -> None:
        import rich.console
        import rich.progress

        console = rich.console.Console(stderr=True, no_color=is_plain or None)
        columns = rich.progress.BarColumn(24), "{task.description}"
        self.bar = rich.progress.Progress(
            *columns, console=console, auto_refresh=False, transient=True, redirect_stdout=False
        )
        self.bar.start()
        console.show_cursor()  # or a run that is killed leaves the terminal without one
        super().__init__(progress)

    def _keep_up(self) -> None:
        task = self.bar.add_task("", total=1)
        while not self.closed.wait(0.5):
            status = self.progress.status()
            self.bar.update(task, completed=status.share, description=describe(status), refresh=True)

    def say(self, text: str) -> None:
        self.bar.console.out(text, highlight=False)

    def close(self) -> None:
        super().close()
        self.bar.stop()


def open_display(progress: Progress, is_silent: bool, is_plain: bool) -> Display:
    if is_silent:
        return Display(progress)
    return Bar(progress, is_plain) if sys.stderr.isatty() and os.environ.get("TERM") != "dumb" else Lines(progress)
