"""A failed job's report: its name, what the cluster says of it, and the end of its log."""

import re
from collections import deque
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

LOG_LINES = 25
TROUBLE = re.compile(r"error|killed", re.IGNORECASE)
UNEXPLAINED = "(FAILED)"
"""The one state of Slurm's that gives no cause."""


def _tail(log: str) -> list[str]:
    try:
        with Path(log).open(encoding="utf-8", errors="replace") as lines:
            return [line.rstrip() for line in deque(lines, LOG_LINES)]
    except OSError:
        return []


class Failures:
    """Writes the reports, and remembers them so that it does not repeat itself."""

    def __init__(self) -> None:
        self.names: dict[int, str] = {}
        self.last_lines: set[str] = set()
        self.verdicts: dict[str, str] = {}
        """By Slurm's job id: the sentence with a failed submission's state and node."""

    def name(self, job: int, rule: str, wildcards: Mapping[str, str]) -> None:
        """Remember what a job is, since the record of its failure gives no wildcards."""
        self.names[job] = " ".join([rule, *(f"{name}={value}" for name, value in wildcards.items())])

    def of_job(self, record: Any) -> str:
        """The report of a job that ran alone."""
        name = self.names.get(record.jobid, record.rule_name)
        verdict = self.verdicts.pop(record.aux.get("external_jobid"), None)
        if verdict is None:
            return self._report(name, record.rule_msg, record.log)
        *logs, slurm_log = record.log
        return self._report_submission(name, verdict, logs, slurm_log)

    def of_group(self, record: Any) -> str:
        """Snakemake fails a group's jobs as one, so only their logs tell which of them were at fault."""
        jobs = record.job_error_info
        logs = [log for job in jobs for log in job["log"] if any(map(TROUBLE.search, _tail(log)))]
        name = f"a group of {len(jobs)} jobs, {record.groupid}"
        if len(jobs) == 1:
            name = self.names.get(jobs[0].get("jobid"), name)
        verdict = self.verdicts.pop(getattr(record, "external_jobid", ""), None)
        if verdict is None:
            return self._report(name, None, logs or record.aux_logs)
        return self._report_submission(name, verdict, logs, slurm_log=record.aux_logs[0])

    def _report_submission(self, name: str, verdict: str, logs: list[str], slurm_log: str) -> str:
        """Slurm's log is mostly Snakemake's own, so it is shown only if nothing else explains the failure."""
        logs = [log for log in logs if _tail(log)]
        if UNEXPLAINED in verdict and not logs:
            return self._report(name, verdict, [slurm_log])
        report = self._report(name, verdict, logs)
        return f"{report}\n  Slurm's log is {slurm_log}" if Path(slurm_log).exists() else report

    def _report(self, name: str, message: str | None, logs: Iterable[str]) -> str:
        lines = [f"Failed: {name}"]
        if message:
            lines.append(f"  {message.strip()}")
        for log in logs:
            tail = _tail(log)
            if not tail:
                lines.append(f"  {log} is empty.")
                continue
            if tail[-1] in self.last_lines:  # as when one mistake fails every seed
                tail = tail[-1:]
            self.last_lines.add(tail[-1])
            lines.append(f"  {log}:")
            lines += [f"    {line}" for line in tail]
        return "\n".join(lines)
