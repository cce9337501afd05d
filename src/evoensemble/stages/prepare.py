"""One data set under one seed: its split and preprocessing, or a control task's scaling."""

from evoensemble.stages.job import Job
from evoensemble.support.files import write_json
from evoensemble.support.plugins import find


def run(job: Job) -> None:
    description = find(job.settings["reader"])(job)
    write_json(job.split.description, description | {"record": job.record(**description.pop("facts"))})
