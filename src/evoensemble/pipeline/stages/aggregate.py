"""One study's trials as tidy files, with a record of what they came from."""

from pathlib import Path
from typing import cast

from evoensemble.analysis.collecting import Collector
from evoensemble.analysis.tidy import Expected, StudyDescription
from evoensemble.storage.formats import RESULTS_VERSION
from evoensemble.storage.job import Job
from evoensemble.storage.spreadsheet import write_csv
from evoensemble.utils.errors import UserError
from evoensemble.utils.files import write_json

MOST_NAMED = 5


def run(job: Job) -> None:
    expected = cast(Expected, job.settings)
    collector = Collector(job.study, expected)
    if missing := collector.missing:
        raise UserError(
            f"{len(missing)} results are damaged, or come from other settings than these: "
            f"{', '.join(missing[:MOST_NAMED])}. Delete their trials' folders and run again."
        )
    write_results(job.study, job, expected, collector)


def write_results(folder: Path, job: Job, expected: Expected, collector: Collector) -> None:
    """The tidy files and `study.json`."""
    for name, frame in collector.frames().items():
        write_csv(folder / f"{name}.csv", frame)
    description = StudyDescription(
        version=RESULTS_VERSION,
        study=job.study.name,
        seeds=expected["seeds"],
        experiments=[{**planned, **collector.facts.get(planned["label"], {})} for planned in expected["experiments"]],
        sweeps=expected["sweeps"],
        environments=collector.environments or [job.run["environment"]],
        missing=collector.missing,
    )
    write_json(folder / "study.json", description)
