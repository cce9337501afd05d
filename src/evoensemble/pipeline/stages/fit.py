"""Training one set of agents."""

from evoensemble.ensembling.pool import Pool
from evoensemble.pipeline.job import Job
from evoensemble.storage.files import read_json
from evoensemble.tasks.tables.learners import agents


def run(job: Job) -> None:
    description, members = read_json(job.split.description), agents(job)
    record = job.record(description.pop("record"))
    Pool(members, description, record=record).save(job.trial.agents)
