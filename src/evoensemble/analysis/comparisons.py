"""What a study's trials say about its variants: means, paired differences and ratios, with their uncertainty."""

import math
from collections.abc import Callable, Sequence
from functools import reduce
from operator import add
from typing import NamedTuple

import numpy as np
import pandas as pd

from evoensemble.analysis.statistics import ALPHA, Estimate, estimate, holm, pooled
from evoensemble.analysis.study import DataSetResults, StudyResults, Variant
from evoensemble.analysis.tidy import VARIANT
from evoensemble.analysis.variance import NEGLIGIBLE, Sample
from evoensemble.analysis.verdicts import Verdict, seeds_to_settle, verdict_on

DEFAULT_MARGIN = 0.01
"""One point of a score that ends at 1, such as accuracy, and one percent of any other."""


class Comparison(NamedTuple):
    """`first` against `second`, paired by seed."""

    first: Variant
    second: Variant
    difference: Estimate
    p: float
    """After Holm's correction."""
    margin: float
    """The largest difference that does not matter."""
    verdict: Verdict
    seeds_needed: float
    """To settle an inconclusive verdict, as `seeds_to_settle` gives it. NaN for any other verdict."""


def signed_sum(
    data: DataSetResults, signs: dict[Variant, int], *, column: str = "test_score", in_logs: bool = False
) -> Sample:
    """The sum of these variants' scores, each with its sign, on the seeds that all of them have."""

    def summed(scores_of: Callable[[Variant], pd.Series]) -> pd.Series:
        terms = []
        for variant, sign in signs.items():
            scores = scores_of(variant).astype(float)
            terms.append(sign * (np.log(scores.where(scores > 0)) if in_logs else scores))
        return reduce(add, terms)

    values = summed(lambda variant: data.trials(variant)[column]).dropna()
    left_out = None
    if data.shares_test_rows and len(values):
        by_block = summed(lambda variant: _jackknife_scores(data, variant)).loc[values.index].groupby("block")
        left_out = by_block.mean(skipna=False).to_numpy(float)
    splits = [data.splits[seed] for seed in values.index] if data.splits else []
    low, high = data.metric.bounds
    return Sample(values.to_numpy(float), splits, left_out, span=high - low, most_test_sets=data.most_test_sets)


def _jackknife_scores(data: DataSetResults, variant: Variant) -> pd.Series:
    """By seed and block, the test score without that block of rows."""
    names = dict(zip(VARIANT, (data.label, *variant), strict=True))
    return data.study.files.where("jackknife", **names).set_index(["seed", "block"])["test_score"]


def mean_score(data: DataSetResults, variant: Variant) -> Estimate:
    """A variant's mean test score, with a confidence interval that stays within the metric's bounds."""
    found = estimate(signed_sum(data, {variant: 1}))
    low, high = np.clip([found.low, found.high], *data.metric.bounds)
    return found._replace(low=low, high=high)


def compare(
    data: DataSetResults, pairs: Sequence[tuple[Variant, Variant]], column: str = "test_score"
) -> list[Comparison]:
    """One family of paired tests, under Holm's correction."""
    samples = [signed_sum(data, {first: 1, second: -1}, column=column) for first, second in pairs]
    differences = [estimate(sample) for sample in samples]
    raw_p_values = [difference.p for difference in differences]
    comparisons = []
    for (first, second), sample, difference, p in zip(pairs, samples, differences, holm(raw_p_values), strict=True):
        margin = _margin(data, second, column)
        verdict = _verdict(sample, difference._replace(p=p), sign=data.metric.sign, margin=margin)
        seeds_needed = math.nan
        if verdict == Verdict.INCONCLUSIVE:
            # Holm's method divides the level by the number of tests whose p-values are at least this one's.
            alpha = ALPHA / sum(other >= difference.p for other in raw_p_values)
            seeds_needed = _seeds_for_a_verdict(sample, margin=margin, alpha=alpha)
        comparisons.append(Comparison(first, second, difference, p, margin, verdict, seeds_needed))
    return comparisons


def compare_with(data: DataSetResults, reference: Variant) -> list[Comparison]:
    """Each other headline variant against the reference."""
    return compare(data, [(variant, reference) for variant in data.headlines if variant != reference])


def _margin(data: DataSetResults, second: Variant, column: str) -> float:
    if data.study.show.margin is not None:
        return data.study.show.margin
    _, highest_score = data.metric.bounds
    if highest_score == 1:
        return DEFAULT_MARGIN
    return DEFAULT_MARGIN * abs(data.trials(second)[column].astype(float).mean())


def _verdict(sample: Sample, difference: Estimate, *, sign: int, margin: float) -> Verdict:
    if np.isnan(difference.p):
        return Verdict.FEW_SEEDS if len(sample.values) < 2 else Verdict.FEW_ROWS
    if np.isnan(difference.low) and abs(difference.mean) < NEGLIGIBLE:  # no spread, and so no confidence interval
        return Verdict.IDENTICAL
    # The margin is the same on both sides, so only the mean needs the metric's direction.
    return verdict_on(difference._replace(mean=sign * difference.mean), margin=margin)


def _seeds_for_a_verdict(sample: Sample, *, margin: float, alpha: float) -> float:
    def is_settled(difference: Estimate) -> bool:
        return verdict_on(difference, margin=margin, alpha=alpha) != Verdict.INCONCLUSIVE

    return seeds_to_settle([sample], is_settled)


def scores_have_a_mean(data_sets: Sequence[DataSetResults]) -> bool:
    """Whether they share one metric, which is in no table's units."""
    return len({data.metric for data in data_sets}) == 1 and not data_sets[0].metric.has_units


def scores_have_a_ratio(data_sets: Sequence[DataSetResults]) -> bool:
    """Whether they share one metric, which is a loss from 0 up."""
    return len({data.metric for data in data_sets}) == 1 and data_sets[0].metric.has_ratios


def log_ratios(data_sets: Sequence[DataSetResults], first: Variant, second: Variant) -> list[Sample]:
    """For each data set, the logarithms of `first`'s losses over `second`'s. It is empty if a loss is ever 0."""
    signs = {first: 1, second: -1}
    samples = []
    for data in data_sets:
        sample = signed_sum(data, signs, in_logs=True)
        if not len(sample.values) or len(sample.values) < len(signed_sum(data, signs).values):
            return []
        samples.append(sample)
    return samples


def loss_ratio(data_sets: Sequence[DataSetResults], first: Variant, second: Variant) -> Estimate:
    """The geometric mean of `first`'s losses over `second`'s, or NaN if a loss is ever 0."""
    samples = log_ratios(data_sets, first, second)
    if not samples:
        return Estimate(np.nan)
    found = pooled(samples)
    return Estimate(np.exp(found.mean), np.exp(found.low), np.exp(found.high), found.p)


def score_matrix(study: StudyResults, variants: list[Variant]) -> np.ndarray:
    """(data sets, variants) mean test scores, with higher better."""
    return np.array(
        [
            [data.metric.sign * data.trials(variant)["test_score"].mean() for variant in variants]
            for data in study.data_sets
        ]
    )
