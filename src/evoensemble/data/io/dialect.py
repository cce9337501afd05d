"""Working out, from a file's first rows, what separates its cells, where its table starts, and if it has a header."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from evoensemble.data.io import limits
from evoensemble.data.parsing.cells import MISSING, NUMERIC, WEAKLY_MISSING
from evoensemble.utils.errors import UserError

DELIMITERS = {"tab": "\t", "semicolon": ";", "pipe": "|", "comma": ",", "spaces": " "}
"""In order of precedence: a comma often stands inside a cell, and a tab hardly ever."""
Row = tuple[int, list[str]]
"""A line number, from 1, and cells."""


def is_filled(cells: list[str]) -> bool:
    return any(map(str.strip, cells))


def is_comment(text: str) -> bool:
    return text.lstrip(' \t"').startswith(("#", "%", "//"))


def column_names(cells: list[str], name: str) -> list[str]:
    limits.check("columns", len(cells), name)
    names = [" ".join(cell.split()) or str(place) for place, cell in enumerate(cells, start=1)]
    if repeated := [column for column, count in Counter(names).items() if count > 1]:
        raise UserError(f"{name} has two columns named {repeated[0]!r}. Rename one, or set `header` to false.")
    return names


def split(lines: Iterable[str], delimiter: str, first: int = 1) -> Iterator[Row]:
    """The rows, but for blank lines."""
    if delimiter == " ":
        lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    line = first
    for cells in reader:
        if first + reader.line_num > line + 2 and any(_holds_rows(cell, delimiter, len(cells)) for cell in cells):
            raise csv.Error(f"a cell on line {line} holds whole rows")
        if len(cells) > 1 or is_filled(cells):
            yield line, cells
        line = first + reader.line_num


def _holds_rows(cell: str, delimiter: str, width: int) -> bool:
    inner = cell.split("\n")[1:-1]
    return width > 1 and bool(inner) and all(line.count(delimiter) == width - 1 for line in inner)


def _try_split(lines: Iterable[str], delimiter: str) -> list[Row]:
    try:
        return list(split(lines, delimiter))
    except csv.Error:
        return []


def find_delimiter(comments: Sequence[str], lines: Sequence[str], name: str) -> str:
    """The one under which the most rows have the same, plural, number of cells.

    Of the `comments` above the `lines`, only the last has a say, and only if it may be the header.
    """
    has_names = any(_names_numbers(_try_split(lines, delimiter)) for delimiter in DELIMITERS.values())
    if not has_names:
        lines = [*comments[-1:], *lines] if lines[1:] else [*comments, *lines]
    agreeing: dict[str, list[int]] = {}
    for delimiter in DELIMITERS.values():
        widths = {line: len(cells) for line, cells in _try_split(lines, delimiter)}
        plural = Counter(width for width in widths.values() if width > 1)
        if plural and 2 * plural.total() >= len(widths):
            usual = plural.most_common(1)[0][0]
            agreeing[delimiter] = [line for line, width in widths.items() if width == usual]
    if " " in agreeing and len(agreeing) > 1:  # titles have spaces too: they must also fit all of the rival's rows
        rival = max((rows for delimiter, rows in agreeing.items() if delimiter != " "), key=len)
        if not set(agreeing[" "]) > set(rival):
            del agreeing[" "]
    most = max(map(len, agreeing.values()), default=0)
    best = [delimiter for delimiter, rows in agreeing.items() if len(rows) == most] or [","]
    if best[1:] == [","] and not any(re.search(r"(?<!\d),|,(?!\d)", re.sub(r'"[^"]*"', "", line)) for line in lines):
        return best[0]  # every comma is inside a number
    if len(best) > 1 and best[0] != "\t":
        names = " or ".join(word for word, delimiter in DELIMITERS.items() if delimiter in best)
        raise UserError(f"{name} is ambiguous: its cells could be separated by {names}. Set `delimiter`.")
    return best[0]


def count_comments(comments: Sequence[str], lines: Sequence[str], delimiter: str, known_names: Sequence[str]) -> int:
    """How many of the `comments` are such. Those just above a table with no header, and as wide, are part of it."""
    if not (rows := [row for row in split(lines, delimiter) if is_filled(row[1])]):
        return 0
    remarks = [next(split([line], delimiter), (0, []))[1] for line in comments]
    if not remarks or _is_above_header(remarks[-1], rows, known_names):
        return len(comments)
    width = _usual_width(rows)
    fits = [not cells or len(cells) in (width, width + (not cells[-1])) for cells in remarks]
    return max((number for number, fit in enumerate(fits, start=1) if not fit), default=0)


def _usual_width(rows: Sequence[Row]) -> int:
    return Counter(len(cells) for _, cells in rows).most_common(1)[0][0]


def count_titles(rows: Sequence[Row], known_names: Sequence[str]) -> int:
    """How many rows stand above the table: comments, and those with far fewer cells, none of them only numbers."""
    filled = [sum(bool(cell.strip()) for cell in cells) for _, cells in rows]
    usual, width = sorted(filled)[len(filled) // 2], _usual_width(rows)
    for place, (_, cells) in enumerate(rows[: len(rows) // 2 + 1]):
        words = any(cell.strip() and not re.fullmatch(NUMERIC, cell.strip()) for cell in cells)
        is_title = words and filled[place] < usual and filled[place] <= max(1, min(2, usual // 2))
        is_remark = is_comment(cells[0]) and (
            len(cells) != width or _is_above_header(cells, rows[place + 1 :], known_names)
        )
        if not is_title and not is_remark:
            return place
    return 0


def _columns(rows: Sequence[Row]) -> Iterator[tuple[str, list[str], bool]]:
    """Each column's top cell, the filled cells below it, and whether most of those are numbers."""
    missing = MISSING | WEAKLY_MISSING
    numeric = re.compile(NUMERIC)
    for place, top in enumerate(map(str.strip, rows[0][1])):
        below = [cells[place].strip() for _, cells in rows[1:] if place < len(cells)]
        below = [cell for cell in below if cell.lower() not in missing]
        if below and top.lower() not in missing:
            yield top, below, 2 * sum(map(bool, map(numeric.fullmatch, below))) > len(below)


def _count_known(cells: list[str], known_names: Sequence[str]) -> int:
    return len(
        {cell.strip().casefold() for cell in cells} & {name.casefold() for name in known_names if not name.isdigit()}
    )


def _names_numbers(rows: Sequence[Row]) -> bool:
    """Whether there are columns of numbers, and the first row has a word above each."""
    tops = [top for top, _, is_numeric in _columns(rows) if is_numeric] if rows else []
    return bool(tops) and not any(re.fullmatch(NUMERIC, top) for top in tops)


def _is_above_header(cells: list[str], rows: Sequence[Row], known_names: Sequence[str]) -> bool:
    """For `cells` that look like a comment, and could as well be the header or a row."""
    here, below = _count_known(cells, known_names), _count_known(rows[0][1] if rows else [], known_names)
    return below > here or (below == here and _names_numbers(rows))


def has_header(rows: Sequence[Row], known_names: Sequence[str], name: str) -> bool:
    """`known_names` are columns that the caller expects."""
    first, columns = [cell.strip() for cell in rows[0][1]], list(_columns(rows))
    if _count_known(first, known_names) or any(
        is_numeric and not re.fullmatch(NUMERIC, top) for top, _, is_numeric in columns
    ):
        return True
    recurs = [
        top in below for top, below, is_numeric in columns if not is_numeric and 2 * len(set(below)) <= len(below)
    ]
    fits_below, stands_out = any(recurs), not all(recurs)
    numbers = [cell for cell in first if re.fullmatch(NUMERIC, cell)]
    if fits_below or (numbers and not stands_out):
        return False
    if not numbers or numbers == [str(number) for number in range(len(numbers))]:  # as pandas names columns
        return True
    if all(number.isdigit() for number in numbers) and len(set(first)) == len(first):
        raise UserError(f"{name} is ambiguous: its first row could be a header or data. Set `header` to true or false.")
    return False
