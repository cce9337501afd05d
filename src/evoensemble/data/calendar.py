"""The parts of a date."""

import numpy as np

CALENDAR = {"weekday": 7, "month": 12, "day of the month": 0, "time of day": 0}
"""The parts of a date, each with its number of codes."""
UNSEEN = -1


def calendar_parts(days: np.ndarray) -> list[np.ndarray]:
    """From days since 1970. The two that are numbers come standardised."""
    gaps, whole = np.isnan(days), np.floor(np.nan_to_num(days)).astype("datetime64[D]")
    months = whole.astype("datetime64[M]")
    weekday, month = np.where(gaps, UNSEEN, [(whole.astype(int) + 3) % 7, months.astype(int) % 12])
    return [weekday, month, np.where(gaps, np.nan, (whole - months).astype(int) / 9 - 1.7), (days % 1 - 0.5) * 3.5]
