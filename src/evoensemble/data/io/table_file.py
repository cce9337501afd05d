"""Any supported file, as frames of cells. Their index holds line numbers, for messages."""

import csv
import re
import zlib
from collections.abc import Iterable, Iterator
from itertools import chain, dropwhile, islice
from pathlib import Path

import pandas as pd

from evoensemble.data.io import dialect, limits
from evoensemble.data.io.arff import ArffFile, is_arff
from evoensemble.data.io.dialect import Row
from evoensemble.data.io.text import TextFile
from evoensemble.data.sources import Reading
from evoensemble.utils.errors import UserError
from evoensemble.utils.files import PathLike

SAMPLE_LINES, MOST_COMMENTS, CELLS_AT_ONCE = 300, 100_000, 500_000
WORKBOOK, OLD_WORKBOOK, PARQUET = b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"PAR1"


class TableFile:
    """`known_names` are columns that the caller expects.

    With `every_row`, as for predicting, there is no limit on length, and a row of empty cells counts as a row.

    A frame's `attrs` may list columns: as `declared`, the categories whose values are to be taken as they stand,
    and as `index`, those that were a pandas index.
    """

    def __init__(
        self, path: PathLike, reading: Reading, known_names: Iterable[str] = (), every_row: bool = False
    ) -> None:
        self.path, self.name, self.reading = Path(path), str(path), reading
        self.known_names, self.every_row = list(known_names), every_row
        self.has_header = True
        self.facts: dict[str, str] = {}
        """How the file was understood. It is filled in as the file is read."""

    def read(self) -> pd.DataFrame:
        frame = pd.concat(self.chunks())
        attrs, frame.attrs = frame.attrs, {}  # pandas would copy them for each column
        frame = frame.astype(dict.fromkeys(attrs.get("declared", []), "category"))  # chunks may differ in categories
        frame.attrs = attrs
        return frame

    def chunks(self) -> Iterator[pd.DataFrame]:
        rows = 0
        try:
            for chunk in self._chunks():
                rows += len(chunk)
                self._check("rows", rows)
                yield chunk
        except (OSError, EOFError, zlib.error) as error:
            cause = getattr(error, "strerror", None) or error
            raise UserError(f"Cannot read {self.name}: {cause}. Check the path, and that the file is whole.") from None
        except csv.Error as error:
            raise UserError(f"{self.name} cannot be split into cells ({error}). Look for an unclosed quote.") from None
        if not rows:
            raise UserError(f"{self.name} is empty: it has no rows of data. Check the path.")

    def _check(self, what: str, count: int) -> None:
        if not self.every_row:
            limits.check(what, count, self.name)

    def _chunks(self) -> Iterator[pd.DataFrame]:
        if self.path.exists() and not self.path.is_file():
            raise UserError(f"{self.name} is not a regular file. Give the path of the table itself.")
        self._check("bytes", self.path.stat().st_size)
        with self.path.open("rb") as file:
            magic = file.read(4)
        if magic == PARQUET:
            return self._parquet()
        return self._workbook() if magic in (WORKBOOK, OLD_WORKBOOK) else self._text()

    def _parquet(self) -> Iterator[pd.DataFrame]:
        from evoensemble.data.io import parquet

        self.facts["format"] = "Parquet"
        return parquet.frames(self.path, self.name, self.known_names, self.every_row, CELLS_AT_ONCE)

    def _workbook(self) -> Iterator[pd.DataFrame]:
        from evoensemble.data.io import workbook

        return self._frames(workbook.rows(self.path, self.name, self.reading, self.facts))

    def _text(self) -> Iterator[pd.DataFrame]:
        file = TextFile(self.path, self.name, self.reading.encoding, self.every_row)
        self.facts["encoding"] = file.encoding
        lines = islice(file.lines(), self.reading.skip_rows, None)
        comments: list[str] = []
        sample: list[str] = []
        for line in lines:
            if len(comments) == MOST_COMMENTS or (line.strip() and not dialect.is_comment(line)):
                sample = [line, *islice(lines, SAMPLE_LINES - 1)]
                break
            comments.append(line)
        if is_arff(comments + sample):
            frames = ArffFile(self.name, self.reading, self.facts).frames(chain(comments, sample, lines), CELLS_AT_ONCE)
        else:
            frames = self._delimited(comments, sample, lines)
        for number, frame in enumerate(frames):
            if number == 0 and not self.every_row:
                file.check_rows(first_line=frame.index[0])
            yield frame

    def _delimited(self, comments: list[str], sample: list[str], rest: Iterator[str]) -> Iterator[pd.DataFrame]:
        """`comments` are the first lines that look like comments. The last of them may yet belong to the table."""
        delimiter = dialect.DELIMITERS.get(self.reading.delimiter or "", self.reading.delimiter)
        if sample and (hint := re.fullmatch(r'"?sep=(.)"?\n', sample[0])):  # Excel's own way to say it
            delimiter, sample[0] = delimiter or hint[1], "\n"
        if not delimiter:
            delimiter = dialect.find_delimiter(comments[-SAMPLE_LINES:], sample, self.name)
        delimiter = "\t" if delimiter == r"\t" else delimiter
        if len(delimiter) != 1 or delimiter in '"\n\r':
            raise UserError(f"delimiter: {delimiter!r} must be one character, `tab` or `spaces`.")
        word = next((word for word, sign in dialect.DELIMITERS.items() if sign == delimiter), delimiter)
        self.facts |= {"format": "text", "delimiter": word}
        above = self.reading.skip_rows
        if above is None:
            above = dialect.count_comments(comments, sample, delimiter, self.known_names)
            if any(map(str.strip, comments[:above])):
                self.facts["comments"] = f"everything above line {above + 1} is left out"
            comments = comments[above:]
        return self._frames(dialect.split(chain(comments, sample, rest), delimiter, first=above + 1))

    def _frames(self, rows: Iterator[Row]) -> Iterator[pd.DataFrame]:
        rows = dropwhile(lambda row: not dialect.is_filled(row[1]), rows)
        start = list(islice(rows, SAMPLE_LINES))
        if not (sample := [row for row in start if dialect.is_filled(row[1])]):
            return iter(())
        limits.check("columns", max(len(cells) for _, cells in sample), self.name)
        if self.reading.skip_rows is None and (titles := dialect.count_titles(sample, self.known_names)):
            self.facts["title"], sample = f"everything above line {sample[titles][0]} is left out", sample[titles:]
        header = self.reading.header
        header = self.has_header = dialect.has_header(sample, self.known_names, self.name) if header is None else header
        self.facts["header"] = f"line {sample[0][0]}" if header else "none: columns are named 1, 2, 3 and so on"
        body = [row for row in start if row[0] >= sample[0][0] + header]
        names = sample.pop(0)[1] if header else [""] * len(sample[0][1])
        while header and not names[-1].strip() and all(len(cells) < len(names) for _, cells in sample):
            names.pop()
        return self._body(chain(body, rows), names)

    def _body(self, rows: Iterator[Row], header: list[str]) -> Iterator[pd.DataFrame]:
        names = dialect.column_names(header, self.name)
        rows = (row for row in rows if dialect.is_filled(row[1]) or (self.every_row and len(row[1]) >= len(names)))
        while batch := list(islice(rows, max(1, CELLS_AT_ONCE // max(1, len(names))))):
            for line, cells in batch:
                if len(cells) < len(names) or any(map(str.strip, cells[len(names) :])):
                    raise UserError(
                        f"{self.name} is ragged: line {line} has {len(cells)} cells, and the table has {len(names)} "
                        "columns. Mend or remove that line, or set `delimiter` or `skip_rows`."
                    )
                if cells == header:
                    raise UserError(f"{self.name} repeats its header on line {line}. Remove that line.")
            columns = dict(zip(names, zip(*(cells for _, cells in batch), strict=False), strict=False))
            yield pd.DataFrame(columns, index=[line for line, _ in batch], dtype="str")
