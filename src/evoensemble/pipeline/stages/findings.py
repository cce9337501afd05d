"""The studies' findings on one page, for the terminal and for the front of the report."""

from evoensemble.analysis.pages import FRONT_PAGE
from evoensemble.storage.files import write_text
from evoensemble.storage.job import Job


def run(job: Job) -> None:
    for output, frame in zip(job.outputs, ("{}", FRONT_PAGE), strict=True):
        name = f"findings{output.suffix.replace('html', 'txt')}"
        parts = [(tables / "findings" / name).read_text(encoding="utf-8") for tables in job.inputs]
        write_text(output, frame.replace("{}", "\n".join(parts)))
