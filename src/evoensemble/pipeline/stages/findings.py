"""The studies' findings on one page for the front of the report, and on one screen for the terminal."""

from pathlib import Path

from evoensemble.reporting import html
from evoensemble.storage.job import Job
from evoensemble.utils.files import write_text

SCREEN_LINES = 50
INTRODUCTION = (
    "Every score is from test rows or episodes that were used for neither training nor selection. Brackets are 95% "
    "confidence intervals. Each study's further tables, settings and figures are in the menu on the left."
)
MAIN_FIGURES = ("critical_difference.png", "scores*.png")
"""A study's main figure is the first of these that it has: ranks over several data sets, or the scores on one."""


def run(job: Job) -> None:
    def joined(name: str) -> str:
        return "\n".join(_part(tables, name) for tables in job.inputs)

    markdown_file, html_file, screen_file = job.outputs
    markdown = joined("findings.md")
    write_text(markdown_file, markdown)

    front = [html.element("h1", "Findings"), joined("answers.txt"), html.element("p", INTRODUCTION, "caption")]
    for tables in job.inputs:
        study = tables.parent
        front.append(html.element("h2", f"Study {study.name}"))
        front.append(_main_figure(study / "figures"))
        front.append(_part(tables, "findings.txt"))
    front.append(html.element("h2", "The workflow's rules"))  # Snakemake draws them below
    write_text(html_file, html.report_front("".join(front)))

    if markdown.count("\n") <= SCREEN_LINES:
        write_text(screen_file, markdown)
    else:
        write_text(screen_file, f"{joined('brief.txt')}\nThe full tables are in {markdown_file}.\n")


def _part(tables: Path, name: str) -> str:
    return (tables / "findings" / name).read_text(encoding="utf-8")


def _main_figure(figures: Path) -> str:
    """As HTML. A PNG carries its own title and caption."""
    for pattern in MAIN_FIGURES:
        for file in sorted(figures.glob(pattern)):
            return html.picture(file.read_bytes(), file.with_suffix(".txt").read_text(encoding="utf-8").strip())
    return ""
