"""All of a study's tables, and its part of the findings."""

from html import escape
from pathlib import Path

from evoensemble.analysis.study import StudyResults
from evoensemble.analysis.tables import across, agents, records, scores, teams
from evoensemble.analysis.tables.table import markdown
from evoensemble.settings.claims import Claim
from evoensemble.storage.files import write_text


def write_tables(study: StudyResults, claims: list[Claim], folder: Path) -> None:
    main, overview = [scores.scores(study, data) for data in study.data], across.overview(study)
    leading = [*([overview] if overview.rows else main), across.claims(study, claims)]
    tables = [*leading, *(main if overview.rows else []), records.settings(study), records.costs(study)]
    for data in study.data:
        makers = scores.methods, scores.algorithms, agents.votes, agents.diversity, records.model_costs, records.sweep
        tables += [make(study, data) for make in (*makers, teams.against_best)]
        tables += [
            agents.weights(study, data, variant) for variant in study.headlines(data) if study.is_agents(data, variant)
        ]
    missing = study.description["missing"]
    for table in tables:
        table.warning = (
            f"PARTIAL: {len(missing)} results are missing, and are listed in missing.txt." if missing else ""
        )
        if table.rows:
            table.save(folder)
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
