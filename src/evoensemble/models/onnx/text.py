"""Columns that come as text: categories, true or false, dates and times.

Each public function takes `texts` of shape (rows, 1), with their column and its schema. ONNX cannot trim text, and
lowers its case only by a locale that the machine may lack. Regular expressions can do both, so they do the matching.
"""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from functools import reduce
from operator import add
from typing import NamedTuple

import numpy as np
import pandas as pd

from evoensemble.data.calendar import UNSEEN
from evoensemble.data.parsing.cells import MISSING, WEAKLY_MISSING, Column
from evoensemble.data.parsing.dates import SECONDS_A_DAY
from evoensemble.data.parsing.kinds import BOOLEANS
from evoensemble.data.parsing.labels import number_in, respelt, without_zero_fraction
from evoensemble.data.preprocessing import MISSING_LEVEL
from evoensemble.data.schema import Schema
from evoensemble.models.onnx.graph import Tensor, beside

LEVELS_AT_ONCE = 1023
"""Keeps each pattern within the size that onnxruntime compiles."""
FOLDED = {"ss": "(?:ss|ß)", "i̇": "(?:i̇|İ)"}
"""Letters that become two in lower case, which `(?i)` knows nothing of."""
FORMS = {
    "category": "a category",
    "boolean": "true or false, yes or no, or 1 or 0",
    "date": "a date, as 2024-01-31 or 2024-01-31 13:45:00",
    "time": "a time, as 13:45:00 or 2 days 13:45:00",
}
"""What each kind of column must hold, for the file's documentation and its errors."""
AFTER_THE_HOUR = r":[0-5]\d(?::[0-5]\d(?:\.\d+)?)?"
DATE = rf"\d{{4}}-(?:0[1-9]|1[0-2])-(?:0[1-9]|[12]\d|3[01])(?:[T ](?:[01]\d|2[0-3]){AFTER_THE_HOUR})?"
DAYS_FROM_YEAR_0_TO_1970 = 719_468
"""Counted from the 1st of March."""
FIRST_WEEKDAY_OF_1970 = 3
"""A Thursday."""


class Dates(NamedTuple):
    """A parsed column of dates."""

    days: Tensor
    """(rows, 1) since 1970, with NaN for a missing value."""
    calendar: dict[str, Tensor]
    """Each part, of shape (rows, 1), as `calendar_parts` gives it."""


def codes(texts: Tensor, levels: Sequence[str], column: Column, schema: Schema) -> Tensor:
    """(rows, 1) each row's position among the `levels`, or -1."""
    spellings = _spellings(levels, column, schema)
    patterns = [_any_of(spellings[level], in_any_case=not column.is_verbatim) for level in levels]
    numbers = []
    for start in range(0, len(levels), LEVELS_AT_ONCE):
        number = _number_of_match(texts, patterns[start : start + LEVELS_AT_ONCE])
        if start:
            number = number + (number > 0).astype(np.int64) * start
        numbers.append(number)
    positions = reduce(add, numbers) - 1
    code_if_missing = levels.index(MISSING_LEVEL) if MISSING_LEVEL in levels else UNSEEN
    return positions.replaced(_is_missing(texts, column, schema), code_if_missing)


def _number_of_match(texts: Tensor, patterns: list[str]) -> Tensor:
    """(rows, 1) the number, from 1, of the pattern that each text matches, or 0.

    One test for each bit of the number is enough: it lists the patterns in whose number that bit is set.
    """
    bits = [2**power for power in range(len(patterns).bit_length())]
    has_bit = []
    for bit in bits:
        with_bit = [pattern for number, pattern in enumerate(patterns, start=1) if number & bit]
        has_bit.append(_matches_trimmed(texts, "|".join(with_bit)))
    return (beside(has_bit) @ np.array(bits)[:, None]).astype(np.int64)


def booleans(texts: Tensor, column: Column, schema: Schema) -> Tensor:
    """(rows, 1) 1, 0 or NaN."""
    values = BOOLEANS | {"1": 1, "1.0": 1, "0": 0, "0.0": 0}
    is_false = _matches_trimmed(texts, _any_of((word for word in values if not values[word]), in_any_case=True))
    is_true = _matches_trimmed(texts, _any_of((word for word in values if values[word]), in_any_case=True))
    is_missing = _is_missing(texts, column, schema)
    checked = is_true.astype(np.float64) + _zero_or_error(is_false | is_true | is_missing, column)
    return checked.replaced(is_missing, np.nan)


def seconds(texts: Tensor, column: Column, schema: Schema) -> Tensor:
    """(rows, 1) times of day or durations, with NaN for a missing value."""
    is_missing = _is_missing(texts, column, schema)
    is_clock = _matches(texts, rf"\d+{AFTER_THE_HOUR}")
    has_days = _matches(texts, rf"-?\d+ days?,? \+?\d+{AFTER_THE_HOUR}")  # as Python and pandas write a duration

    # Every row, whatever it holds, is brought into one form that can be split.
    durations = texts.like("0 days 0:00").replaced(has_days, texts)
    durations = durations.replaced(is_clock, _joined(texts.like("0 days "), texts))
    days, _, clock = _split(durations, " ", count=3)
    total = _seconds(clock) + SECONDS_A_DAY * days.astype(np.float64)
    checked = total + _zero_or_error(is_clock | has_days | is_missing, column)
    return checked.replaced(is_missing, np.nan)


def dates(texts: Tensor, column: Column, schema: Schema) -> Dates:
    """Dates in the ISO form, with or without a time."""
    is_missing = _is_missing(texts, column, schema)
    is_date = _matches(texts, DATE)
    date, clock = _date_and_clock(texts.like("1970-01-01").replaced(is_date, texts))
    year, month, day = [part.astype(np.int64) for part in _split(date, "-", count=3)]
    months = 12 * year + month - 1
    whole_days = _first_day(months) + day - 1
    is_valid = is_date & (_first_day(months + 1) > whole_days)  # the pattern lets the 31st of any month through
    check = _zero_or_error(is_missing | is_valid, column)
    days = (whole_days.astype(np.float64) * SECONDS_A_DAY + _seconds(clock)) / SECONDS_A_DAY + check

    # The two parts that are numbers are standardised as `calendar_parts` does it.
    weekday = (whole_days + FIRST_WEEKDAY_OF_1970) % 7
    month_code = month - 1
    day_of_month = (day - 1).astype(np.float64) / 9 - 1.7
    time_of_day = (days - whole_days.astype(np.float64) - 0.5) * 3.5
    calendar = {
        "weekday": weekday.replaced(is_missing, UNSEEN),
        "month": month_code.replaced(is_missing, UNSEEN),
        "day of the month": day_of_month.replaced(is_missing, np.nan),
        "time of day": time_of_day.replaced(is_missing, np.nan),
    }
    return Dates(days.replaced(is_missing, np.nan), calendar)


def _date_and_clock(texts: Tensor) -> list[Tensor]:
    """A time may follow a `T` or a space. Midnight is appended, and is reached only if there is none."""
    before, after = _split(_joined(texts, "T0:00"), "T", count=2)
    return _split(_joined(before, " ", after), " ", count=2)


def _first_day(months: Tensor) -> Tensor:
    """In days since 1970, of a month that is counted from the year 0.

    This is Howard Hinnant's `days_from_civil`. Years start in March, so that leap days come last, and from then on
    every five months have 153 days.
    """
    year = (months - 2) // 12
    month = (months - 2) % 12
    days_before_year = 365 * year + year // 4 - year // 100 + year // 400
    return days_before_year + (153 * month + 2) // 5 - DAYS_FROM_YEAR_0_TO_1970


def _seconds(clock: Tensor) -> Tensor:
    with_seconds = _joined(clock, ":0")  # reached only if it has none
    hours, minutes, rest = [part.astype(np.float64) for part in _split(with_seconds, ":", count=3)]
    return 3600 * hours + 60 * minutes + rest


def _joined(texts: Tensor, *endings: Tensor | str) -> Tensor:
    for ending in endings:
        texts = texts.apply("StringConcat", ending)
    return texts


def _split(texts: Tensor, delimiter: str, count: int) -> list[Tensor]:
    """The first `count` parts. A row with that many is added meanwhile, or a batch of no rows would have none."""
    padded = texts.apply("Concat", [[delimiter.join("0" * count)]], axis=0)
    parts = padded.apply("StringSplit", delimiter=delimiter, results=2)
    first_row = texts.graph.constant([0], np.int64)
    added_row = texts.graph.constant([-1], np.int64)
    parts = parts.apply("Slice", first_row, added_row)
    return [parts.take(position, axis=2) for position in range(count)]


def _zero_or_error(is_valid: Tensor, column: Column) -> Tensor:
    """ONNX has no assertion. So an invalid row looks past the end of a list, in a node whose name is the message."""
    message = f"Column {column.name!r} needs {FORMS[column.kind]}"
    return is_valid.graph.constant([0.0]).take(1 - is_valid.astype(np.int64), axis=0, name=message)


def _is_missing(texts: Tensor, column: Column, schema: Schema) -> Tensor:
    if schema.missing is None and not column.is_verbatim:
        usual = MISSING if column.kind == "category" else MISSING | WEAKLY_MISSING
        return _matches_trimmed(texts, _any_of(usual, in_any_case=True))
    markers = [without_zero_fraction(marker) for marker in ("", *(schema.missing or ()))]
    as_floats = [f"{marker}.0" for marker in markers if number_in(marker) is not None]
    return _matches_trimmed(texts, _any_of(markers + as_floats))


def _spellings(levels: Sequence[str], column: Column, schema: Schema) -> dict[str, set[str]]:
    """Each level with the other ways in which programs write it, where the model takes them for it: 3.0 for 3."""
    spellings = {level: {level, unicodedata.normalize("NFD", level)} for level in levels}
    for level in levels:
        if re.fullmatch(rf"(?i){DATE}\S*", level):  # a timestamp is printed with a space, and stored with a T
            spellings[level].add(re.sub("[Tt]", " ", level, count=1))
    if not schema.parsing.unifies_categories:
        return spellings

    candidates = {"0", "0.0", "1", "1.0"} | ({"True", "False"} if column.is_verbatim else {"true", "false"})
    for number in map(number_in, levels):
        if number is not None:
            candidates |= {f"{number.normalize():f}", str(float(number))}
    texts = pd.Series(sorted(candidates), dtype="str")
    for text, level in zip(texts, respelt(texts, levels), strict=True):
        if level in spellings:
            spellings[level].add(text)
    return spellings


def _any_of(texts: Iterable[str], in_any_case: bool = False) -> str:
    """A pattern for any of these texts. A no-break space counts as a space."""
    pattern = "|".join(map(re.escape, sorted(set(texts)))).replace(r"\ ", "[ \u00a0]")
    if not in_any_case:
        return pattern
    for letters, either in FOLDED.items():
        pattern = pattern.replace(letters, either)
    return f"(?i:{pattern})"


def _matches(texts: Tensor, pattern: str) -> Tensor:
    return texts.apply("RegexFullMatch", dtype=bool, pattern=pattern)


def _matches_trimmed(texts: Tensor, pattern: str) -> Tensor:
    """Whether they match, but for spaces at their ends."""
    return _matches(texts, rf"[\s\pZ]*(?:{pattern})[\s\pZ]*")
