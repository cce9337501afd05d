"""A study's findings: its answers and leading tables for the front of the report, and a few lines for a terminal."""

import textwrap
from collections import Counter
from pathlib import Path

from tabulate import tabulate

from evoensemble.analysis.study import DataSetResults, StudyResults
from evoensemble.analysis.tables.paired import conclusions_on_methods
from evoensemble.analysis.wording import Names, score_text, seeds_text, which_is_better
from evoensemble.reporting import html
from evoensemble.reporting.table import Table
from evoensemble.reporting.text import markdown, sentences
from evoensemble.utils.files import write_text

SCREEN_WIDTH = 120


def write_findings(
    study: StudyResults, *, verdicts: dict[str, list[str]], claims: Table, scores: list[Table], folder: Path
) -> None:
    """Write the findings in several forms, which the rule `findings` joins with those of the other studies.

    Parameters
    ----------
    study : StudyResults
    verdicts : dict
        By each claim's text, its verdicts as sentences.
    claims : Table
        The same as a table.
    scores : list of Table
        The tables of scores to lead with.
    folder : Path
    """
    title = f"Study {study.name}"
    notes = [note for data in study.experiments.values() for note in _notes(data)]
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
    lines = []
    for data in study.data_sets:
        lines += _scores_in_brief(data, names)
        # A study's claims are its questions, so the comparisons with the reference are only for a study with none.
        remarks = [] if verdicts else conclusions_on_methods(data, names)
        lines += [_indented(remark, 2) for remark in [*remarks, *_notes(data)]]
    for claim, claim_verdicts in verdicts.items():
        lines.append(_indented(f"Claim: {claim}", 2))
        lines += [_indented(verdict, 4) for verdict in claim_verdicts]
    write_text(folder / "brief.txt", "".join(f"{line}\n" for line in lines))


def _notes(data: DataSetResults) -> list[str]:
    """Those on the data, and what the task has to say about most of a pool's runs."""
    notes = list(data.description.get("notes", []))
    names = Names(data.study.show.names)
    for variant in data.headlines:
        runs = data.pool_rows("histories", variant).groupby("seed")
        for remark, count in Counter(data.task.remark(history) for _, history in runs).items():
            if remark and count > len(runs) / 2:
                pool = names.on(names.of_pool(variant, data.variants), data)
                notes.append(f"{pool}, in {count} of {len(runs)} seeds: {remark[0].lower()}{remark[1:]}")
    return notes


def _indented(sentence: str, spaces: int) -> str:
    indent = " " * spaces
    return textwrap.fill(sentence, SCREEN_WIDTH, initial_indent=indent, subsequent_indent=f"{indent}  ")


def _answers(title: str, verdicts: dict[str, list[str]], scores: list[Table]) -> str:
    """What the report opens on: each claim with its verdicts or, for a study without claims, what its scores show."""
    answers = verdicts or {table.title: table.conclusions for table in scores if table.conclusions}
    items = [f"<li>{html.element('b', subject)}{html.bullets(answer)}</li>" for subject, answer in answers.items()]
    return f"{html.element('h3', title)}<ul>{''.join(items)}</ul>" if items else ""


def _scores_in_brief(data: DataSetResults, names: Names) -> list[str]:
    """The lines of a small table of mean scores, with a row for each method and a column for each algorithm."""
    published = {variant: score_text(data, data.published_score(variant)) for variant in data.variants}
    grid: dict[str, dict[str, str]] = {}
    baselines = []
    for variant in data.variants:
        pool = names.of_pool(variant, data.variants)
        score: str = score_text(data, data.trials(variant)["test_score"].mean())
        if published[variant]:
            score += f" ({published[variant]})"
        if variant.is_baseline:
            baselines.append(f"{pool} {score}")
        else:
            grid.setdefault(pool, {"": pool})[names.spell(variant.algorithm)] = score
    lines = tabulate(list(grid.values()), "keys", "plain", disable_numparse=True).splitlines()
    if baselines:
        lines.append(f"Baselines: {', '.join(baselines)}.")
    subject = names.on(f"mean test {data.metric.label}", data)
    heading = sentences(
        f"Study {data.study.name}: {subject}, over {seeds_text(data)}; {which_is_better(data)}.",
        "Published figures are in parentheses." if any(published.values()) else "",
    )
    return [heading, *(f"  {line}" for line in lines)]
