"""One algorithm on one pool: choose on the selection rows, and then score on the test rows."""

from dataclasses import replace

from evoensemble.ensemble.combining import Algorithm
from evoensemble.ensemble.pool import Pool
from evoensemble.storage.formats import OUTCOME
from evoensemble.storage.job import Job
from evoensemble.utils.plugins import find


def run(job: Job) -> None:
    pool, algorithm = Pool.load(job.inputs[0]), Algorithm(**job.settings["algorithm"])
    swept = dict(pool.record.get("ensembling", {}).get(algorithm.label, {}))
    sizing = {name: swept.pop(name) for name in ("size", "votes", "refit", "calibrate") if name in swept}
    found = find(job.settings["task"])(job, pool, replace(algorithm, options=algorithm.options | swept, **sizing))
    OUTCOME.save(job.outputs[0], found | {"record": job.record(pool.record)})
