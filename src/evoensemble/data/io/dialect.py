"""Working out, from a file's first rows, what separates its cells, where its table starts, and if it has a header.

Throughout, `name` is what messages call the file, and `known_names` are columns that the caller expects.
"""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

from evoensemble.data import limits
from evoensemble.data.parsing.cells import ANY_MISSING, SIGNS, SPACES
from evoensemble.utils.errors import UserError

DELIMITERS = {"tab": "\t", "semicolon": ";", "pipe": "|", "comma": ",", "spaces": " "}
"""In order of precedence: a comma often stands inside a cell, and a tab hardly ever."""
COMMENT_MARKS = ("#", "%", "//")
MOST_TITLE_CELLS = 2
QUOTED_TEXT = re.compile(r'"[^"]*"')
COMMA_OUTSIDE_NUMBER = re.compile(r"(?<!\d),|,(?!\d)")
NUMERIC = re.compile(
    rf"""
    [-+−(]? [{SIGNS}]? \s? [-−]?                      # a sign or a bracket, and a currency
    (?: [.,]? \d [\d.,{SPACES}]* (?: e [-+]? \d+ )?   # digits with any separators, and an exponent
      | inf (?: inity )?
    )
    \s? [{SIGNS}]? [-)]?                              # a currency or a percent sign, and a minus or a bracket
    """,
    re.IGNORECASE | re.VERBOSE,
)
"""Anything that looks like a number. It is lenient, since it only has to tell a row of data from a header."""

Row = tuple[int, list[str]]
"""A line number, from 1, and that line's cells. It is a bare tuple because one is made for each row of a file."""


def is_filled(cells: list[str]) -> bool:
    """Whether any cell holds more than spaces."""
    return any(map(str.strip, cells))


def is_comment(text: str) -> bool:
    """Whether a line or a cell starts as a comment does, even inside quotes."""
    return text.lstrip(' \t"').startswith(COMMENT_MARKS)


def column_names(cells: list[str], name: str) -> list[str]:
    """A header's cells with single spaces. An empty one is named by its position, from 1."""
    limits.check("columns", len(cells), name)
    names = [" ".join(cell.split()) or str(position) for position, cell in enumerate(cells, start=1)]
    repeated = [column for column, count in Counter(names).items() if count > 1]
    if repeated:
        raise UserError(f"{name} has two columns named {repeated[0]!r}. Rename one, or set `header` to false.")
    return names


# Splitting lines into cells


def split(lines: Iterable[str], delimiter: str, first_line: int = 1) -> Iterator[Row]:
    """The rows, without blank lines. Raises `csv.Error` if an unclosed quote has swallowed some."""
    if delimiter == " ":
        lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    line = first_line
    for cells in reader:
        next_line = first_line + reader.line_num
        has_inner_lines = next_line - line > 2
        if has_inner_lines and any(_holds_rows(cell, delimiter, width=len(cells)) for cell in cells):
            raise csv.Error(f"a cell on line {line} holds whole rows")
        if len(cells) > 1 or is_filled(cells):
            yield line, cells
        line = next_line


def _holds_rows(cell: str, delimiter: str, width: int) -> bool:
    """Whether all of a cell's lines, but for its first and last, are as wide as the table."""
    inner_lines = cell.split("\n")[1:-1]
    if width <= 1 or not inner_lines:
        return False
    return all(line.count(delimiter) == width - 1 for line in inner_lines)


def _try_split(lines: Iterable[str], delimiter: str) -> list[Row]:
    try:
        return list(split(lines, delimiter))
    except csv.Error:
        return []


# The delimiter


def find_delimiter(comments: Sequence[str], lines: Sequence[str], name: str) -> str:
    """The delimiter under which the most rows have the same number of cells, and more than one.

    Of the `comments` above the `lines`, only the last has a say, and only if it may be the header.
    """
    starts_with_header = any(_has_words_above_numbers(_try_split(lines, sign)) for sign in DELIMITERS.values())
    if not starts_with_header:
        # With one line or none, the "comments" may be the table itself.
        lines = [*comments[-1:], *lines] if len(lines) > 1 else [*comments, *lines]

    agreeing = {delimiter: _lines_of_usual_width(lines, delimiter) for delimiter in DELIMITERS.values()}
    # Titles have spaces too, so spaces must split every line that their best rival does, and more.
    rival = max((numbers for delimiter, numbers in agreeing.items() if delimiter != " "), key=len)
    if not agreeing[" "] > rival:
        del agreeing[" "]
    most = max(len(numbers) for numbers in agreeing.values())
    if not most:
        return ","  # a single column

    best = [delimiter for delimiter, numbers in agreeing.items() if len(numbers) == most]
    favourite, *tied = best
    if not tied or favourite == "\t":
        return favourite
    if tied == [","] and _are_commas_all_in_numbers(lines):
        return favourite
    choices = " or ".join(word for word, delimiter in DELIMITERS.items() if delimiter in best)
    raise UserError(f"{name} is ambiguous: its cells could be separated by {choices}. Set `delimiter`.")


def _lines_of_usual_width(lines: Sequence[str], delimiter: str) -> set[int]:
    """The numbers of the lines that have the commonest width above 1. None do if most lines stay whole."""
    rows = _try_split(lines, delimiter)
    split_rows = [(line, cells) for line, cells in rows if len(cells) > 1]
    if not split_rows or len(split_rows) < len(rows) / 2:
        return set()
    width = _usual_width(split_rows)
    return {line for line, cells in split_rows if len(cells) == width}


def _are_commas_all_in_numbers(lines: Sequence[str]) -> bool:
    return not any(COMMA_OUTSIDE_NUMBER.search(QUOTED_TEXT.sub("", line)) for line in lines)


def _usual_width(rows: Sequence[Row]) -> int:
    width, _ = Counter(len(cells) for _, cells in rows).most_common(1)[0]
    return width


# Where the table starts


def count_comments(comments: Sequence[str], lines: Sequence[str], delimiter: str, known_names: Sequence[str]) -> int:
    """How many of the `comments`, which are the lines above `lines` that look like comments, really are.

    A header or a row may start with `#` too. So those just above a table with no header, and as wide, are part of it.
    """
    rows = [(line, cells) for line, cells in split(lines, delimiter) if is_filled(cells)]
    if not rows or not comments:
        return 0
    comment_cells = [_cells_of(comment, delimiter) for comment in comments]
    if _is_above_header(comment_cells[-1], rows, known_names):
        return len(comments)
    width = _usual_width(rows)
    count = len(comments)
    while count and _fits_table(comment_cells[count - 1], width):
        count -= 1
    return count


def _cells_of(line: str, delimiter: str) -> list[str]:
    for _, cells in split([line], delimiter):
        return cells
    return []


def _fits_table(cells: list[str], width: int) -> bool:
    """Whether a line is blank or as wide as the table, perhaps with a delimiter at its end."""
    if not cells or len(cells) == width:
        return True
    return len(cells) == width + 1 and not cells[-1]


def count_titles(rows: Sequence[Row], known_names: Sequence[str]) -> int:
    """How many rows stand above the table: comments, and titles, which are words in far fewer cells than usual."""
    filled_counts = [sum(bool(cell.strip()) for cell in cells) for _, cells in rows]
    usual_count = sorted(filled_counts)[len(rows) // 2]
    most_in_title = max(1, min(MOST_TITLE_CELLS, usual_count // 2))
    width = _usual_width(rows)
    for position, (_, cells) in enumerate(rows[: len(rows) // 2 + 1]):
        has_words = any(cell.strip() and not _is_number(cell.strip()) for cell in cells)
        filled_count = filled_counts[position]
        if has_words and filled_count < usual_count and filled_count <= most_in_title:
            continue
        rows_below = rows[position + 1 :]
        if is_comment(cells[0]) and (len(cells) != width or _is_above_header(cells, rows_below, known_names)):
            continue
        return position
    return 0


def _is_above_header(cells: list[str], rows: Sequence[Row], known_names: Sequence[str]) -> bool:
    """Whether the header is the first of `rows`, and not the `cells` above them, which look like a comment."""
    known_here = _count_known(cells, known_names)
    known_below = _count_known(_first_cells(rows), known_names)
    if known_below == known_here:
        return _has_words_above_numbers(rows)
    return known_below > known_here


# The header


class _SampleColumn:
    """One column of the first rows. Most headers are known without a look at each, so its cells are read on demand."""

    def __init__(self, rows: Sequence[Row], position: int) -> None:
        self._rows = rows
        self._position = position
        self.top = _first_cells(rows)[position].strip()

    @cached_property
    def below(self) -> list[str]:
        """The cells under `top`, without missing values."""
        cells = [cells[self._position].strip() for _, cells in self._rows[1:] if self._position < len(cells)]
        return [cell for cell in cells if cell.lower() not in ANY_MISSING]

    @cached_property
    def is_numeric(self) -> bool:
        """Whether most of those are numbers."""
        return sum(map(_is_number, self.below)) > len(self.below) / 2

    @property
    def has_word_above_numbers(self) -> bool:
        return not _is_number(self.top) and self.is_numeric

    @property
    def is_categorical(self) -> bool:
        return not self.is_numeric and 0 < len(set(self.below)) <= len(self.below) / 2


def has_header(rows: Sequence[Row], known_names: Sequence[str], name: str) -> bool:
    """Whether the first row names the columns. Raises `UserError` if it could as well be data."""
    first_cells = [cell.strip() for cell in _first_cells(rows)]
    columns = _columns(rows)
    if _count_known(first_cells, known_names) or any(column.has_word_above_numbers for column in columns):
        return True

    # A category recurs further down its column, and a name does not.
    categorical = [column for column in columns if column.is_categorical]
    if any(column.top in column.below for column in categorical):
        return False
    numbers = [cell for cell in first_cells if _is_number(cell)]
    if not numbers:
        return True
    if not categorical:
        return False

    # The first row's words look like names, and its numbers like data.
    if numbers == [str(position) for position in range(len(numbers))]:  # as pandas names columns
        return True
    are_all_different = len(set(first_cells)) == len(first_cells)
    if are_all_different and all(number.isdigit() for number in numbers):
        raise UserError(f"{name} is ambiguous: its first row could be a header or data. Set `header` to true or false.")
    return False


def _has_words_above_numbers(rows: Sequence[Row]) -> bool:
    """Whether there are columns of numbers, and the first row has a word above each."""
    columns = _columns(rows)
    has_number_above_numbers = any(_is_number(column.top) and column.is_numeric for column in columns)
    return not has_number_above_numbers and any(column.is_numeric for column in columns)


def _columns(rows: Sequence[Row]) -> list[_SampleColumn]:
    """The columns that have a value in the first row."""
    columns = [_SampleColumn(rows, position) for position in range(len(_first_cells(rows)))]
    return [column for column in columns if column.top.lower() not in ANY_MISSING]


def _first_cells(rows: Sequence[Row]) -> list[str]:
    if not rows:
        return []
    _, cells = rows[0]
    return cells


def _is_number(text: str) -> bool:
    return NUMERIC.fullmatch(text) is not None


def _count_known(cells: list[str], known_names: Sequence[str]) -> int:
    """How many of the known names are among the cells. One that is a number proves nothing."""
    names = {name.casefold() for name in known_names if not name.isdigit()}
    return len(names & {cell.strip().casefold() for cell in cells})
