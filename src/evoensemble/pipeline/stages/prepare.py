"""One data set under one seed: its split and preprocessing, or a control task's scaling."""

from evoensemble.core.plugins import find
from evoensemble.storage.files import write_json
from evoensemble.storage.job import Job


def run(job: Job) -> None:
    description, facts = find(job.settings["task"])(job)
    write_json(job.split.description, description | {"record": job.record(**facts)})
