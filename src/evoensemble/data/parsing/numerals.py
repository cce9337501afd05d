"""Numbers, however they are written."""

import re
import warnings
from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from evoensemble.data.parsing.cells import MISSING, SIGNS, SPACES, Cells, Column
from evoensemble.data.parsing.labels import number_in
from evoensemble.utils.errors import UserError

WRITTEN_WITH = {
    mark: rf"(?i)[-+]?(?:(?:\d+|[1-9]\d{{0,2}}(?:[{other}]\d{{2}})*(?:[{other}]\d{{3}})+)"
    rf"(?:[{mark}]\d*)?|[{mark}]\d+)(?:e[-+]?\d+)?|[-+]?inf(?:inity)?"
    for mark, other in (".,", ",.")
}
TWO_WAYS = r"[-+]?[1-9]\d{0,2}[.,]\d{3}"
OTHER_MARK = {".": ",", ",": "."}
AMBIGUOUS = "is ambiguous: its mark may be for decimals or for thousands. Set `decimal`."
LARGEST = 1e100
LEEWAY = 10
"""How many times smaller or larger than all training values a number may plausibly be."""


PLAIN_LINES = re.compile(r"(?:-?[0-9]++(?:\.[0-9]++)?+(?:[eE][-+]?[0-9]++)?+\n)++")
TWO_WAYS_LINE = re.compile(r"^-?[1-9][0-9]{0,2}\.[0-9]{3}(?![0-9])", re.MULTILINE)


class PlainNumbers(NamedTuple):
    values: np.ndarray
    """(rows,) with any point read as the decimal mark."""
    points: int
    """How many of the distinct texts have a point."""
    doubtful_points: int
    """How many of those could be for thousands, as in 1.125."""


class Numerals(Cells):
    """Cells that may hold numbers."""

    @cached_property
    def plain(self) -> PlainNumbers | None:
        """The column read in one pass, if it holds only numbers as a program writes them, such as -1.5 or 2e-3.

        Most columns do, and the general reading costs them dozens of passes.
        """
        is_usual = self.reading.missing is None and self.reading.decimal != "," and not self.is_verbatim
        if not is_usual or not isinstance(self.series.dtype, pd.StringDtype):
            return None
        codes, distinct = self._factors
        texts = distinct.to_numpy(object)
        is_present = np.array([text.lower() not in MISSING for text in texts], bool)
        lines = "\n".join(texts[is_present]) + "\n"
        if lines.count("\n") != is_present.sum() or not PLAIN_LINES.fullmatch(lines):
            return None
        numbers = np.full(len(texts) + 1, np.nan)  # the last is for the code -1
        numbers[:-1][is_present] = texts[is_present].astype(float)
        return PlainNumbers(numbers[codes], lines.count("."), len(TWO_WAYS_LINE.findall(lines)))

    @cached_property
    def _bare(self) -> pd.Series:
        texts = self.distinct(weakly=True)
        if not texts.str.contains(f"[{SPACES}{SIGNS}(−]|-$").any():
            return texts
        texts = texts.str.replace(rf"\s*[{SIGNS}]\s*", "", regex=True).str.replace("−", "-")
        for _ in range(2):
            texts = texts.str.replace(rf"(\d)[{SPACES}](\d{{3}})", r"\1\2", regex=True)
        return texts.str.replace(r"^\((.*)\)$", r"-\1", regex=True).str.replace(r"^(.*\d)-$", r"-\1", regex=True)

    @cached_property
    def fits(self) -> pd.DataFrame:
        """For each distinct text, whether it is a number if the decimal mark is `.`, and if it is `,`."""
        return pd.DataFrame({mark: self._bare.str.fullmatch(pattern) for mark, pattern in WRITTEN_WITH.items()})

    @cached_property
    def _written(self) -> pd.Series:
        return self._bare.drop(self.stored_numbers.index, errors="ignore") if len(self.stored_numbers) else self._bare

    def evidence(self) -> set[str]:
        """The decimal marks that some cell can only be read with."""
        if self.typed:
            return set()
        if self.plain:
            return {"."} if self.plain.points > self.plain.doubtful_points else set()
        fits = self.fits.loc[self._written.index]
        return {mark for mark in fits if (fits[mark] & ~fits[OTHER_MARK[mark]]).any()}

    def numbers(self, column: Column) -> tuple[pd.Series, Column]:
        """Each row's number, and the column with all that has been learnt of it."""
        markers = [float(number) for text in self.reading.missing or () if (number := number_in(text)) is not None]
        if self.typed in ("number", "boolean"):
            values = self.series.astype("float64")
            if str(self.series.dtype).lower().startswith("float32"):
                markers = np.array(markers, np.float32).tolist()
        elif self.plain and self._reads_plainly(self.plain, column):
            values = pd.Series(self.plain.values, self.series.index)
            if column.low is None or self.reading.decimal:
                column = replace(column, spelling=self._mark(column), has_thousands=False)
        elif column.low is None or self.reading.decimal:
            values, column = self._under_one_mark(column)
        else:
            values = self._finished(self._each_by_itself(column), column, "is not a number")
        values = values.mask(values.isin(markers)) if markers else values
        sizes = np.abs(values.to_numpy())
        if (endless := sizes > LARGEST).any():
            place = f"{self.source}, line {values.index[endless][0]}, column {self.name!r}"
            raise UserError(
                f"{place}: the value is infinite, or too large. Replace it with a number, or leave it empty."
            )
        if column.low is not None:
            return values, column
        sizes = sizes[sizes > 0]
        low, high = (float(sizes.min()), float(sizes.max())) if len(sizes) else (0.0, 0.0)
        return values, replace(column, low=low, high=high, is_whole=bool((sizes == np.rint(sizes)).all()))

    def _mark(self, column: Column) -> str | None:
        return self.reading.decimal or min(self.evidence(), default=None) or column.spelling

    def _reads_plainly(self, plain: PlainNumbers, column: Column) -> bool:
        """Whether no point can be for thousands."""
        if not plain.points:
            return True
        if column.low is None or self.reading.decimal:
            return self._mark(column) == "."
        return column.spelling != "," and not plain.doubtful_points

    def _read(self, texts: pd.Series, mark: str) -> pd.Series:
        plain = texts.str.replace(OTHER_MARK[mark], "").str.replace(",", ".")
        return plain.where(self.fits[mark]).astype("float64")

    def _finished(self, values: pd.Series, column: Column, fault: str) -> pd.Series:
        texts = self.distinct(weakly=True)
        values = values.reindex(texts.index).fillna(self.stored_numbers)
        if self.rules.scales_percentages and (is_percent := texts.str.contains("%", regex=False)).any():
            if (column.high or 0) > max(1, values[is_percent].abs().max() / 2):
                doubt = f"45% counts as 0.45, but the training values reach {column.high:g}"
                warnings.warn(f"Column {self.name!r} may be on another scale: {doubt}.", stacklevel=2)
            values = values.mask(is_percent, values / 100)
        return self.checked(values, fault)

    def _under_one_mark(self, column: Column) -> tuple[pd.Series, Column]:
        texts = self._written
        mark = self._mark(column)
        if mark is None and (doubtful := texts.str.contains("[.,]")).any():
            self.refuse(texts[doubtful], AMBIGUOUS)
        values = self._finished(
            self._read(texts, mark or "."), column, f"is not a number with the decimal mark {mark or '.'!r}"
        )
        has_thousands = bool(texts.str.contains(OTHER_MARK[mark or "."], regex=False).any())
        return values, replace(column, spelling=mark, has_thousands=has_thousands)

    def _each_by_itself(self, column: Column) -> pd.Series:
        """Only a text such as 1.125 can be read in two ways. The training values settle it, or else the user must."""
        texts, mark = self._written, column.spelling or "."
        has_foreign_mantissa = texts.str.contains(rf"[{OTHER_MARK[mark]}]\d+[eE]")  # which never has thousands
        values = self._read(texts, mark).mask(has_foreign_mantissa)
        if (is_foreign := values.isna()).any():
            values = values.fillna(self._read(texts[is_foreign], OTHER_MARK[mark]))
        doubtful = texts[texts.str.fullmatch(TWO_WAYS)]
        if doubtful.empty:
            return values
        usual, other = values[doubtful.index], self._read(doubtful, OTHER_MARK[mark])
        usual_fits, other_fits = _is_plausible(usual, column), _is_plausible(other, column)
        is_familiar = column.has_thousands | (doubtful.str.contains(mark, regex=False) & (column.spelling == mark))
        is_contradicted = values[is_foreign].notna().any()
        keep = (usual_fits & ~other_fits) | (is_familiar & (usual_fits == other_fits) & (not is_contradicted))
        switch = other_fits & ~usual_fits & ~is_familiar
        if not (keep | switch).all():
            self.refuse(doubtful[~(keep | switch)], AMBIGUOUS)
        values.loc[other.index[switch]] = other[switch]
        return values


def _is_plausible(values: pd.Series, column: Column) -> pd.Series:
    is_in_range = values.abs().between((column.low or 0) / LEEWAY, (column.high or 0) * LEEWAY)
    return is_in_range & (values % 1 == 0) if column.is_whole else is_in_range


def usual_mark(columns: Iterable[Numerals], delimiter: str | None, trained_on_commas: bool = False) -> str | None:
    """The decimal mark for numbers such as 1.234, by the other numbers, a model's own table, or the delimiter."""
    columns = list(columns)
    seen = set().union(*(cells.evidence() for cells in columns))
    if len(seen) == 1:
        return seen.pop()
    if trained_on_commas:
        return ","
    commas = any(cells.distinct().str.contains(",").any() for cells in columns if not cells.typed and not cells.plain)
    return None if commas or delimiter == "semicolon" else "."
