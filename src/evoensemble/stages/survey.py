"""What the figures show of one pool: its members alone, their diversity, and its snapshots' scores."""

from evoensemble.ensembling.pool import Pool
from evoensemble.stages.job import Job
from evoensemble.support.files import write_json
from evoensemble.support.formats import HISTORY
from evoensemble.support.members import unpack
from evoensemble.support.plugins import find


def run(job: Job) -> None:
    pool = Pool.load(job.inputs[0])
    past = HISTORY.load(job.trial.history) if job.inputs[0] == job.trial.pool else {"history": {}, "snapshots": []}
    snapshots = {generation: unpack(members) for generation, members in past["snapshots"]}
    found = find(f"{job.settings['kind']}:survey")(job, pool, snapshots)
    own = {"history": past["history"], "size": len(pool.members), "names": getattr(pool.members, "names", None)}
    write_json(job.trial.survey, found | own | {"record": job.record(pool.record)})
