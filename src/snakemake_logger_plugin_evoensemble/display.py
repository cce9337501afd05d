"""A run's progress, on the bar that the command line draws too."""

from evoensemble.reporting.progress import ProgressBar, Snapshot, clock_time
from snakemake_logger_plugin_evoensemble.progress import Progress

PAUSE_SHARE = 0.25
"""In a log, lines come ever more rarely: after this share of the time so far, within the next two bounds in seconds."""
FIRST_PAUSE = 15.0
LONGEST_PAUSE = 600.0


class Display(ProgressBar):
    """Shows the `progress` of the jobs until it is closed. The other parameters are those of `ProgressBar`."""

    def __init__(self, progress: Progress, *, is_silent: bool, is_plain: bool) -> None:
        self.progress = progress
        super().__init__(self._snapshot, pause=self._pause, is_silent=is_silent, is_plain=is_plain)

    def _snapshot(self) -> Snapshot:
        status = self.progress.status()
        percent = int(100 * status.share)  # rounded down, so that 100 means done
        times = f"in {clock_time(status.elapsed)}, about {clock_time(status.left)} left"
        if status.queued:  # for how long is up to the cluster's other users
            times += f" plus queueing ({status.queued} waiting)"
        return Snapshot(status.share, f"{percent:3d}%  {status.finished} of {status.jobs} jobs {times}")

    def _pause(self) -> float:
        elapsed = self.progress.status().elapsed
        return min(max(FIRST_PAUSE, PAUSE_SHARE * elapsed), LONGEST_PAUSE)
