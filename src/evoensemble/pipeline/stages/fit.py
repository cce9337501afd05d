"""Training one set of agents."""

from evoensemble.core.plugins import find
from evoensemble.ensembling.pool import Pool
from evoensemble.storage.files import read_json
from evoensemble.storage.job import Job


def run(job: Job) -> None:
    description, members = read_json(job.split.description), find(job.settings["task"])(job)
    record = job.record(description.pop("record"))
    Pool(members, description, record=record).save(job.trial.agents)
