"""All of a study's tables, and its findings."""

from pathlib import Path

from evoensemble.analysis.study import StudyResults
from evoensemble.analysis.tables import agents, paired, records
from evoensemble.analysis.tables.claims import claims_table, verdicts_in_words
from evoensemble.analysis.tables.findings import write_findings
from evoensemble.analysis.tables.overview import overview_table
from evoensemble.analysis.tables.scores import scores_table
from evoensemble.analysis.wording import Names
from evoensemble.config.claims import Claim
from evoensemble.reporting.table import Table
from evoensemble.utils.files import write_text

FOR_EACH_DATA_SET = (
    paired.methods_table,
    paired.algorithms_table,
    paired.against_one_policy_table,
    agents.votes_table,
    agents.diversity_table,
    records.model_costs_table,
    records.features_table,
    records.sweep_table,
)


def write_tables(study: StudyResults, claims: list[Claim], folder: Path) -> None:
    """Write each table in every format, and the findings, to `folder`."""
    names = Names(study.show.names)
    verdicts, leading, others = _tables(study, claims, names)
    for table in _with_rows([verdicts, *leading, *others]):
        table.save(folder)
    write_findings(
        study,
        verdicts=verdicts_in_words(study, claims, names),
        claims=verdicts,
        scores=_with_rows(leading),
        folder=folder / "findings",
    )

    verdicts, leading, others = _tables(study, claims, Names(study.show.names, for_paper=True))
    for table in _with_rows([verdicts, *leading, *others]):
        write_text(folder / f"{table.name}.tex", table.latex(study.name))


def _with_rows(tables: list[Table]) -> list[Table]:
    return [table for table in tables if table.rows]


def _tables(study: StudyResults, claims: list[Claim], names: Names) -> tuple[Table, list[Table], list[Table]]:
    """The table of claims, the tables of scores that the findings lead with, and the others. Any may be empty."""
    verdicts = claims_table(study, claims, names)
    scores = [scores_table(data, names) for data in study.data_sets]
    overview = overview_table(study, names)
    if overview.rows and len(scores) > 1:
        leading = [overview]
        others = scores
    else:
        leading = scores
        others = [overview]
    others += [records.settings_table(study), records.costs_table(study)]
    for data in study.data_sets:
        others += [make(data, names) for make in FOR_EACH_DATA_SET]
        others += [agents.weights_table(data, variant, names) for variant in data.headlines if data.has_agents(variant)]
    if missing := study.description["missing"]:
        for table in [verdicts, *leading, *others]:
            table.warning = f"PARTIAL: {len(missing)} results are missing, and are listed in missing.txt."
    return verdicts, leading, others
