"""The main table, and the paired comparisons that say what may be concluded from it."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from evoensemble.analysis.rescoring import further_metrics, rescore
from evoensemble.analysis.statistics import ALPHA, Estimate, estimate, holm
from evoensemble.analysis.study import StudyResults, Variant
from evoensemble.analysis.tables.table import Table
from evoensemble.metrics.base import metric_named
from evoensemble.storage.layout import BASELINE

VERDICTS = ("better", "worse", "no detectable difference", "too few seeds to tell", "too few test rows to tell")


class Comparison(NamedTuple):
    first: Variant
    second: Variant
    difference: Estimate
    p: float
    verdict: str


def compare(
    study: StudyResults, data: str, pairs: list[tuple[Variant, Variant]], column: str = "test_score"
) -> list[Comparison]:
    """One family of tests, under Holm's correction."""
    samples = [study.sample(data, {first: 1, second: -1}, column=column) for first, second in pairs]
    found = [estimate(sample) for sample in samples]
    adjusted = holm([difference.p for difference in found])
    return [
        Comparison(*pair, difference, p, _verdict(study.sign(data) * difference.mean, p, len(sample.values)))
        for pair, sample, difference, p in zip(pairs, samples, found, adjusted, strict=True)
    ]


def _verdict(advantage: float, p: float, seeds: int) -> str:
    better, worse, alike, few_seeds, few_rows = VERDICTS
    if np.isnan(p):
        return few_seeds if seeds < 2 else few_rows
    return alike if p >= ALPHA else better if advantage > 0 else worse


def compare_methods(study: StudyResults, data: str) -> list[Comparison]:
    variants = study.headlines(data)
    pairs = [(variant, study.reference(variants)) for variant in variants if variant != study.reference(variants)]
    return compare(study, data, pairs)


def p_text(p: float) -> str:
    return "" if np.isnan(p) else "<0.001" if p < 0.001 else f"{p:.3f}"


def count_text(count: float) -> str:
    return "" if np.isnan(count) else f"{count:,.0f}"


def spread_text(study: StudyResults, data: str, values: pd.Series, usual: str | None = None) -> str:
    """The mean ± the standard deviation."""
    texts = (study.number(data, value, usual=usual) for value in (values.mean(), values.std()))
    return " ± ".join(filter(None, texts))


def _further(study: StudyResults, data: str, variants: list[Variant]) -> tuple[list[dict[str, str]], str]:
    """Each variant's cells for `show.metrics`, and a sentence on them."""
    found = [rescore(study, data, variant) for variant in variants]
    metrics = {name: metric_named(name) for name in further_metrics(study, data)}
    forms = {name: metric.number_format(pd.concat(found)[name].median()) for name, metric in metrics.items()}
    cells = [
        {f"Test {metric.label}": spread_text(study, data, seeds[name], forms[name]) for name, metric in metrics.items()}
        for seeds in found
    ]
    lower = " and ".join(metric.label for metric in metrics.values() if metric.sign < 0)
    about = "Further metrics are of the same predictions, as a mean ± a standard deviation, and chose nothing"
    about += f"; lower is better for {lower}. " if lower else ". "
    about += "They are blank where no one team's predictions are stored. " * any(seeds.empty for seeds in found)
    return cells, about * bool(metrics)


def names_of(study: StudyResults, variant: Variant, variants: list[Variant]) -> dict[str, str]:
    has_configs = len({other.config for other in variants}) > 1
    config = study.display(variant.config) if has_configs and variant.method != BASELINE else ""
    return {"Config": config, "Method": study.display(variant.method), "Algorithm": study.display(variant.algorithm)}


def scores(study: StudyResults, data: str) -> Table:
    variants, rows = study.variants(data), []
    published = {(entry.config, entry.method): entry.scores for entry in study.show.published if entry.data == data}
    further, about_further = _further(study, data, variants)
    for variant, more in zip(variants, further, strict=True):
        trials, mean = study.trials(data, variant), study.mean(data, variant)
        figures = {
            "Trials": str(len(trials)),
            "Median size": f"{trials['size'].median():g}" if variant.method != BASELINE else "",
            "Steps": count_text(trials["steps"].mean()),
            f"Test {study.metric(data)}": study.number(data, mean.mean),
            "SD": study.number(data, trials["test_score"].std()),
            "95% interval": study.interval(data, mean),
            **more,
            "Worst tenth": study.number(data, trials["worst_tenth"].mean()),
            "Best size on test (optimistic)": study.number(data, trials["test_score_best_size"].mean()),
            "Published": study.number(data, published.get(variant[:2], {}).get(variant.algorithm, np.nan)),
        }
        rows.append(names_of(study, variant, variants) | figures)
    held = study.task(data).cases
    caption = (
        f"The test score is the mean over seeds, on {held} that chose nothing; "
        f"{study.better(data)}. {study.how_tested(data)}{about_further}"
        + "Steps are those of training, and the worst tenth is the mean reward of a seed's worst test episodes. "
        * any(row["Steps"] for row in rows)
        + "The optimistic score lets the test pick the size, and is given only for comparison with published figures. "
        * any(row["Best size on test (optimistic)"] for row in rows)
        + study.how_intervals(data)
    )
    conclusions = _conclusions(study, compare_methods(study, data), study.headlines(data))
    return Table(study.file_name("scores", data), f"Scores on {study.display(data)}", rows, caption, conclusions)


def _conclusions(study: StudyResults, comparisons: list[Comparison], variants: list[Variant]) -> list[str]:
    sentences = []
    for second in dict.fromkeys(comparison.second for comparison in comparisons):
        for verdict, joint in zip(VERDICTS, ("than", "than", "from", "apart from", "apart from"), strict=True):
            firsts = [
                comparison.first
                for comparison in comparisons
                if (comparison.second, comparison.verdict) == (second, verdict)
            ]
            if firsts:
                listed = ", ".join(
                    study.display(variant.algorithm)
                    if variant[:2] == second[:2]
                    else study.label(variant, variants, True)
                    for variant in firsts
                )
                sentences.append(f"{verdict.capitalize()} {joint} {study.label(second, variants, True)}: {listed}.")
    return sentences


def _comparison_table(study: StudyResults, data: str, name: str, title: str, comparisons: list[Comparison]) -> Table:
    variants = study.variants(data)
    rows = [
        {
            "This": study.label(comparison.first, variants, True),
            "Against": study.label(comparison.second, variants, True),
            "Difference": study.number(data, comparison.difference.mean, "+"),
            "95% interval": study.interval(data, comparison.difference, "+"),
            "p (Holm)": p_text(comparison.p),
            "Verdict": comparison.verdict,
        }
        for comparison in comparisons
    ]
    caption = (
        f"Differences in test {study.metric(data)}, paired by seed; {study.better(data)}. {study.how_intervals(data)} "
        "Each interval stands "
        "alone, while p-values and verdicts allow for all the tests in this table. No detectable difference does not "
        "mean none: the interval shows how large it could be."
    )
    conclusions = _conclusions(study, comparisons, variants)
    return Table(study.file_name(name, data), f"{title} on {study.display(data)}", rows, caption, conclusions)


def methods(study: StudyResults, data: str) -> Table:
    return _comparison_table(study, data, "methods", "Methods compared", compare_methods(study, data))


def algorithms(study: StudyResults, data: str) -> Table:
    headlines = [variant for variant in study.headlines(data) if variant.method != BASELINE]
    pairs = [
        (variant, headline)
        for headline in headlines
        for variant in study.variants(data)
        if variant[:2] == headline[:2] and variant != headline
    ]
    return _comparison_table(study, data, "algorithms", "Ensembling algorithms compared", compare(study, data, pairs))
