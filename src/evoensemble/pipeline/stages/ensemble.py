"""One algorithm on one pool: choose on the selection rows, and then score on the test rows."""

from dataclasses import replace

from evoensemble.ensemble.pool import Pool
from evoensemble.ensemble.selection.run import Algorithm
from evoensemble.pipeline.stages.pools import open_pool
from evoensemble.storage.formats import OUTCOME
from evoensemble.storage.job import Job
from evoensemble.utils.plugins import find

ALGORITHM_FIELDS = ("size", "votes", "refit", "calibrate")
"""The settings that every algorithm has. Any other is an option of its function."""


def run(job: Job) -> None:
    pool, _ = open_pool(job, snapshots={})
    algorithm = _with_swept_settings(Algorithm(**job.settings["algorithm"]), pool)
    select_and_score = find(job.settings["task"])
    outcome = select_and_score(job, pool, algorithm)
    OUTCOME.save(job.outputs[0], outcome | {"record": job.record(pool.record)})


def _with_swept_settings(algorithm: Algorithm, pool: Pool) -> Algorithm:
    """A sweep's values for the algorithm travel in the record of the pool that they were proposed with."""
    options = dict(pool.record.get("ensembling", {}).get(algorithm.label, {}))
    fields = {name: options.pop(name) for name in ALGORITHM_FIELDS if name in options}
    return replace(algorithm, options=algorithm.options | options, **fields)
