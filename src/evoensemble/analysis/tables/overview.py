"""A paper's main table: methods by data sets."""

from evoensemble.analysis.statistics import ALPHA, Ranking, rank
from evoensemble.analysis.study import StudyResults, Variant
from evoensemble.analysis.tables.across import ratio_texts, ways_to_pool
from evoensemble.analysis.tables.scores import compare, p_text, spread_text
from evoensemble.analysis.tables.table import Table

MARKS = {"worse": "•", "better": "∘"}
"""By a method's verdict. As is the custom, a full mark is a win for the reference."""
RECORD, OWN_RECORD = "Reference's W / T / L", "Wins / ties / losses"


def _verdicts(study: StudyResults, data: str, reference: Variant) -> dict[Variant, str]:
    pairs = [(variant, reference) for variant in study.headlines(data) if variant != reference]
    return {comparison.first: comparison.verdict for comparison in compare(study, data, pairs)}


def _headings(study: StudyResults) -> dict[str, str]:
    one_metric = len({study.metric(data) for data in study.data}) == 1
    return {data: study.display(data) + ("" if one_metric else f" ({study.metric(data)})") for data in study.data}


def overview(study: StudyResults) -> Table:
    variants, sets, headings = study.common_variants(), study.data, _headings(study)
    if len(variants) < 2:
        return Table("overview", "", [], "")
    reference, means = study.reference(variants), study.score_matrix(variants)
    ranking = rank(means) if len(sets) > 1 else None
    verdicts = {data: _verdicts(study, data, reference) for data in sets}
    has_mean, has_ratio = ways_to_pool(study, sets) if ranking else (False, False)
    table = Table("overview", "All data sets" if ranking else "Overview", [], _caption(study, reference, has_ratio))
    for place, variant in enumerate(variants):
        row = {"Method": study.label(variant, variants, True)}
        for data, signed in zip(sets, means, strict=True):
            row[headings[data]] = spread_text(study, data, study.trials(data, variant)["test_score"])
            if study.number(data, signed[place]) == study.number(data, signed.max()):
                table.bold.add((place, headings[data]))
            if mark := MARKS.get(verdicts[data].get(variant, "")):
                table.marks[place, headings[data]] = mark
        row["Mean"] = study.number(sets[0], study.sign(sets[0]) * means[:, place].mean()) if has_mean else ""
        is_other = variant != reference
        ratio = ratio_texts(study.ratio(sets, variant, reference)) if has_ratio and is_other else ("", "")
        row["Ratio"], row["Its 95% interval"] = ratio
        row["Mean rank"] = f"{ranking.mean_ranks[place]:.2f}" if ranking else ""
        wins, losses = (sum(found.get(variant) == verdict for found in verdicts.values()) for verdict in MARKS)
        row[OWN_RECORD] = f"{losses} / {len(sets) - wins - losses} / {wins}" * is_other
        row[RECORD] = f"{wins} / {len(sets) - wins - losses} / {losses}" * is_other
        table.rows.append(row)
    table.csv_only, table.conclusions = [OWN_RECORD], [_about_ranks(ranking, len(sets))] if ranking else []
    table.turned_after = len(sets) if len(sets) > len(variants) else None
    return table


def _caption(study: StudyResults, reference: Variant, has_ratio: bool) -> str:
    variants, metrics = study.common_variants(), {study.metric(data) for data in study.data}
    score = f"{metrics.pop()} ({study.better(study.data[0])})" if len(metrics) == 1 else "score"
    caption = (
        f"Mean test {score} ± its standard deviation over seeds, with the best mean in bold. The reference is "
        f"{study.label(reference, variants, True)}. It wins (•) where it is significantly better than a method and "
        f"loses (∘) where it is significantly worse, by paired tests at the {ALPHA:.0%} level with Holm's correction "
        "for each data set. "
        "W / T / L counts its wins, ties and losses, where a tie is no detectable difference. "
    )
    if any(map(study.shares_rows, study.data)):
        caption += "Where seeds share their test rows, the tests allow for the luck of those rows, and ± does not. "
    if has_ratio:
        caption += (
            "The ratio is to the reference, as a geometric mean over these very data sets and their seeds, so that no "
            "table's units count. "
        )
    return (caption + study.left_out(variants, study.all_headlines(), "results on every data set")).strip()


def _about_ranks(ranking: Ranking, sets: int) -> str:
    if ranking.p >= ALPHA:
        return f"No detectable difference in rank over these {sets} data sets (Friedman's p {p_text(ranking.p)})."
    return (
        f"The ranks differ (Friedman's p {p_text(ranking.p)}), and 1 is the best. Mean ranks more than "
        f"{ranking.critical_difference:.2f} apart differ by Nemenyi's test."
    )
