"""Finding the column that orders a series: one along which the target is autocorrelated.

Rows held out at random from a series lie between training rows that give them away, which no later row does.
"""

import numpy as np
import pandas as pd

from evoensemble.data.cv import Splitter
from evoensemble.data.parsing.values import has_fractions
from evoensemble.data.screening.probes import (
    input_matrix,
    is_numeric,
    out_of_fold_residuals,
    shuffled_rows,
    target_matrix,
    words_of,
)

TIME_WORDS = {"t", "time", "timestamp", "date", "datetime", "epoch", "period", "step"}
UNIT_WORDS = {"second", "minute", "hour", "day", "week", "month", "quarter", "year"}
ATTRIBUTE_WORDS = {"birth", "birthday", "birthdate", "born", "dob", "built", "expiry", "expires", "until"}
"""Such a date describes a case, and new rows need not have later ones."""

FEWEST_ROWS = 40
FEWEST_DATES = 10
FEWEST_STEPS = 60
"""A plain number with fewer values may go round in a cycle, as the week of the year does."""
MOST_MISSING = 0.05
MOST_ROWS = 20_000
MOST_PANELS = 10
"""A panel is a set of series that run side by side, such as one for each shop."""
ROWS_PER_SERIES = 10
STRETCHES = 4
LEAST_AUTOCORRELATION = 0.2
STANDARD_ERRORS = 3.5
COMPACT_DATES = (19000101, 21001231)
"""The range of dates that are written as one number, such as 20240105."""
UNIX_SECONDS = (5e8, 4e9)
"""From 1985 to 2096."""
UNIX_TICKS_PER_SECOND = (1, 1e3, 1e6, 1e9)


def is_named_as_time(name: str) -> bool:
    """Whether a column's name has a word such as `date` or `week`."""
    return bool(words_of(name) & (TIME_WORDS | UNIT_WORDS))


def counts_time(numbers: pd.Series) -> bool:
    """Whether plain numbers stand for moments: as 20240105, as Unix time, or as the steps of a series."""
    is_named = is_named_as_time(str(numbers.name))
    low = np.fmin.reduce(numbers.to_numpy(), initial=np.inf)
    if not is_named and not COMPACT_DATES[0] <= low <= COMPACT_DATES[1]:
        return False
    present = numbers.dropna()
    if present.between(*COMPACT_DATES).all() and (present % 1 == 0).all():
        return bool(pd.to_datetime(present.astype(int).astype(str), format="%Y%m%d", errors="coerce").notna().all())
    if not is_named:
        return False
    if any(present.between(*np.multiply(UNIX_SECONDS, per_second)).all() for per_second in UNIX_TICKS_PER_SECOND):
        return True
    counts = present.value_counts().sort_index()
    if len(counts) < FEWEST_STEPS:
        return False
    steps = np.diff(counts.index)
    is_regular = np.isclose(steps, np.median(steps)).mean() > 0.5 and counts.max() == counts.median()
    return bool(is_regular or present.is_monotonic_increasing)


def time_numbers(moments: pd.Series) -> np.ndarray:
    """(rows,) ranks in time. A row without a time counts as the earliest, so that it is only trained on."""
    return pd.factorize(moments.fillna(moments.min()), sort=True)[0]


def find_time(moments: pd.DataFrame, values: pd.DataFrame, labels: np.ndarray, groups: np.ndarray | None) -> str | None:
    """The column of `moments` along which the target is most autocorrelated, beyond what `values` explain.

    Parameters
    ----------
    moments : DataFrame of shape (rows, candidates)
        Floats that grow with time.
    values : DataFrame of shape (rows, columns)
        The features.
    labels : ndarray of shape (rows,)
        Integer classes, or floats.
    groups : ndarray of shape (rows,), optional
        Rows of one group are alike whenever they occur, which is no sign of a series.
    """
    others = values.drop(columns=moments.columns, errors="ignore")
    strengths = {}
    for name, column in moments.items():
        if words_of(str(name)) & ATTRIBUTE_WORDS or column.isna().mean() > MOST_MISSING:
            continue
        rows = _in_time_order(column, others, labels)
        if len(rows) < FEWEST_ROWS or column.iloc[rows].nunique() < FEWEST_DATES:
            continue
        cases = rows if groups is None else groups[rows]
        strengths[str(name)] = _autocorrelation(time_numbers(column)[rows], others.iloc[rows], labels[rows], cases)
    strongest = max(strengths, key=strengths.__getitem__, default=None)
    return strongest if strongest and strengths[strongest] >= LEAST_AUTOCORRELATION else None


def _in_time_order(moments: pd.Series, others: pd.DataFrame, labels: np.ndarray) -> np.ndarray:
    """Positions of the latest rows, less copies. Rows of one moment are shuffled, since a file may be sorted."""
    order = shuffled_rows(len(moments))
    order = order[moments.notna().to_numpy()[order]]
    order = order[np.argsort(moments.to_numpy()[order], kind="stable")][-MOST_ROWS:]
    whole_rows = others.iloc[order].assign(**{" time": moments.to_numpy()[order], " label": labels[order]})
    return order[~pd.util.hash_pandas_object(whole_rows, index=False).duplicated().to_numpy()]


def _autocorrelation(times: np.ndarray, others: pd.DataFrame, labels: np.ndarray, cases: np.ndarray) -> float:
    """Of the residuals at lag 1: in the whole table, or within a category such as the shop. Rows are in time order."""
    stretches = Splitter.for_labels(labels, times=times).partition(STRETCHES, np.random.default_rng(0))
    is_latest = stretches == stretches.max()
    if not stretches.any() or not np.ptp(labels[is_latest]) or not np.ptp(labels[~is_latest]):
        return 0.0  # a cut in time would leave nothing to learn, or nothing to choose members by
    # Whole stretches are held out, or else any column that drifts slowly would explain the series by marking the time.
    residuals = out_of_fold_residuals(input_matrix(others), target_matrix(labels), stretches)
    rows = np.arange(len(labels))
    found = [_lag_correlation(residuals - residuals.mean(axis=0), rows, np.diff(cases) != 0)]
    for series in _panels(others):
        centred = residuals - pd.DataFrame(residuals).groupby(series).transform("mean").to_numpy()
        order = np.argsort(series, kind="stable")
        is_pair = (np.diff(series[order]) == 0) & (np.diff(cases[order]) != 0)  # of one series, but not of one case
        found.append(_lag_correlation(centred, order, is_pair))
    return max(found)


def _panels(others: pd.DataFrame) -> list[np.ndarray]:
    """(rows,) codes of each column that could name several series that run side by side."""
    panels = []
    for _, column in others.items():
        if is_numeric(column) and has_fractions(column.to_numpy()):
            continue
        codes = pd.factorize(column, use_na_sentinel=False)[0]
        if 0 < codes.max() < len(codes) / ROWS_PER_SERIES:
            panels.append(codes)
    return sorted(panels, key=np.max, reverse=True)[:MOST_PANELS]


def _lag_correlation(residuals: np.ndarray, order: np.ndarray, is_pair: np.ndarray) -> float:
    """Between each row of `order` and the next, where `is_pair`. It is 0 where chance could explain it."""
    earlier = residuals[order[:-1][is_pair]]
    later = residuals[order[1:][is_pair]]
    products = (earlier * later).sum(axis=1)
    # This standard error also holds for a rare class or a long tail, where a few pairs make up the sum.
    if products.sum() <= STANDARD_ERRORS * np.linalg.norm(products):
        return 0.0
    return float(products.sum() / (np.linalg.norm(earlier) * np.linalg.norm(later)))
