"""Running one job, in a fresh process or in a warm one."""

import gc
import logging
import os
import shutil
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path

from evoensemble.pipeline.digests import code_digest
from evoensemble.pipeline.launcher import CONDA_VARIABLE, read_options
from evoensemble.pipeline.schedule import RUN_VARIABLE, results_folder_of
from evoensemble.storage.job import Job, peak_megabytes
from evoensemble.storage.layout import SPARE
from evoensemble.utils.costs import CLOCK, pause_clock_for_imports
from evoensemble.utils.errors import UserError
from evoensemble.utils.files import atomic, checksum, digest, read_json
from evoensemble.utils.plugins import find

GROUPED_STAGES = ("evolve", "fit", "ensemble", "survey", "baseline")
"""On a cluster, several of their jobs share one submission."""

log = logging.getLogger(__name__)


def run_job(arguments: list[str]) -> int:
    """Run a job, and return its exit status.

    Parameters
    ----------
    arguments : list of str
        As the rules give them: `--stage NAME --settings FILE --log FILE --outputs FILE ...`, and
        optionally `--threads N`, `--minutes N` and `--inputs FILE ...`.
    """
    CLOCK.restart()
    pause_clock_for_imports()
    logging.basicConfig(format="%(asctime)s %(message)s", datefmt="%Y-%m-%d %H:%M:%S", force=True)
    logging.getLogger("evoensemble").setLevel(logging.INFO)
    with CLOCK.paused():
        job, log_file = _read_arguments(arguments)
    try:
        _make_outputs(job)
        _write_benchmark(job, log_file.with_suffix(".benchmark.tsv"))
    except UserError as error:
        message = str(error)
    except MemoryError:
        message = "the job ran out of memory. Give it more, or lower `population` or the number of rows."
    except OSError as error:
        message = f"{error}. Check that the disk has room and can be written to, and run again."
    else:
        return 0
    print(f"Error: {message}", file=sys.stderr)
    return 1


def _run_file() -> Path:
    """It was written as the run began."""
    return Path(os.environ[RUN_VARIABLE], "run.json")


def _read_arguments(arguments: list[str]) -> tuple[Job, Path]:
    """The job, and its log file."""
    options = read_options(arguments)
    settings_file = Path(*options["settings"])
    run = read_json(_run_file())
    if os.environ.get(CONDA_VARIABLE):  # the job's libraries are not those that planned the run
        versions = run["environment"]["versions"]
        versions |= _installed_versions(list(versions))
    job = Job(
        stage=options["stage"][0],
        settings=read_json(settings_file),
        digest=settings_file.stem,
        inputs=[Path(path) for path in options["inputs"]],
        outputs=[Path(path) for path in options["outputs"]],
        threads=int(options["threads"][0]),
        minutes=int(options["minutes"][0]),
        run=run,
        results=results_folder_of(settings_file),
    )
    return job, Path(*options["log"])


def _installed_versions(names: list[str]) -> dict[str, str]:
    from importlib.metadata import distributions  # slow to import

    installed = {package.name.replace("_", "-"): package.version for package in distributions()}
    installed["python"] = sys.version.split()[0]
    return {name: installed[name] for name in names if name in installed}


def _make_outputs(job: Job) -> None:
    with CLOCK.paused():
        backups = _backup_paths(job)
        if backups and all(backup.exists() for backup in backups):
            log.info("This job had finished when another of its group failed. Its results are restored.")
            _link_or_copy(backups, job.outputs)
            return
        run_stage = _load_stage(job)
    run_stage(job)
    if backups:
        _link_or_copy(job.outputs, backups)


def _load_stage(job: Job) -> Callable[[Job], None]:
    for module in job.settings["modules"]:
        find(f"{module}:__name__")  # imports it, with a message that a user can act on if that fails
    _check_code(job)
    _freeze_libraries()
    return find(f"evoensemble.pipeline.stages.{job.stage}:run")


@cache
def _freeze_libraries() -> None:
    """Once for each process. As in the warm one, a job's garbage collections then skip the libraries' objects."""
    gc.freeze()


def _check_code(job: Job) -> None:
    """A result must not be recorded under the digest of code that was edited before the job loaded it."""
    began = _run_file().stat().st_mtime
    packages = tuple({module.partition(".")[0] for module in job.settings["modules"]})
    files = [getattr(sys.modules[name], "__file__", None) for name in list(sys.modules) if name.startswith(packages)]
    is_touched = any(os.stat(file).st_mtime >= began for file in files if file)  # noqa: PTH116, a tenth of Path's time
    if is_touched and code_digest(job.settings["modules"]) != job.settings["code"]:
        raise UserError("The code changed after this run began. Run again.")


def _backup_paths(job: Job) -> list[Path]:
    """A second name for each output, since Snakemake deletes all the outputs of a group in which one job fails."""
    if "SLURM_JOB_ID" not in os.environ or job.stage not in GROUPED_STAGES:
        return []
    origin = [job.digest, *map(checksum, job.inputs)]
    return [job.results / SPARE / digest([*origin, str(output)]) for output in job.outputs]


def _link_or_copy(sources: list[Path], targets: list[Path]) -> None:
    for source, target in zip(sources, targets, strict=True):
        with atomic(target) as partial:
            try:
                os.link(source, partial)
            except OSError:  # not every file system has hard links
                shutil.copyfile(source, partial)


def _write_benchmark(job: Job, path: Path) -> None:
    """All that the job took, with its imports. Snakemake's `benchmark` would see only a warm job's launcher."""
    path.write_text(f"cpu_time\ts\tmax_rss\n{CLOCK.total_seconds()}\t{job.wall_seconds()}\t{peak_megabytes()}\n")
