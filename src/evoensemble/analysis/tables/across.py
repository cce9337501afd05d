"""A study's claims, and how scores are pooled over its data sets."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from evoensemble.analysis.statistics import Estimate, estimate, pooled
from evoensemble.analysis.study import StudyResults, Variant
from evoensemble.analysis.tables.table import Table
from evoensemble.config.claims import Claim

RATIO = "ratio over these"


def ways_to_pool(study: StudyResults, sets: Sequence[str]) -> tuple[bool, bool]:
    """Whether these data sets' scores have a mean, and whether their ratios have one."""
    metric, *others = {study.measure(data) for data in sets}
    return not (others or metric.has_units), not others and metric.has_ratios


def ratio_texts(ratio: Estimate) -> tuple[str, str]:
    interval = "" if np.isnan(ratio.low) else f"[{ratio.low:.3f}, {ratio.high:.3f}]"
    return "" if np.isnan(ratio.mean) else f"{ratio.mean:.3f}", interval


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
        has_mean, has_ratio = ways_to_pool(study, list(sets)) if is_whole else (False, False)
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
    figures = dict(zip(("Advantage", "95% interval"), ratio_texts(ratio), strict=True))
    return {"Data": f"{RATIO} {count}"} | figures | {"Verdict": verdict}


def _how_intervals(study: StudyResults) -> str:
    names: dict[str, list[str]] = {}
    for data in study.data:
        names.setdefault(study.how_intervals(data), []).append(study.display(data))
    return " ".join(how if len(names) == 1 else f"{', '.join(sets)}: {how}" for how, sets in names.items())
