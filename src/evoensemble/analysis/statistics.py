"""Intervals, paired tests, ranks and importance."""

import math
from typing import NamedTuple

import numpy as np
from scipy import stats

from evoensemble.analysis.variance import Sample, Variance, total, variance
from evoensemble.utils.seeds import stream

ALPHA, RESAMPLES = 0.05, 4000
FEWEST_FOR_BOOTSTRAP = 5


class Estimate(NamedTuple):
    """A mean, its 95% interval, and the two-sided p-value of its being 0. With too few values, only the mean."""

    mean: float
    low: float = math.nan
    high: float = math.nan
    p: float = math.nan


def estimate(sample: Sample) -> Estimate:
    values = sample.values
    mean = float(values.mean()) if len(values) else math.nan
    if not sample.splits and len(values) > 1:
        if np.ptp(values) < 1e-12:  # independent seeds with no spread to judge by, so only the signs count
            chance = 2.0 ** (1 - len(values))
            p = 1.0 if abs(mean) < 1e-12 else chance
            return Estimate(mean, mean, mean, p) if chance < ALPHA else Estimate(mean, p=p)
        if len(values) >= FEWEST_FOR_BOOTSTRAP:
            return _bootstrap(values)
    return _student(mean, variance(sample))


def _student(mean: float, spread: Variance) -> Estimate:
    if not spread.value > 0:
        return Estimate(mean, p=1.0 if spread.value == 0 and abs(mean) < 1e-12 else math.nan)
    error = math.sqrt(spread.value)
    margin = stats.t.ppf(1 - ALPHA / 2, spread.freedom) * error
    return Estimate(mean, mean - margin, mean + margin, 2 * stats.t.sf(abs(mean) / error, spread.freedom))


def _bootstrap(values: np.ndarray) -> Estimate:
    """The symmetric bootstrap-t, which unlike the percentile interval keeps its error rate on ten seeds."""
    samples = stream(0, "bootstrap").choice(values, (RESAMPLES, len(values)))
    mean, spread = values.mean(), values.std(ddof=1)
    pivots = np.abs(samples.mean(axis=1) - mean) / np.maximum(samples.std(axis=1, ddof=1), spread / len(values))
    margin = np.quantile(pivots, 1 - ALPHA) * spread
    return Estimate(
        mean, mean - margin, mean + margin, (1 + np.count_nonzero(pivots >= abs(mean) / spread)) / (RESAMPLES + 1)
    )


def pooled(samples: list[Sample]) -> Estimate:
    """The mean over these very data sets, whose errors are independent."""
    mean, spread = float(np.mean([sample.values.mean() for sample in samples])), total(map(variance, samples))
    return _student(mean, spread._replace(value=spread.value / len(samples) ** 2))


def holm(p_values: list[float]) -> np.ndarray:
    """Holm's adjusted p-values. Those that are NaN stay so, and are not counted."""
    adjusted = np.array(p_values, np.float64)
    order = np.argsort(adjusted)[: np.count_nonzero(~np.isnan(adjusted))]
    adjusted[order] = np.minimum(1, np.maximum.accumulate(adjusted[order] * np.arange(len(order), 0, -1)))
    return adjusted


class Ranking(NamedTuple):
    mean_ranks: np.ndarray
    p: float
    """Friedman's test that all methods rank alike."""
    critical_difference: float
    """Nemenyi's: mean ranks that are closer cannot be told apart."""


def rank(scores: np.ndarray) -> Ranking:
    """From `scores` (data sets, methods), with higher better and rank 1 the best (Demšar, 2006)."""
    sets, methods = scores.shape
    ranks = stats.rankdata(-scores.round(12), axis=1)
    spread = ((ranks - ranks.mean()) ** 2).sum()
    statistic = (methods - 1) * sets**2 * ((ranks.mean(axis=0) - ranks.mean()) ** 2).sum() / spread if spread else 0.0
    quantile = stats.studentized_range.ppf(1 - ALPHA, methods, np.inf) / math.sqrt(2)
    critical = quantile * math.sqrt(methods * (methods + 1) / (6 * sets))
    return Ranking(ranks.mean(axis=0), stats.chi2.sf(statistic, methods - 1), critical)
