"""One data set under one seed: its split and preprocessing, or a control task's scaling."""

from evoensemble.storage.job import Job
from evoensemble.utils.files import write_json
from evoensemble.utils.plugins import find


def run(job: Job) -> None:
    prepare = find(job.settings["task"])
    description, facts = prepare(job)
    write_json(job.split.description, description | {"record": job.record(**facts)})
