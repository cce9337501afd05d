"""The claims that a study stated beforehand, with their verdicts."""

from dataclasses import replace

from evoensemble.analysis.comparisons import loss_ratio, scores_have_a_mean, scores_have_a_ratio, signed_sum
from evoensemble.analysis.statistics import Estimate, estimate, pooled
from evoensemble.analysis.study import DataSetResults, StudyResults, Variant
from evoensemble.analysis.wording import (
    Names,
    about_all_intervals,
    interval_text,
    number_text,
    ratio_interval_text,
    ratio_text,
    score_text,
    unsaid,
)
from evoensemble.config.claims import Claim
from evoensemble.reporting.table import Table
from evoensemble.reporting.text import sentences

MEAN = "mean of these"
RATIO = "ratio over these"
ABOUT_VERDICTS = (
    "The advantage is that of what the claim is about, paired by seed. A claim of being better holds if the "
    "confidence interval is above 0, and does not if it is at or below the margin (or 0). A claim of no difference "
    "holds only if the interval lies within the margin. Claims and margins are stated in the study's settings, and "
    "each is judged alone."
)
ABOUT_RATIOS = (
    "A ratio is the other side's loss over that of what the claim is about, as a geometric mean, so above 1 "
    "is an advantage. A margin cannot apply to it, so it judges only claims of being better."
)


def claims_table(study: StudyResults, claims: list[Claim], names: Names) -> Table:
    rows = []
    for claim in claims:
        first_row, *other_rows = _rows(study, claim, names)
        rows.append({"Claim": claim.text} | first_row)
        rows += [{"Claim": unsaid(claim.text)} | row for row in other_rows]
    has_ratios = any(row["Data"].startswith(RATIO) for row in rows)
    about_tests = about_all_intervals(study.data_sets, names)
    caption = sentences(ABOUT_VERDICTS, about_tests, ABOUT_RATIOS if has_ratios else "")
    return Table.from_records("Claims", rows, name="claims", caption=caption)


def verdicts_in_words(table: Table) -> dict[str, str]:
    """For each claim in a `claims_table`: its verdicts with the data sets that they are for, then those over all."""
    words = {}
    for claim, rows in table.values.dropna(subset="Verdict").groupby("Claim", sort=False):
        is_pooled = rows["Data"].str.startswith((MEAN, RATIO))
        data_sets = rows[~is_pooled].groupby("Verdict", sort=False)["Data"].agg(", ".join)
        parts = [f"{verdict} on {labels}" for verdict, labels in data_sets.items()]
        parts += [f"by the {row['Data']}, {row['Verdict']}" for row in rows[is_pooled].to_dict("records")]
        words[str(claim)] = "; ".join(parts) + "."
    return words


def _rows(study: StudyResults, claim: Claim, names: Names) -> list[dict[str, str]]:
    """One for each of the claim's data sets, and then those for all of them together."""
    first = Variant(claim.first.config, claim.first.method, claim.first.algorithm)
    second = Variant(claim.second.config, claim.second.method, claim.second.algorithm)
    data_sets = [study.experiments[label] for label in dict.fromkeys(claim.data or study.experiments)]
    advantages = [signed_sum(data, {first: data.metric.sign, second: -data.metric.sign}) for data in data_sets]
    rows = [
        _advantage_row(claim, names.spell(data.label), data, estimate(advantage))
        for data, advantage in zip(data_sets, advantages, strict=True)
    ]
    if len(data_sets) > 1 and all(len(advantage.values) for advantage in advantages):
        if scores_have_a_mean(data_sets):
            rows.append(_advantage_row(claim, f"{MEAN} {len(data_sets)}", data_sets[0], pooled(advantages)))
        if scores_have_a_ratio(data_sets):
            rows.append(_ratio_row(claim, f"{RATIO} {len(data_sets)}", loss_ratio(data_sets, second, first)))
    return rows


def _advantage_row(claim: Claim, subject: str, data: DataSetResults, advantage: Estimate) -> dict[str, str]:
    return {
        "Data": subject,
        "Advantage": score_text(data, advantage.mean, signed=True),
        "95% interval": interval_text(data, advantage, signed=True),
        "Margin": "" if claim.margin is None else number_text(claim.margin, "g"),
        "Verdict": claim.verdict(advantage.low, advantage.high),
    }


def _ratio_row(claim: Claim, subject: str, ratio: Estimate) -> dict[str, str]:
    row = {"Data": subject, "Advantage": ratio_text(ratio), "95% interval": ratio_interval_text(ratio)}
    if claim.expect == "better":
        row["Verdict"] = replace(claim, margin=None).verdict(ratio.low - 1, ratio.high - 1)
    return row
