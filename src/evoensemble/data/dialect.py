"""Working out, from a file's first rows, what separates its cells, where its table starts, and if it has a header."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from evoensemble.core.errors import UserError
from evoensemble.data.cells import MISSING, NUMERIC, WEAKLY_MISSING

DELIMITERS = {"tab": "\t", "semicolon": ";", "pipe": "|", "comma": ",", "spaces": " "}
"""In order of precedence: a comma often stands inside a cell, and a tab hardly ever."""
Row = tuple[int, list[str]]
"""A line number, from 1, and cells."""


def is_filled(cells: list[str]) -> bool:
    return any(map(str.strip, cells))


def split(lines: Iterable[str], delimiter: str, quote: str = '"', first: int = 1) -> Iterator[Row]:
    """The rows, but for blank lines."""
    if delimiter == " ":
        lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
    reader = csv.reader(lines, delimiter=delimiter, quotechar=quote, skipinitialspace=True)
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


def find_delimiter(lines: Sequence[str], name: str) -> str:
    """The one under which the most rows have the same, plural, number of cells."""
    agreement = {}
    for delimiter in DELIMITERS.values():
        try:
            widths = [len(cells) for _, cells in split(lines, delimiter)]
        except csv.Error:
            continue
        plural = Counter(width for width in widths if width > 1)
        if plural and 2 * plural.total() >= len(widths):
            agreement[delimiter] = max(plural.values())
    if len(agreement) > 1 and agreement.get(" ", 0) <= max(count for own, count in agreement.items() if own != " "):
        agreement.pop(" ", None)
    best = [delimiter for delimiter, count in agreement.items() if count == max(agreement.values())] or [","]
    if best[1:] == [","] and not any(re.search(r"(?<!\d),|,(?!\d)", re.sub(r'"[^"]*"', "", line)) for line in lines):
        return best[0]  # every comma is inside a number
    if len(best) > 1 and best[0] != "\t":
        names = " or ".join(word for word, delimiter in DELIMITERS.items() if delimiter in best)
        raise UserError(f"{name} is ambiguous: its cells could be separated by {names}. Set `delimiter`.")
    return best[0]


def count_titles(rows: Sequence[Row]) -> int:
    """How many rows stand above the table: those with far fewer cells filled in, none of them only numbers."""
    filled = [sum(bool(cell.strip()) for cell in cells) for _, cells in rows]
    usual, width = sorted(filled)[len(filled) // 2], Counter(len(cells) for _, cells in rows).most_common(1)[0][0]
    for place, (_, cells) in enumerate(rows[: len(rows) // 2 + 1]):
        words = any(cell.strip() and not re.fullmatch(NUMERIC, cell.strip()) for cell in cells)
        is_comment = cells[0].startswith("#") and len(cells) != width
        if not is_comment and not (words and filled[place] < usual and filled[place] <= max(1, min(2, usual // 2))):
            return place
    return 0


def has_header(rows: Sequence[Row], known_names: Iterable[str], name: str) -> bool:
    """`known_names` are columns that the caller expects."""
    first = [cell.strip() for cell in rows[0][1]]
    if {cell.casefold() for cell in first} & {own.casefold() for own in known_names if not own.isdigit()}:
        return True
    fits_below = stands_out = False
    for place, top in enumerate(first):
        below = [cells[place].strip() for _, cells in rows[1:] if place < len(cells)]
        below = [cell for cell in below if cell.lower() not in MISSING | WEAKLY_MISSING]
        if not below or top.lower() in MISSING | WEAKLY_MISSING:
            continue
        if 2 * sum(bool(re.fullmatch(NUMERIC, cell)) for cell in below) > len(below):
            if not re.fullmatch(NUMERIC, top):
                return True
        elif 2 * len(set(below)) <= len(below):
            fits_below, stands_out = fits_below or top in below, stands_out or top not in below
    numbers = [cell for cell in first if re.fullmatch(NUMERIC, cell)]
    if fits_below or (numbers and not stands_out):
        return False
    if not numbers or numbers == [str(number) for number in range(len(numbers))]:  # as pandas names columns
        return True
    if all(number.isdigit() for number in numbers) and len(set(first)) == len(first):
        raise UserError(f"{name} is ambiguous: its first row could be a header or data. Set `header` to true or false.")
    return False
