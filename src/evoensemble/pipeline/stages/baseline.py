"""One competitor, on one split."""

from evoensemble.storage.formats import OUTCOME
from evoensemble.storage.job import Job
from evoensemble.utils.files import read_json
from evoensemble.utils.plugins import find


def run(job: Job) -> None:
    description = read_json(job.split.description)
    found = find(job.settings["task"])(job, description)
    OUTCOME.save(job.outputs[0], found | {"record": job.record(description["record"])})
