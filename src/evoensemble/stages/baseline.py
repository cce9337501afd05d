"""One competitor, on one split."""

from evoensemble.stages.job import Job
from evoensemble.support.files import read_json
from evoensemble.support.formats import OUTCOME
from evoensemble.support.plugins import find


def run(job: Job) -> None:
    description = read_json(job.split.description)
    found = find(f"evoensemble.stages.{'episodes' if 'arena' in description else 'learners'}:baseline")(
        job, description
    )
    OUTCOME.save(job.outputs[0], found | {"record": job.record(description["record"])})
