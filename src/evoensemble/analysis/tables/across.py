"""Tables that span a study's data sets."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from evoensemble.analysis.statistics import ALPHA, Estimate, estimate, pooled, rank
from evoensemble.analysis.study import StudyResults, Variant
from evoensemble.analysis.tables.scores import compare_methods, p_text
from evoensemble.analysis.tables.table import Table
from evoensemble.settings.claims import Claim

RATIO = "ratio over these"


def _ways_to_pool(study: StudyResults, sets: Sequence[str]) -> tuple[bool, bool]:
    """Whether these data sets' scores have a mean, and whether their ratios have one."""
    metric, *others = {study.measure(data) for data in sets}
    return not (others or metric.has_units), not others and metric.has_ratios


def _ratio_texts(ratio: Estimate) -> tuple[str, str]:
    interval = "" if np.isnan(ratio.low) else f"[{ratio.low:.3f}, {ratio.high:.3f}]"
    return "" if np.isnan(ratio.mean) else f"{ratio.mean:.3f}", interval


def overview(study: StudyResults) -> Table:
    variants, rows = study.common_variants(), []
    if len(variants) < 2:
        return Table("overview", "", [], "")
    reference, ranking = study.reference(variants), rank(study.score_matrix(variants))
    verdicts = [
        {comparison.first: comparison.verdict for comparison in compare_methods(study, data)} for data in study.data
    ]
    one_metric = len({study.metric(data) for data in study.data}) == 1
    has_mean, has_ratio = _ways_to_pool(study, study.data)
    for variant, mean_rank in zip(variants, ranking.mean_ranks, strict=True):
        row = {"Method": study.label(variant, variants, True)}
        scores = [study.trials(data, variant)["test_score"] for data in study.data]
        for data, values in zip(study.data, scores, strict=True):
            heading = study.display(data) + ("" if one_metric else f" ({study.metric(data)})")
            row[heading] = " ± ".join(
                filter(None, [study.number(data, values.mean()), study.number(data, values.std())])
            )
        wins, losses = (sum(found.get(variant) == verdict for found in verdicts) for verdict in ("better", "worse"))
        row["Mean"] = study.number(study.data[0], np.mean([values.mean() for values in scores])) if has_mean else ""
        if has_ratio and variant != reference:
            ratio = study.ratio(study.data, variant, reference)
            row["Ratio"], row["Its 95% interval"] = _ratio_texts(ratio)
        else:
            row["Ratio"] = row["Its 95% interval"] = ""
        row |= {
            "Mean rank": f"{mean_rank:.2f}",
            "Wins / ties / losses": f"{wins} / {len(scores) - wins - losses} / {losses}" * (variant != reference),
        }
        rows.append(row)
    caption = (
        f"Mean test {study.metric(study.data[0]) if one_metric else 'score'} ± its standard deviation over seeds. "
        "Rank 1 is the best. A win or a loss is a data set with a detectable difference from "
        f"{study.label(reference, variants, True)}, under Holm's correction; a tie is one without. "
    ) + "Where seeds share their test rows, wins and losses allow for the luck of those rows, and ± does not." * any(
        map(study.shares_rows, study.data)
    )
    if has_ratio:
        caption = (
            f"{caption.strip()} Lower is better. The ratio is to {study.label(reference, variants, True)}, as a "
            "geometric mean over these very data sets and their seeds, so that no table's units count."
        )
    if ranking.p < ALPHA:
        found = (
            f"The ranks differ (Friedman's p {p_text(ranking.p)}). Mean ranks more than "
            f"{ranking.critical_difference:.2f} apart differ by Nemenyi's test."
        )
    else:
        found = (
            f"No detectable difference in rank over these {len(study.data)} data sets (Friedman's p "
            f"{p_text(ranking.p)})."
        )
    return Table("overview", "All data sets", rows, caption.strip(), [found])


def claims(study: StudyResults, stated: list[Claim]) -> Table:
    rows = []
    for claim in stated:
        first, second = (Variant(side.config, side.method, side.algorithm) for side in (claim.first, claim.second))
        sets = {
            data: study.sample(data, {first: study.sign(data), second: -study.sign(data)})
            for data in claim.data or study.experiments
        }
        found: list[tuple[str, str, Estimate]] = [
            (study.display(data), data, estimate(sample)) for data, sample in sets.items()
        ]
        is_whole = len(sets) > 1 and all(len(sample.values) for sample in sets.values())
        has_mean, has_ratio = _ways_to_pool(study, list(sets)) if is_whole else (False, False)
        if has_mean:
            found.append((f"mean of these {len(sets)}", found[0][1], pooled(list(sets.values()))))
        for place, (name, data, advantage) in enumerate(found):
            figures = {
                "Advantage": study.number(data, advantage.mean, "+"),
                "95% interval": study.interval(data, advantage, "+"),
            }
            judged = {
                "Margin": "" if claim.margin is None else f"{claim.margin:g}",
                "Verdict": claim.verdict(advantage.low, advantage.high),
            }
            rows.append({"Claim": claim.text * (place == 0), "Data": name} | figures | judged)
        if has_ratio:
            rows.append(_ratio_row(claim, study.ratio(list(sets), second, first), len(sets)))
    caption = (
        "The advantage is that of what the claim is about, paired by seed. A claim of being better holds if the "
        "interval is above 0, and does not if it is at or below the margin (or 0). A claim of no difference holds "
        "only if the interval lies within the margin. Claims and margins are stated in the study's settings, and "
        "each is judged alone. "
    ) + _how_intervals(study)
    if any(row["Data"].startswith(RATIO) for row in rows):
        caption += (
            " A ratio is the other side's loss over that of what the claim is about, as a geometric mean, so above 1 "
            "is an advantage. A margin cannot apply to it, so it judges only claims of being better."
        )
    return Table("claims", "Claims", rows, caption)


def _ratio_row(claim: Claim, ratio: Estimate, count: int) -> dict[str, str]:
    verdict = replace(claim, margin=None).verdict(ratio.low - 1, ratio.high - 1) if claim.expect == "better" else ""
    figures = dict(zip(("Advantage", "95% interval"), _ratio_texts(ratio), strict=True))
    return {"Data": f"{RATIO} {count}"} | figures | {"Verdict": verdict}


def _how_intervals(study: StudyResults) -> str:
    names: dict[str, list[str]] = {}
    for data in study.data:
        names.setdefault(study.how_intervals(data), []).append(study.display(data))
    return " ".join(how if len(names) == 1 else f"{', '.join(sets)}: {how}" for how, sets in names.items())
