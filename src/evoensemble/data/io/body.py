"""The rows below a table's header, as frames of text whose index holds line numbers.

Arrow splits a block of lines many times faster than the `csv` module, but it knows no line numbers, and cannot skip the
spaces before a quote. So it takes the blocks in which each line is one row of the table. Any other block goes row by
row, which is also what finds the line that a message must name.
"""

import csv
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from itertools import islice

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from evoensemble.data.io import dialect
from evoensemble.data.io.dialect import Row
from evoensemble.data.io.text import FILE_MARKS, LineReader
from evoensemble.utils.errors import UserError

CHARACTERS_PER_CELL = 8
"""A typical number, by which a block of text is sized."""


class Body:
    """Makes frames of the rows of one table.

    Parameters
    ----------
    header : list of str
        Its cells as they are written, or empty ones if the table has no header.
    name : str
        What messages call the file.
    keeps_empty_rows : bool
        Whether a row of empty cells counts as a row.
    cells_at_once : int
        About how many cells a frame has.
    """

    def __init__(self, header: list[str], name: str, *, keeps_empty_rows: bool, cells_at_once: int) -> None:
        self.header = header
        self.name = name
        self.keeps_empty_rows = keeps_empty_rows
        self.cells_at_once = cells_at_once
        self.columns = dialect.column_names(header, name)

    def from_text(self, reader: LineReader, delimiter: str) -> Iterator[pd.DataFrame]:
        """The rest of the `reader`'s lines."""
        first_line = reader.line_number
        while block := reader.block(CHARACTERS_PER_CELL * self.cells_at_once):
            frame = self._split_by_arrow(block, delimiter, first_line)
            if frame is None:
                yield from self.from_rows(_split_by_row(block, reader, delimiter, first_line))
            else:
                yield frame
            first_line = reader.line_number

    def from_rows(self, rows: Iterable[Row]) -> Iterator[pd.DataFrame]:
        """Rows that are split into cells already."""
        width = len(self.columns)
        kept_rows = (
            (line, cells)
            for line, cells in rows
            if dialect.is_filled(cells) or (self.keeps_empty_rows and len(cells) >= width)
        )
        rows_at_once = max(1, self.cells_at_once // max(1, width))
        while batch := list(islice(kept_rows, rows_at_once)):
            self._check(batch)
            # Neither zip is strict, which drops the empty cells beyond the last column.
            columns = zip(*(cells for _, cells in batch), strict=False)
            by_name = dict(zip(self.columns, columns, strict=False))
            yield pd.DataFrame(by_name, index=[line for line, _ in batch], dtype="str")

    def _check(self, rows: list[Row]) -> None:
        width = len(self.header)
        for line, cells in rows:
            if len(cells) < width or (len(cells) > width and dialect.is_filled(cells[width:])):
                raise UserError(
                    f"{self.name} is ragged: line {line} has {len(cells)} cells, and the table has {width} "
                    "columns. Mend or remove that line, or set `delimiter` or `skip_rows`."
                )
            if cells == self.header:
                raise UserError(f"{self.name} repeats its header on line {line}. Remove that line.")

    def _split_by_arrow(self, block: bytes, delimiter: str, first_line: int) -> pd.DataFrame | None:
        """The block's rows, or None unless each line that is not empty holds one."""
        line_ends = np.flatnonzero(np.frombuffer(block, np.uint8) == ord("\n"))
        line_lengths = np.diff(line_ends, prepend=-1, append=len(block)) - 1
        has_file_marks = any(_holds(block, mark) for mark in FILE_MARKS)
        if delimiter == " " or not delimiter.isascii() or has_file_marks or line_lengths.max() > csv.field_size_limit():
            return None
        try:
            table = _read_as_text(block, delimiter, self.columns)
        except pa.ArrowInvalid:  # a line has too few cells, or too many
            return None

        lines = first_line + np.flatnonzero(line_lengths)
        if not len(table) or len(table) != len(lines) or table.columns[-1][-1].as_py().endswith("\n"):
            return None  # a quoted cell runs over the end of a line
        if b" " in block and any(pc.any(pc.starts_with(column, " ")).as_py() for column in table.columns):
            if b'"' in block:
                return None
            table = pa.table([pc.ascii_ltrim(column, " ") for column in table.columns], names=self.columns)

        has_empty_row = _has_row(table, lambda cells, _: pc.equal(pc.utf8_trim_whitespace(cells), ""))
        has_header_row = _has_row(table, lambda cells, position: pc.equal(cells, self.header[position]))
        if has_empty_row or has_header_row:
            return None
        return table.to_pandas(use_threads=False).set_axis(lines)


def _holds(block: bytes, character: str) -> bool:
    """One byte is far quicker to look for than several."""
    encoded = character.encode()
    return encoded[0] in block and encoded in block


def _read_as_text(block: bytes, delimiter: str, names: list[str]) -> pa.Table:
    return pyarrow.csv.read_csv(
        pa.BufferReader(block),
        pyarrow.csv.ReadOptions(column_names=names, block_size=len(block) + 1, use_threads=False),
        pyarrow.csv.ParseOptions(delimiter=delimiter),
        pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string()), check_utf8=False),
    )


def _has_row(table: pa.Table, test: Callable[[pa.ChunkedArray, int], pa.ChunkedArray]) -> bool:
    """Whether all cells of some row pass `test(cells, position of their column)`. One column rules out most rows."""
    rows = pc.indices_nonzero(test(table.column(0), 0))
    for position in range(1, table.num_columns):
        if not len(rows):
            break
        rows = rows.filter(test(table.column(position).take(rows), position))
    return len(rows) > 0


def _split_by_row(block: bytes, reader: LineReader, delimiter: str, first_line: int) -> Iterator[Row]:
    """The rows that start in the block. The last one may take further lines from the `reader`."""
    waiting = deque(reader.lines_of(block))

    def lines() -> Iterator[str]:
        while waiting:
            yield waiting.popleft()
        yield from reader

    for row in dialect.split(lines(), delimiter, first_line):
        yield row
        if not waiting:
            return
