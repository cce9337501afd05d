"""One study's figures."""

from functools import partial

from evoensemble.analysis.figures.writing import write_figures
from evoensemble.analysis.study import StudyResults
from evoensemble.config.presentation import Presentation
from evoensemble.storage.job import Job
from evoensemble.utils.files import atomic_folder
from evoensemble.utils.parallel import in_processes


def run(job: Job) -> None:
    with atomic_folder(job.outputs[0]) as folder:
        study = StudyResults(job.study, Presentation.from_content(job.settings["show"]))
        write_part = partial(write_figures, study, folder, job.threads)
        in_processes(write_part, range(job.threads), job.threads)  # Matplotlib draws on one thread
