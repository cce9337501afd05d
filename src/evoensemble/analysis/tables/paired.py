"""Tables of paired comparisons: between methods, between algorithms, and of ensembles with one policy."""

from evoensemble.analysis.comparisons import Comparison, compare, compare_with
from evoensemble.analysis.study import DataSetResults
from evoensemble.analysis.verdicts import Verdict
from evoensemble.analysis.wording import (
    ABOUT_SEEDS_NEEDED,
    INTERVAL,
    Names,
    about_intervals,
    about_test_environment,
    count_text,
    difference_text,
    file_name,
    interval_text,
    number_text,
    p_text,
    repeated_cell,
    score_text,
    seeds_needed_text,
    seeds_needed_words,
    which_is_better,
)
from evoensemble.reporting.table import Formatted, Table
from evoensemble.reporting.text import sentences

PHRASES = {
    Verdict.BETTER: "better than {other}",
    Verdict.WORSE: "worse than {other}",
    Verdict.EQUIVALENT: "equivalent to {other} within ±{margin}",
    Verdict.INCONCLUSIVE: "inconclusive against {other}",
    Verdict.IDENTICAL: "the same as {other} on every seed",
    Verdict.FEW_SEEDS: "too few seeds to tell apart from {other}",
    Verdict.FEW_ROWS: "too few test rows to tell apart from {other}",
}
ABOUT_VERDICTS = sentences(
    "Equivalent means that the whole confidence interval lies within ± the margin. Inconclusive means that a larger "
    "difference is neither shown nor ruled out.",
    ABOUT_SEEDS_NEEDED,
)
REWARDS = {"Mean reward": "test_score", "Worst tenth": "worst_tenth"}


def methods_table(data: DataSetResults, names: Names) -> Table:
    """Each method and baseline against the study's reference."""
    return _comparisons_table(data, _compare_methods(data), names, name="methods", subject="Methods compared")


def conclusions_on_methods(data: DataSetResults, names: Names) -> list[str]:
    """A sentence on each method and baseline, against the study's reference."""
    return [
        _conclusion(
            data,
            comparison,
            subject=names.of_variant(comparison.first, data.headlines),
            other=names.of_variant(comparison.second, data.headlines),
        )
        for comparison in _compare_methods(data)
    ]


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
        "Each confidence interval stands alone, while p-values, and the verdicts better and worse, have Holm's "
        "correction for all the tests in this table.",
        ABOUT_VERDICTS,
    )
    return Table.from_records(names.on(subject, data), rows, name=file_name(name, data), caption=caption)


def _test_cells(data: DataSetResults, comparison: Comparison, difference_heading: str) -> dict[str, str]:
    is_inconclusive = comparison.verdict == Verdict.INCONCLUSIVE
    return {
        difference_heading: score_text(data, comparison.difference.mean, signed=True),
        INTERVAL: interval_text(data, comparison.difference, signed=True),
        "p (Holm)": p_text(comparison.p),
        "Margin": _margin_text(comparison),
        "Verdict": comparison.verdict.value,
        "Seeds needed": seeds_needed_text(data, comparison.seeds_needed) if is_inconclusive else "",
    }


def _margin_text(comparison: Comparison) -> Formatted:
    return number_text(float(f"{comparison.margin:.2g}"), "g")


def _conclusion(data: DataSetResults, comparison: Comparison, *, subject: str, other: str) -> str:
    """One comparison as a sentence, with its confidence interval."""
    phrase = PHRASES[comparison.verdict].format(other=other, margin=_margin_text(comparison))
    sentence = f"{subject}: {phrase}"
    if difference := difference_text(data, comparison.difference):
        sentence += f", {difference}"
    if comparison.verdict == Verdict.INCONCLUSIVE:
        if comparison.difference.low > 0 or comparison.difference.high < 0:
            sentence += ", which is not significant after Holm's correction for several tests"
        sentence += f"; {seeds_needed_words(data, comparison.seeds_needed)}"
    return f"{sentence}."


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
                first_cells = {heading: repeated_cell(cell) for heading, cell in first_cells.items()}

    conclusions = [
        _conclusion(data, comparison, subject=names.of_variant(comparison.first, variants), other="one policy")
        for comparison in by_reward["Mean reward"]
    ]
    caption = sentences(
        "Each ensemble's test reward minus that of the best single policy of the same pool, as selection finds it, "
        "paired by seed: over all test episodes, and over the worst tenth of them.",
        "Both share the steps of training, and the selection steps are what choosing cost besides.",
        about_test_environment(data),
        about_intervals(data),
        "P-values have Holm's correction for all the ensembles in this table, for each measure apart.",
        ABOUT_VERDICTS,
    )
    return Table.from_records(
        names.on("Ensembles against one policy", data),
        rows,
        name=file_name("teams", data),
        caption=caption,
        conclusions=conclusions,
    )
