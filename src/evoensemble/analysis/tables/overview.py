"""A paper's main table: methods by data sets."""

from collections import Counter

from evoensemble.analysis.comparisons import (
    compare_with,
    loss_ratio,
    score_matrix,
    scores_have_a_mean,
    scores_have_a_ratio,
)
from evoensemble.analysis.statistics import ALPHA, Ranking, rank
from evoensemble.analysis.study import DataSetResults, StudyResults, Variant
from evoensemble.analysis.verdicts import Verdict
from evoensemble.analysis.wording import (
    Names,
    about_all_intervals,
    mean_and_sd_text,
    number_text,
    p_text,
    ratio_interval_text,
    ratio_text,
    score_text,
    which_is_better,
)
from evoensemble.reporting.table import Cell, Formatted, Table
from evoensemble.reporting.text import sentences

MARKS = {Verdict.WORSE: "•", Verdict.BETTER: "∘"}
"""By a method's verdict. As is the custom, a full mark is a win for the reference."""
REFERENCE_RECORD = "Reference's W / T / L"
OWN_RECORD = "Wins / ties / losses"


def overview_table(study: StudyResults, names: Names) -> Table:
    """A row for each method, and a column for each data set. It is empty unless they share two methods."""
    variants = study.common_headlines
    if len(variants) < 2:
        return Table("Overview")
    data_sets = study.data_sets
    reference = study.reference(variants)
    means = score_matrix(study, variants)
    rows = [{"Method": names.of_variant(variant, variants)} for variant in variants]
    records: list[Counter[Verdict]] = [Counter() for _ in variants]
    bold: set[Cell] = set()
    marks: dict[Cell, str] = {}

    for data, data_means in zip(data_sets, means, strict=True):
        heading = _heading(data, names)
        verdicts = {comparison.first: comparison.verdict for comparison in compare_with(data, reference)}
        for position, variant in enumerate(variants):
            rows[position][heading] = mean_and_sd_text(data, data.trials(variant)["test_score"])
            if score_text(data, data_means[position]) == score_text(data, data_means.max()):  # ties as printed
                bold.add((position, heading))
            if verdicts.get(variant) in MARKS:
                marks[position, heading] = MARKS[verdicts[variant]]
                records[position][verdicts[variant]] += 1

    ranking = rank(means) if len(data_sets) > 1 else None
    has_ratio = ranking is not None and scores_have_a_ratio(data_sets)
    for position, (variant, row) in enumerate(zip(variants, rows, strict=True)):
        # Every row gets every key, so that the columns keep this order whichever row is the reference.
        row |= dict.fromkeys(["Mean", "Ratio", "Its 95% CI", "Mean rank", OWN_RECORD, REFERENCE_RECORD], "")
        if ranking:
            row["Mean rank"] = number_text(ranking.mean_ranks[position], ".2f")
        if ranking and scores_have_a_mean(data_sets):
            row["Mean"] = score_text(data_sets[0], data_sets[0].metric.sign * means[:, position].mean())
        if variant != reference:
            row |= _record_cells(records[position], len(data_sets))
        if variant != reference and has_ratio:
            ratio = loss_ratio(data_sets, variant, reference)
            row |= {"Ratio": ratio_text(ratio), "Its 95% CI": ratio_interval_text(ratio)}

    return Table.from_records(
        "All data sets" if ranking else "Overview",
        rows,
        name="overview",
        caption=_caption(study, reference, names, has_ratio),
        conclusions=[_about_ranks(ranking, len(data_sets))] if ranking else [],
        bold=bold,
        marks=marks,
        csv_only=[OWN_RECORD],
        turned_after=len(data_sets) if len(data_sets) > len(variants) else None,
    )


def _has_one_metric(study: StudyResults) -> bool:
    return len({data.metric.label for data in study.data_sets}) == 1


def _heading(data: DataSetResults, names: Names) -> str:
    name = names.spell(data.label)
    return name if _has_one_metric(data.study) else f"{name} ({data.metric.label})"


def _record_cells(verdicts: Counter[Verdict], data_sets: int) -> dict[str, str]:
    wins = verdicts[Verdict.BETTER]
    losses = verdicts[Verdict.WORSE]
    ties = data_sets - wins - losses
    own = {"Wins": wins, "Ties": ties, "Losses": losses}
    return {
        OWN_RECORD: Formatted(f"{wins} / {ties} / {losses}", own),
        REFERENCE_RECORD: Formatted(
            f"{losses} / {ties} / {wins}",
            {"Reference's wins": losses, "Reference's ties": ties, "Reference's losses": wins},
        ),
    }


def _caption(study: StudyResults, reference: Variant, names: Names, has_ratio: bool) -> str:
    variants = study.common_headlines
    first = study.data_sets[0]
    score = f"{first.metric.label} ({which_is_better(first)})" if _has_one_metric(study) else "score"
    parts = [
        f"Mean test {score} ± its standard deviation over seeds, with the best mean in bold.",
        f"The reference is {names.of_variant(reference, variants)}.",
        "It wins (•) where it is significantly better than a method and loses (∘) where it is significantly worse, "
        f"by paired tests at the {ALPHA:.0%} level with Holm's correction for each data set.",
        "W / T / L counts its wins, ties and losses, where a tie is any other verdict, inconclusive ones included.",
        about_all_intervals(study.data_sets, names),
    ]
    if any(data.shares_test_rows for data in study.data_sets):
        parts.append("The standard deviations leave out the sampling error of shared test rows.")
    if has_ratio:
        parts.append(
            "The ratio is to the reference, as a geometric mean over these very data sets and their seeds, so that no "
            "table's units count."
        )
    return sentences(*parts, names.left_out(variants, study.headlines, "results on every data set"))


def _about_ranks(ranking: Ranking, data_sets: int) -> str:
    if ranking.p >= ALPHA:
        return (
            f"The test of ranks is inconclusive (Friedman's p {p_text(ranking.p)}). It counts each of the {data_sets} "
            "data sets once, so it needs more data sets, and not more seeds."
        )
    return (
        f"The ranks differ (Friedman's p {p_text(ranking.p)}), and 1 is the best. Mean ranks more than "
        f"{ranking.critical_difference:.2f} apart differ by Nemenyi's test."
    )
