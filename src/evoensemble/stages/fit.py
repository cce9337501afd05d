"""Training one set of agents."""

from evoensemble.ensembling.pool import Pool
from evoensemble.stages.job import Job
from evoensemble.stages.learners import agents
from evoensemble.support.files import read_json


def run(job: Job) -> None:
    description, members = read_json(job.split.description), agents(job)
    record = job.record(description.pop("record"))
    Pool(members, description, record=record).save(job.trial.agents)
