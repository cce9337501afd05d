"""Intervals, paired tests, ranks and importance."""

import math
from typing import NamedTuple

import numpy as np
from scipy import stats

from evoensemble.compute.seeds import stream

ALPHA, RESAMPLES = 0.05, 4000
FEWEST_FOR_BOOTSTRAP = 5


class Estimate(NamedTuple):
    """A mean, its 95% interval, and the two-sided p-value of its being 0. With too few values, only the mean."""

    mean: float
    low: float = math.nan
    high: float = math.nan
    p: float = math.nan


def estimate(values: np.ndarray, overlap: float | None) -> Estimate:
    """`overlap` is the ratio of test rows to the others for resplits of one table, or None for independent seeds."""
    values = np.asarray(values, np.float64)
    if len(values) < 2:
        return Estimate(float(values.mean()) if len(values) else math.nan)
    if np.ptp(values) < 1e-12:  # no spread to judge by, so only the signs count
        mean = float(values.mean())
        p = 1.0 if abs(mean) < 1e-12 else min(1.0, 2.0 ** (1 - len(values)))
        return Estimate(mean, mean, mean, p) if 2.0 ** (1 - len(values)) < ALPHA else Estimate(mean, p=p)
    if overlap is None and len(values) >= FEWEST_FOR_BOOTSTRAP:
        return _bootstrap(values)
    return _corrected_t(values, overlap or 0.0)


def _corrected_t(values: np.ndarray, overlap: float) -> Estimate:
    """Nadeau and Bengio (2003): splits share rows, so more of them shrink the variance only so far."""
    mean, error, freedom = values.mean(), math.sqrt((1 / len(values) + overlap) * values.var(ddof=1)), len(values) - 1
    margin = stats.t.ppf(1 - ALPHA / 2, freedom) * error
    return Estimate(mean, mean - margin, mean + margin, 2 * stats.t.sf(abs(mean) / error, freedom))


def _bootstrap(values: np.ndarray) -> Estimate:
    """The symmetric bootstrap-t, which unlike the percentile interval keeps its error rate on ten seeds."""
    samples = stream(0, "bootstrap").choice(values, (RESAMPLES, len(values)))
    mean, spread = values.mean(), values.std(ddof=1)
    pivots = np.abs(samples.mean(axis=1) - mean) / np.maximum(samples.std(axis=1, ddof=1), spread / len(values))
    margin = np.quantile(pivots, 1 - ALPHA) * spread
    return Estimate(
        mean, mean - margin, mean + margin, (1 + np.count_nonzero(pivots >= abs(mean) / spread)) / (RESAMPLES + 1)
    )


def pooled(estimates: list[tuple[np.ndarray, float | None]]) -> Estimate:
    """The mean over these very data sets, whose errors are independent, with Satterthwaite's degrees of freedom."""
    mean = float(np.mean([values.mean() for values, _ in estimates]))
    if min(len(values) for values, _ in estimates) < 2:
        return Estimate(mean)
    variances = np.array([(1 / len(values) + (overlap or 0)) * values.var(ddof=1) for values, overlap in estimates])
    if not variances.any():
        return Estimate(mean)
    freedom = variances.sum() ** 2 / sum(
        own**2 / (len(values) - 1) for own, (values, _) in zip(variances, estimates, strict=True)
    )
    error = math.sqrt(variances.sum()) / len(estimates)
    margin = stats.t.ppf(1 - ALPHA / 2, freedom) * error
    return Estimate(mean, mean - margin, mean + margin, 2 * stats.t.sf(abs(mean) / error, freedom))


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
    return Ranking(
        ranks.mean(axis=0),
        stats.chi2.sf(statistic, methods - 1),
        quantile * math.sqrt(methods * (methods + 1) / (6 * sets)),
    )
