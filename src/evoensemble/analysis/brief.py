"""A study's findings in a few lines, for a terminal."""

from tabulate import tabulate

from evoensemble.analysis.study import StudyResults, Variant
from evoensemble.analysis.tables import across, scores
from evoensemble.config.claims import Claim
from evoensemble.storage.layout import BASELINE


def brief(study: StudyResults, claims: list[Claim]) -> str:
    lines = [line for data in study.data for line in _on_data_set(study, data)]
    claim = ""
    for row in across.claims(study, claims).rows:
        claim = row.get("Claim") or claim
        lines += [f"  The claim that {claim} ({row['Data']}): {row['Verdict']}."] * bool(row["Verdict"])
    return "".join(f"{line}\n" for line in lines)


def _on_data_set(study: StudyResults, data: str) -> list[str]:
    """A row for each method and a column for each algorithm, and then what may be concluded."""
    variants = study.variants(data)

    def score(variant: Variant) -> str:
        return study.number(data, study.trials(data, variant)["test_score"].mean())

    grid: dict[str, dict[str, str]] = {}
    for variant in variants:
        if variant.method != BASELINE:
            grid.setdefault(study.label(variant, variants), {})[study.display(variant.algorithm)] = score(variant)
    table = tabulate([{"": name} | row for name, row in grid.items()], "keys", "plain", disable_numparse=True)
    baselines = [f"{study.label(one, variants)} {score(one)}" for one in variants if one.method == BASELINE]
    lines = [
        *table.splitlines(),
        *[f"Baselines: {', '.join(baselines)}."] * bool(baselines),
        *scores.scores(study, data).conclusions,
        *study.experiments[data].get("notes", []),
    ]
    title = f"Study {study.name}: mean test {study.metric(data)} on {study.display(data)}; {study.better(data)}."
    return [title, *(f"  {line}" for line in lines)]
