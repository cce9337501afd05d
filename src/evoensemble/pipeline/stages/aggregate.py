"""One study's trials as tidy files, with a record of what they came from."""

from pathlib import Path
from typing import Any

from evoensemble.analysis.collecting import Collector
from evoensemble.core.errors import UserError
from evoensemble.storage.files import write_json
from evoensemble.storage.formats import RESULTS_VERSION
from evoensemble.storage.job import Job
from evoensemble.storage.spreadsheet import write_csv


def run(job: Job) -> None:
    collector = Collector(job.study, job.settings)
    if missing := collector.missing:
        raise UserError(
            f"{len(missing)} results are damaged, or come from other settings than these: {', '.join(missing[:5])}. "
            "Delete their trials' folders and run again."
        )
    write_results(job.study, job, job.settings, collector)


def write_results(folder: Path, job: Job, expected: dict[str, Any], collector: Collector) -> None:
    for name, frame in collector.frames().items():
        write_csv(folder / f"{name}.csv", frame)
    experiments = [experiment | collector.facts.get(experiment["label"], {}) for experiment in expected["experiments"]]
    description = {
        "version": RESULTS_VERSION,
        "study": job.study.name,
        "seeds": expected["seeds"],
        "experiments": experiments,
    }
    made_with = {"environments": collector.environments or [job.run["environment"]], "missing": collector.missing}
    write_json(folder / "study.json", description | {"sweeps": expected["sweeps"]} | made_with)
