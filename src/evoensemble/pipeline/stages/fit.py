"""Training one set of agents."""

from evoensemble.ensemble.pool import Pool
from evoensemble.storage.job import Job
from evoensemble.utils.files import read_json
from evoensemble.utils.plugins import find


def run(job: Job) -> None:
    description = read_json(job.split.description)
    train_agents = find(job.settings["task"])
    members = train_agents(job)
    record = job.record(description.pop("record"))
    Pool(members, description, record=record).save(job.trial.agents)
