"""Reading a whole column of numbers at once, where they are written as programs write them: -1.5, 2e-3 or 1,5.

Those of most columns are, and the general reading in `numerals.py` would cost them dozens of passes.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from evoensemble.data.parsing.cells import ANY_MISSING

FIRST_CELLS = 10
"""So many cells are enough to turn most columns of words away, and to show most columns' decimal mark."""
PLAIN_NUMBER = re.compile(r"[-+]?[0-9]*[.,]?[0-9]+(?:[eE][-+]?[0-9]+)?")
MARKS = ".,"
LIKE_THOUSANDS = r"^[-+]?[1-9][0-9]{0,2}[.,][0-9]{3}(?:[eE]|$)"
"""A number such as 1.125, whose mark could be for thousands."""


@dataclass(frozen=True)
class PlainNumbers:
    """A column of plain numbers, and perhaps missing values.

    Attributes
    ----------
    values : ndarray of shape (rows,)
        With `mark` read as the decimal mark.
    mark : "." or "," or None
        The one that occurs, if any.
    texts : ChunkedArray
        The cells that are not missing.
    """

    values: np.ndarray
    mark: str | None
    texts: pa.ChunkedArray

    @cached_property
    def shows_mark(self) -> bool:
        """Whether `mark` can only be the decimal mark in some number."""
        if self.mark is None:
            return False
        if any(self.mark in text and not re.match(LIKE_THOUSANDS, text) for text in _first_cells(self.texts)):
            return True
        return self._doubtful_count < pc.sum(pc.match_substring(self.texts, self.mark)).as_py()

    @property
    def has_doubtful_mark(self) -> bool:
        """Whether `mark` could be for thousands in some number."""
        return self.mark is not None and self._doubtful_count > 0

    @cached_property
    def _doubtful_count(self) -> int:
        return pc.sum(pc.match_substring_regex(self.texts, LIKE_THOUSANDS)).as_py()


def read_plain_numbers(column: pd.Series) -> PlainNumbers | None:
    """A `column` of text as numbers, or None unless it has some, and all are plain and have the same mark."""
    texts = _in_arrow(column)
    first_texts = [text for text in _first_cells(texts) if text and text.lower() not in ANY_MISSING]
    if not all(map(PLAIN_NUMBER.fullmatch, first_texts)):
        return None

    is_present = pc.binary_length(texts).to_numpy() > 0  # the length of a null is NaN
    has_markers = _has_letters(texts)
    if has_markers:
        is_present &= ~pc.is_in(pc.ascii_lower(texts), pa.array(ANY_MISSING)).to_numpy()
    if not is_present.all():
        texts = texts.filter(is_present)
    marks = [mark for mark in MARKS if any(ord(mark) in part for part in _bytes_of(texts))]
    if not len(texts) or len(marks) > 1 or (has_markers and _has_letters(texts)):  # Arrow would take `-nan`
        return None

    with_points = pc.replace_substring(texts, ",", ".") if marks == [","] else texts
    try:
        values = with_points.cast(pa.float64()).to_numpy()
    except pa.ArrowInvalid:  # such as 1.250.000, further down
        return None
    if len(values) < len(column):
        numbers = values
        values = np.full(len(column), np.nan)
        values[is_present] = numbers
    return PlainNumbers(values, mark=marks[0] if marks else None, texts=texts)


def has_letters(column: pd.Series) -> bool:
    """Whether a `column` of text holds any letter, other than the `e` of an exponent. Some signs count as letters."""
    return _has_letters(_in_arrow(column))


def _has_letters(texts: pa.ChunkedArray) -> bool:
    return any(part[part > ord("9")].tobytes().strip(b"eE") for part in _bytes_of(texts))


def _in_arrow(column: pd.Series) -> pa.ChunkedArray:
    texts = pa.array(column.array, pa.large_string(), from_pandas=True)
    return texts if isinstance(texts, pa.ChunkedArray) else pa.chunked_array([texts])


def _first_cells(texts: pa.ChunkedArray) -> list[str]:
    return texts.slice(0, FIRST_CELLS).to_pylist()


def _bytes_of(texts: pa.ChunkedArray) -> Iterator[np.ndarray]:
    """The texts end to end, in parts. Arrow keeps them so, and one pass over that is far quicker than one for each."""
    for chunk in filter(len, texts.chunks):
        _, offsets, characters = chunk.buffers()
        starts = np.frombuffer(offsets, np.int64, count=chunk.offset + len(chunk) + 1)
        yield np.frombuffer(characters, np.uint8)[starts[chunk.offset] : starts[-1]]
