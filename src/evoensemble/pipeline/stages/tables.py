"""One study's tables."""

from pathlib import Path
from typing import Any

from evoensemble.analysis.study import StudyResults
from evoensemble.analysis.tables.writing import write_tables
from evoensemble.config.claims import Claim
from evoensemble.config.presentation import Presentation
from evoensemble.storage.job import Job
from evoensemble.utils.files import atomic_folder


def run(job: Job) -> None:
    with atomic_folder(job.outputs[0]) as folder:
        make_tables(job.study, job.settings, folder)


def make_tables(results: Path, settings: dict[str, Any], folder: Path) -> None:
    study = StudyResults(results, Presentation.from_content(settings["show"]))
    claims = [Claim.from_content(claim) for claim in settings["claims"]]
    write_tables(study, claims, folder)
