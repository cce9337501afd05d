"""From a column's cells to numbers or categories."""

import datetime
import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, NoReturn

import numpy as np
import pandas as pd

from evoensemble.core.errors import UserError
from evoensemble.data.sources import Kind, Reading

MISSING = frozenset({"", "?", "na", "n/a", "n.a.", "nan", "null", "#n/a", "<na>", "nat", "\\n"})
WEAKLY_MISSING = frozenset(
    {"-", "--", "–", "—", ".", "..", "none", "nil", "missing", "unknown", "#div/0!", "#value!", "#null!"}
)
"""These are missing among numbers, dates and booleans, but may well name a category or a class."""
BOOLEANS = {"true": 1.0, "false": 0.0, "yes": 1.0, "no": 0.0, "y": 1.0, "n": 0.0, "t": 1.0, "f": 0.0}
SPACES, SIGNS = " \u00a0\u202f\u2009'’", "$€£¥%"
NUMERIC = rf"(?i)[-+−(]?[{SIGNS}]?\s?[-−]?(?:[.,]?\d[\d.,{SPACES}]*(?:e[-+]?\d+)?|inf(?:inity)?)\s?[{SIGNS}]?[-)]?"
WRITTEN_WITH = {
    mark: rf"(?i)[-+]?(?:(?:\d+|[1-9]\d{{0,2}}(?:[{other}]\d{{2}})*(?:[{other}]\d{{3}})+)"
    rf"(?:[{mark}]\d*)?|[{mark}]\d+)(?:e[-+]?\d+)?|[-+]?inf(?:inity)?"
    for mark, other in (".,", ",.")
}
DATE = (
    r"(?i)(?:\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{2,4}|"
    r"\d\d?[- ][a-z]{3,9}[- ]\d{2,4}|[a-z]{3,9} \d\d?, \d{4})(?:[ t]\d.*)?"
)
LARGEST = 1e100


def spell(value: Any) -> str:
    """A value as a person would write it: 3, not 3.0."""
    if isinstance(value, float | np.floating) and float(value).is_integer() and abs(float(value)) < 1e15:
        return str(int(value))
    return value.isoformat() if isinstance(value, datetime.date) else str(value)


@dataclass(frozen=True)
class Column:
    name: str
    kind: Kind
    spelling: str | None = None
    """The decimal mark, or `day` or `month` for what a date starts with. It settles doubts in later files."""
    reason: str = ""
    """Why it is left out."""


class Cells:
    """One column. Text is parsed once for each distinct value."""

    def __init__(self, series: pd.Series, reading: Reading, source: str) -> None:
        self.series, self.reading, self.source, self.name = series, reading, source, str(series.name)
        self.typed: Kind | None = {"b": "boolean", "M": "date"}.get(series.dtype.kind)  # type: ignore[assignment]
        if series.dtype.kind in "iuf":
            self.typed = "number"
        self._marks: pd.DataFrame | None = None
        self._text: tuple[np.ndarray, pd.Series] | None = None

    def distinct(self, weakly: bool = False) -> tuple[np.ndarray, pd.Series]:
        """Each row's position among the distinct texts (or −1), and those that are not missing, indexed by position."""
        if self._text is None:
            try:
                codes, values = pd.factorize(self.series)
            except TypeError:
                codes, values = pd.factorize(self.series.map(str, na_action="ignore"))
            texts = pd.Series(
                values if isinstance(values.dtype, pd.StringDtype) else [spell(own) for own in values], dtype="str"
            )
            if not texts.str.isascii().all():  # an accent can be typed in two ways
                texts = texts.map(lambda text: unicodedata.normalize("NFC", text).replace("\u00a0", " "))
            self._text = codes, texts.str.strip()
        codes, texts = self._text
        if self.reading.missing is not None:
            return codes, texts[~texts.isin(["", *self.reading.missing])]
        return codes, texts[~texts.str.lower().isin(MISSING | WEAKLY_MISSING if weakly else MISSING)]

    def _spread(self, values: pd.Series) -> pd.Series:
        return values.reindex(self.distinct()[0]).set_axis(self.series.index)

    def refuse(self, bad: pd.Series, what: str) -> NoReturn:
        """`bad` holds distinct texts."""
        row = self.series.index[np.argmax(self.distinct()[0] == bad.index[0])]
        raise UserError(f"{self.source}, line {row}, column {self.name!r}: {bad.iloc[0]!r} {what}")

    def guess(self) -> Kind:
        if self.typed:
            return self.typed
        codes, texts = self.distinct(weakly=True)
        if not len(texts) or isinstance(self.series.dtype, pd.CategoricalDtype):
            return "category"
        if (
            texts.str.lower().isin(BOOLEANS).all()
            and texts.str.lower().map(BOOLEANS).nunique() == 2 >= texts.str.lower().str[0].nunique()
        ):
            return "boolean"
        numeric = self.decimal_marks().any(axis=1)
        for kind, fits in (("number", numeric), ("date", numeric if numeric.all() else texts.str.fullmatch(DATE))):
            if fits.all():
                return kind  # type: ignore[return-value]
            if fits.sum() > 10 and np.isin(codes, texts.index[fits]).sum() >= 0.8 * np.isin(codes, texts.index).sum():
                remedy = "Mend it, list it under `missing`, or set the column to category in `types`."
                self.refuse(texts[~fits], f"is not a {kind}, unlike the rest. {remedy}")
        return "category"

    def labels(self) -> pd.Series:
        return self._spread(self.distinct()[1])

    def _bare(self) -> pd.Series:
        texts = self.distinct(weakly=True)[1]
        if not texts.str.contains(f"[{SPACES}{SIGNS}(−]|-$").any():
            return texts
        texts = texts.str.replace(rf"\s*[{SIGNS}]\s*", "", regex=True).str.replace("−", "-")
        for _ in range(2):
            texts = texts.str.replace(rf"(\d)[{SPACES}](\d{{3}})", r"\1\2", regex=True)
        return texts.str.replace(r"^\((.*)\)$", r"-\1", regex=True).str.replace(r"^(.*\d)-$", r"-\1", regex=True)

    def decimal_marks(self) -> pd.DataFrame:
        """For each distinct text, whether it is a number if the decimal mark is `.`, and if it is `,`."""
        if self._marks is None:
            texts = self._bare()
            self._marks = pd.DataFrame({mark: texts.str.fullmatch(pattern) for mark, pattern in WRITTEN_WITH.items()})
        return self._marks

    def evidence(self) -> set[str]:
        """The decimal marks that some cell can only be read with."""
        if self.typed:
            return set()
        fits = self.decimal_marks()
        return {mark for mark in fits if (fits[mark] & ~fits.all(axis=1)).any()}

    def parse(self, column: Column) -> tuple[pd.Series, Column]:
        """Floats, or casefolded text for a category; and the column with the spelling that was used."""
        if column.kind == "category":
            return self.labels().str.casefold(), column
        if self.typed == "date" and column.kind == "date":
            return _days(self.series), column
        if self.typed in ("number", "boolean") and column.kind != "date" and self.reading.missing is None:
            values = self.series.astype("float64")
        elif column.kind == "number":
            values, column = self._numbers(column)
        elif column.kind == "date":
            values, column = self._dates(column)
        else:
            texts = self.distinct(weakly=True)[1]
            values = self._checked(texts.str.lower().map(BOOLEANS | {"1": 1.0, "0": 0.0}), "is not true or false")
        if (endless := values.abs() > LARGEST).any():
            place = f"{self.source}, line {values.index[endless][0]}, column {self.name!r}"
            raise UserError(
                f"{place}: the value is infinite, or too large. Replace it with a number, or leave it empty."
            )
        return values, column

    def _checked(self, values: pd.Series, what: str) -> pd.Series:
        if values.isna().any():
            self.refuse(self.distinct(weakly=True)[1][values.isna()], f"{what}. Mend it, or list it under `missing`.")
        return self._spread(values.astype("float64"))

    def _numbers(self, column: Column) -> tuple[pd.Series, Column]:
        texts, own = self._bare(), self.evidence()
        mark = "." if self.typed else self.reading.decimal or (min(own) if own else column.spelling)
        if mark is None and (doubtful := texts.str.contains("[.,]")).any():
            self.refuse(texts[doubtful], "is ambiguous: its mark may be for decimals or for thousands. Set `decimal`.")
        plain = texts.str.replace("." if mark == "," else ",", "").str.replace(",", ".")
        values = plain.where(self.decimal_marks()[mark or "."]).astype("float64")
        return self._checked(values, f"is not a number with the decimal mark {mark or '.'!r}"), replace(
            column, spelling=mark
        )

    def _dates(self, column: Column) -> tuple[pd.Series, Column]:
        texts, first = self.distinct(weakly=True)[1], column.spelling
        parts = texts.str.extract(r"^(\d\d?)([-/.])(\d\d?)[-/.]").dropna()
        if len(parts) and not self.reading.date_format:
            leading, second = parts[0].astype(int), parts[2].astype(int)
            if leading.max() > 12 and second.max() > 12:
                self.refuse(texts[parts.index[second > 12]], "has the month first, and other dates the day. Mend them.")
            dotted = (parts[1] == ".").all()
            first = "day" if leading.max() > 12 or dotted else "month" if second.max() > 12 else first
            if first not in ("day", "month"):
                self.refuse(texts[parts.index], "is ambiguous: the day or the month may come first. Set `date_format`.")
        try:
            dates = pd.to_datetime(texts, format=self.reading.date_format or "ISO8601", errors="coerce", utc=True)
        except (ValueError, re.error) as error:
            raise UserError(f"date_format: {error}. Write it like %d/%m/%Y.") from None
        if (left := dates.isna() & texts.str.fullmatch(DATE)).any() and not self.reading.date_format:
            other = pd.to_datetime(texts[left], format="mixed", dayfirst=first == "day", errors="coerce", utc=True)
            return self._checked(_days(dates).fillna(_days(other)), "is not a date"), replace(column, spelling=first)
        return self._checked(_days(dates), "is not a date"), column


def _days(dates: pd.Series) -> pd.Series:
    naive = dates.dt.tz_convert(None) if dates.dt.tz else dates
    return (naive - pd.Timestamp(0).as_unit("s")) / pd.Timedelta(days=1)


def usual_mark(columns: Iterable[Cells], delimiter: str | None, trained_on_commas: bool = False) -> str | None:
    """The decimal mark for numbers such as 1.234, by the other numbers, a model's own table, or the delimiter."""
    columns = list(columns)
    seen = set().union(*(cells.evidence() for cells in columns))
    if len(seen) == 1:
        return seen.pop()
    if trained_on_commas:
        return ","
    commas = any(cells.distinct()[1].str.contains(",").any() for cells in columns if not cells.typed)
    return None if commas or delimiter == "semicolon" else "."
