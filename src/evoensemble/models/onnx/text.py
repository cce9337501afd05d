"""Columns that come as text: categories, true or false, dates and times. Each function takes (rows, 1) strings."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from functools import reduce
from operator import add
from typing import NamedTuple

import numpy as np
import pandas as pd

from evoensemble.data.calendar import CALENDAR, UNSEEN
from evoensemble.data.parsing.cells import MISSING, WEAKLY_MISSING, Column
from evoensemble.data.parsing.dates import SECONDS_A_DAY
from evoensemble.data.parsing.kinds import BOOLEANS
from evoensemble.data.parsing.labels import number_in, respelt, without_zero_fraction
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
CLOCK = r":[0-5]\d(?::[0-5]\d(?:\.\d+)?)?"
DATE = rf"\d{{4}}-(?:0[1-9]|1[0-2])-(?:0[1-9]|[12]\d|3[01])(?:[T ](?:[01]\d|2[0-3]){CLOCK})?"


class Dates(NamedTuple):
    days: Tensor
    """Since 1970, with NaN for a gap."""
    calendar: dict[str, Tensor]
    """As `calendar_parts` gives them."""


def codes(texts: Tensor, levels: Sequence[str], column: Column, schema: Schema) -> Tensor:
    """Each row's place among the `levels`, or -1.

    ONNX cannot trim text, and lowers its case only by a locale that the machine may lack. Patterns can do both. One
    pattern for each bit of the place is enough: it lists the levels in which that bit is set.
    """
    spellings = _spellings(levels, column, schema)
    patterns = [_any_of(spellings[level], not column.is_verbatim) for level in levels]
    parts = []
    for start in range(0, len(levels), LEVELS_AT_ONCE):
        some = patterns[start : start + LEVELS_AT_ONCE]
        bits = [1 << power for power in range(len(some).bit_length())]
        found = [_holds(texts, "|".join(one for n, one in enumerate(some, 1) if n & bit)) for bit in bits]
        number = (beside(found) @ np.array(bits)[:, None]).astype(np.int64)
        parts.append(number + (number > 0).astype(np.int64) * start if start else number)
    places = reduce(add, parts) - 1
    return places.replaced(_gaps(texts, column, schema), levels.index("") if "" in levels else UNSEEN)


def booleans(texts: Tensor, column: Column, schema: Schema) -> Tensor:
    words = BOOLEANS | {"1": 1, "1.0": 1, "0": 0, "0.0": 0}
    no, yes = (_holds(texts, _any_of([word for word in words if words[word] == truth], True)) for truth in (0, 1))
    gaps = _gaps(texts, column, schema)
    return (yes.astype(np.float64) + _refusal(no | yes | gaps, column)).replaced(gaps, np.nan)


def seconds(texts: Tensor, column: Column, schema: Schema) -> Tensor:
    gaps = _gaps(texts, column, schema)
    is_clock = _matches(texts, rf"\d+{CLOCK}")
    has_days = _matches(texts, rf"-?\d+ days?,? \+?\d+{CLOCK}")  # as Python and pandas write a duration
    durations = texts.like("0 days 0:00").replaced(has_days, texts)
    durations = durations.replaced(is_clock, texts.like("0 days ").apply("StringConcat", texts))
    days, _, clock = _split(durations, " ", 3)
    total = _seconds(clock) + SECONDS_A_DAY * days.astype(np.float64)
    return (total + _refusal(is_clock | has_days | gaps, column)).replaced(gaps, np.nan)


def dates(texts: Tensor, column: Column, schema: Schema) -> Dates:
    gaps, fits = _gaps(texts, column, schema), _matches(texts, DATE)
    before, after = _split(texts.like("1970-01-01").replaced(fits, texts).apply("StringConcat", "T0:00"), "T", 2)
    date, clock = _split(before.apply("StringConcat", " ").apply("StringConcat", after), " ", 2)
    year, month, day = (part.astype(np.int64) for part in _split(date, "-", 3))
    months = 12 * year + month - 1
    whole = _first_day(months) + day - 1
    refusal = _refusal(gaps | (fits & (_first_day(months + 1) > whole)), column)
    days = (whole.astype(np.float64) * SECONDS_A_DAY + _seconds(clock)) / SECONDS_A_DAY + refusal
    coded = [(whole + 3) % 7, month - 1]
    scaled = [(day - 1).astype(np.float64) / 9 - 1.7, (days - whole.astype(np.float64) - 0.5) * 3.5]
    calendar = [part.replaced(gaps, UNSEEN) for part in coded] + [part.replaced(gaps, np.nan) for part in scaled]
    return Dates(days.replaced(gaps, np.nan), dict(zip(CALENDAR, calendar, strict=True)))


def _first_day(months: Tensor) -> Tensor:
    """In days since 1970, of a month that is counted from the year 0. Years start in March, so leap days come last."""
    year, month = (months - 2) // 12, (months - 2) % 12
    return 365 * year + year // 4 - year // 100 + year // 400 + (153 * month + 2) // 5 - 719_468


def _seconds(clock: Tensor) -> Tensor:
    hours, minutes, rest = (part.astype(np.float64) for part in _split(clock.apply("StringConcat", ":0"), ":", 3))
    return 3600 * hours + 60 * minutes + rest


def _split(texts: Tensor, delimiter: str, count: int) -> list[Tensor]:
    """The first `count` parts. A further row has that many, or a batch of no rows would have none."""
    padded = texts.apply("Concat", [[delimiter.join("0" * count)]], axis=0)
    parts = padded.apply("StringSplit", delimiter=delimiter, results=2)
    parts = parts.apply("Slice", *(texts.graph.constant([end], np.int64) for end in (0, -1)))
    return [parts.take(place, axis=2) for place in range(count)]


def _refusal(fits: Tensor, column: Column) -> Tensor:
    """Zeros. ONNX has no assertion, so a row that does not fit looks past the end of a list, in a step with a name."""
    name = f"Column {column.name!r} needs {FORMS[column.kind]}"
    return fits.graph.constant([0.0]).take(1 - fits.astype(np.int64), axis=0, name=name)


def _gaps(texts: Tensor, column: Column, schema: Schema) -> Tensor:
    if schema.missing is not None or column.is_verbatim:
        markers = without_zero_fraction(pd.Series(["", *(schema.missing or ())], dtype="str")).tolist()
        return _holds(texts, _any_of(markers + [f"{text}.0" for text in markers if number_in(text) is not None]))
    return _holds(texts, _any_of(MISSING if column.kind == "category" else MISSING | WEAKLY_MISSING, True))


def _spellings(levels: Sequence[str], column: Column, schema: Schema) -> dict[str, set[str]]:
    """Each level with the other ways in which programs write it, where the model takes them for it: 3.0 for 3."""
    found = {level: {level, unicodedata.normalize("NFD", level)} for level in levels}
    for level in levels:
        if re.fullmatch(rf"(?i){DATE}\S*", level):  # a timestamp is printed with a space, and stored with a T
            found[level].add(re.sub("[Tt]", " ", level, count=1))
    numbers = [number for level in levels if (number := number_in(level)) is not None]
    others = {text for number in numbers for text in (f"{number.normalize():f}", str(float(number)))}
    others |= {"0", "0.0", "1", "1.0", *(("True", "False") if column.is_verbatim else ("true", "false"))}
    texts = pd.Series(sorted(others) if schema.parsing.unifies_categories else [], dtype="str")
    for text, level in zip(texts, respelt(texts, levels), strict=True):
        found.get(level, set()).add(text)
    return found


def _any_of(texts: Iterable[str], in_any_case: bool = False) -> str:
    pattern = "|".join(map(re.escape, sorted(set(texts)))).replace(r"\ ", "[ \u00a0]")
    for letters, either in FOLDED.items() if in_any_case else ():
        pattern = pattern.replace(letters, either)
    return f"(?i:{pattern})" if in_any_case else pattern


def _matches(texts: Tensor, pattern: str) -> Tensor:
    return texts.apply("RegexFullMatch", dtype=bool, pattern=pattern)


def _holds(texts: Tensor, pattern: str) -> Tensor:
    """Whether they match, but for spaces at their ends."""
    return _matches(texts, rf"[\s\pZ]*(?:{pattern})[\s\pZ]*")
