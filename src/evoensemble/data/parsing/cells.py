"""A column's cells as text, and which of them are missing."""

import datetime
import unicodedata
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from typing import Any, NamedTuple, NoReturn

import numpy as np
import pandas as pd
import pyarrow as pa

from evoensemble.data.parsing.labels import without_zero_fraction
from evoensemble.data.parsing.values import Categories
from evoensemble.data.sources import Kind, Reading
from evoensemble.utils.errors import UserError

MISSING = frozenset({"", "?", "na", "n/a", "n.a.", "nan", "null", "#n/a", "<na>", "nat", "\\n"})
"""These are missing values in any column, and in any letter case."""
WEAKLY_MISSING = frozenset(
    {"-", "--", "–", "—", ".", "..", "none", "nil", "missing", "unknown", "#div/0!", "#value!", "#null!"}
)
"""These are missing among numbers, dates and booleans, but may well name a category or a class."""
ANY_MISSING = MISSING | WEAKLY_MISSING
SPACES = " \u00a0\u202f\u2009'’"
"""The spaces and apostrophes that may separate thousands."""
SIGNS = "$€£¥%"
"""The units that may stand beside a number."""
NO_BREAK_SPACE = "\u00a0"
LARGEST_SPELT_IN_FULL = 1e15
"""A float holds every whole number up to here exactly."""
FEW_ROWS = 50
"""Up to so many rows, a loop finds a column's distinct texts sooner than pandas does."""
KIND_OF_DTYPE: dict[str, Kind] = {
    "b": "boolean",
    "M": "date",
    "m": "time",
    "i": "number",
    "u": "number",
    "f": "number",
}
"""By NumPy's `dtype.kind`."""


def spell(value: Any) -> str:
    """A value as a person would write it: 3, not 3.0."""
    is_whole = isinstance(value, float | np.floating) and float(value).is_integer()
    if is_whole and abs(float(value)) < LARGEST_SPELT_IN_FULL:
        return str(int(value))
    if isinstance(value, datetime.date):
        return value.isoformat()
    return str(value)


@dataclass(frozen=True)
class Column:
    """What the training table showed of a column. It settles how each later cell is read.

    Attributes
    ----------
    name : str
    kind : {"number", "category", "boolean", "date", "time", "ignore"}
    spelling : str or None
        For numbers, the decimal mark. For dates, `day` or `month`, whichever comes first.
    reason : str
        Why the column is left out, if it is.
    low, high : float or None
        For dates, the first and last year. For numbers, the least and greatest absolute value other than 0.
    is_whole : bool
        Whether all its numbers are whole.
    has_thousands : bool
        Whether any of its numbers has a thousands separator.
    is_verbatim : bool
        Whether it is a category that its file declared. Letter case then counts, and `NA` is a value.
    """

    name: str
    kind: Kind
    spelling: str | None = None
    reason: str = ""
    low: float | None = None
    high: float | None = None
    is_whole: bool = False
    has_thousands: bool = False
    is_verbatim: bool = False

    @property
    def is_fitted(self) -> bool:
        """Whether the training table's numbers or dates have been read, so that any further cells are new rows."""
        return self.low is not None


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


class Factors(NamedTuple):
    """A column as its distinct values."""

    codes: np.ndarray
    """(rows,) positions in `values`, with -1 for NaN or None."""
    values: list[Any]
    """In the order in which they first appear."""


class Cells:
    """One column of a table.

    Text is parsed once for each distinct value. `texts` lists those, and `codes` says which one each row has. For work
    with pandas, `distinct` gives them as a series, and `spread` takes a result for each of them back to the rows. Such
    a series keeps its index through any filter, which ties it to its rows.

    Parameters
    ----------
    series : Series of shape (rows,)
        Of any type. Messages name a row by its index.
    reading : Reading
    source : str
        What messages call the table.
    is_verbatim : bool, default=False
        Whether only an empty cell is missing, as in a category that its file declared.
    rules : ParsingRules

    Attributes
    ----------
    name : str
    typed : Kind or None
        The kind that the series' type shows. It is None for text, categories and mixed objects.
    """

    def __init__(
        self,
        series: pd.Series,
        reading: Reading,
        source: str,
        is_verbatim: bool = False,
        rules: ParsingRules = USUAL_RULES,
    ) -> None:
        self.name = str(series.name)
        self.series = _without_arrow_type(series)
        self.typed = KIND_OF_DTYPE.get(self.series.dtype.kind)
        self.reading = reading
        self.source = source
        self.is_verbatim = is_verbatim
        self.rules = rules
        self._distinct_cache: dict[bool, pd.Series] = {}

    @cached_property
    def _factors(self) -> Factors:
        array = self.series.array
        if isinstance(array.dtype, pd.StringDtype):
            return _factorize_texts(array)
        if isinstance(array, pd.Categorical) and isinstance(array.categories.dtype, pd.StringDtype):
            return _factorize_categories(array)
        try:
            codes, values = pd.factorize(self.series)
        except TypeError:  # cells that cannot be hashed, such as lists
            codes, values = pd.factorize(self.series.map(str, na_action="ignore"))
        return Factors(codes, list(values))

    @property
    def codes(self) -> np.ndarray:
        """(rows,) the position of each row's value among `texts`, or -1 for NaN or None."""
        return self._factors.codes

    @cached_property
    def _all_texts(self) -> list[str]:
        """Each distinct value as text, the missing ones too."""
        return [_tidied(value if type(value) is str else spell(value)) for value in self._factors.values]

    @cached_property
    def stored_numbers(self) -> pd.Series:
        """The distinct values that are numbers already, and so have no decimal mark to doubt."""
        is_text = isinstance(self.series.dtype, pd.StringDtype)
        numbers = {}
        if not is_text and (self.typed or self.rules.keeps_floats_among_text):
            for position, value in enumerate(self._factors.values):
                if isinstance(value, float | np.floating | Decimal):
                    numbers[position] = float(value)
        return pd.Series(numbers, dtype="float64")

    def texts(self, weakly: bool = False) -> list[str | None]:
        """Each distinct value as text, or None if it is missing. With `weakly`, so are those in `WEAKLY_MISSING`."""
        if self.reading.missing:
            markers = {without_zero_fraction(marker) for marker in ("", *self.reading.missing)}
            return [None if without_zero_fraction(text) in markers else text for text in self._all_texts]
        if self.is_verbatim or self.reading.missing is not None:
            return [text or None for text in self._all_texts]
        usual_markers = ANY_MISSING if weakly else MISSING
        return [None if text.lower() in usual_markers else text for text in self._all_texts]

    def distinct(self, weakly: bool = False) -> pd.Series:
        """Those of the `texts` that are not missing, indexed by their position among all."""
        if weakly not in self._distinct_cache:
            self._distinct_cache[weakly] = pd.Series(self.texts(weakly), dtype="str").dropna()
        return self._distinct_cache[weakly]

    def rows_with(self, texts: pd.Series) -> np.ndarray:
        """(rows,) whether each holds one of these distinct texts."""
        return np.isin(self.codes, texts.index)

    def spread(self, values: pd.Series) -> pd.Series:
        """From a value for each distinct text to one for each row. A row whose text has none gets NaN."""
        return values.reindex(self.codes).set_axis(self.series.index)

    def labels(self) -> pd.Series:
        """(rows,) texts, with NaN for a missing value."""
        return pd.Series(Categories(self.codes, [*self.texts(), None]).texts(), self.series.index)

    def about(self, texts: pd.Series, what: str) -> str:
        """A message that names the first of these distinct texts and its line, and ends in `what`."""
        line = self.series.index[np.argmax(self.rows_with(texts.iloc[:1]))]
        text = self._all_texts[texts.index[0]]
        return f"{self.source}, line {line}, column {self.name!r}: {text!r} {what}"

    def refuse(self, texts: pd.Series, what: str) -> NoReturn:
        """Raise the message of `about` as a `UserError`."""
        raise UserError(self.about(texts, what))

    def checked(self, values: pd.Series, what: str) -> pd.Series:
        """As `spread`, for floats. A distinct text whose value is NaN could not be parsed, and is refused."""
        if values.isna().any():
            self.refuse(values[values.isna()], f"{what}. Mend it, or list it under `missing`.")
        return self.spread(values.astype("float64"))


def _tidied(text: str) -> str:
    if not text.isascii():  # an accent can be typed in two ways
        text = unicodedata.normalize("NFC", text).replace(NO_BREAK_SPACE, " ")
    return text.strip()


def _as_list(texts: pd.api.extensions.ExtensionArray) -> list[Any]:
    """Far quicker than pandas' own `tolist`. A missing value is None."""
    return pa.array(texts, from_pandas=True).to_pylist()


def _factorize_texts(texts: pd.api.extensions.ExtensionArray) -> Factors:
    if len(texts) <= FEW_ROWS:
        return _factorize_few(_as_list(texts))
    codes, distinct = texts.factorize()
    return Factors(codes, _as_list(distinct))


def _factorize_categories(categorical: pd.Categorical) -> Factors:
    """Only the categories that occur count. Its code -1 becomes a value too, the empty text, which is missing."""
    names = [*_as_list(categorical.categories.array), ""]
    if len(categorical) <= FEW_ROWS:
        return _factorize_few([names[code] for code in categorical.codes.tolist()])
    codes, distinct = pd.factorize(categorical.codes)
    return Factors(codes, [names[code] for code in distinct.tolist()])


def _factorize_few(cells: list[str | None]) -> Factors:
    positions: dict[str, int] = {}
    codes = [-1 if cell is None else positions.setdefault(cell, len(positions)) for cell in cells]
    return Factors(np.array(codes, np.intp), list(positions))


def _without_arrow_type(series: pd.Series) -> pd.Series:
    """Arrow's dates, times and texts in pandas' own types. Its numbers and booleans work as they are."""
    if isinstance(series.dtype, pd.ArrowDtype) and series.dtype.kind not in "biuf":
        return series.array.__arrow_array__().to_pandas(date_as_object=False).set_axis(series.index)
    return series
