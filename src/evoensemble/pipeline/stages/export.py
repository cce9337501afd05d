"""One trial's ensemble as a model file."""

from evoensemble.analysis.trial import Trial
from evoensemble.storage.job import Job


def run(job: Job) -> None:
    (model_file,) = job.outputs
    algorithm = model_file.stem
    Trial(job.trial).model(algorithm).save(model_file)
