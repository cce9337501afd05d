"""What the figures show of one pool: its members alone, their diversity, and its snapshots' scores."""

from evoensemble.ensemble.pool import Pool
from evoensemble.members.base import unpack
from evoensemble.storage.formats import HISTORY
from evoensemble.storage.job import Job
from evoensemble.utils.files import write_json
from evoensemble.utils.plugins import find


def run(job: Job) -> None:
    pool = Pool.load(job.inputs[0])
    past = HISTORY.load(job.trial.history) if job.inputs[0] == job.trial.pool else {"history": {}, "snapshots": []}
    snapshots = {generation: unpack(members) for generation, members in past["snapshots"]}
    found = find(job.settings["task"])(job, pool, snapshots)
    about = {"history": past["history"], "size": len(pool.members), "names": getattr(pool.members, "names", None)}
    write_json(job.trial.survey, found | about | {"record": job.record(pool.record)})
