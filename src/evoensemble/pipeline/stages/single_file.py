"""One table or figure that was asked for by its path, and is not in its study's folder of them."""

import tempfile
from dataclasses import replace
from pathlib import Path

from evoensemble.storage.job import Job
from evoensemble.utils.errors import UserError, suggest
from evoensemble.utils.plugins import find


def run(job: Job) -> None:
    """It may have been deleted, so all are made again. The others stay as they are, since jobs may be reading them."""
    (wanted,) = job.outputs
    stage = wanted.parent.name
    make_all = find(f"evoensemble.pipeline.stages.{stage}:run")
    with tempfile.TemporaryDirectory(dir=job.study, prefix=".partial-") as scratch:
        folder = Path(scratch, stage)
        make_all(replace(job, outputs=[folder]))
        names = sorted(file.name for file in folder.iterdir() if file.is_file())
        if wanted.name not in names:
            raise UserError(f"the study's {stage} have no file {wanted.name!r}. {suggest(wanted.name, names)}")
        (folder / wanted.name).replace(wanted)
