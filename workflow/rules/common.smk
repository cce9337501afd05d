# The run's schedule, how rules look their jobs up in it, and what happens before and after the run.

import os
import shutil
import sys
from pathlib import Path

from evoensemble.planning.schedule import VARIABLE, Schedule
from evoensemble.stages import warm
from evoensemble.support.errors import UserError
from evoensemble.support.layout import (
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

if workflow.remote_exec:
    SCHEDULE = Schedule.frozen()
else:
    from evoensemble.planning.plan import Plan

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

NAME = r"[A-Za-z0-9][^/]*"
STUDY = RESULTS / "{study}"
SPLIT = SplitFiles(STUDY, "{data}", "{seed}")
TRIAL = TrialFiles(STUDY, "{data}", "{config}", "{method}", "{seed}")
ENVIRONMENT = "../envs/evoensemble.yaml"
PYTHON, LAUNCHER = sys.executable, warm.__file__  # as variables: a command's own text is a reason to rerun
STAGE = "{PYTHON:q} -I -S {LAUNCHER:q} {rule} {threads} {resources.runtime} "
RUN = STAGE + "{input} -- {output} >{log} 2>&1"
RUN_FROM_SETTINGS = STAGE + "{input[0]} -- {output} >{log} 2>&1"  # thousands of inputs would not fit a command


wildcard_constraints:
    study=f"{NAME}|{NAME}/{SEARCH}",
    data=NAME,
    config=NAME,
    method=NAME,
    algorithm=NAME,
    seed=r"\d+",


class Jobs:
    """A rule's view of the schedule. `names` are the wildcards that select a unit.

    Two of Snakemake's own settings are changed here, because they do not exist yet while the Snakefile is read.
    """

    def __init__(self, kind, *names):
        self.unit = lambda wildcards: SCHEDULE.unit(kind, *(getattr(wildcards, name) for name in names))

    def settings(self, wildcards):
        if workflow.remote_exec:
            workflow.execution_settings.keep_going = True  # a failing trial must not stop the rest of its group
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
        if batch := SCHEDULE.group(self.unit(wildcards)):
            workflow.group_settings.group_components.setdefault(batch, SCHEDULE.trials_per_submission(batch))
        return batch


PREPARE = Jobs("prepare", "study", "data")
PROPOSE = Jobs("propose", "study", "data", "method", "round")
EVOLVE, FIT, POOL = (Jobs(kind, "study", "data", "config", "method") for kind in ("evolve", "fit", "pool"))
BASELINES = Jobs("baseline", "study", "data", "algorithm")
AGGREGATE, TABLES, FIGURES, EXPORT = (Jobs(kind, "study") for kind in ("aggregate", "tables", "figures", "export"))
POOL_FILES = {"evolve": str(TRIAL.pool), "fit": str(TRIAL.agents)}


def pool_file(wildcards):
    return POOL_FILES[POOL.unit(wildcards)["maker"]]


def algorithm_settings(wildcards):
    return POOL.unit(wildcards)["algorithms"][wildcards.algorithm]


def study_results(wildcards):
    return SCHEDULE.targets[wildcards.study]


def all_splits(wildcards):
    files = []
    for study in SCHEDULE.studies:
        unit = SCHEDULE.unit("aggregate", study)
        files += [SCHEDULE.unit("prepare", study, data)["settings"] for data in unit["data"]]
        files += expand(str(SPLIT.listing), study=study, data=unit["data"], seed=unit["seeds"])
    return files


def all_models(wildcards):
    files = []
    for study in SCHEDULE.studies:
        files += [SCHEDULE.unit("aggregate", study)["settings"], *expand(rules.aggregate.output, study=study)]
        files += SCHEDULE.unit("export", study)["models"]
    return files


onstart:
    from evoensemble.stages import warm_server

    PLAN.freeze(Path(workflow.basedir))
    if workflow.local_exec:
        warm_server.start()


onsuccess:
    for folder in (SPARE, os.environ[VARIABLE]):
        shutil.rmtree(folder, ignore_errors=True)
    if any(job.name == "findings" for job in workflow.dag.finished_jobs):
        print((RESULTS / FINDINGS / "findings.md").read_text(encoding="utf-8"))


localrules:
    settings,


rule settings:
    """Put a unit's settings in place, and remove those that they replace."""
    output:
        RESULTS / "{folder}/settings/{unit}/{digest}.json",
    log:
        RESULTS / "{folder}/settings/{unit}/{digest}.log",
    wildcard_constraints:
        folder=f"[^/]+|{NAME}/{SEARCH}",
        digest="[0-9a-f]{24}",
    conda:
        ENVIRONMENT
    shell:
        '(rm -f $(dirname {output})/*.json && cp "$EVOENSEMBLE_RUN"/{wildcards.digest}.json {output}.new'
        " && mv {output}.new {output}) 2>{log}"
