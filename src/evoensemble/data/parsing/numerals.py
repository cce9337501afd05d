"""Parsing numbers, however they are written.

The hard part is the *mark*: in 1.125 or 1,125 it may be for decimals or for thousands. In a training table, one
decimal mark holds for a whole column, and the other cells show which. A new row must be read in the same way in any
file, so each of its cells is judged by itself, against what the training column was like.
"""

import warnings
from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property

import numpy as np
import pandas as pd

from evoensemble.data.parsing.cells import SIGNS, SPACES, Cells, Column
from evoensemble.data.parsing.labels import number_in
from evoensemble.data.parsing.plain_numbers import PlainNumbers, read_plain_numbers
from evoensemble.data.parsing.values import has_fractions
from evoensemble.utils.errors import UserError

LARGEST = 1e100
"""A larger number is refused, as an infinite one is."""
LEEWAY = 10
"""How many times smaller or larger than all training values a number may plausibly be."""
OTHER_MARK = {".": ",", ",": "."}
AMBIGUOUS = "is ambiguous: its mark may be for decimals or for thousands. Set `decimal`."


def _number_pattern(decimal: str, thousands: str) -> str:
    """It is put together from parts, since pandas hands it to Arrow, which has no verbose form."""
    # Groups of two digits are Indian usage, as in 12,34,567.
    grouped_digits = rf"[1-9]\d{{0,2}}(?:[{thousands}]\d{{2}})*(?:[{thousands}]\d{{3}})+"
    mantissa = rf"(?:\d+|{grouped_digits})(?:[{decimal}]\d*)?|[{decimal}]\d+"
    exponent = r"e[-+]?\d+"
    return rf"(?i)[-+]?(?:{mantissa})(?:{exponent})?|[-+]?inf(?:inity)?"


NUMBER_WITH_MARK = {mark: _number_pattern(decimal=mark, thousands=other) for mark, other in OTHER_MARK.items()}
ANY_MARK = "[.,]"
TWO_WAYS = r"[-+]?[1-9]\d{0,2}[.,]\d{3}"
"""A number that can be read with either decimal mark."""

ANY_DECORATION = f"[{SPACES}{SIGNS}(−]|-$"
UNIT = rf"\s*[{SIGNS}]\s*"
SPACED_THOUSANDS = rf"(\d)[{SPACES}](\d{{3}})"
BRACKETED = r"^\((.*)\)$"
TRAILING_MINUS = r"^(.*\d)-$"
"""Accountants write a negative number as (12) or 12-."""


class Numerals(Cells):
    """Cells that may hold numbers."""

    def numbers(self, column: Column) -> tuple[pd.Series, Column]:
        """As `floats`, in a series with the cells' index."""
        values, column = self.floats(column)
        return pd.Series(values, self.series.index), column

    def floats(self, column: Column) -> tuple[np.ndarray, Column]:
        """Parse the cells as numbers.

        Parameters
        ----------
        column : Column
            If it is not fitted yet, its `spelling` is the decimal mark to assume where the cells show none.

        Returns
        -------
        values : ndarray of shape (rows,)
            With NaN for a missing value.
        column : Column
            Fitted: with its decimal mark, and the size of its numbers.
        """
        if self.typed in ("number", "boolean"):
            values = np.array(self.series.array, np.float64)
        elif self.plain and self._is_mark_decimal(self.plain, column):
            values = self.plain.values
            if self._has_one_mark(column):
                column = replace(column, spelling=self._mark(column), has_thousands=False)
        elif self._has_one_mark(column):
            values, column = self._read_with_one_mark(column)
        elif not any(self.texts(weakly=True)):
            values = np.full(len(self.series), np.nan)
        else:
            values = self._to_rows(self._read_each_by_itself(column), column, fault="is not a number")
        values = self._without_missing_markers(values)

        sizes = np.abs(values)
        is_too_large = sizes > LARGEST
        if np.count_nonzero(is_too_large):
            line = self.series.index[is_too_large][0]
            raise UserError(
                f"{self.source}, line {line}, column {self.name!r}: the value is infinite, "
                "or too large. Replace it with a number, or leave it empty."
            )
        return values, column if column.is_fitted else _with_sizes(column, sizes)

    def evidence(self) -> set[str]:
        """Each decimal mark that some cell needs, since it is no number with the other."""
        if self.typed:
            return set()
        if self.plain:
            return {self.plain.mark} if self.plain.mark and self.plain.shows_mark else set()
        fits = self.fits.loc[self._written.index]
        return {mark for mark, other in OTHER_MARK.items() if (fits[mark] & ~fits[other]).any()}

    @property
    def has_commas(self) -> bool:
        """Whether any cell is written with one."""
        if self.plain:
            return self.plain.mark == ","
        return not self.typed and bool(self.distinct().str.contains(",").any())

    @cached_property
    def plain(self) -> PlainNumbers | None:
        """The column read in one pass, or None unless all of its numbers are plain."""
        has_usual_markers = self.reading.missing is None and not self.is_verbatim
        if not has_usual_markers or not isinstance(self.series.dtype, pd.StringDtype):
            return None
        return read_plain_numbers(self.series)

    @cached_property
    def fits(self) -> pd.DataFrame:
        """(distinct texts, 2) whether each is a number if the decimal mark is `.`, and if it is `,`."""
        return pd.DataFrame({mark: self._bare.str.fullmatch(pattern) for mark, pattern in NUMBER_WITH_MARK.items()})

    @cached_property
    def _bare(self) -> pd.Series:
        """The distinct texts without units or spaces between thousands, and with any minus in front."""
        texts = self.distinct(weakly=True)
        if not texts.str.contains(ANY_DECORATION).any():
            return texts
        texts = texts.str.replace(UNIT, "", regex=True)
        texts = texts.str.replace("−", "-")
        for _ in range(2):  # neighbouring matches overlap, so one pass finds only every other
            texts = texts.str.replace(SPACED_THOUSANDS, r"\1\2", regex=True)
        texts = texts.str.replace(BRACKETED, r"-\1", regex=True)
        return texts.str.replace(TRAILING_MINUS, r"-\1", regex=True)

    @cached_property
    def _written(self) -> pd.Series:
        """Those of `_bare` that came as text, and not as numbers."""
        if self.stored_numbers.empty:
            return self._bare
        return self._bare.drop(self.stored_numbers.index, errors="ignore")

    def _has_one_mark(self, column: Column) -> bool:
        """Whether one decimal mark holds for all cells: in training, or where the user gives it."""
        return not column.is_fitted or bool(self.reading.decimal)

    def _mark(self, column: Column) -> str | None:
        """The user's mark, or else the one that the cells show, or else the column's."""
        return self.reading.decimal or min(self.evidence(), default=None) or column.spelling

    def _is_mark_decimal(self, plain: PlainNumbers, column: Column) -> bool:
        if plain.mark is None:
            return True
        if self._has_one_mark(column):
            return self._mark(column) == plain.mark
        return (column.spelling or ".") == plain.mark and not plain.has_doubtful_mark

    def _read(self, texts: pd.Series, mark: str) -> pd.Series:
        """The texts' numbers under this decimal mark, with NaN for those that do not fit it."""
        standard = texts.str.replace(OTHER_MARK[mark], "").str.replace(",", ".")
        return standard.where(self.fits[mark]).astype("float64")

    def _read_with_one_mark(self, column: Column) -> tuple[np.ndarray, Column]:
        texts = self._written
        mark = self._mark(column)
        if mark is None:
            has_mark = texts.str.contains(ANY_MARK)
            if has_mark.any():
                self.refuse(texts[has_mark], AMBIGUOUS)
        assumed = mark or "."
        fault = f"is not a number with the decimal mark {assumed!r}"
        values = self._to_rows(self._read(texts, assumed), column, fault)
        has_thousands = bool(texts.str.contains(OTHER_MARK[assumed], regex=False).any())
        return values, replace(column, spelling=mark, has_thousands=has_thousands)

    def _read_each_by_itself(self, column: Column) -> pd.Series:
        """The number of each distinct text of new rows: with the training column's mark, or else with the other."""
        texts = self._written
        mark = column.spelling or "."
        other_mark = OTHER_MARK[mark]
        has_other_mark_in_mantissa = texts.str.contains(rf"[{other_mark}]\d+[eE]")  # which never has thousands
        values = self._read(texts, mark).mask(has_other_mark_in_mantissa)
        needs_other_mark = values.isna()
        if needs_other_mark.any():
            values = values.fillna(self._read(texts[needs_other_mark], other_mark))

        # Only a text such as 1.125 can be read in both ways. The training values settle it, or else the user must.
        doubtful = texts[texts.str.fullmatch(TWO_WAYS)]
        if doubtful.empty:
            return values
        other_values = self._read(doubtful, other_mark)
        is_usual_plausible = _is_plausible(values[doubtful.index], column)
        is_other_plausible = _is_plausible(other_values, column)
        # Whether the training column had the mark that the text has.
        has_decimal_mark = doubtful.str.contains(mark, regex=False) & (column.spelling == mark)
        is_familiar = has_decimal_mark | column.has_thousands
        keeps = is_usual_plausible & ~is_other_plausible
        is_other_mark_in_use = values[needs_other_mark].notna().any()
        if not is_other_mark_in_use:
            keeps |= is_familiar & (is_usual_plausible == is_other_plausible)
        switches = is_other_plausible & ~is_usual_plausible & ~is_familiar
        is_settled = keeps | switches
        if not is_settled.all():
            self.refuse(doubtful[~is_settled], AMBIGUOUS)
        values.loc[other_values.index[switches]] = other_values[switches]
        return values

    def _to_rows(self, values: pd.Series, column: Column, fault: str) -> np.ndarray:
        """From the numbers of the written texts to each row's. A text that has none is refused with `fault`."""
        texts = self.distinct(weakly=True)
        values = values.reindex(texts.index).fillna(self.stored_numbers)
        if self.rules.scales_percentages:
            values = self._with_percentages_scaled(values, texts, column)
        return self.checked(values, fault).to_numpy()

    def _with_percentages_scaled(self, values: pd.Series, texts: pd.Series, column: Column) -> pd.Series:
        is_percent = texts.str.contains("%", regex=False)
        if not is_percent.any():
            return values
        largest_percentage = values[is_percent].abs().max()
        if (column.high or 0) > max(1, largest_percentage / 2):
            doubt = f"45% counts as 0.45, but the training values reach {column.high:g}"
            warnings.warn(f"Column {self.name!r} may be on another scale: {doubt}.", stacklevel=2)
        return values.mask(is_percent, values / 100)

    def _without_missing_markers(self, values: np.ndarray) -> np.ndarray:
        """A marker such as -999 is missing in any spelling, and in a column that holds no text."""
        numbers = map(number_in, self.reading.missing or ())
        markers = [float(number) for number in numbers if number is not None]
        if not markers:
            return values
        if str(self.series.dtype).lower().startswith("float32"):  # they must be rounded as the cells were
            markers = np.array(markers, np.float32).tolist()
        return np.where(np.isin(values, markers), np.nan, values)


def _with_sizes(column: Column, sizes: np.ndarray) -> Column:
    """The column fitted on these absolute values."""
    is_positive = sizes > 0
    if not is_positive.any():
        return replace(column, low=0.0, high=0.0, is_whole=True)
    low = float(sizes.min(where=is_positive, initial=np.inf))
    return replace(column, low=low, high=float(np.fmax.reduce(sizes)), is_whole=not has_fractions(sizes))


def _is_plausible(values: pd.Series, column: Column) -> pd.Series:
    """Whether each is like the training column's numbers."""
    is_in_range = values.abs().between((column.low or 0) / LEEWAY, (column.high or 0) * LEEWAY)
    return is_in_range & (values % 1 == 0) if column.is_whole else is_in_range


def usual_mark(columns: Iterable[Numerals], delimiter: str | None, trained_on_commas: bool = False) -> str | None:
    """A table's decimal mark, for numbers such as 1.234 whose own column does not show it.

    Parameters
    ----------
    columns : iterable of Numerals
        The table's numeric columns. If they agree on a mark, that is the one.
    delimiter : str or None
        The name of the table's delimiter. Semicolons often go with decimal commas.
    trained_on_commas : bool, default=False
        Whether these are new rows for a model whose training table had decimal commas.

    Returns
    -------
    "." or ",", or None if there is doubt.
    """
    columns = list(columns)
    shown = {mark for cells in columns for mark in cells.evidence()}
    if len(shown) == 1:
        return shown.pop()
    if trained_on_commas:
        return ","
    has_commas = any(cells.has_commas for cells in columns)
    return None if has_commas or delimiter == "semicolon" else "."
