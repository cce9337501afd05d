"""One trial's chosen networks as a model file."""

from evoensemble.analysis.trial import Trial
from evoensemble.storage.job import Job


def run(job: Job) -> None:
    Trial(job.trial).model(job.outputs[0].stem).save(job.outputs[0])
