"""A run's jobs, as the rules look them up. It is frozen when the run starts, so that queued jobs see no later edit."""

import json
import math
import os
from dataclasses import asdict, dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Self, TypedDict

from evoensemble.storage.job import Run
from evoensemble.storage.layout import RESULTS
from evoensemble.storage.records import Content
from evoensemble.utils.files import read_json, write_json

VARIABLE = "EVOENSEMBLE_RUN"
"""Names the folder of the frozen run, for its jobs."""
RESERVE, COLD_START, SPARE_RETRIES = 4.0, 3.0, 3
"""A request allows for a start that takes seconds, for an estimate half too low, and for a core half as fast."""
SUBMISSION_SECONDS, SUBMISSION_CORES = 1200, 4
"""The work that short jobs are grouped into, and the cores that they share."""


class Extras(TypedDict, total=False):
    """What only some rules look up."""

    inputs: list[str]
    threads: int
    maker: str
    """Of a pool: the rule that makes it."""
    seeds: list[int]
    data: list[str]
    models: list[str]


class Unit(Extras):
    """Jobs that share a settings file, an estimate and a batch."""

    settings: str
    seconds: float
    megabytes: float
    stored: float
    batch: str | None
    jobs: int
    """How many a whole run has."""


@dataclass
class Schedule:
    units: dict[str, Unit] = field(default_factory=dict)
    """By rule, study and the wildcards that select it."""
    targets: dict[str, list[str]] = field(default_factory=dict)
    """By study: what its `aggregate` reads."""
    studies: list[str] = field(default_factory=list)
    batches: dict[str, list[float]] = field(default_factory=dict)
    """For each kind of grouped work: the seconds of one trial, and its number of jobs."""
    max_minutes: int | None = None
    max_megabytes: int | None = None
    max_cores: int = SUBMISSION_CORES

    def unit(self, rule: str, *names: str) -> Unit:
        return self.units["/".join((rule, *names))]

    def minutes(self, unit: Unit, attempt: int) -> int:
        """Doubles with each attempt, until the whole submission has reached the limit."""
        first, batch = math.ceil(RESERVE * (COLD_START + unit["seconds"]) / 60), self.group(unit)
        each, depth = self._trial_minutes(batch) if batch else (0, first)
        whole = depth + (each * self.trials_per_submission(batch) if batch else 0)
        return int(min(first * 2 ** (attempt - 1), first * (self.max_minutes or math.inf) / whole))

    def megabytes(self, unit: Unit, attempt: int) -> int:
        lanes = self.lanes[batch] if (batch := self.group(unit)) else 1
        return int(min(_first_megabytes(unit) * 2 ** (attempt - 1), (self.max_megabytes or math.inf) / lanes))

    @cached_property
    def lanes(self) -> dict[str, int]:
        """How many of each batch's jobs run at once in a submission: as many as its cores and memory hold."""
        lanes = dict.fromkeys(self.batches, SUBMISSION_CORES)
        for unit in self.units.values():
            if batch := unit.get("batch"):
                by_cores = min(SUBMISSION_CORES, self.max_cores) // unit.get("threads", 1)
                by_memory = (self.max_megabytes or math.inf) / _first_megabytes(unit)
                lanes[batch] = max(1, int(min(lanes[batch], by_cores, by_memory)))
        return lanes

    def _trial_minutes(self, batch: str) -> tuple[float, float]:
        """Snakemake adds up a group's runtimes, each at least a minute. At most: so much a trial, and so much once."""
        seconds, jobs = self.batches[batch]
        work = RESERVE * seconds / 60
        return (work + jobs) / self.lanes[batch], work + 2  # a trial's jobs wait for one another

    def trials_per_submission(self, batch: str) -> int:
        """As many as leave a retry room to ask for more time, or 0 for trials that are too long to group."""
        (each, depth), limit = self._trial_minutes(batch), self.max_minutes or math.inf
        fitting = max(limit / 4 - depth, each if 2 * (depth + each) <= limit else 0) / each
        return int(min(SUBMISSION_SECONDS / self.batches[batch][0], fitting))

    def group(self, unit: Unit) -> str | None:
        return batch if (batch := unit.get("batch")) and self.trials_per_submission(batch) else None

    def retries(self) -> int | None:
        """Enough for the longest trial to finish within the cluster's limit. None leaves it to the profile."""
        longest = RESERVE * max(unit["seconds"] for unit in self.units.values()) / 60
        if self.max_minutes and longest > self.max_minutes:
            return SPARE_RETRIES + int(2 * longest / self.max_minutes)
        return None

    def freeze(self, contents: dict[str, Content], run: Run) -> None:
        """Write all that jobs will read, and tell them where it is."""
        folder = Path(".snakemake", "evoensemble", os.urandom(8).hex()).absolute()
        write_json(folder / "schedule.json", asdict(self))
        write_json(folder / "run.json", run)
        for digest, content in contents.items():
            (folder / f"{digest}.json").write_text(json.dumps(content, indent=1, ensure_ascii=False), encoding="utf-8")
        os.environ[VARIABLE] = str(folder)

    @classmethod
    def frozen(cls) -> Self:
        return cls(**read_json(Path(os.environ[VARIABLE], "schedule.json")))


def settings_file(study: str, unit: str, digest: str) -> str:
    return f"{RESULTS}/{study}/settings/{unit}/{digest}.json"


def _first_megabytes(unit: Unit) -> int:
    return math.ceil(unit["megabytes"] * 1.3 / 100) * 100
