"""Tables of paired comparisons: between methods, between algorithms, and of ensembles with one policy."""

from evoensemble.analysis.comparisons import Comparison, Verdict, compare, compare_with
from evoensemble.analysis.study import DataSetResults, Variant
from evoensemble.analysis.wording import (
    Names,
    about_intervals,
    about_test_environment,
    count_text,
    file_name,
    interval_text,
    p_text,
    score_text,
    unsaid,
    which_is_better,
)
from evoensemble.reporting.table import Table
from evoensemble.reporting.text import sentences

OPENINGS = {
    Verdict.BETTER: "Better than",
    Verdict.WORSE: "Worse than",
    Verdict.NO_DIFFERENCE: "No detectable difference from",
    Verdict.FEW_SEEDS: "Too few seeds to tell apart from",
    Verdict.FEW_ROWS: "Too few test rows to tell apart from",
}
REWARDS = {"Mean reward": "test_score", "Worst tenth": "worst_tenth"}


def methods_table(data: DataSetResults, names: Names) -> Table:
    return _comparisons_table(data, _compare_methods(data), names, name="methods", subject="Methods compared")


def conclusions_on_methods(data: DataSetResults, names: Names) -> list[str]:
    return _conclusions(_compare_methods(data), data.headlines, names)


def _compare_methods(data: DataSetResults) -> list[Comparison]:
    return compare_with(data, data.study.reference(data.headlines))


def algorithms_table(data: DataSetResults, names: Names) -> Table:
    """Within each pool, every algorithm against the headline one."""
    pairs = [
        (variant, headline)
        for headline in data.headlines
        for variant in data.variants
        if not headline.is_baseline and variant.pool == headline.pool and variant != headline
    ]
    subject = "Ensembling algorithms compared"
    return _comparisons_table(data, compare(data, pairs), names, name="algorithms", subject=subject)


def _comparisons_table(
    data: DataSetResults, comparisons: list[Comparison], names: Names, *, name: str, subject: str
) -> Table:
    rows = [
        {
            "This": names.of_variant(comparison.first, data.variants),
            "Against": names.of_variant(comparison.second, data.variants),
            **_test_cells(data, comparison, "Difference"),
        }
        for comparison in comparisons
    ]
    caption = sentences(
        f"Differences in test {data.metric.label}, paired by seed; {which_is_better(data)}.",
        about_intervals(data),
        "Each confidence interval stands alone, while p-values and verdicts have Holm's correction for all the tests "
        "in this table.",
        "No detectable difference does not mean none: the interval shows how large it could be.",
    )
    return Table.from_records(
        names.on(subject, data),
        rows,
        name=file_name(name, data),
        caption=caption,
        conclusions=_conclusions(comparisons, data.variants, names),
    )


def _test_cells(data: DataSetResults, comparison: Comparison, difference_heading: str) -> dict[str, str]:
    return {
        difference_heading: score_text(data, comparison.difference.mean, signed=True),
        "95% interval": interval_text(data, comparison.difference, signed=True),
        "p (Holm)": p_text(comparison.p),
        "Verdict": comparison.verdict.value,
    }


def _conclusions(comparisons: list[Comparison], among: list[Variant], names: Names) -> list[str]:
    """For each variant that others were compared with, a sentence for each verdict."""

    def label(first: Variant, second: Variant) -> str:
        return names.spell(first.algorithm) if first.pool == second.pool else names.of_variant(first, among)

    conclusions = []
    for second in dict.fromkeys(comparison.second for comparison in comparisons):
        against_it = [comparison for comparison in comparisons if comparison.second == second]
        for verdict, opening in OPENINGS.items():
            labels = [label(comparison.first, second) for comparison in against_it if comparison.verdict == verdict]
            if labels:
                conclusions.append(f"{opening} {names.of_variant(second, among)}: {', '.join(labels)}.")
    return conclusions


def against_one_policy_table(data: DataSetResults, names: Names) -> Table:
    """Whether an ensemble of policies beats the best one alone. It is empty for a table."""
    variants = [variant for variant in data.variants if not variant.is_baseline]
    played = [variant for variant in variants if data.trials(variant)["selection_steps"].notna().any()]
    pairs = [(variant, variant._replace(algorithm="best")) for variant in played if variant.algorithm != "best"]
    pairs = [(ensemble, best) for ensemble, best in pairs if best in played]
    by_reward = {reward: compare(data, pairs, column) for reward, column in REWARDS.items()}

    rows = []
    for position, (ensemble, best) in enumerate(pairs):
        first_cells = {
            "Ensemble": names.of_variant(ensemble, variants),
            "Selection steps": count_text(data.trials(ensemble)["selection_steps"].mean()),
            "Those of best": count_text(data.trials(best)["selection_steps"].mean()),
        }
        for reward, comparisons in by_reward.items():
            cells = _test_cells(data, comparisons[position], "Gain")
            if cells["Gain"]:
                rows.append(first_cells | {"In": reward.lower()} | cells)
                first_cells = {heading: unsaid(cell) for heading, cell in first_cells.items()}

    conclusions = []
    for reward, comparisons in by_reward.items():
        for verdict in Verdict.BETTER, Verdict.WORSE:
            found = [comparison.first for comparison in comparisons if comparison.verdict == verdict]
            if found:
                labels = ", ".join(names.of_variant(variant, variants) for variant in found)
                conclusions.append(f"{reward}, {verdict} than one policy: {labels}.")

    caption = sentences(
        "Each ensemble's test reward less that of the best single policy of the same pool, as selection finds it, "
        "paired by seed: over all test episodes, and over the worst tenth of them.",
        "Both share the steps of training, and the selection steps are what choosing cost besides.",
        about_test_environment(data),
        about_intervals(data),
        "P-values and verdicts have Holm's correction for all the ensembles in this table, for each measure apart.",
    )
    return Table.from_records(
        names.on("Ensembles against one policy", data),
        rows,
        name=file_name("teams", data),
        caption=caption,
        conclusions=conclusions or ["No ensemble differs detectably from one policy."],
    )
