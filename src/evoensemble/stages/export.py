"""One trial's chosen networks as a model file."""

from evoensemble.stages.job import Job
from evoensemble.trial import Trial


def run(job: Job) -> None:
    Trial(job.trial).model(job.outputs[0].stem).save(job.outputs[0])
