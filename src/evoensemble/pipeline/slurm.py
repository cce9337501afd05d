"""What Slurm knows of a run's submissions: how to ask it, and how to say what became of one that failed."""

import re
import subprocess
from datetime import timedelta
from pathlib import Path
from typing import NamedTuple

QUERY_TIMEOUT_SECONDS = 60
COMPLETED = "COMPLETED"
FAILED = "FAILED"
FAILURES = {
    "BOOT_FAIL": "met a node that would not start",
    "CANCELLED": "was cancelled",
    "DEADLINE": "missed its deadline",
    FAILED: "failed",
    "NODE_FAIL": "was lost in a node failure",
    "OUT_OF_MEMORY": "ran out of memory",
    "PREEMPTED": "was preempted",
    "TIMEOUT": "ran out of time",
}
"""Each state in which a submission ends badly, and what it means."""
WAITING_STATES = ("PENDING", "REQUEUED", "REQUEUE_HOLD", "REQUEUE_FED")
STATE_IN_LOG = {
    r"oom[-_]kill|Exceeded (job|step) memory limit": "OUT_OF_MEMORY",
    r"CANCELLED AT \S+ DUE TO TIME LIMIT": "TIMEOUT",
    r"CANCELLED AT \S+ DUE TO NODE FAILURE": "NODE_FAIL",
    r"CANCELLED AT \S+ DUE TO PREEMPTION": "PREEMPTED",
    r"\*\*\* JOB \d+ ON \S+ CANCELLED AT \S+ (\*\*\*|DUE to SIGNAL)": "CANCELLED",
}
"""What Slurm writes in a submission's log as it ends it. The first match counts."""
NODE_IN_LOG = (
    r"\*\*\* JOB \d+ ON (\S+)",
    r"(?m)^host: (\S+)",  # Snakemake's own line
)
NO_NODE = ("None assigned", "(null)", "n/a")


class Report(NamedTuple):
    """Slurm's word on one submission."""

    state: str
    node: str = ""
    """Empty if it has none, or if that is not known."""
    seconds: int | None = None
    """How long it has run, without its time in the queue."""

    @property
    def has_failed(self) -> bool:
        return self.state in FAILURES

    @property
    def is_waiting(self) -> bool:
        return self.state in WAITING_STATES


def query(command: list[str]) -> dict[str, Report] | None:
    """Ask after a run's submissions.

    Parameters
    ----------
    command : list of str
        A call of `squeue` or `sacct` that selects them. Its `--format` is replaced.

    Returns
    -------
    dict or None
        The reports by job id, or None if Slurm gave no answer.
    """
    arguments = [word for word in command if not word.startswith("--format=")]
    if command[0] == "squeue":
        arguments += ["--format=%i|%T|%N|%M", "--all", "--array"]
    else:
        arguments += ["--format=JobIdRaw,State,NodeList,Elapsed"]
    answer = _ask(arguments)
    if answer is None:
        return None

    reports = {}
    for fields in (line.split("|") for line in answer.splitlines() if "|" in line):
        job_id, state, node, elapsed, *_ = [field.strip() for field in [*fields, "", ""]]
        reports[job_id] = Report(
            state=state.partition(" ")[0],  # `sacct` says "CANCELLED by 1000"
            node="" if node in NO_NODE else node,
            seconds=_parse_duration(elapsed),
        )
    return reports


def diagnose(report: Report, earlier: Report | None, log_file: Path) -> Report:
    """Complete the report of a failure from the last report before it, and from the submission's log.

    `squeue` forgets a submission after some minutes. And one that Slurm kills for its memory can end as merely failed
    or cancelled, depending on how the cluster enforces the limit.
    """
    try:
        log = log_file.read_text(encoding="utf-8", errors="replace")
    except OSError:  # it never started
        log = ""

    state = report.state
    if state in (FAILED, "CANCELLED"):
        state = next((found for pattern, found in STATE_IN_LOG.items() if re.search(pattern, log)), state)

    nodes = [report.node, earlier.node if earlier else ""]
    for pattern in NODE_IN_LOG:
        nodes += re.findall(pattern, log)
    return report._replace(state=state, node=next(filter(None, nodes), ""))


def describe_failure(job_id: str, report: Report) -> str:
    """One sentence with a failed submission's id, state and node."""
    sentence = f"Slurm job {job_id} {FAILURES[report.state]} ({report.state})"
    if not report.node:
        return f"{sentence}, with no node on record."
    if report.seconds:
        return f"{sentence} on node {report.node}, after {timedelta(seconds=report.seconds)}."
    return f"{sentence} on node {report.node}."


def was_requeued(report: Report, earlier: Report | None) -> bool:
    """Whether Slurm has put a running submission back in the queue. It may have started again since."""
    if earlier is None or not earlier.node or earlier.is_waiting:
        return False
    return report.is_waiting or report.node not in ("", earlier.node)


def describe_requeue(job_id: str, node: str) -> str:
    """One sentence on a submission that Slurm took off a node. No state says why, but the node's own does."""
    node_state = _ask(["sinfo", "--noheader", f"--nodes={node}", "--format=%T"]) or ""
    if node_state.startswith(("down", "fail")) or "*" in node_state:  # a star marks a node that does not respond
        what = describe_failure(job_id, Report("NODE_FAIL", node))
    else:
        what = f"Slurm job {job_id} was interrupted (REQUEUED) on node {node}."
    return f"{what} Slurm has put it back in the queue."


def minutes_to_request(minutes: int, attempt: int, least: int, most: int | None) -> int:
    """A submission's time limit: its jobs' `minutes`, or a floor if that is more.

    The floor starts at `least`, and doubles with each attempt up to `most`, as the jobs' own minutes do.
    """
    floor = least * 2 ** (attempt - 1)
    if most:
        floor = min(floor, most)
    return max(minutes, floor)


def _ask(command: list[str]) -> str | None:
    try:
        return subprocess.run(command, capture_output=True, text=True, timeout=QUERY_TIMEOUT_SECONDS, check=True).stdout
    except (OSError, subprocess.SubprocessError):
        return None


def _parse_duration(text: str) -> int | None:
    """The seconds in `[[days-]hours:]minutes:seconds`."""
    match = re.fullmatch(r"(?:(?:(\d+)-)?(\d+):)?(\d+):(\d+)", text)
    if not match:  # `squeue` says INVALID where clocks disagree
        return None
    days, hours, minutes, seconds = map(int, match.groups(default="0"))
    return int(timedelta(days=days, hours=hours, minutes=minutes, seconds=seconds).total_seconds())
