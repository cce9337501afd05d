"""A run's jobs, as the rules look them up. It is frozen when the run starts, so that queued jobs see no later edit."""

import json
import math
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from evoensemble.storage.files import read_json, write_json
from evoensemble.storage.layout import RESULTS

VARIABLE = "EVOENSEMBLE_RUN"
"""Names the folder of the frozen run, for its jobs."""
RESERVE, SPARE_RETRIES = 2.0, 3
SUBMISSION_SECONDS, SUBMISSION_CORES = 1200, 4
"""The work that short jobs are grouped into, and the cores on which it is reckoned to run."""


@dataclass
class Schedule:
    units: dict[str, dict[str, Any]] = field(default_factory=dict)
    """By rule, study and the wildcards that select it: a settings file, an estimate, further inputs and a batch."""
    targets: dict[str, list[str]] = field(default_factory=dict)
    """By study: what its `aggregate` reads."""
    studies: list[str] = field(default_factory=list)
    batches: dict[str, list[float]] = field(default_factory=dict)
    """For each kind of grouped work: the seconds of one trial, and its number of jobs."""
    max_minutes: int | None = None
    max_megabytes: int | None = None

    def unit(self, rule: str, *names: str) -> dict[str, Any]:
        return self.units["/".join((rule, *names))]

    def minutes(self, unit: dict[str, Any], attempt: int) -> int:
        return _grown(math.ceil(RESERVE * unit["seconds"] / 60), attempt, self.max_minutes)

    def megabytes(self, unit: dict[str, Any], attempt: int) -> int:
        return _grown(math.ceil(unit["megabytes"] * 1.3 / 100) * 100, attempt, self.max_megabytes)

    def trials_per_submission(self, batch: str) -> int:
        """0 for trials that are too long to group. Snakemake adds up its members' runtimes, each at least a minute."""
        seconds, jobs = self.batches[batch]
        minutes = (RESERVE * seconds / 60 + jobs) / SUBMISSION_CORES
        depth = RESERVE * seconds / 60 + 2  # a trial's jobs wait for one another
        limit = (self.max_minutes or math.inf) / 2
        return 0 if depth > limit else int(min(SUBMISSION_SECONDS / seconds, limit / minutes))

    def group(self, unit: dict[str, Any]) -> str | None:
        return unit["batch"] if unit.get("batch") and self.trials_per_submission(unit["batch"]) else None

    def retries(self) -> int | None:
        """Enough for the longest trial to finish within the cluster's limit. None leaves it to the profile."""
        longest = RESERVE * max(unit["seconds"] for unit in self.units.values()) / 60
        return (
            SPARE_RETRIES + int(2 * longest / self.max_minutes)
            if self.max_minutes and longest > self.max_minutes
            else None
        )

    def freeze(self, contents: dict[str, Any], run: dict[str, Any]) -> None:
        """Write all that jobs will read, and tell them where it is."""
        folder = Path(".snakemake", "evoensemble", os.urandom(8).hex()).absolute()
        write_json(folder / "schedule.json", vars(self))
        write_json(folder / "run.json", run)
        for digest, content in contents.items():
            (folder / f"{digest}.json").write_text(json.dumps(content, indent=1, ensure_ascii=False), encoding="utf-8")
        os.environ[VARIABLE] = str(folder)

    @classmethod
    def frozen(cls) -> Self:
        return cls(**read_json(Path(os.environ[VARIABLE], "schedule.json")))


def settings_file(study: str, unit: str, digest: str) -> str:
    return f"{RESULTS}/{study}/settings/{unit}/{digest}.json"


def _grown(first: int, attempt: int, limit: int | None) -> int:
    return min(first * 2 ** (attempt - 1), limit or first * 2 ** (attempt - 1))
