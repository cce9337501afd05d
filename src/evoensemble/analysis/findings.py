"""A study's findings: its leading tables for the front of the report, and a few lines for a terminal."""

from pathlib import Path

from tabulate import tabulate

from evoensemble.analysis.study import DataSetResults, StudyResults, Variant
from evoensemble.analysis.tables.claims import claims_table
from evoensemble.analysis.tables.paired import conclusions_on_methods
from evoensemble.analysis.wording import Names, score_text, which_is_better
from evoensemble.config.claims import Claim
from evoensemble.reporting import html
from evoensemble.reporting.table import Table
from evoensemble.reporting.text import markdown
from evoensemble.utils.files import write_text


def write_findings(study: StudyResults, claims: list[Claim], leading: list[Table], folder: Path) -> None:
    """Three forms of them, which the rule `findings` joins with those of the other studies."""
    title = f"Study {study.name}"
    notes = [note for data in study.experiments.values() for note in data.description.get("notes", [])]

    as_markdown = [f"## {markdown(title)}\n"]
    as_markdown += [table.markdown() for table in leading]
    as_markdown += [f"{markdown(note)}\n" for note in notes]
    write_text(folder / "findings.md", "\n".join(as_markdown))

    as_html = [html.element("h2", title)]
    as_html += [table.html() for table in leading]
    as_html += [html.element("p", note) for note in notes]
    write_text(folder / "findings.txt", "\n".join(as_html))  # the report would list a file that ends in .html

    write_text(folder / "brief.txt", _brief(study, claims))


def _brief(study: StudyResults, claims: list[Claim]) -> str:
    names = Names(study.show.names)
    lines = [line for data in study.data_sets for line in _brief_on(data, names)]
    claim = ""
    for row in claims_table(study, claims, names).frame.to_dict("records"):
        claim = row.get("Claim") or claim  # a claim's text stands only in its first row
        if row.get("Verdict"):
            lines.append(f"  The claim that {claim} ({row['Data']}): {row['Verdict']}.")
    return "".join(f"{line}\n" for line in lines)


def _brief_on(data: DataSetResults, names: Names) -> list[str]:
    """A row for each method and a column for each algorithm, and then what may be concluded."""

    def score(variant: Variant) -> str:
        return score_text(data, data.trials(variant)["test_score"].mean())

    grid: dict[str, dict[str, str]] = {}
    baselines = []
    for variant in data.variants:
        pool = names.of_pool(variant, data.variants)
        if variant.is_baseline:
            baselines.append(f"{pool} {score(variant)}")
        else:
            grid.setdefault(pool, {"": pool})[names.spell(variant.algorithm)] = score(variant)
    lines = tabulate(list(grid.values()), "keys", "plain", disable_numparse=True).splitlines()
    if baselines:
        lines.append(f"Baselines: {', '.join(baselines)}.")
    lines += conclusions_on_methods(data, names)
    lines += data.description.get("notes", [])
    subject = names.on(f"mean test {data.metric.label}", data)
    return [f"Study {data.study.name}: {subject}; {which_is_better(data)}.", *(f"  {line}" for line in lines)]
