"""A failed job's report: its name, and the end of its log."""

import re
from collections import deque
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

LOG_LINES = 25
TROUBLE = re.compile(r"error|killed", re.IGNORECASE)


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

    def name(self, job: int, rule: str, wildcards: Mapping[str, str]) -> None:
        """Remember what a job is, since the record of its failure gives no wildcards."""
        self.names[job] = " ".join([rule, *(f"{name}={value}" for name, value in wildcards.items())])

    def of_job(self, record: Any) -> str:
        return self._report(self.names.get(record.jobid, record.rule_name), record.rule_msg, record.log)

    def of_group(self, record: Any) -> str:
        """Snakemake fails a group's jobs as one, so only their logs tell which of them were at fault."""
        jobs = record.job_error_info
        logs = [log for job in jobs for log in job["log"] if any(map(TROUBLE.search, _tail(log)))]
        return self._report(f"a group of {len(jobs)} jobs, {record.groupid}", None, logs or record.aux_logs)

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
