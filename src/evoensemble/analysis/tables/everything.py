"""All of a study's tables, and its part of the findings."""

from html import escape
from pathlib import Path

from evoensemble.analysis.study import StudyResults
from evoensemble.analysis.tables import across, agents, records, scores, teams
from evoensemble.analysis.tables.overview import overview
from evoensemble.analysis.tables.table import Table, markdown
from evoensemble.config.claims import Claim
from evoensemble.utils.files import write_text


def _tables(study: StudyResults, claims: list[Claim]) -> tuple[list[Table], list[Table]]:
    """Those that the findings lead with, and all. Any may be empty."""
    main, across_sets = [scores.scores(study, data) for data in study.data], overview(study)
    stated = across.claims(study, claims)
    tables = [*main, across_sets, stated, records.settings(study), records.costs(study)]
    for data in study.data:
        makers = scores.methods, scores.algorithms, agents.votes, agents.diversity, records.model_costs, records.sweep
        tables += [make(study, data) for make in (*makers, teams.against_best)]
        tables += [
            agents.weights(study, data, variant) for variant in study.headlines(data) if study.is_agents(data, variant)
        ]
    if missing := study.description["missing"]:
        for table in tables:
            table.warning = f"PARTIAL: {len(missing)} results are missing, and are listed in missing.txt."
    return [*([across_sets] if across_sets.rows and len(main) > 1 else main), stated], tables


def write_tables(study: StudyResults, claims: list[Claim], folder: Path) -> None:
    leading, tables = _tables(study, claims)
    for table, for_paper in zip(tables, _tables(study.for_paper(), claims)[1], strict=True):
        if table.rows:
            table.save(folder)
            write_text(folder / f"{table.name}.tex", for_paper.latex(study.name))
    leading = [table for table in leading if table.rows]
    notes = [note for experiment in study.experiments.values() for note in experiment.get("notes", [])]
    text = [
        f"## Study {markdown(study.name)}\n",
        *(table.markdown() for table in leading),
        *(f"{markdown(note)}\n" for note in notes),
    ]
    page = [
        f"<h2>Study {escape(study.name)}</h2>",
        *(table.html() for table in leading),
        *(f"<p>{escape(note)}</p>" for note in notes),
    ]
    write_text(folder / "findings" / "findings.md", "\n".join(text))
    write_text(folder / "findings" / "findings.txt", "\n".join(page))
