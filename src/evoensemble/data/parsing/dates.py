"""Parsing dates as days since 1970, and durations and times of day as seconds."""

import datetime
import re
from dataclasses import replace

import pandas as pd

from evoensemble.data.parsing.cells import Cells, Column
from evoensemble.utils.errors import UserError

SECONDS_A_MINUTE = 60
SECONDS_AN_HOUR = 3600
SECONDS_A_DAY = 86_400
MONTHS = 12
MOST_DAYS_IN_MONTH = 31
CENTURY = 100

# pandas hands these patterns to Arrow, which has no verbose form, so they are put together from named parts.
_TWO_NUMBERS = r"\d\d?[-/.]\d\d?[-/.]"  # 31/12/ or 12-31-
_DAY_AND_MONTH_NAME = r"\d\d?[- ][a-z]{3,9}[- ]"  # 31-Dec-
_YEAR_FIRST = r"\d{4}[-/.]\d\d?[-/.]\d\d?"  # 2024-12-31
_YEAR_LAST = rf"(?:{_TWO_NUMBERS}|{_DAY_AND_MONTH_NAME})\d{{2,4}}"
_MONTH_NAME_FIRST = r"[a-z]{3,9} \d\d?, \d{4}"  # December 31, 2024
_ANY_TIME_OF_DAY = r"(?:[ t]\d.*)?"
DATE = rf"(?i)(?:{_YEAR_FIRST}|{_YEAR_LAST}|{_MONTH_NAME_FIRST}){_ANY_TIME_OF_DAY}"
SHORT_YEAR = rf"(?i)(?:{_TWO_NUMBERS}|{_DAY_AND_MONTH_NAME})\d\d{_ANY_TIME_OF_DAY}"
DAY_AND_MONTH = r"^(?P<first>\d\d?)(?P<separator>[-/.])(?P<second>\d\d?)[-/.]"
"""They may stand in either order."""

_DAYS = r"(?P<days>-?\d+) days?,? ?"
_HOURS_AND_MINUTES = r"(?P<sign>[-+])?(?P<hours>\d+):(?P<minutes>[0-5]\d)"
_SECONDS = r":(?P<seconds>[0-5]\d(?:[.,]\d+)?)"
TIME = rf"(?i)^(?:{_DAYS})?(?:{_HOURS_AND_MINUTES}(?:{_SECONDS})? ?(?P<half_of_day>[ap]m)?)?$"
"""A time of day or a duration: `1:45 pm`, `-0:30:15.5` or `2 days, 13:45:00`."""


def seconds(cells: Cells) -> pd.Series:
    """(rows,) each duration, or time since midnight, in seconds."""
    if cells.typed == "time":
        return cells.series.dt.total_seconds().astype("float64")
    parts = cells.distinct(weakly=True).str.lower().str.extract(TIME)

    def number(part: str) -> pd.Series:
        return parts[part].str.replace(",", ".").astype("float64")

    hours = number("hours")
    is_after_noon = parts["half_of_day"] == "pm"
    hours = hours.mask(parts["half_of_day"].notna(), hours % 12 + 12 * is_after_noon)
    clock = SECONDS_AN_HOUR * hours + SECONDS_A_MINUTE * number("minutes") + number("seconds").fillna(0)
    clock = clock.mask(parts["sign"] == "-", -clock)
    total = clock.add(SECONDS_A_DAY * number("days"), fill_value=0)
    return cells.checked(total, "is not a time, such as 13:45:00")


def days(cells: Cells, column: Column) -> tuple[pd.Series, Column]:
    """Parse a column of dates.

    Returns
    -------
    values : Series of shape (rows,)
        Days since 1970, with the time of day as a fraction.
    column : Column
        If it was not fitted yet, it gains the range of the years, and whether the day or the month comes first.
    """
    if cells.typed == "date":
        dates = pd.to_datetime(cells.series, utc=True)
        values = _days_since_1970(dates)
    else:
        dates, column = _from_text(cells, column)
        values = cells.checked(_days_since_1970(dates), "is not a date, or needs another `date_format`")
    if not column.is_fitted and dates.notna().any():
        column = replace(column, low=dates.min().year, high=dates.max().year)
    return values, column


def has_short_year(cells: Cells) -> pd.Series:
    """For each distinct text, whether its year has only two digits."""
    texts = cells.distinct(weakly=True)
    date_format = cells.reading.date_format
    if not date_format:
        return texts.str.fullmatch(SHORT_YEAR)
    if "%y" in date_format:
        return _parsed(texts, date_format).notna()
    return pd.Series(False, index=texts.index)


def _days_since_1970(dates: pd.Series) -> pd.Series:
    epoch = pd.Timestamp(0).as_unit("s")  # nanoseconds would overflow outside the years 1677 to 2262
    return (dates.dt.tz_convert(None) - epoch) / pd.Timedelta(days=1)


def _parsed(texts: pd.Series, date_format: str, day_first: bool = False) -> pd.Series:
    """NaT for a text that does not fit."""
    try:
        dates = pd.to_datetime(texts, format=date_format, dayfirst=day_first, errors="coerce", utc=True)
        return dates.dt.as_unit("us")
    except (ValueError, re.error) as error:
        raise UserError(f"date_format: {error}. Write it like %d/%m/%Y.") from None


def _from_text(cells: Cells, column: Column) -> tuple[pd.Series, Column]:
    """The date of each distinct text."""
    texts = cells.distinct(weakly=True)
    date_format = cells.reading.date_format
    dates = _parsed(texts, date_format or "ISO8601")
    unparsed = texts[dates.isna()]
    if date_format:
        # Unless the format starts with the year too, a text that does so can only be in the order of ISO 8601.
        if not date_format.lower().startswith("%y"):
            dates = dates.fillna(_parsed(unparsed, "ISO8601"))
    else:
        other_dates = unparsed[unparsed.str.fullmatch(DATE)]
        if len(other_dates):
            is_day_first, column = _find_order(cells, other_dates, column)
            for day_first, group in other_dates.groupby(is_day_first):
                dates = dates.fillna(_parsed(group, "mixed", day_first=bool(day_first)))

    if cells.rules.infers_century:
        is_short = has_short_year(cells) & dates.notna()
        if is_short.any():
            dates = dates.mask(is_short, _in_their_century(cells, dates[is_short], column))
    return dates, column


def _find_order(cells: Cells, texts: pd.Series, column: Column) -> tuple[pd.Series, Column]:
    """For each text, whether its day stands before its month; and the column with that order.

    A number above 12 must be the day, which settles the order for the whole column. Dates with dots always have the
    day first.
    """
    parts = texts.str.extract(DAY_AND_MONTH)
    first = parts["first"].astype("float64")
    second = parts["second"].astype("float64")
    is_dotted = parts["separator"] == "."
    shows_day_first = (first > MONTHS) & ~is_dotted
    shows_month_first = (second > MONTHS) & ~is_dotted

    order = column.spelling
    if not column.is_fitted:
        if shows_day_first.any():
            order = "day"
        elif shows_month_first.any():
            order = "month"

    is_out_of_order = pd.Series(False, index=texts.index)
    if cells.rules.checks_date_order:
        is_out_of_order = (first > MOST_DAYS_IN_MONTH) | (is_dotted & (second > MONTHS))
    if order == "day":
        is_out_of_order |= shows_month_first
    elif order == "month":
        is_out_of_order |= shows_day_first
    if is_out_of_order.any():
        fault = "has its parts in another order than expected. Mend it, or set `date_format`."
        cells.refuse(texts[is_out_of_order], fault)

    is_ambiguous = (first <= MONTHS) & (second <= MONTHS) & (first != second) & ~is_dotted
    if order not in ("day", "month") and is_ambiguous.any():
        cells.refuse(texts[is_ambiguous], "is ambiguous: the day or the month may come first. Set `date_format`.")
    is_day_first = first.notna() if order == "day" else is_dotted | shows_day_first
    return is_day_first, replace(column, spelling=order)


def _in_their_century(cells: Cells, dates: pd.Series, column: Column) -> pd.Series:
    """Put two-digit years in the last hundred years or, for new rows, in the hundred around the training dates."""
    this_year = datetime.date.today().year
    if column.low is None or column.high is None:
        last_year = this_year
    else:
        middle_year = int(column.low + column.high + 1) // 2
        last_year = middle_year + CENTURY // 2 - 1
    years = last_year - (last_year - dates.dt.year) % CENTURY
    is_future = years > max(this_year, column.high or 0)
    if is_future.any():
        cells.refuse(dates[is_future], "is ambiguous: its year may be in the future. Write it with four digits.")
    shifts = years - dates.dt.year
    return pd.concat(dates[shifts == shift] + pd.DateOffset(years=int(shift)) for shift in shifts.unique())
