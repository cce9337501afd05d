"""One run of evolution."""

import logging
import time
from dataclasses import replace
from datetime import timedelta
from typing import Any

from evoensemble.data.rows import Rows
from evoensemble.fit.callbacks import Callbacks
from evoensemble.fit.evolve import EvolutionConfig, evolve
from evoensemble.members.base import pack
from evoensemble.search.checkpoints import Checkpoint
from evoensemble.storage.formats import HISTORY
from evoensemble.storage.job import Job, chain
from evoensemble.utils.files import digest, read_json
from evoensemble.utils.plugins import Plugin
from evoensemble.utils.settings import Settings

LOG_EVERY_SECONDS = 10
log = logging.getLogger(__name__)


class ProgressLog:
    def __init__(self) -> None:
        self.first: tuple[int, float] | None = None
        self.logged = time.monotonic()

    def __call__(self, done: int, total: int) -> None:
        now = time.monotonic()
        self.first = self.first or (done, now)  # the pace leaves out compiling, and generations from a checkpoint
        if done == total:
            log.info("Generation %d of %d: finished.", done, total)
        elif done > self.first[0] and (done == self.first[0] + 1 or now - self.logged >= LOG_EVERY_SECONDS):
            left = (now - self.first[1]) / (done - self.first[0]) * (total - done)
            log.info("Generation %d of %d, about %s left.", done, total, timedelta(seconds=round(left)))
            self.logged = now


def _with_prefix(overrides: dict[str, Any], prefix: str) -> dict[str, Any]:
    return {key.rpartition(".")[2]: value for key, value in overrides.items() if key.rpartition(".")[0] == prefix}


def run(job: Job) -> None:
    trial, description, swept = job.trial, read_json(job.split.description), {}
    upstream, overrides = [description.pop("record")], {}
    for proposal in map(read_json, job.inputs[1:]):  # a sweep's round
        overrides = proposal["configs"][trial.config]
        upstream.append(proposal["record"])
        swept = {"overrides": overrides, "ensembling": {proposal["algorithm"]: _with_prefix(overrides, "ensembling")}}
    settings = Settings(**job.settings["settings"] | _with_prefix(overrides, ""))
    plugins = {role: Plugin(**named) for role, named in job.settings["plugins"].items()}
    heuristic = plugins.pop("heuristic")
    heuristic = replace(heuristic, options={**heuristic.options, **_with_prefix(overrides, "fitness")})

    origin = job.settings | {"settings": vars(settings) | {"generations": None}, "options": heuristic.options}
    every = min(job.run["checkpoint_seconds"], job.minutes * 60 / 4)
    checkpoint = Checkpoint(trial.checkpoint, digest([origin, chain(upstream[0]), job.seed]), every)
    row_counts = upstream[0].get("rows", {})
    config = EvolutionConfig(
        evaluator=job.settings["task"],
        search=job.settings["search"],
        heuristic=heuristic,
        settings=settings,
        plugins=plugins,
        has_validation=row_counts.get("validation", 0) > 0,
        threads=job.threads,
    )
    train = Rows.load(job.split.rows("train")) if "train" in row_counts else None
    evolution = evolve(description, train, config, job.seed, Callbacks(progress=ProgressLog(), checkpoint=checkpoint))

    snapshots = [(generation, pack(members)) for generation, members in evolution.snapshots.items()]
    HISTORY.save(trial.history, {"history": evolution.history, "snapshots": snapshots})
    record = job.record(*upstream, earlier_seconds=checkpoint.earlier_seconds, **swept)
    replace(evolution.pool, record=record).save(trial.pool)
