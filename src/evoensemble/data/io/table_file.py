"""Reading any supported file as frames of cells. A frame's index holds line numbers, for messages."""

import csv
import re
import zlib
from collections.abc import Iterable, Iterator
from itertools import chain, dropwhile, islice
from pathlib import Path

import pandas as pd

from evoensemble.data import limits
from evoensemble.data.io import dialect
from evoensemble.data.io.arff import ArffFile, is_arff
from evoensemble.data.io.body import Body
from evoensemble.data.io.dialect import Row
from evoensemble.data.io.text import TextFile
from evoensemble.data.sources import Reading
from evoensemble.utils.errors import UserError
from evoensemble.utils.files import PathLike

SAMPLE_LINES = 300
"""The delimiter and the header are worked out from this many lines."""
MOST_COMMENTS = 100_000
CELLS_AT_ONCE = 500_000
"""The size of a chunk."""

# A format is known by a file's first bytes, whatever the file is called.
SIGNATURE_BYTES = 4
PARQUET_SIGNATURE = b"PAR1"
XLSX_SIGNATURE = b"PK\x03\x04"
XLS_SIGNATURE = b"\xd0\xcf\x11\xe0"

DELIMITER_HINT = re.compile(r'"?sep=(?P<delimiter>.)"?\n')
"""The first line by which Excel is told the delimiter."""


class TableFile:
    """A table in a text file, an ARFF file, a workbook or a Parquet file.

    A frame's `attrs` may hold two lists of columns. `declared` are categories whose values are to be taken as they
    stand, and `index` are those that were a pandas index.

    Parameters
    ----------
    path : path-like
    reading : Reading
        Overrides for what is otherwise worked out from the file.
    known_names : iterable of str
        Columns that the caller expects. They help to find the header.
    every_row : bool, default=False
        For predicting: there is no limit on length, and a row of empty cells counts as a row.

    Attributes
    ----------
    has_header : bool
    facts : dict of str to str
        How the file was understood. Both are filled in as the file is read.
    """

    def __init__(
        self, path: PathLike, reading: Reading, known_names: Iterable[str] = (), every_row: bool = False
    ) -> None:
        self.path = Path(path)
        self.name = str(path)
        self.reading = reading
        self.known_names = list(known_names)
        self.every_row = every_row
        self.has_header = True
        self.facts: dict[str, str] = {}

    def read(self) -> pd.DataFrame:
        """The whole table."""
        frame = pd.concat(self.chunks())
        attrs = frame.attrs
        frame.attrs = {}  # pandas would copy them for each column
        frame = frame.astype(dict.fromkeys(attrs.get("declared", []), "category"))  # chunks may differ in categories
        frame.attrs = attrs
        return frame

    def chunks(self) -> Iterator[pd.DataFrame]:
        """The table in parts of about `CELLS_AT_ONCE` cells."""
        row_count = 0
        try:
            for chunk in self._chunks_of_any_format():
                row_count += len(chunk)
                self._check_limit("rows", row_count)
                yield chunk
        except (OSError, EOFError, zlib.error) as error:
            cause = getattr(error, "strerror", None) or error
            raise UserError(f"Cannot read {self.name}: {cause}. Check the path, and that the file is whole.") from None
        except csv.Error as error:
            raise UserError(f"{self.name} cannot be split into cells ({error}). Look for an unclosed quote.") from None
        if not row_count:
            raise UserError(f"{self.name} is empty: it has no rows of data. Check the path.")

    def _check_limit(self, what: str, count: int) -> None:
        if not self.every_row:
            limits.check(what, count, self.name)

    def _chunks_of_any_format(self) -> Iterator[pd.DataFrame]:
        if self.path.exists() and not self.path.is_file():
            raise UserError(f"{self.name} is not a regular file. Give the path of the table itself.")
        self._check_limit("bytes", self.path.stat().st_size)
        with self.path.open("rb") as file:
            signature = file.read(SIGNATURE_BYTES)
        if signature == PARQUET_SIGNATURE:
            return self._parquet_chunks()
        if signature in (XLSX_SIGNATURE, XLS_SIGNATURE):
            return self._workbook_chunks()
        return self._text_chunks()

    def _parquet_chunks(self) -> Iterator[pd.DataFrame]:
        from evoensemble.data.io import parquet  # only such a file pays for importing its library

        self.facts["format"] = "Parquet"
        return parquet.frames(
            self.path, self.name, known_names=self.known_names, any_length=self.every_row, cells_at_once=CELLS_AT_ONCE
        )

    def _workbook_chunks(self) -> Iterator[pd.DataFrame]:
        from evoensemble.data.io import workbook  # only such a file pays for importing its library

        header, rows = self._take_header(workbook.rows(self.path, self.name, self.reading, self.facts))
        return self._body(header).from_rows(rows)

    def _text_chunks(self) -> Iterator[pd.DataFrame]:
        file = TextFile(self.path, self.name, encoding=self.reading.encoding, any_length=self.every_row)
        self.facts["encoding"] = file.encoding
        with file.lines(skipped=self.reading.skip_rows or 0) as lines:
            comments, sample = _take_comments_and_sample(lines)
            if is_arff(comments + sample):
                arff_file = ArffFile(self.name, self.reading, self.facts)
                chunks = arff_file.frames(chain(comments, sample, lines), CELLS_AT_ONCE)
            else:
                chunks = self._delimited_chunks(file, comments, sample, rest=lines)
            for number, chunk in enumerate(chunks):
                if number == 0 and not self.every_row:
                    file.check_rows(first_line=chunk.index[0], width=chunk.shape[1])
                yield chunk

    def _delimited_chunks(
        self, file: TextFile, comments: list[str], sample: list[str], rest: Iterator[str]
    ) -> Iterator[pd.DataFrame]:
        """`comments`, `sample` and `rest` are the file's lines in turn. The last comments may yet be rows."""
        hint = DELIMITER_HINT.fullmatch(sample[0]) if sample else None
        if hint:
            sample = ["\n", *sample[1:]]  # a blank in its place keeps the line numbers
        delimiter = self._delimiter(comments, sample, hinted=hint["delimiter"] if hint else None)
        words = {sign: word for word, sign in dialect.DELIMITERS.items()}
        self.facts["format"] = "text"
        self.facts["delimiter"] = words.get(delimiter, delimiter)

        lines_above = self.reading.skip_rows
        if lines_above is None:
            lines_above = dialect.count_comments(comments, sample, delimiter, self.known_names)
            if any(line.strip() for line in comments[:lines_above]):
                self.facts["comments"] = f"everything above line {lines_above + 1} is left out"
            comments = comments[lines_above:]
        all_rows = dialect.split(chain(comments, sample, rest), delimiter, first_line=lines_above + 1)
        header, rows = self._take_header(all_rows)
        body = self._body(header)
        if first_row := next(rows, None):
            first_line, _ = first_row
            with file.lines(skipped=first_line - 1) as lines:
                yield from body.from_text(lines, delimiter)

    def _delimiter(self, comments: list[str], sample: list[str], hinted: str | None) -> str:
        """The one that the user gives, or else that the file names, or else that its lines show."""
        given = self.reading.delimiter
        if given == r"\t":  # as typed in a shell
            delimiter = "\t"
        elif given:
            delimiter = dialect.DELIMITERS.get(given, given)
        else:
            delimiter = hinted or dialect.find_delimiter(comments[-SAMPLE_LINES:], sample, self.name)
        if len(delimiter) != 1 or delimiter in '"\n\r':
            raise UserError(f"delimiter: {delimiter!r} must be one character, `tab` or `spaces`.")
        return delimiter

    def _body(self, header: list[str]) -> Body:
        return Body(header, self.name, keeps_empty_rows=self.every_row, cells_at_once=CELLS_AT_ONCE)

    def _take_header(self, rows: Iterator[Row]) -> tuple[list[str], Iterator[Row]]:
        """Find where the table starts. Returns its header's cells, empty if it has none, and the rows below."""
        rows = dropwhile(lambda row: not dialect.is_filled(row[1]), rows)
        first_rows = list(islice(rows, SAMPLE_LINES))
        sample = [(line, cells) for line, cells in first_rows if dialect.is_filled(cells)]
        if not sample:
            return [], iter(())
        limits.check("columns", max(len(cells) for _, cells in sample), self.name)
        sample = self._without_titles(sample)

        if self.reading.header is None:
            self.has_header = dialect.has_header(sample, self.known_names, self.name)
        else:
            self.has_header = self.reading.header
        top_line, top_cells = sample[0]
        if self.has_header:
            self.facts["header"] = f"line {top_line}"
            header = _without_trailing_blanks(top_cells, rows_below=sample[1:])
            first_data_line = top_line + 1
        else:
            self.facts["header"] = "none: columns are named 1, 2, 3 and so on"
            header = [""] * len(top_cells)
            first_data_line = top_line
        first_data_rows = [(line, cells) for line, cells in first_rows if line >= first_data_line]
        return header, chain(first_data_rows, rows)

    def _without_titles(self, sample: list[Row]) -> list[Row]:
        if self.reading.skip_rows is not None:
            return sample
        title_count = dialect.count_titles(sample, self.known_names)
        if title_count:
            top_line, _ = sample[title_count]
            self.facts["title"] = f"everything above line {top_line} is left out"
        return sample[title_count:]


def _take_comments_and_sample(lines: Iterator[str]) -> tuple[list[str], list[str]]:
    """The first lines that are blank or look like comments, and up to `SAMPLE_LINES` after them."""
    comments: list[str] = []
    for line in lines:
        looks_like_data = line.strip() and not dialect.is_comment(line)
        if looks_like_data or len(comments) == MOST_COMMENTS:
            return comments, [line, *islice(lines, SAMPLE_LINES - 1)]
        comments.append(line)
    return comments, []


def _without_trailing_blanks(header: list[str], rows_below: list[Row]) -> list[str]:
    """A header may end in delimiters that no row has."""
    widest_row = max((len(cells) for _, cells in rows_below), default=0)
    width = len(header)
    while width > widest_row and not header[width - 1].strip():
        width -= 1
    return header[:width]
