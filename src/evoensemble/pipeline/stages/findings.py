"""The studies' findings on one page for the front of the report, and on one screen for the terminal."""

from evoensemble.reporting import html
from evoensemble.storage.job import Job
from evoensemble.utils.files import write_text

SCREEN_LINES = 50
INTRODUCTION = (
    "Every score is from test rows or episodes that chose nothing. Each study's further tables, settings and figures "
    "are in the menu on the left, each with a caption that says how to read it."
)


def run(job: Job) -> None:
    def joined(name: str) -> str:
        return "\n".join((tables / "findings" / name).read_text(encoding="utf-8") for tables in job.inputs)

    markdown_file, html_file, screen_file = job.outputs
    markdown = joined("findings.md")
    write_text(markdown_file, markdown)

    front = [
        html.element("h1", "Findings"),
        html.element("p", INTRODUCTION),
        joined("findings.txt"),
        html.element("h2", "The workflow's rules"),  # Snakemake draws them below
    ]
    write_text(html_file, html.report_front("".join(front)))

    if markdown.count("\n") <= SCREEN_LINES:
        write_text(screen_file, markdown)
    else:
        write_text(screen_file, f"{joined('brief.txt')}\nIntervals and more are in {markdown_file}.\n")
