"""Dates as days since 1970, and durations and times of day as seconds."""

import datetime
import re
from dataclasses import replace

import pandas as pd

from evoensemble.data.parsing.cells import Cells, Column
from evoensemble.utils.errors import UserError

DATE = (
    r"(?i)(?:\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{2,4}|"
    r"\d\d?[- ][a-z]{3,9}[- ]\d{2,4}|[a-z]{3,9} \d\d?, \d{4})(?:[ t]\d.*)?"
)
SHORT_YEAR = r"(?i)\d\d?(?:[-/.]\d\d?[-/.]|[- ][a-z]{3,9}[- ])\d\d(?:[ t]\d.*)?"
TIME = r"(?i)^(?:(-?\d+) days?,? ?)?(?:([-+])?(\d+):([0-5]\d)(?::([0-5]\d(?:[.,]\d+)?))? ?([ap]m)?)?$"
SECONDS_A_DAY = 86_400


def seconds(cells: Cells) -> pd.Series:
    if cells.typed == "time":
        return cells.series.dt.total_seconds().astype("float64")
    parts = cells.distinct(weakly=True).str.lower().str.extract(TIME)
    whole_days, hours, minutes, rest = (parts[n].str.replace(",", ".").astype("float64") for n in (0, 2, 3, 4))
    hours = hours.where(parts[5].isna(), hours % 12 + 12 * (parts[5] == "pm"))
    clock = (3600 * hours + 60 * minutes + rest.fillna(0)) * (1 - 2 * (parts[1] == "-"))
    return cells.checked(clock.add(SECONDS_A_DAY * whole_days, fill_value=0), "is not a time, such as 13:45:00")


def days(cells: Cells, column: Column) -> tuple[pd.Series, Column]:
    """Each row's date, and the column with all that has been learnt of it."""
    if cells.typed == "date":
        dates = pd.to_datetime(cells.series, utc=True)
        values = _days(dates)
    else:
        dates, column = _from_text(cells, column)
        values = cells.checked(_days(dates), "is not a date, or needs another `date_format`")
    if column.low is None and dates.notna().any():
        column = replace(column, low=dates.min().year, high=dates.max().year)
    return values, column


def has_short_year(cells: Cells) -> pd.Series:
    """For each distinct text, whether its year has only two digits."""
    texts, pattern = cells.distinct(weakly=True), cells.reading.date_format
    if pattern and "%y" in pattern:
        return _parsed(texts, pattern).notna()
    return texts.str.fullmatch(SHORT_YEAR) & (not pattern)


def _days(dates: pd.Series) -> pd.Series:
    return (dates.dt.tz_convert(None) - pd.Timestamp(0).as_unit("s")) / pd.Timedelta(days=1)


def _parsed(texts: pd.Series, pattern: str, day_first: bool = False) -> pd.Series:
    try:
        return pd.to_datetime(texts, format=pattern, dayfirst=day_first, errors="coerce", utc=True).dt.as_unit("us")
    except (ValueError, re.error) as error:
        raise UserError(f"date_format: {error}. Write it like %d/%m/%Y.") from None


def _from_text(cells: Cells, column: Column) -> tuple[pd.Series, Column]:
    texts, pattern = cells.distinct(weakly=True), cells.reading.date_format
    dates = _parsed(texts, pattern or "ISO8601")
    left = texts[dates.isna()]
    if pattern and not pattern.lower().startswith("%y"):  # a date that starts with its year is then beyond doubt
        dates = dates.fillna(_parsed(left, "ISO8601"))
    elif not pattern and len(left := left[left.str.fullmatch(DATE)]):
        day_first, column = _day_first(cells, left, column)
        for order, group in left.groupby(day_first):
            dates = dates.fillna(_parsed(group, "mixed", bool(order)))
    if cells.rules.infers_century and (short := has_short_year(cells) & dates.notna()).any():
        dates = dates.mask(short, _in_their_century(cells, dates[short], column))
    return dates, column


def _day_first(cells: Cells, texts: pd.Series, column: Column) -> tuple[pd.Series, Column]:
    """For each text, whether its day stands before its month. Dotted dates are always written so."""
    parts = texts.str.extract(r"^(\d\d?)([-/.])(\d\d?)[-/.]")
    leading, second, is_dotted = parts[0].astype("float64"), parts[2].astype("float64"), parts[1] == "."
    shows = {"day": (leading > 12) & ~is_dotted, "month": (second > 12) & ~is_dotted}
    order = column.spelling
    if column.low is None:
        order = next((first for first, shown in shows.items() if shown.any()), order)
    odd = ((leading > 31) | is_dotted & (second > 12)) & cells.rules.checks_date_order
    if order in shows:
        odd |= shows["month" if order == "day" else "day"]
    if odd.any():
        cells.refuse(texts[odd], "has its parts in another order than expected. Mend it, or set `date_format`.")
    if order not in shows and (doubtful := (leading <= 12) & (second <= 12) & (leading != second) & ~is_dotted).any():
        cells.refuse(texts[doubtful], "is ambiguous: the day or the month may come first. Set `date_format`.")
    return is_dotted | shows["day"] | (leading.notna() & (order == "day")), replace(column, spelling=order)


def _in_their_century(cells: Cells, dates: pd.Series, column: Column) -> pd.Series:
    """In training, the last hundred years. Later, the hundred years around the training dates."""
    this_year = datetime.date.today().year
    last = this_year if column.low is None or column.high is None else int(column.low + column.high + 1) // 2 + 49
    years = last - (last - dates.dt.year) % 100
    if (future := years > max(this_year, column.high or 0)).any():
        cells.refuse(dates[future], "is ambiguous: its year may be in the future. Write it with four digits.")
    shifts = dates.groupby(years - dates.dt.year)
    return pd.concat(group + pd.DateOffset(years=int(str(shift))) for shift, group in shifts)
