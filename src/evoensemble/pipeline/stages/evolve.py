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
from evoensemble.storage.records import Record
from evoensemble.utils.files import digest, read_json
from evoensemble.utils.plugins import Plugin
from evoensemble.utils.settings import Settings

LOG_EVERY_SECONDS = 10
FEWEST_CHECKPOINTS = 4
"""Within a job's time limit, so that a job which is cut off has always made progress."""

log = logging.getLogger(__name__)


def run(job: Job) -> None:
    trial = job.trial
    description = read_json(job.split.description)
    split_record = description.pop("record")
    upstream = [split_record]

    overrides = {}
    swept = {}
    for proposal in map(read_json, job.inputs[1:]):  # only a sweep's trial has one
        upstream.append(proposal["record"])
        overrides = proposal["configs"][trial.config]
        swept = {"overrides": overrides, "ensembling": {proposal["algorithm"]: _section(overrides, "ensembling")}}

    row_counts = split_record.get("rows", {})
    config = _config(job, overrides, has_validation=row_counts.get("validation", 0) > 0)
    train = Rows.load(job.split.rows("train")) if "train" in row_counts else None
    checkpoint = _checkpoint(job, config, split_record)
    callbacks = Callbacks(progress=ProgressLog(), checkpoint=checkpoint)
    evolution = evolve(description, train, config, job.seed, callbacks)

    snapshots = [(generation, pack(members)) for generation, members in evolution.snapshots.items()]
    HISTORY.save(trial.history, {"history": evolution.history, "snapshots": snapshots})
    record = job.record(*upstream, earlier_seconds=checkpoint.earlier_seconds, **swept)
    replace(evolution.pool, record=record).save(trial.pool)


def _config(job: Job, overrides: dict[str, Any], has_validation: bool) -> EvolutionConfig:
    """The job's settings, with a sweep's `overrides`."""
    plugins = {role: Plugin(**named) for role, named in job.settings["plugins"].items()}
    heuristic = plugins.pop("heuristic")
    return EvolutionConfig(
        evaluator=job.settings["task"],
        search=job.settings["search"],
        heuristic=replace(heuristic, options={**heuristic.options, **_section(overrides, "fitness")}),
        settings=Settings(**job.settings["settings"] | _section(overrides, "")),
        plugins=plugins,
        has_validation=has_validation,
        threads=job.threads,
    )


def _section(overrides: dict[str, Any], section: str) -> dict[str, Any]:
    """The values whose keys are `section.name`, by name. Those of the section "" have no dot."""
    return {key.rpartition(".")[2]: value for key, value in overrides.items() if key.rpartition(".")[0] == section}


def _checkpoint(job: Job, config: EvolutionConfig, split_record: Record) -> Checkpoint:
    """Its fingerprint leaves out the number of generations, so that a longer run carries on from a shorter one."""
    settings = vars(config.settings) | {"generations": None}
    origin = job.settings | {"settings": settings, "options": config.heuristic.options}
    return Checkpoint(
        path=job.trial.checkpoint,
        fingerprint=digest([origin, chain(split_record), job.seed]),
        every_seconds=min(job.run["checkpoint_seconds"], job.minutes * 60 / FEWEST_CHECKPOINTS),
    )


class ProgressLog:
    """Logs the time left, as soon as it can be told and then now and again."""

    def __init__(self) -> None:
        self.first_generation: int | None = None
        self.first_time = 0.0
        self.logged_time = time.monotonic()

    def __call__(self, done: int, total: int) -> None:
        now = time.monotonic()
        if self.first_generation is None:  # the pace leaves out compiling, and generations from a checkpoint
            self.first_generation = done
            self.first_time = now
        timed = done - self.first_generation
        is_due = timed == 1 or now - self.logged_time >= LOG_EVERY_SECONDS
        if done == total:
            log.info("Generation %d of %d: finished.", done, total)
        elif timed > 0 and is_due:
            seconds_left = (now - self.first_time) / timed * (total - done)
            log.info("Generation %d of %d, about %s left.", done, total, timedelta(seconds=round(seconds_left)))
            self.logged_time = now
