"""What a study's trials say about its variants: means, paired differences and ratios, with their uncertainty."""

from collections.abc import Callable, Sequence
from enum import StrEnum
from functools import reduce
from operator import add
from typing import NamedTuple

import numpy as np
import pandas as pd

from evoensemble.analysis.statistics import ALPHA, Estimate, estimate, holm, pooled
from evoensemble.analysis.study import DataSetResults, StudyResults, Variant
from evoensemble.analysis.tidy import VARIANT
from evoensemble.analysis.variance import Sample


class Verdict(StrEnum):
    """What a paired test says of the first of two variants."""

    BETTER = "better"
    WORSE = "worse"
    NO_DIFFERENCE = "no detectable difference"
    FEW_SEEDS = "too few seeds to tell"
    FEW_ROWS = "too few test rows to tell"


class Comparison(NamedTuple):
    """`first` against `second`, paired by seed."""

    first: Variant
    second: Variant
    difference: Estimate
    p: float
    """After Holm's correction."""
    verdict: Verdict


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
    return Sample(values.to_numpy(float), splits, left_out, span=high - low)


def _jackknife_scores(data: DataSetResults, variant: Variant) -> pd.Series:
    """By seed and block, the test score without that block of rows."""
    names = dict(zip(VARIANT, (data.label, *variant), strict=True))
    return data.study.files.where("jackknife", **names).set_index(["seed", "block"])["test_score"]


def mean_score(data: DataSetResults, variant: Variant) -> Estimate:
    """With a confidence interval that stays within the metric's bounds."""
    found = estimate(signed_sum(data, {variant: 1}))
    low, high = np.clip([found.low, found.high], *data.metric.bounds)
    return found._replace(low=low, high=high)


def compare(
    data: DataSetResults, pairs: Sequence[tuple[Variant, Variant]], column: str = "test_score"
) -> list[Comparison]:
    """One family of paired tests, under Holm's correction."""
    samples = [signed_sum(data, {first: 1, second: -1}, column=column) for first, second in pairs]
    differences = [estimate(sample) for sample in samples]
    p_values = holm([difference.p for difference in differences])
    comparisons = []
    for (first, second), sample, difference, p in zip(pairs, samples, differences, p_values, strict=True):
        verdict = _verdict(advantage=data.metric.sign * difference.mean, p=p, seeds=len(sample.values))
        comparisons.append(Comparison(first, second, difference, p, verdict))
    return comparisons


def compare_with(data: DataSetResults, reference: Variant) -> list[Comparison]:
    """Each other headline variant against the reference."""
    return compare(data, [(variant, reference) for variant in data.headlines if variant != reference])


def _verdict(advantage: float, p: float, seeds: int) -> Verdict:
    if np.isnan(p):
        return Verdict.FEW_SEEDS if seeds < 2 else Verdict.FEW_ROWS
    if p >= ALPHA:
        return Verdict.NO_DIFFERENCE
    return Verdict.BETTER if advantage > 0 else Verdict.WORSE


def scores_have_a_mean(data_sets: Sequence[DataSetResults]) -> bool:
    """Whether they share one metric, which is in no table's units."""
    return len({data.metric for data in data_sets}) == 1 and not data_sets[0].metric.has_units


def scores_have_a_ratio(data_sets: Sequence[DataSetResults]) -> bool:
    """Whether they share one metric, which is a loss from 0 up."""
    return len({data.metric for data in data_sets}) == 1 and data_sets[0].metric.has_ratios


def loss_ratio(data_sets: Sequence[DataSetResults], first: Variant, second: Variant) -> Estimate:
    """The geometric mean of `first`'s losses over `second`'s. There is none if one of them is ever 0."""
    signs = {first: 1, second: -1}
    log_ratios = []
    for data in data_sets:
        sample = signed_sum(data, signs, in_logs=True)
        if not len(sample.values) or len(sample.values) < len(signed_sum(data, signs).values):
            return Estimate(np.nan)
        log_ratios.append(sample)
    found = pooled(log_ratios)
    return Estimate(np.exp(found.mean), np.exp(found.low), np.exp(found.high), found.p)


def score_matrix(study: StudyResults, variants: list[Variant]) -> np.ndarray:
    """(data sets, variants) mean test scores, with higher better."""
    return np.array(
        [
            [data.metric.sign * data.trials(variant)["test_score"].mean() for variant in variants]
            for data in study.data_sets
        ]
    )
