"""Opening a trial's pool, for the jobs that predict with it."""

from dataclasses import replace

from evoensemble.data.rows import Rows
from evoensemble.ensemble.pool import Pool
from evoensemble.members.base import Members
from evoensemble.storage.job import Job
from evoensemble.utils.plugins import find

RESTORE = "evoensemble.search.mixed.restoring:restore_populations"
"""Found by name, so that other pools' jobs do not load it. The digest of the evolution covers its code."""


def open_pool(job: Job, snapshots: dict[int, Members]) -> tuple[Pool, dict[int, Members]]:
    """The job's pool, and these `snapshots` of its evolution, ready to predict.

    A file holds no code, so the models of a user's families are opened, or trained again, here.
    """
    pool = Pool.load(job.inputs[0])
    if not getattr(pool.members, "origin", None):
        return pool, snapshots
    train = Rows.load(job.split.rows("train"))
    members, *populations = find(RESTORE)([pool.members, *snapshots.values()], train)
    return replace(pool, members=members), dict(zip(snapshots, populations, strict=True))
