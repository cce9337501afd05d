"""A column's cells as text, less the missing ones."""

import datetime
import unicodedata
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from typing import Any, NoReturn

import numpy as np
import pandas as pd

from evoensemble.data.parsing.labels import without_zero_fraction
from evoensemble.data.sources import Kind, Reading
from evoensemble.utils.errors import UserError

MISSING = frozenset({"", "?", "na", "n/a", "n.a.", "nan", "null", "#n/a", "<na>", "nat", "\\n"})
WEAKLY_MISSING = frozenset(
    {"-", "--", "–", "—", ".", "..", "none", "nil", "missing", "unknown", "#div/0!", "#value!", "#null!"}
)
"""These are missing among numbers, dates and booleans, but may well name a category or a class."""
SPACES, SIGNS = " \u00a0\u202f\u2009'’", "$€£¥%"
NUMERIC = rf"(?i)[-+−(]?[{SIGNS}]?\s?[-−]?(?:[.,]?\d[\d.,{SPACES}]*(?:e[-+]?\d+)?|inf(?:inity)?)\s?[{SIGNS}]?[-)]?"
TYPED: dict[str, Kind] = {"b": "boolean", "M": "date", "m": "time", "i": "number", "u": "number", "f": "number"}


def spell(value: Any) -> str:
    """A value as a person would write it: 3, not 3.0."""
    if isinstance(value, float | np.floating) and float(value).is_integer() and abs(float(value)) < 1e15:
        return str(int(value))
    return value.isoformat() if isinstance(value, datetime.date) else str(value)


@dataclass(frozen=True)
class Column:
    """What the training table showed of a column. It settles how each later cell is read."""

    name: str
    kind: Kind
    spelling: str | None = None
    """The decimal mark, or `day` or `month` for what a date starts with."""
    reason: str = ""
    """Why it is left out."""
    low: float | None = None
    high: float | None = None
    """The first and last year, or the least and greatest size of a number other than 0. None until they are learnt."""
    is_whole: bool = False
    has_thousands: bool = False
    is_verbatim: bool = False
    """A category whose file declared it: letter case counts, and `NA` is a value."""


@dataclass(frozen=True)
class ParsingRules:
    """How a model parses new rows. A fit applies every rule, and a stored model may turn some of them off."""

    scales_percentages: bool = True
    """`45%` is 0.45. Otherwise it is 45."""
    keeps_decimal_mark: bool = True
    """The decimal mark is the training table's. Otherwise each table's own cells show it."""
    keeps_floats_among_text: bool = True
    """A float in a column of mixed types is taken as it is. Otherwise its text is parsed."""
    infers_century: bool = True
    """A year of two digits lies near the training dates. Otherwise pandas chooses its century."""
    checks_date_order: bool = True
    """A date such as `45-03-12` or `3.25.2021` is refused. Otherwise pandas finds an order that fits."""
    unifies_categories: bool = True
    """`1` and `1.0` are one category. Otherwise categories are matched by their text."""
    matches_integer_names: bool = True
    """A data frame's integer column names are matched like others. Otherwise such columns go by position."""


USUAL_RULES = ParsingRules()


class Cells:
    """One column. Text is parsed once for each distinct value."""

    def __init__(
        self,
        series: pd.Series,
        reading: Reading,
        source: str,
        is_verbatim: bool = False,
        rules: ParsingRules = USUAL_RULES,
    ) -> None:
        self.reading, self.source, self.name = reading, source, str(series.name)
        self.is_verbatim = is_verbatim
        self.rules = rules
        if isinstance(series.dtype, pd.ArrowDtype) and series.dtype.kind not in "biuf":
            series = series.array.__arrow_array__().to_pandas(date_as_object=False).set_axis(series.index)
        self.series, self.typed = series, TYPED.get(series.dtype.kind)
        self._present: dict[bool, pd.Series] = {}

    @cached_property
    def _factors(self) -> tuple[np.ndarray, pd.Index]:
        try:
            return pd.factorize(self.series)
        except TypeError:
            return pd.factorize(self.series.map(str, na_action="ignore"))

    @cached_property
    def _texts(self) -> pd.Series:
        values = self._factors[1]
        is_text = isinstance(values.dtype, pd.StringDtype)
        texts = pd.Series(values if is_text else [spell(value) for value in values], dtype="str")
        if not texts.str.isascii().all():  # an accent can be typed in two ways
            texts = texts.map(lambda text: unicodedata.normalize("NFC", text).replace("\u00a0", " "))
        return texts.str.strip()

    @cached_property
    def stored_numbers(self) -> pd.Series:
        """The distinct values that are numbers already, and so have no decimal mark to doubt."""
        values = self._factors[1]
        may_hold_numbers = not isinstance(values.dtype, pd.StringDtype)
        found = enumerate(values) if may_hold_numbers and (self.typed or self.rules.keeps_floats_among_text) else ()
        numbers = {place: float(value) for place, value in found if isinstance(value, float | np.floating | Decimal)}
        return pd.Series(numbers, dtype="float64")

    def distinct(self, weakly: bool = False) -> pd.Series:
        """The distinct texts that are not missing, indexed by their position among all distinct values."""
        if weakly not in self._present:
            texts = self._texts
            if self.reading.missing:
                markers = without_zero_fraction(pd.Series(["", *self.reading.missing], dtype="str"))
                is_missing = without_zero_fraction(texts).isin(markers)
            elif self.is_verbatim or self.reading.missing is not None:
                is_missing = texts == ""
            else:
                is_missing = texts.str.lower().isin(MISSING | WEAKLY_MISSING if weakly else MISSING)
            self._present[weakly] = texts[~is_missing]
        return self._present[weakly]

    def rows_with(self, texts: pd.Series) -> np.ndarray:
        """Whether each row holds one of these distinct texts."""
        return np.isin(self._factors[0], texts.index)

    def spread(self, values: pd.Series) -> pd.Series:
        """From a value for each distinct text to one for each row."""
        return values.reindex(self._factors[0]).set_axis(self.series.index)

    def labels(self) -> pd.Series:
        return self.spread(self.distinct())

    def about(self, texts: pd.Series, what: str) -> str:
        """A message on the first of these distinct texts."""
        line = self.series.index[np.argmax(self.rows_with(texts.iloc[:1]))]
        return f"{self.source}, line {line}, column {self.name!r}: {self._texts[texts.index[0]]!r} {what}"

    def refuse(self, texts: pd.Series, what: str) -> NoReturn:
        raise UserError(self.about(texts, what))

    def checked(self, values: pd.Series, what: str) -> pd.Series:
        """Each row's float, if every distinct text has one."""
        if values.isna().any():
            self.refuse(values[values.isna()], f"{what}. Mend it, or list it under `missing`.")
        return self.spread(values.astype("float64"))
