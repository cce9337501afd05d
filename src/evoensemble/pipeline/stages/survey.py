"""What the figures show of one pool: its members alone, their diversity, and its snapshots' scores."""

from evoensemble.members.base import unpack
from evoensemble.pipeline.stages.pools import open_pool
from evoensemble.storage.formats import HISTORY
from evoensemble.storage.job import Job
from evoensemble.utils.files import write_json
from evoensemble.utils.plugins import find


def run(job: Job) -> None:
    is_evolved = job.inputs[0] == job.trial.pool  # a set of agents has no history
    evolution = HISTORY.load(job.trial.history) if is_evolved else {"history": {}, "snapshots": []}
    snapshots = {generation: unpack(members) for generation, members in evolution["snapshots"]}
    pool, snapshots = open_pool(job, snapshots)
    survey_pool = find(job.settings["task"])
    survey = survey_pool(job, pool, snapshots) | {
        "history": evolution["history"],
        "size": len(pool.members),
        "names": getattr(pool.members, "names", None),
        "record": job.record(pool.record),
    }
    write_json(job.trial.survey, survey)
