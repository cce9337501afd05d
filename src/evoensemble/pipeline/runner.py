"""Running one job."""

import logging
import os
import sys
from pathlib import Path

from evoensemble.pipeline.digests import code_digest
from evoensemble.pipeline.output_backups import link_or_copy, spare_paths
from evoensemble.pipeline.schedule import VARIABLE
from evoensemble.storage.job import Job
from evoensemble.utils.costs import CLOCK, pause_clock_for_imports
from evoensemble.utils.errors import UserError
from evoensemble.utils.files import read_json
from evoensemble.utils.plugins import find

log = logging.getLogger(__name__)


def main(arguments: list[str]) -> int:
    CLOCK.restart()
    pause_clock_for_imports()
    logging.basicConfig(format="%(asctime)s %(message)s", datefmt="%Y-%m-%d %H:%M:%S", force=True)
    logging.getLogger("evoensemble").setLevel(logging.INFO)
    stage, threads, minutes, log_file, settings, *paths = arguments
    files, split = list(map(Path, paths)), paths.index("--")
    inputs, outputs = files[:split], files[split + 1 :]
    run = read_json(frozen := Path(os.environ[VARIABLE], "run.json"))
    if "EVOENSEMBLE_CONDA" in os.environ:
        run["environment"]["versions"] |= _versions_here(run["environment"]["versions"])
    job = Job(stage, read_json(settings), Path(settings).stem, inputs, outputs, int(threads), int(minutes), run)
    try:
        spares = spare_paths(job)
        if spares and all(spare.exists() for spare in spares):
            log.info("This job had finished when another of its group failed. Its results are restored.")
            link_or_copy(spares, outputs)
        else:
            for module in job.settings["modules"]:
                find(f"{module}:__name__")
            CLOCK.pause()
            try:
                _check_code(job, since=frozen.stat().st_mtime)
            finally:
                CLOCK.resume()
            find(f"evoensemble.pipeline.stages.{stage}:run")(job)
            link_or_copy(outputs, spares)
        benchmark = Path(log_file).with_suffix(".benchmark.tsv")  # Snakemake completes it
        benchmark.write_text("cpu_time\ts\tmax_rss\n{}\t{}\t{}\n".format(*job.cost()))
    except UserError as error:
        print(f"Error: {error}", file=sys.stderr)
    except MemoryError:
        remedy = "Give it more, or lower `population` or the number of rows."
        print(f"Error: the job ran out of memory. {remedy}", file=sys.stderr)
    except OSError as error:
        print(f"Error: {error}. Check that the disk has room and can be written to, and run again.", file=sys.stderr)
    else:
        return 0
    return 1


def _versions_here(planners: dict[str, str]) -> dict[str, str]:
    from importlib.metadata import distributions  # slow to import

    found = {package.name.replace("_", "-"): package.version for package in distributions()}
    return {name: found[name] for name in planners if name in found} | {"python": sys.version.split()[0]}


def _check_code(job: Job, since: float) -> None:
    """A result must not be recorded under the digest of code that was edited before the job loaded it."""
    packages = tuple({module.partition(".")[0] for module in job.settings["modules"]})
    files = [getattr(sys.modules[name], "__file__", None) for name in list(sys.modules) if name.startswith(packages)]
    is_edited = any(os.stat(file).st_mtime >= since for file in files if file)  # noqa: PTH116, a tenth of Path's time
    if is_edited and code_digest(job.settings["modules"]) != job.settings["code"]:
        raise UserError("The code changed after this run began. Run again.")
