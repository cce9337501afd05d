"""The claims that a study stated beforehand, with their verdicts."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from evoensemble.analysis.comparisons import (
    log_ratios,
    loss_ratio,
    scores_have_a_mean,
    scores_have_a_ratio,
    signed_sum,
)
from evoensemble.analysis.statistics import Estimate, estimate, pooled
from evoensemble.analysis.study import DataSetResults, StudyResults, Variant
from evoensemble.analysis.variance import Sample
from evoensemble.analysis.verdicts import Verdict, is_within, seeds_to_settle, verdict_on
from evoensemble.analysis.wording import (
    ABOUT_SEEDS_NEEDED,
    INTERVAL,
    Names,
    about_all_intervals,
    difference_text,
    interval_text,
    number_text,
    ratio_interval_text,
    ratio_text,
    repeated_cell,
    score_text,
    seeds_needed_text,
    seeds_needed_words,
)
from evoensemble.config.claims import Claim
from evoensemble.reporting.table import Table
from evoensemble.reporting.text import sentences

RATIO = "ratio over these"
ABOUT_VERDICTS = (
    "The advantage is how much better the method that the claim is about scores than the other, paired by seed. A "
    "claim of being better holds if the confidence interval is above 0, and does not hold if it is at or below the "
    "margin (or 0). The two are equivalent if it lies within ± the margin. Claims and margins are stated in the "
    "study's settings, and each is judged alone."
)
ABOUT_RATIOS = (
    "A ratio is the other method's loss over that of the one that the claim is about, as a geometric mean, so above 1 "
    "is an advantage. A margin cannot apply to it, so it judges only claims of being better."
)


class Judgement(NamedTuple):
    """A claim's verdict on one data set, or on several together."""

    cells: dict[str, str]
    """For the table of claims."""
    sentence: str
    """For the findings. Empty where there is no verdict."""


def claims_table(study: StudyResults, claims: list[Claim], names: Names) -> Table:
    """A row for each claim and data set."""
    rows = []
    for claim in claims:
        first_row, *other_rows = (judgement.cells for judgement in _judgements(study, claim, names))
        rows.append({"Claim": claim.text} | first_row)
        rows += [{"Claim": repeated_cell(claim.text)} | row for row in other_rows]
    caption = sentences(
        ABOUT_VERDICTS,
        ABOUT_SEEDS_NEEDED if any(row.get("Seeds needed") for row in rows) else "",
        about_all_intervals(study.data_sets, names),
        ABOUT_RATIOS if any(row["Data"].startswith(RATIO) for row in rows) else "",
    )
    return Table.from_records("Claims", rows, name="claims", caption=caption)


def verdicts_in_words(study: StudyResults, claims: list[Claim], names: Names) -> dict[str, list[str]]:
    """By each claim's text, a sentence for each of its verdicts."""
    words: dict[str, list[str]] = {}
    for claim in claims:
        judgements = _judgements(study, claim, names)
        words.setdefault(claim.text, []).extend(judgement.sentence for judgement in judgements if judgement.sentence)
    return words


def _judgements(study: StudyResults, claim: Claim, names: Names) -> list[Judgement]:
    """One for each of the claim's data sets, and then those for all of them together."""
    first = Variant(claim.first.config, claim.first.method, claim.first.algorithm)
    second = Variant(claim.second.config, claim.second.method, claim.second.algorithm)
    data_sets = [study.experiments[label] for label in dict.fromkeys(claim.data or study.experiments)]
    advantages = [
        signed_sum(data, {first: data.metric.sign, second: -data.metric.sign}, column=claim.score) for data in data_sets
    ]
    judgements = [
        _judge_advantage(claim, data, [advantage], subject=names.spell(data.label))
        for data, advantage in zip(data_sets, advantages, strict=True)
    ]
    if len(data_sets) > 1 and all(len(advantage.values) for advantage in advantages):
        if scores_have_a_mean(data_sets):
            judgements.append(
                _judge_advantage(claim, data_sets[0], advantages, subject=f"mean of these {len(data_sets)}")
            )
        if scores_have_a_ratio(data_sets):
            judgements.append(_judge_ratio(claim, data_sets, first, second))
    return judgements


def _judge_advantage(claim: Claim, data: DataSetResults, samples: list[Sample], *, subject: str) -> Judgement:
    """By the mean of `samples`, which are in the units of `data`'s metric."""
    advantage = pooled(samples) if len(samples) > 1 else estimate(samples[0])
    verdict = claim.verdict(advantage.low, advantage.high)
    margin = "" if claim.margin is None else number_text(claim.margin, "g")
    finding = verdict_on(advantage, margin=claim.margin or 0.0)
    cells = {
        "Data": subject,
        "Advantage": score_text(data, advantage.mean, signed=True),
        INTERVAL: interval_text(data, advantage, signed=True),
        "Margin": margin,
        "Finding": "" if finding == Verdict.INCONCLUSIVE else finding.value,
        "Verdict": verdict,
    }
    place = f"on {subject}" if len(samples) == 1 else f"by the {subject}"
    clauses = [f"{verdict.capitalize()} {place}"]
    if amount := difference_text(data, advantage):
        clauses[0] += f": the advantage in {data.metric.label} is {amount}"
    if claim.margin and is_within(advantage, claim.margin):
        clauses.append(f"the two are equivalent within ±{margin}")
    elif finding == Verdict.WORSE and verdict == "does not hold" and claim.expect == "better":
        clauses.append("the opposite is true")
    return _with_seeds_needed(claim, data, samples, cells, clauses)


def _judge_ratio(claim: Claim, data_sets: Sequence[DataSetResults], first: Variant, second: Variant) -> Judgement:
    """By the geometric mean of `second`'s losses over `first`'s."""
    ratio = loss_ratio(data_sets, second, first)
    subject = f"{RATIO} {len(data_sets)}"
    cells = {"Data": subject, "Advantage": ratio_text(ratio), INTERVAL: ratio_interval_text(ratio)}
    if claim.expect != "better" or math.isnan(ratio.mean):
        return Judgement(cells, "")
    claim = replace(claim, margin=None)
    cells["Verdict"] = claim.verdict(ratio.low - 1, ratio.high - 1)
    amount = sentences(cells["Advantage"], cells[INTERVAL])
    clause = f"{cells['Verdict'].capitalize()} by the {subject}: the other method's loss is {amount} times as large"
    return _with_seeds_needed(claim, data_sets[0], log_ratios(data_sets, second, first), cells, [clause])


def _with_seeds_needed(
    claim: Claim, data: DataSetResults, samples: list[Sample], cells: dict[str, str], clauses: list[str]
) -> Judgement:
    """Finish a judgement. An inconclusive one says how many seeds would settle the claim."""

    def is_settled(advantage: Estimate) -> bool:
        return claim.verdict(advantage.low, advantage.high) != "inconclusive"

    if cells["Verdict"] == "inconclusive":
        seeds = seeds_to_settle(samples, is_settled)
        cells = cells | {"Seeds needed": seeds_needed_text(data, seeds)}
        clauses = [*clauses, seeds_needed_words(data, seeds)]
    return Judgement(cells, "; ".join(clauses) + ".")
