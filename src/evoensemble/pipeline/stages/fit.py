"""Training one set of agents."""

from evoensemble.core.plugins import find
from evoensemble.ensembling.pool import Pool
from evoensemble.pipeline.job import Job
from evoensemble.storage.files import read_json


def run(job: Job) -> None:
    description, members = read_json(job.split.description), find(job.settings["task"])(job)
    record = job.record(description.pop("record"))
    Pool(members, description, record=record).save(job.trial.agents)
