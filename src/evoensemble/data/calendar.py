"""The parts of a date that repeat, such as its weekday, as further columns."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np


class Cycle(NamedTuple):
    """One part of a date."""

    codes: int
    """Its number of values as a category, or 0 for a part that is a number."""
    days: float
    """The least span of dates in which it goes all the way round."""


CALENDAR = {
    "weekday": Cycle(codes=7, days=6),
    "month": Cycle(codes=12, days=335),
    "day of the month": Cycle(codes=0, days=27),
    "time of day": Cycle(codes=0, days=0.9),
}
YEAR_DAYS = 365.25
UNSEEN = -1
"""The code of a missing date's weekday and month."""
FIRST_WEEKDAY = 3
"""1 January 1970 was a Thursday, and Monday is 0."""
DAY_SPREAD = 9
DAY_CENTRE = 1.7
"""The standard deviation of the day of the month, and its mean in that unit."""
TIME_SCALE = 3.5
"""The inverse of the standard deviation of a fraction of a day."""


def calendar_parts(days: np.ndarray, names: Iterable[str] = tuple(CALENDAR)) -> list[np.ndarray]:
    """A (rows,) array for each of these `names`, from (rows,) `days` since 1970."""
    is_missing = np.isnan(days)
    whole = np.floor(np.nan_to_num(days)).astype("datetime64[D]")
    months = whole.astype("datetime64[M]")
    parts = {
        "weekday": np.where(is_missing, UNSEEN, (whole.astype(int) + FIRST_WEEKDAY) % 7),
        "month": np.where(is_missing, UNSEEN, months.astype(int) % 12),
        # These two are spread evenly over their ranges, so fixed constants standardise them.
        "day of the month": np.where(is_missing, np.nan, (whole - months).astype(int) / DAY_SPREAD - DAY_CENTRE),
        "time of day": (days % 1 - 0.5) * TIME_SCALE,
    }
    return [parts[name] for name in names]


def learnable_parts(span: float, has_trend: bool) -> list[str]:
    """The parts whose effect can be learnt from dates that `span` so many days.

    A cycle must have gone round, or later dates would show values that no row had. Under a trend or a lasting change
    of level it must have done so twice, or that would pass for a season.
    """
    rounds = 2 if has_trend else 1
    return [name for name, cycle in CALENDAR.items() if span >= rounds * cycle.days]
