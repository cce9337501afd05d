# The run's schedule, and how rules look their jobs up in it.

import os
import re
import sys
from pathlib import Path

from snakemake.settings.types import DeploymentMethod

from evoensemble.pipeline.schedule import Schedule
from evoensemble.pipeline import launcher
from evoensemble.pipeline.warm import server
from evoensemble.storage.layout import TIDY
from evoensemble.utils.errors import UserError

ROOT = Path(str(workflow.current_basedir)).absolute().parents[1]
RESULTS = os.path.normpath(workflow.modifier.modify_path("results/"))  # with the `prefix` of a module
ENVIRONMENT = "../envs/evoensemble.yaml"
IN_CONDA = DeploymentMethod.CONDA in workflow.deployment_settings.deployment_method

# A command's text is a reason to rerun, so this installation's paths reach it through the environment.
# The launcher does what `python -m evoensemble.pipeline` does, but in a warm process where there is one.
os.environ.update(
    EVOENSEMBLE_PYTHON="python" if IN_CONDA else sys.executable,
    EVOENSEMBLE_CONDA="1" if IN_CONDA else "",
    EVOENSEMBLE_LAUNCHER=launcher.__file__,
    EVOENSEMBLE_WORKFLOW=str(ROOT),
)


def plan_run():
    """Check the config, and freeze what its jobs will read."""
    from evoensemble.pipeline.plan import Plan  # slow to import, and the jobs on a cluster do without it

    try:
        plan = Plan(config)
    except UserError as error:
        sys.exit(str(error))  # Snakemake would add a traceback to any other exception
    for note in plan.notes:
        logger.warning(note)

    schedule = plan.schedule
    schedule.results = RESULTS
    schedule.max_minutes = limit_on("max_minutes")
    schedule.max_megabytes = limit_on("max_mem_mb")
    schedule.max_cores = workflow.resource_settings.cores or sys.maxsize
    if not workflow.output_settings.dryrun:
        plan.freeze(ROOT)
    return schedule


def limit_on(resource):
    return workflow.global_resources[resource].value if resource in workflow.global_resources else None


def wants_warm_start():
    has_jobs_here = workflow.resource_settings.cores and not workflow.output_settings.dryrun
    return workflow.is_main_process and has_jobs_here and not IN_CONDA and not limit_on("max_minutes")


WARM = server.start() if wants_warm_start() else ""  # before planning, so that it loads its libraries meanwhile
SCHEDULE = plan_run() if workflow.is_main_process else Schedule.frozen(RESULTS)
# Only these folders of results/ are claimed, so that a user's rules may write to any other.
STUDY_NAMES = "|".join(map(re.escape, SCHEDULE.studies))


wildcard_constraints:
    study=f"(?:{STUDY_NAMES})(?:/search)?",
    data="[^/]+",
    config="[^/]+",
    method="[^/]+",
    algorithm="[^/]+",
    seed=r"\d+",


resource_scopes:
    group_share="local",  # the percentage of a group's submission that one of its jobs takes up


# Snakemake chooses its executor only after reading this file. One for a cluster needs `--jobs`.
MAY_USE_CLUSTER = bool(workflow.resource_settings.nodes or SCHEDULE.max_minutes or workflow.remote_exec)


def is_for_cluster():
    """A local dry run would otherwise show groups that its real run ignores."""
    return SCHEDULE.max_minutes or workflow.non_local_exec or workflow.remote_exec


class Jobs:
    """A rule's view of the schedule: its methods are the rule's input functions and resources.

    `names` are the wildcards that select a unit, which is a set of jobs that differ only in their seed.
    """

    def __init__(self, kind, *names):
        self.schedule = SCHEDULE
        self.kind = kind
        self.names = names
        # Snakemake would call these several times for each job, only to hear that there are no groups.
        self.group = self.cluster_group if MAY_USE_CLUSTER else None
        self.share = self.cluster_share if MAY_USE_CLUSTER else None

    def key(self, wildcards):
        return "/".join([self.kind, *[getattr(wildcards, name) for name in self.names]])

    def unit(self, wildcards):
        if unit := SCHEDULE.units.get(self.key(wildcards)):
            return unit
        sys.exit(SCHEDULE.explain_absence(self.kind, {name: getattr(wildcards, name) for name in self.names}))

    def settings(self, wildcards):
        """The file that holds all that the job is told. A changed setting, data set or module changes its name."""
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

    def cluster_group(self, wildcards):
        return SCHEDULE.group(self.unit(wildcards)) if is_for_cluster() else None

    def cluster_share(self, wildcards):
        batch = self.cluster_group(wildcards)
        return 100 // SCHEDULE.lanes[batch] if batch else None


PREPARE = Jobs("prepare", "study", "data")
PROPOSE = Jobs("propose", "study", "data", "method", "round")
EVOLVE = Jobs("evolve", "study", "data", "config", "method")
FIT = Jobs("fit", "study", "data", "config", "method")
POOL = Jobs("pool", "study", "data", "config", "method")
ENSEMBLE = Jobs("ensemble", "study", "data", "config", "method", "algorithm")
BASELINE = Jobs("baseline", "study", "data", "algorithm")
EXPORT = Jobs("export", "study")
AGGREGATE = Jobs("aggregate", "study")
TABLES = Jobs("tables", "study")
FIGURES = Jobs("figures", "study")
FINDINGS = Jobs("findings")


def pool_file(wildcards):
    """An evolved population, or a set of agents."""
    if POOL.unit(wildcards)["maker"] == "evolve":
        return "results/{study}/trials/{data}/{config}/{method}/seed-{seed}/pool.npz"
    return "results/{study}/trials/{data}/{config}/{method}/seed-{seed}/agents.npz"


def history_file(wildcards):
    """A set of agents has none."""
    if POOL.unit(wildcards)["maker"] != "evolve":
        return []
    return "results/{study}/trials/{data}/{config}/{method}/seed-{seed}/history.npz"


def drawing_processes(wildcards):
    """Figures come last, when cores that no other study's figures take would be idle."""
    return 1 if is_for_cluster() else max(1, min(4, SCHEDULE.max_cores // len(SCHEDULE.studies)))


def title_in_report(wildcards, output):
    """The report lists a table or figure under its title, which its job wrote beside its caption."""
    return {"title": Path(output.folder, "captions", f"{wildcards.name}.title").read_text(encoding="utf-8")}


def study_results(wildcards):
    return SCHEDULE.targets[wildcards.study]


# A target asks for settings files itself, so that a changed one counts even once `.snakemake` is deleted.
def analysis_settings(wildcards):
    kinds = ("aggregate", "tables", "figures")
    units = [SCHEDULE.unit(kind, study) for study in SCHEDULE.studies for kind in kinds]
    return [unit["settings"] for unit in [*units, SCHEDULE.unit("findings")]]


def all_splits(wildcards):
    files = []
    for study in SCHEDULE.studies:
        unit = SCHEDULE.unit("aggregate", study)
        files += [SCHEDULE.unit("prepare", study, data)["settings"] for data in unit["data"]]
        files += expand(
            "results/{study}/splits/{data}/seed-{seed}/{file}",
            study=study,
            data=unit["data"],
            seed=unit["seeds"],
            file=["train.npz", "validation.npz", "test.npz", "split.json", "rows.csv"],
        )
    return files


def all_models(wildcards):
    files = []
    for study in SCHEDULE.studies:
        files += [SCHEDULE.unit("aggregate", study)["settings"], f"results/{study}/study.json"]
        files += SCHEDULE.unit("export", study)["models"]
    return files


def where_models_are(wildcards):
    lines = []
    for study in SCHEDULE.studies:
        models = SCHEDULE.unit("export", study)["models"]
        if not models:
            lines.append(f"Study {study} evolves no ensembles, so it has no model files.")
            continue
        count = "1 model" if len(models) == 1 else f"{len(models)} models"
        lines.append(f"Study {study}: {count} in {RESULTS}/{study}/trials/DATA/CONFIG/METHOD/seed-N/models/, such as")
        lines.append(f"  {RESULTS}{models[0].removeprefix('results')}")
    return "\n".join(lines)
