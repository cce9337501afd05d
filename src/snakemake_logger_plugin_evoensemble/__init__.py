"""Snakemake's logger `evoensemble`: what will run, progress with the time left, failures, and the findings.

Snakemake finds this package by its name, and imports it in every workflow. So it imports the progress bar of
`evoensemble` only once jobs start. The workflow speaks to it through fields of log records: `work`, as its jobs
start, and `ending`, once they stop. On Slurm, `layout` says which jobs are submitted together, `queue` how they stand,
and `failed_submission` which has failed.
"""

import logging
import sys
import threading
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from snakemake_interface_logger_plugins.base import LogHandlerBase
from snakemake_interface_logger_plugins.common import LogEvent
from snakemake_interface_logger_plugins.settings import LogHandlerSettingsBase

from snakemake_logger_plugin_evoensemble.cluster import ClusterProgress
from snakemake_logger_plugin_evoensemble.failures import Failures
from snakemake_logger_plugin_evoensemble.progress import AwakeClock, Progress

if TYPE_CHECKING:
    from snakemake_logger_plugin_evoensemble.display import Display

PREAMBLE = (LogEvent.WORKFLOW_STARTED, LogEvent.RESOURCES_INFO, LogEvent.RUN_INFO)
CHATTER = (
    "Assuming unrestricted",
    "Building DAG",
    "Using shell",
    "Group jobs: inactive",
    "Conda environments: ignored",
    "Adding ",  # a line for each file of the report
    "Report created",
    "Exiting because a job",
    "RuleException:\nCalledProcessError",
    "WorkflowError:\nAt least one job",
    "Elapsed time",
)
"""How the messages begin that say nothing, or nothing beyond a failure's own report."""
NEWS = ("Terminating processes", "Will exit after", "Waiting at most")
"""How those begin that are worth showing while jobs run, though they are no warnings."""
RETRY = "Trying to restart job "


@dataclass
class LogHandlerSettings(LogHandlerSettingsBase):
    full: bool = field(default=False, metadata={"help": "Show Snakemake's full log in place of the progress."})


class LogHandler(LogHandlerBase):
    """Shows a run's progress while its jobs run, and leaves all else to Snakemake's usual handler."""

    writes_to_stream = True
    writes_to_file = False
    has_filter = True
    has_formatter = True
    needs_rulegraph = False

    def __post_init__(self) -> None:
        # Not at the top: Snakemake imports this package while it is still importing itself.
        from snakemake.logging import ColorizingTextHandler, DefaultFilter, DefaultFormatter

        asked: Any = self.common_settings
        wants_details = asked.dryrun or asked.verbose or asked.printshellcmds or asked.debug_dag
        self.is_full = wants_details or getattr(self.settings, "full", False)
        self.is_silent = any(str(topic) in ("all", "progress") for topic in asked.quiet or ())
        self.usual = ColorizingTextHandler(asked.nocolor, sys.stdout if asked.stdout else sys.stderr)
        self.usual.setFormatter(DefaultFormatter(asked.quiet, asked.show_failed_logs))
        self.usual.addFilter(
            DefaultFilter(asked.quiet, asked.debug_dag, asked.verbose, asked.dryrun, asked.printshellcmds)
        )
        self.display: Display | None = None
        self.failures = Failures()
        self.said: set[str] = set()
        self.jobs: dict[int, tuple[str, float, int]] = {}
        """Each job's kind, estimated seconds and threads."""
        self.stopped = threading.Event()

    def emit(self, record: logging.LogRecord) -> None:
        if hasattr(record, "ending"):
            self.close()
            print(record.msg, file=sys.stderr if record.levelno > logging.INFO else sys.stdout, flush=True)
        elif self.is_full:
            self.usual.handle(record)
        elif getattr(record, "event", None) in PREAMBLE or record.msg.startswith(CHATTER):
            pass
        elif self.display:
            self._follow(self.display, record)
        else:  # before and after the jobs, and in commands that run none
            self.usual.handle(record)
            if hasattr(record, "work"):
                self._open_display(*record.work)

    def _open_display(self, jobs: dict[int, tuple[str, float, int]], cores: int) -> None:
        from snakemake_logger_plugin_evoensemble.display import Display

        self.jobs = jobs
        clock = AwakeClock()
        threading.Thread(target=clock.beat_until, args=[self.stopped], daemon=True).start()
        self.display = Display(Progress(jobs, cores, clock), is_silent=self.is_silent, is_plain=self.usual.nocolor)

    def _follow(self, display: "Display", record: Any) -> None:
        """Handle a record while the jobs run."""
        event = getattr(record, "event", None)
        if event == LogEvent.JOB_INFO:
            display.progress.start(record.jobid)
            self.failures.name(record.jobid, record.rule_name, record.wildcards)
        elif event == LogEvent.JOB_FINISHED:
            display.progress.finish(record.job_id)
        elif event == LogEvent.JOB_ERROR:
            display.progress.fail(record.jobid)
            if not record.indent:  # a group's report has covered its jobs
                display.say(self.failures.of_job(record))
        elif event == LogEvent.GROUP_ERROR:
            display.say(self.failures.of_group(record))
        elif hasattr(record, "layout"):
            display.progress = ClusterProgress(self.jobs, **record.layout, clock=display.progress.clock)
            display.say(record.msg)
        elif hasattr(record, "queue") and isinstance(display.progress, ClusterProgress):
            display.progress.observe(record.queue)
        elif hasattr(record, "failed_submission"):
            self.failures.verdicts[record.failed_submission] = record.msg
        elif record.msg.startswith(RETRY):
            display.progress.retry(record.msg.removeprefix(RETRY).rstrip("."))
            display.say("It will be tried again.")
        elif (record.levelno > logging.INFO or record.msg.startswith(NEWS)) and record.msg not in self.said:
            self.said.add(record.msg)
            display.say(record.msg)

    def close(self) -> None:
        self.stopped.set()
        if self.display:
            self.display.close()
            self.display = None
