"""One competitor, on one split."""

from evoensemble.storage.formats import OUTCOME
from evoensemble.storage.job import Job
from evoensemble.utils.files import read_json
from evoensemble.utils.plugins import find


def run(job: Job) -> None:
    description = read_json(job.split.description)
    score_baseline = find(job.settings["task"])
    outcome = score_baseline(job, description)
    OUTCOME.save(job.outputs[0], outcome | {"record": job.record(description["record"])})
