"""The studies' findings on one page for the front of the report, and on one screen for the terminal."""

from evoensemble.analysis.pages import FRONT_PAGE
from evoensemble.storage.job import Job
from evoensemble.utils.files import write_text

SCREEN_LINES = 50


def run(job: Job) -> None:
    def joined(name: str) -> str:
        return "\n".join((tables / "findings" / name).read_text(encoding="utf-8") for tables in job.inputs)

    markdown, html, screen = job.outputs
    write_text(markdown, whole := joined("findings.md"))
    write_text(html, FRONT_PAGE.replace("{}", joined("findings.txt")))
    fits = whole.count("\n") <= SCREEN_LINES
    write_text(screen, whole if fits else f"{joined('brief.txt')}\nIntervals and more are in {markdown}.\n")
