# The run's schedule, and how rules look their jobs up in it.

import os
import sys
from pathlib import Path

from snakemake.settings.types import DeploymentMethod

import evoensemble
from evoensemble.pipeline.schedule import RUN_VARIABLE, Schedule
from evoensemble.pipeline.warm import launcher, server
from evoensemble.utils.errors import UserError
from evoensemble.storage.layout import (
    BASELINE,
    FINDINGS,
    RESULTS,
    SEARCH,
    SPARE,
    TIDY,
    SplitFiles,
    TrialFiles,
    proposal,
)

ROOT = Path(workflow.basedir).absolute()
IN_CONDA = DeploymentMethod.CONDA in workflow.deployment_settings.deployment_method
# A command's text is a reason to rerun, so this installation's paths reach it through the environment.
os.environ.update(
    EVOENSEMBLE_PYTHON="python" if IN_CONDA else sys.executable,
    EVOENSEMBLE_LAUNCHER=launcher.__file__,
    EVOENSEMBLE_WORKFLOW=str(ROOT),
)
if IN_CONDA:  # the environment gives the libraries, and the run gives the package that it digested
    shell.prefix('set -euo pipefail; export PYTHONPATH="$EVOENSEMBLE_RUN/code" EVOENSEMBLE_CONDA=1; ')

if workflow.remote_exec:
    SCHEDULE = Schedule.frozen()
else:
    # Before planning, so that it loads its libraries meanwhile.
    has_jobs_here = workflow.resource_settings.cores and not (workflow.output_settings.dryrun or IN_CONDA)
    WARM = server.start() if has_jobs_here and "max_minutes" not in workflow.global_resources else ""

    from evoensemble.pipeline.plan import Plan

    try:
        PLAN = Plan(config)
    except UserError as error:
        print(error, file=sys.stderr, flush=True)
        os._exit(1)  # Snakemake would add a traceback to any exception
    for note in PLAN.notes:
        logger.warning(note)
    SCHEDULE = PLAN.schedule
    limits = workflow.global_resources
    SCHEDULE.max_minutes, SCHEDULE.max_megabytes = (
        limits[name].value if name in limits else None for name in ("max_minutes", "max_mem_mb")
    )
    SCHEDULE.max_cores = workflow.resource_settings.cores or sys.maxsize

NAME = r"[A-Za-z0-9][^/]*"
STUDY = RESULTS / "{study}"
SPLIT = SplitFiles(STUDY, "{data}", "{seed}")
TRIAL = TrialFiles(STUDY, "{data}", "{config}", "{method}", "{seed}")
ROWS = {part: SPLIT.rows(part) for part in ("train", "validation", "test")}
ENVIRONMENT = "../envs/evoensemble.yaml"


resource_scopes:
    group_share="local",  # the percentage of a group's submission that one of its jobs takes up


def stage(name, *inputs):
    """The command of a rule. Its stage is handed the settings and the inputs named, and knows where the others are."""
    launch = '"$EVOENSEMBLE_PYTHON" -I -S "$EVOENSEMBLE_LAUNCHER"'
    handed = " ".join(f"{{input.{key}}}" for key in ("settings", *inputs))
    return f"{launch} {name} {{threads}} {{resources.runtime}} {{log}} {handed} -- {{output}} >{{log}} 2>&1"


wildcard_constraints:
    study=f"{NAME}|{NAME}/{SEARCH}",
    data=NAME,
    config=NAME,
    method=NAME,
    algorithm=NAME,
    seed=r"\d+",


def is_for_cluster():
    """A local dry run would otherwise show groups that its real run ignores."""
    return SCHEDULE.max_minutes or workflow.non_local_exec or workflow.remote_exec


class Jobs:
    """A rule's view of the schedule. `names` are the wildcards that select a unit."""

    def __init__(self, kind, *names):
        self.key = lambda wildcards: "/".join([kind, *(getattr(wildcards, name) for name in names)])

    def unit(self, wildcards):
        return SCHEDULE.units[self.key(wildcards)]

    def settings(self, wildcards):
        adjust_snakemake()
        return self.unit(wildcards)["settings"]

    def inputs(self, wildcards):
        return self.unit(wildcards)["inputs"]

    def threads(self, wildcards):
        return self.unit(wildcards)["threads"]

    def minutes(self, wildcards, attempt):
        return SCHEDULE.minutes(self.unit(wildcards), attempt)

    def megabytes(self, wildcards, attempt):
        return SCHEDULE.megabytes(self.unit(wildcards), attempt)

    def group(self, wildcards):
        return SCHEDULE.group(self.unit(wildcards)) if is_for_cluster() else None

    def share(self, wildcards):
        batch = self.group(wildcards)
        return 100 // SCHEDULE.lanes[batch] if batch else None


PREPARE = Jobs("prepare", "study", "data")
PROPOSE = Jobs("propose", "study", "data", "method", "round")
EVOLVE, FIT, POOL = (Jobs(kind, "study", "data", "config", "method") for kind in ("evolve", "fit", "pool"))
ENSEMBLE = Jobs("ensemble", "study", "data", "config", "method", "algorithm")
BASELINES = Jobs("baseline", "study", "data", "algorithm")
AGGREGATE, TABLES, FIGURES, EXPORT = (Jobs(kind, "study") for kind in ("aggregate", "tables", "figures", "export"))
POOL_FILES = {"evolve": str(TRIAL.pool), "fit": str(TRIAL.agents)}


def pool_file(wildcards):
    return POOL_FILES[POOL.unit(wildcards)["maker"]]


def history_file(wildcards):
    return [str(TRIAL.history)] if POOL.unit(wildcards)["maker"] == "evolve" else []


def drawing_processes(wildcards):
    """Figures come last, when cores that no other study's figures take would be idle."""
    return 1 if is_for_cluster() else max(1, min(4, SCHEDULE.max_cores // len(SCHEDULE.studies)))


def study_results(wildcards):
    return SCHEDULE.targets[wildcards.study]


def all_splits(wildcards):
    files = []
    for study in SCHEDULE.studies:
        unit = SCHEDULE.unit("aggregate", study)
        files += [SCHEDULE.unit("prepare", study, data)["settings"] for data in unit["data"]]
        files += expand(rules.prepare.output, study=study, data=unit["data"], seed=unit["seeds"])
    return files


def all_models(wildcards):
    files = []
    for study in SCHEDULE.studies:
        files += [SCHEDULE.unit("aggregate", study)["settings"], *expand(rules.aggregate.output, study=study)]
        files += SCHEDULE.unit("export", study)["models"]
    return files
