"""A job of the workflow: what its stage is given, and the record that it leaves with its results."""

import resource
import sys
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypedDict, cast

from evoensemble.storage.layout import RESULTS, SEARCH, SplitFiles, TrialFiles
from evoensemble.storage.records import Environment, Record, Step
from evoensemble.utils.costs import CLOCK
from evoensemble.utils.errors import UserError
from evoensemble.utils.files import checksum

COST_DECIMALS = 3


class Run(TypedDict):
    """What the run's jobs share, and their results do not depend on."""

    environment: Environment
    checkpoint_seconds: float


@dataclass(frozen=True)
class Job:
    """One run of one rule. Its study, split and trial follow from where its first output is."""

    stage: str
    settings: dict[str, Any]
    digest: str
    """Stands for the settings, and for the code and data that they name."""
    inputs: list[Path]
    outputs: list[Path]
    threads: int
    minutes: int
    """The time that it has asked for."""
    run: Run
    results: Path = RESULTS
    """The folder that the studies are in."""
    started: float = field(default_factory=time.monotonic)

    @property
    def study(self) -> Path:
        """The folder of the study, or of its sweep's search, that the outputs are in."""
        name, folder, *rest = self.outputs[0].relative_to(self.results).parts
        if folder == SEARCH and rest[0] != "proposals":
            return self.results / name / SEARCH
        return self.results / name

    @property
    def split(self) -> SplitFiles:
        """The files of the job's data set and seed."""
        folder, data, seed, *_ = self.outputs[0].relative_to(self.study).parts
        if folder == "trials":
            return self.trial.split
        return SplitFiles(self.study, data, _seed_of(seed))

    @property
    def trial(self) -> TrialFiles:
        """The files of the job's pool."""
        _, data, config, method, seed, *_ = self.outputs[0].relative_to(self.study).parts
        return TrialFiles(study=self.study, data=data, config=config, method=method, seed=_seed_of(seed))

    @property
    def seed(self) -> int:
        return int(self.split.seed)

    def check_file(self, path: str) -> None:
        """Refuse a file that is not the one which the job's settings were named after."""
        found = checksum(path)
        if found is None:
            raise UserError(f"There is no file {path}. Make it, or correct its path, and run again.")
        if found != self.settings["files"][path]:
            raise UserError(f"{path} changed after this run began. Run again.")

    def wall_seconds(self) -> float:
        """The time since the job started."""
        return time.monotonic() - self.started

    def record(self, *upstream: Record, earlier_seconds: float = 0.0, **facts: Any) -> Record:
        """What a result came from: the digests of each stage so far, and their costs and software.

        Parameters
        ----------
        *upstream : Record
            Those of the job's inputs.
        earlier_seconds : float
            The CPU time that interrupted jobs spent on the checkpoint from which this one resumed.
        **facts
            Further fields of the record.
        """
        step = Step(
            stage=self.stage,
            digest=self.digest,
            environment=self.run["environment"],
            cpu_seconds=round(CLOCK.cpu_seconds() + earlier_seconds, COST_DECIMALS),
            wall_seconds=round(self.wall_seconds(), COST_DECIMALS),
            max_mb=round(peak_megabytes(), COST_DECIMALS),
        )
        inherited = {key: value for record in upstream for key, value in record.items()}
        earlier_steps = [earlier for record in upstream for earlier in record["steps"]]
        return cast(Record, inherited | facts | {"steps": [*earlier_steps, step]})


def peak_megabytes() -> float:
    """The most memory that this process has held."""
    units_per_megabyte = 1e6 if sys.platform == "darwin" else 1e3  # macOS counts bytes, and Linux kilobytes
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / units_per_megabyte


def chain(record: Record) -> list[str]:
    """The digest of each job that a result came from, in order."""
    return [step["digest"] for step in record["steps"]]


def _seed_of(folder: str) -> int:
    return int(folder.removeprefix("seed-"))
