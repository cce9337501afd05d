"""A run's jobs, as the rules look them up. It is frozen when the run starts, so that queued jobs see no later edit.

A *unit* is a set of jobs that differ only in their seed. A *batch* is a set of units whose short jobs may be grouped
into one *submission* to a cluster, in which several of them run at once, each in a *lane*.
"""

import atexit
import json
import math
import os
import shutil
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from functools import cache, cached_property
from pathlib import Path
from typing import Self, TypedDict

from evoensemble.storage.job import Run
from evoensemble.storage.layout import RESULTS
from evoensemble.storage.records import Content
from evoensemble.utils.errors import suggest
from evoensemble.utils.files import digest, read_json, write_json

RUN_VARIABLE = "EVOENSEMBLE_RUN"
"""Names the folder of the frozen run, for its jobs."""
RESULTS_FOLDERS = "results.txt"
"""Lists the frozen run's folders of results: one, or one for each use of the workflow as a module."""
COLD_START_SECONDS = 3.0
TIME_MARGIN = 4.0
"""A request allows for an estimate that is half of the truth, and for a core that is half as fast."""
MEMORY_MARGIN = 1.3
MEMORY_STEP_MEGABYTES = 100
SPARE_RETRIES = 3
SUBMISSION_SECONDS = 1200
"""The work that short jobs are grouped into."""
SUBMISSION_CORES = 4
ROUNDING_MINUTES = 2
"""What rounding up to whole minutes adds to a trial: one for making its pool, and one for the jobs that read it."""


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
    """Every unit of a run, and the time and memory that its jobs ask for within the cluster's limits."""

    units: dict[str, Unit] = field(default_factory=dict)
    """By rule, study and the wildcards that select it."""
    targets: dict[str, list[str]] = field(default_factory=dict)
    """By study: what its `aggregate` reads."""
    studies: list[str] = field(default_factory=list)
    batches: dict[str, list[float]] = field(default_factory=dict)
    """For each batch: the seconds of one trial, and its number of jobs."""
    results: str = str(RESULTS)
    """The folder that the studies are in. Paths in `units` and `targets` lack a module's prefix: Snakemake adds it."""
    max_minutes: int | None = None
    max_megabytes: int | None = None
    max_cores: int = SUBMISSION_CORES

    def unit(self, rule: str, *names: str) -> Unit:
        """The unit of a rule that these wildcards' values select."""
        return self.units["/".join((rule, *names))]

    def explain_absence(self, rule: str, wildcards: dict[str, str]) -> str:
        """Why these wildcards' values select no unit of a rule: the first of them that the studies do not have."""
        known = f"{rule}/"
        for name, value in wildcards.items():
            rests = [key.removeprefix(known) for key in self.units if key.startswith(known)]
            if not any(f"{rest}/".startswith(f"{value}/") for rest in rests):
                valid = dict.fromkeys(rest.partition("/")[0] for rest in rests)
                remedy = suggest(value, valid) if valid else "Check the path and the config."
                return f"A target is outside the studies: no job of its kind has the {name} {value!r}. {remedy}"
            known += f"{value}/"
        return "A target is outside the studies. Check the path and the config."

    def minutes(self, unit: Unit, attempt: int) -> int:
        """A job's time limit. It doubles with each attempt, until the whole submission has reached the cluster's."""
        first = math.ceil(TIME_MARGIN * (COLD_START_SECONDS + unit["seconds"]) / 60)
        submission: float = first
        if batch := self.group(unit):
            per_trial, once = self._trial_minutes(batch)
            submission = once + per_trial * self.trials_per_submission(batch)
        most = first * (self.max_minutes or math.inf) / submission
        return int(min(first * 2 ** (attempt - 1), most))

    def megabytes(self, unit: Unit, attempt: int) -> int:
        """A job's memory limit. It doubles with each attempt, up to its lane's share of the cluster's."""
        batch = self.group(unit)
        lanes = self.lanes[batch] if batch else 1
        most = (self.max_megabytes or math.inf) / lanes
        return int(min(_first_megabytes(unit) * 2 ** (attempt - 1), most))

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

    def trials_per_submission(self, batch: str) -> int:
        """As many as leave a retry room to ask for more time, or 0 for trials that are too long to group."""
        per_trial, once = self._trial_minutes(batch)
        limit = self.max_minutes or math.inf
        minutes = limit / 4 - once  # room to double twice
        if 2 * (once + per_trial) <= limit:  # a single trial needs room to double only once
            minutes = max(minutes, per_trial)
        trial_seconds, _ = self.batches[batch]
        return int(min(SUBMISSION_SECONDS / trial_seconds, max(minutes, 0) / per_trial))

    def group(self, unit: Unit) -> str | None:
        """The name of the unit's batch, or None if each of its jobs is submitted alone."""
        batch = unit.get("batch")
        return batch if batch and self.trials_per_submission(batch) else None

    def retries(self) -> int | None:
        """Enough for the longest trial to finish within the cluster's limit. None leaves it to the profile."""
        longest_minutes = TIME_MARGIN * max(unit["seconds"] for unit in self.units.values()) / 60
        if self.max_minutes and longest_minutes > self.max_minutes:
            # Twice the submissions that it fills, since each loses the work after its last checkpoint.
            return SPARE_RETRIES + int(2 * longest_minutes / self.max_minutes)
        return None

    def freeze(self, contents: dict[str, Content], run: Run) -> None:
        """Write all that jobs will read, and tell them where it is. `contents` are the settings, by their digests."""
        folder = _run_folder()
        write_json(folder / _schedule_file(self.results), asdict(self))
        write_json(folder / "run.json", run)
        with (folder / RESULTS_FOLDERS).open("a", encoding="utf-8") as listing:
            print(self.results, file=listing)
        for name, content in contents.items():
            text = json.dumps(content, indent=1, ensure_ascii=False)
            (folder / f"{name}.json").write_text(text, encoding="utf-8")
        os.environ[RUN_VARIABLE] = str(folder)

    @classmethod
    def frozen(cls, results: str) -> Self:
        """The schedule for that folder of results, in the run that this process is a part of."""
        return cls(**read_json(Path(os.environ[RUN_VARIABLE], _schedule_file(results))))

    def _trial_minutes(self, batch: str) -> tuple[float, float]:
        """Bounds on the minutes that a submission asks for: those for each trial, and those that it needs once.

        Snakemake adds up a group's runtimes, each of which is at least a minute.
        """
        seconds, jobs = self.batches[batch]
        work = TIME_MARGIN * seconds / 60
        per_trial = (work + jobs) / self.lanes[batch]
        once = work + ROUNDING_MINUTES  # a trial's jobs wait for one another, however many lanes there are
        return per_trial, once


def results_folder_of(file: Path) -> Path:
    """The one among this run's folders of results that holds `file`."""
    folders = Path(os.environ[RUN_VARIABLE], RESULTS_FOLDERS).read_text(encoding="utf-8").splitlines()
    return next(parent for parent in file.parents if str(parent) in folders)


@cache
def _run_folder() -> Path:
    """Made once for each run. It outlives one that is killed, because its jobs on a cluster do too."""
    folder = Path(".snakemake", "evoensemble", os.urandom(8).hex()).absolute()
    (folder / "code").mkdir(parents=True)
    # For jobs in a conda environment: the package alone, without the libraries that are installed beside it.
    with suppress(OSError):  # not every file system has links
        (folder / "code" / "evoensemble").symlink_to(Path(__file__).parents[1])
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return folder


def _schedule_file(results: str) -> str:
    """A workflow may use this one as a module several times, each with a prefix of its own."""
    return f"schedule-{digest(results)}.json"


def _first_megabytes(unit: Unit) -> int:
    return math.ceil(unit["megabytes"] * MEMORY_MARGIN / MEMORY_STEP_MEGABYTES) * MEMORY_STEP_MEGABYTES
