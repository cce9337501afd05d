"""A study's findings: its answers and leading tables for the front of the report, and a few lines for a terminal."""

from pathlib import Path

from tabulate import tabulate

from evoensemble.analysis.study import DataSetResults, StudyResults, Variant
from evoensemble.analysis.tables.claims import verdicts_in_words
from evoensemble.analysis.tables.paired import conclusions_on_methods
from evoensemble.analysis.wording import Names, score_text, which_is_better
from evoensemble.reporting import html
from evoensemble.reporting.table import Table
from evoensemble.reporting.text import markdown
from evoensemble.utils.files import write_text


def write_findings(study: StudyResults, claims: Table, scores: list[Table], folder: Path) -> None:
    """Several forms of them, which the rule `findings` joins with those of the other studies."""
    title = f"Study {study.name}"
    notes = [note for data in study.experiments.values() for note in data.description.get("notes", [])]
    verdicts = verdicts_in_words(claims) if claims.rows else {}
    tables = [claims, *scores] if claims.rows else scores

    as_markdown = [f"## {markdown(title)}\n"]
    as_markdown += [table.markdown() for table in tables]
    as_markdown += [f"{markdown(note)}\n" for note in notes]
    write_text(folder / "findings.md", "\n".join(as_markdown))

    # The next two are HTML, but the report would list a file that ends in .html.
    write_text(folder / "answers.txt", _answers(title, verdicts, scores))
    as_html = [table.html() for table in tables]
    as_html += [html.element("p", note) for note in notes]
    write_text(folder / "findings.txt", "\n".join(as_html))

    names = Names(study.show.names)
    lines = [line for data in study.data_sets for line in _brief_on(data, names)]
    lines += [f"  The claim that {claim}: {verdict}" for claim, verdict in verdicts.items()]
    write_text(folder / "brief.txt", "".join(f"{line}\n" for line in lines))


def _answers(title: str, verdicts: dict[str, str], scores: list[Table]) -> str:
    """What the report opens on: each claim with its verdicts or, for a study without claims, what its scores show."""
    answers = verdicts or {table.title: " ".join(table.conclusions) for table in scores if table.conclusions}
    items = [f"<li>{html.element('b', subject)}: {html.text(answer)}</li>" for subject, answer in answers.items()]
    return f"{html.element('h3', title)}<ul>{''.join(items)}</ul>" if items else ""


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
