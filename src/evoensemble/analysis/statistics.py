"""Confidence intervals, paired tests and ranks."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import stats

from evoensemble.analysis.variance import NEGLIGIBLE, Sample, Variance, variance_of_mean, variance_of_sum
from evoensemble.utils.seeds import stream

ALPHA = 0.05
RESAMPLES = 4000
FEWEST_FOR_BOOTSTRAP = 5
TIE_DECIMALS = 12
"""Scores that agree this far differ only by the order in which they were summed."""


class Estimate(NamedTuple):
    """A mean, its 95% confidence interval, and the two-sided p-value of its being 0. Too few values give NaN."""

    mean: float
    low: float = math.nan
    high: float = math.nan
    p: float = math.nan


def estimate(sample: Sample) -> Estimate:
    """The mean over seeds: by the bootstrap where they are independent and enough, and else by Student's t."""
    values = sample.values
    mean = float(values.mean()) if len(values) else math.nan
    if not sample.splits and len(values) > 1:
        if np.ptp(values) < NEGLIGIBLE:
            return _sign_test(mean, len(values))
        if len(values) >= FEWEST_FOR_BOOTSTRAP:
            return _bootstrap(values)
    return _student(mean, variance_of_mean(sample))


def _sign_test(value: float, seeds: int) -> Estimate:
    """For seeds that all gave one value, which leaves no spread to judge by."""
    chance = 2.0 ** (1 - seeds)
    p = 1.0 if abs(value) < NEGLIGIBLE else chance
    return Estimate(value, value, value, p) if chance < ALPHA else Estimate(value, p=p)


def _student(mean: float, variance: Variance) -> Estimate:
    if not variance.value > 0:  # or NaN
        is_exact_tie = variance.value == 0 and abs(mean) < NEGLIGIBLE
        return Estimate(mean, p=1.0 if is_exact_tie else math.nan)
    standard_error = math.sqrt(variance.value)
    margin = stats.t.ppf(1 - ALPHA / 2, variance.degrees_of_freedom) * standard_error
    p = 2 * stats.t.sf(abs(mean) / standard_error, variance.degrees_of_freedom)
    return Estimate(mean, mean - margin, mean + margin, p)


def _bootstrap(values: np.ndarray) -> Estimate:
    """The symmetric bootstrap-t, which unlike the percentile interval keeps its error rate on ten seeds."""
    mean = values.mean()
    sd = values.std(ddof=1)
    resamples = stream(0, "bootstrap").choice(values, (RESAMPLES, len(values)))
    # A resample of one repeated value has no spread, and would give an infinite pivot.
    resampled_sds = np.maximum(resamples.std(axis=1, ddof=1), sd / len(values))
    pivots = np.abs(resamples.mean(axis=1) - mean) / resampled_sds
    margin = np.quantile(pivots, 1 - ALPHA) * sd
    p = (1 + np.count_nonzero(pivots >= abs(mean) / sd)) / (RESAMPLES + 1)
    return Estimate(mean, mean - margin, mean + margin, p)


def pooled(samples: Sequence[Sample], seeds: int | None = None) -> Estimate:
    """The mean over these very data sets, whose errors are independent. `seeds` is as for `variance_of_mean`."""
    mean = float(np.mean([sample.values.mean() for sample in samples]))
    total = variance_of_sum(variance_of_mean(sample, seeds) for sample in samples)
    return _student(mean, total._replace(value=total.value / len(samples) ** 2))


def projected(samples: Sequence[Sample], seeds: int) -> Estimate:
    """What so many seeds would give for the mean over these data sets, if the means and spreads stayed as they are."""
    first, *others = samples
    if not others and not first.splits and np.ptp(first.values) < NEGLIGIBLE:
        return _sign_test(float(first.values.mean()), seeds)
    return pooled(samples, seeds)


def holm(p_values: list[float]) -> np.ndarray:
    """Holm's adjusted p-values. Those that are NaN stay so, and are not counted."""
    adjusted = np.array(p_values, np.float64)
    tests = np.count_nonzero(~np.isnan(adjusted))
    order = np.argsort(adjusted)[:tests]
    scaled = adjusted[order] * np.arange(tests, 0, -1)
    adjusted[order] = np.minimum(1, np.maximum.accumulate(scaled))
    return adjusted


class Ranking(NamedTuple):
    """Methods ranked over several data sets."""

    mean_ranks: np.ndarray
    """(methods,), with 1 the best."""
    p: float
    """Friedman's test that all methods rank alike."""
    critical_difference: float
    """Nemenyi's: mean ranks that are closer cannot be told apart."""


def rank(scores: np.ndarray) -> Ranking:
    """Rank methods as Demšar (2006) does. `scores` is (data sets, methods), and higher is better."""
    data_sets, methods = scores.shape
    ranks = stats.rankdata(-scores.round(TIE_DECIMALS), axis=1)
    mean_ranks = ranks.mean(axis=0)
    # This form of Friedman's statistic allows for ties and, unlike SciPy's, for two methods.
    between_methods = ((mean_ranks - ranks.mean()) ** 2).sum()
    overall = ((ranks - ranks.mean()) ** 2).sum()
    statistic = (methods - 1) * data_sets**2 * between_methods / overall if overall else 0.0
    quantile = stats.studentized_range.ppf(1 - ALPHA, methods, np.inf) / math.sqrt(2)
    critical_difference = quantile * math.sqrt(methods * (methods + 1) / (6 * data_sets))
    return Ranking(mean_ranks, stats.chi2.sf(statistic, methods - 1), critical_difference)
