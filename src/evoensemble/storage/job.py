"""What a stage is given."""

import resource
import sys
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypedDict, cast

from evoensemble.storage.layout import RESULTS, SplitFiles, TrialFiles
from evoensemble.storage.records import Environment, Record, Step
from evoensemble.utils.costs import CLOCK
from evoensemble.utils.errors import UserError
from evoensemble.utils.files import checksum


class Run(TypedDict):
    """What the run's jobs share, and their results do not depend on."""

    environment: Environment
    checkpoint_seconds: float


@dataclass(frozen=True)
class Job:
    stage: str
    settings: dict[str, Any]
    digest: str
    inputs: list[Path]
    outputs: list[Path]
    threads: int
    minutes: int
    run: Run
    started: float = field(default_factory=time.monotonic)

    @property
    def study(self) -> Path:
        """The folder of the study, or of its search, that the outputs are in."""
        parts = self.outputs[0].relative_to(RESULTS).parts
        return RESULTS.joinpath(*parts[: 2 if parts[1] == "search" and parts[2] != "proposals" else 1])

    @property
    def split(self) -> SplitFiles:
        folder, data, *rest = self.outputs[0].relative_to(self.study).parts
        return (
            self.trial.split if folder == "trials" else SplitFiles(self.study, data, int(rest[0].removeprefix("seed-")))
        )

    @property
    def trial(self) -> TrialFiles:
        _, data, config, method, seed, *_ = self.outputs[0].relative_to(self.study).parts
        return TrialFiles(self.study, data, config, method, int(seed.removeprefix("seed-")))

    @property
    def seed(self) -> int:
        return int(self.split.seed)

    def check_file(self, path: str) -> None:
        """Refuse a file that is not the one which the job's settings were named after."""
        if (found := checksum(path)) is None:
            raise UserError(f"There is no file {path}. Make it, or correct its path, and run again.")
        if found != self.settings["files"][path]:
            raise UserError(f"{path} changed after this run began. Run again.")

    def cost(self) -> tuple[float, float, float]:
        """CPU seconds, wall seconds and peak megabytes so far, with imports and kernels."""
        return CLOCK.total_seconds(), time.monotonic() - self.started, peak_megabytes()

    def record(self, *upstream: Record, earlier_seconds: float = 0.0, **more: Any) -> Record:
        """What a result came from: the digests of each stage so far, and their costs and software."""
        _, wall, peak = self.cost()
        step = Step(
            stage=self.stage,
            digest=self.digest,
            environment=self.run["environment"],
            cpu_seconds=round(CLOCK.cpu_seconds() + earlier_seconds, 3),
            wall_seconds=round(wall, 3),
            max_mb=round(peak, 3),
        )
        inherited = {key: value for record in upstream for key, value in record.items()}
        steps = [earlier for record in upstream for earlier in record["steps"]]
        return cast(Record, inherited | more | {"steps": [*steps, step]})


def peak_megabytes() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)


def chain(record: Record) -> list[str]:
    return [step["digest"] for step in record["steps"]]
