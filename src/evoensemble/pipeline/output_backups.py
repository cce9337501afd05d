"""Second links to a cluster job's outputs, since Snakemake deletes all those of a failed group."""

import os
import shutil
from pathlib import Path

from evoensemble.storage.job import Job
from evoensemble.storage.layout import SPARE
from evoensemble.utils.files import atomic, checksum, digest


def spare_paths(job: Job) -> list[Path]:
    """One for each output, or none for a job that is never grouped."""
    if "SLURM_JOB_ID" not in os.environ or job.stage not in ("evolve", "fit", "ensemble", "survey", "baseline"):
        return []
    origin = [job.digest, *map(checksum, job.inputs)]
    return [SPARE / digest([*origin, str(output)]) for output in job.outputs]


def link_or_copy(sources: list[Path], targets: list[Path]) -> None:
    for source, target in zip(sources, targets, strict=False):
        with atomic(target) as partial:
            try:
                os.link(source, partial)
            except OSError:
                shutil.copyfile(source, partial)
