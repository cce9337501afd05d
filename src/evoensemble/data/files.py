"""Any supported file, as frames of cells. Their index holds line numbers, for messages."""

import codecs
import csv
import gzip
import io
import re
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain, dropwhile, islice
from pathlib import Path
from typing import IO, Any, cast

import pandas as pd

from evoensemble.core.errors import UserError, suggest
from evoensemble.data import dialect, limits
from evoensemble.data.cells import spell
from evoensemble.data.dialect import Row
from evoensemble.data.sources import Reading
from evoensemble.storage.files import PathLike

SAMPLE_LINES, CELLS_AT_ONCE, BYTES_AT_ONCE = 300, 500_000, 1 << 20
MARKS = {codecs.BOM_UTF32_LE: "utf-32", codecs.BOM_UTF16_LE: "utf-16", codecs.BOM_UTF16_BE: "utf-16"}
WORKBOOK, OLD_WORKBOOK, PARQUET, GZIP = b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"PAR1", b"\x1f\x8b"
ATTRIBUTE = re.compile(r"""@attribute\s+(?:'([^']*)'|"([^"]*)"|(\S+))""", re.IGNORECASE)


class TableFile:
    """`known_names` are columns that the caller expects.

    With `every_row`, as for predicting, there is no limit on length, and a row of empty cells counts as a row.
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
        return pd.concat(self.chunks())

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
        if not self.every_row or what == "columns":
            limits.check(what, count, self.name)

    def _chunks(self) -> Iterator[pd.DataFrame]:
        if self.path.exists() and not self.path.is_file():
            raise UserError(f"{self.name} is not a regular file. Give the path of the table itself.")
        self._check("bytes", self.path.stat().st_size)
        with self.path.open("rb") as file:
            magic = file.read(4)
        if magic == PARQUET:
            yield from self._parquet()
        elif magic in (WORKBOOK, OLD_WORKBOOK):
            yield from self._frames(self._workbook())
        else:
            with self._text(magic.startswith(GZIP)) as text:
                yield from self._delimited(self._lines(text))

    @contextmanager
    def _text(self, zipped: bool) -> Iterator[IO[str]]:
        with cast(IO[bytes], gzip.open(self.path) if zipped else self.path.open("rb")) as file:
            start = file.read(4)
            encoding = self.reading.encoding or next(
                (own for mark, own in MARKS.items() if start.startswith(mark)), None
            )
            file.seek(0)
            decoder, size, is_utf8 = codecs.getincrementaldecoder("utf-8")(), 0, True
            while block := file.read(BYTES_AT_ONCE):
                self._check("bytes", size := size + len(block))
                if not encoding and b"\0" in block:
                    raise UserError(
                        f"{self.name} is not text, or is UTF-16 with no mark. Save it as CSV, or set `encoding`."
                    )
                try:
                    decoder.decode(block)
                except UnicodeDecodeError:
                    is_utf8 = False
            file.seek(0)
            encoding = self.facts["encoding"] = encoding or ("utf-8" if is_utf8 else "windows-1252")
            try:
                yield io.TextIOWrapper(file, encoding, newline=None)
            except (UnicodeError, LookupError):
                raise UserError(
                    f"{self.name} cannot be read as {encoding}. Set `encoding`, or save it as UTF-8."
                ) from None

    def _lines(self, text: IO[str]) -> Iterator[str]:
        while line := text.readline(limits.LONGEST_LINE):
            if len(line) == limits.LONGEST_LINE:
                raise UserError(f"{self.name} has a line of over {len(line):,} characters, the limit. Is it a table?")
            yield line.strip("\ufeff\x1a")

    def _delimited(self, lines: Iterator[str]) -> Iterator[pd.DataFrame]:
        skipped = sum(1 for _ in islice(lines, self.reading.skip_rows or 0))
        sample = list(islice(lines, SAMPLE_LINES))
        if (
            next((line for line in sample if line.strip() and line[0] != "%"), "")
            .lstrip()
            .lower()
            .startswith("@relation")
        ):
            return self._arff(chain(sample, lines))
        delimiter = dialect.DELIMITERS.get(self.reading.delimiter or "", self.reading.delimiter)
        if sample and (hint := re.fullmatch(r'"?sep=(.)"?\n', sample[0])):  # Excel's own way to say it
            delimiter, sample[0] = delimiter or hint[1], "\n"
        delimiter = "\t" if delimiter == r"\t" else delimiter or dialect.find_delimiter(sample, self.name)
        if len(delimiter) != 1 or delimiter in '"\n\r':
            raise UserError(f"delimiter: {delimiter!r} must be one character, `tab` or `spaces`.")
        word = next((word for word, own in dialect.DELIMITERS.items() if own == delimiter), delimiter)
        self.facts |= {"format": "text", "delimiter": word}
        return self._frames(dialect.split(chain(sample, lines), delimiter, first=skipped + 1))

    def _arff(self, lines: Iterator[str]) -> Iterator[pd.DataFrame]:
        self.facts["format"], names, number = "ARFF", [], 0
        for number, line in enumerate(lines, start=2):  # noqa: B007
            if found := ATTRIBUTE.match(line.strip()):
                names.append(found[found.lastindex or 0])
            elif line.strip().lower() == "@data":
                break

        def data() -> Iterator[str]:
            for line in lines:
                if line.lstrip().startswith("{"):
                    raise UserError(f"{self.name} is a sparse ARFF file. Save it as a dense one, or as CSV.")
                yield (
                    "" if line.lstrip().startswith("%") else re.sub(r'"([^"\']*)"', r"'\1'", line).replace("\\'", "''")
                )

        return self._body(dialect.split(data(), ",", "'", first=number), names, padded=False)

    def _workbook(self) -> Iterator[Row]:
        from python_calamine import CalamineError, CalamineWorkbook

        try:
            if zipfile.is_zipfile(self.path):
                with zipfile.ZipFile(self.path) as archive:
                    limits.check("bytes", sum(entry.file_size for entry in archive.infolist()), self.name)
            with self.path.open("rb") as file:
                book = CalamineWorkbook.from_filelike(file)
                wanted = [name for name in book.sheet_names if self.reading.sheet in (None, name)]
                sheets = {name: own for name in wanted if (own := book.get_sheet_by_name(name)).height}
        except (CalamineError, zipfile.BadZipFile):
            raise UserError(f"{self.name} is damaged, or is not a workbook. Unpack it, or save it again.") from None
        if not wanted:
            raise UserError(
                f"{self.name} has no sheet {self.reading.sheet!r}. {suggest(str(self.reading.sheet), book.sheet_names)}"
            )
        tables = [name for name, sheet in sheets.items() if min(sheet.height, sheet.width) > 1] or list(sheets)
        if len(tables) > 1:
            raise UserError(f"{self.name} is ambiguous: it has the sheets {', '.join(tables)}. Set `sheet`.")
        for name in tables:
            self.facts |= {"format": "workbook", "sheet": name}
            for number, cells in enumerate(sheets[name].to_python(skip_empty_area=False), start=1):
                if number > (self.reading.skip_rows or 0):
                    yield number, [_unambiguous(cell) for cell in cells]

    def _parquet(self) -> Iterator[pd.DataFrame]:
        import pyarrow
        from pyarrow import parquet

        self.facts["format"], line = "Parquet", 1
        try:
            file = parquet.ParquetFile(self.path)
            facts, names = file.metadata, self._names(file.schema_arrow.names)
            self._check("rows", facts.num_rows)
            stored = sum(facts.row_group(group).total_byte_size for group in range(facts.num_row_groups))
            self._check("bytes", max(stored, 4 * facts.num_rows * facts.num_columns))
            for batch in file.iter_batches(CELLS_AT_ONCE // len(names)):
                frame = batch.to_pandas(ignore_metadata=True).set_axis(names, axis=1)
                yield frame.set_axis(range(line, line := line + len(frame))).drop(
                    columns="__index_level_0__", errors="ignore"
                )
        except pyarrow.ArrowException as error:
            raise UserError(f"{self.name} is a damaged Parquet file ({error}). Save it again.") from None

    def _frames(self, rows: Iterator[Row]) -> Iterator[pd.DataFrame]:
        rows = dropwhile(lambda row: not dialect.is_filled(row[1]), rows)
        start = list(islice(rows, SAMPLE_LINES))
        if not (sample := [row for row in start if dialect.is_filled(row[1])]):
            return iter(())
        self._check("columns", max(len(cells) for _, cells in sample))
        if self.reading.skip_rows is None and (titles := dialect.count_titles(sample)):
            self.facts["title"], sample = f"everything above line {sample[titles][0]} is left out", sample[titles:]
        header = self.reading.header
        header = self.has_header = dialect.has_header(sample, self.known_names, self.name) if header is None else header
        self.facts["header"] = f"line {sample[0][0]}" if header else "none: columns are named 1, 2, 3 and so on"
        body = [row for row in start if row[0] >= sample[0][0] + header]
        names = sample.pop(0)[1] if header else [""] * len(sample[0][1])
        while header and not names[-1].strip() and all(len(cells) < len(names) for _, cells in sample):
            names.pop()
        return self._body(chain(body, rows), names, padded=True)

    def _names(self, cells: list[str]) -> list[str]:
        self._check("columns", len(cells))
        names = [" ".join(cell.split()) or str(place) for place, cell in enumerate(cells, start=1)]
        if repeated := pd.Index(names)[pd.Index(names).duplicated()].tolist():
            raise UserError(f"{self.name} has two columns named {repeated[0]!r}. Rename one, or set `header` to false.")
        return names

    def _body(self, rows: Iterator[Row], header: list[str], padded: bool) -> Iterator[pd.DataFrame]:
        names = self._names(header)
        rows = (row for row in rows if dialect.is_filled(row[1]) or (self.every_row and len(row[1]) >= len(names)))
        while batch := list(islice(rows, max(1, CELLS_AT_ONCE // max(1, len(names))))):
            for line, cells in batch:
                if len(cells) < len(names) or any(map(str.strip, cells[len(names) :])):
                    raise UserError(
                        f"{self.name} is ragged: line {line} has {len(cells)} cells, and the table has {len(names)} "
                        "columns. Mend or remove that line, or set `delimiter` or `skip_rows`."
                    )
                if padded and cells == header:
                    raise UserError(f"{self.name} repeats its header on line {line}. Remove that line.")
            columns = dict(zip(names, zip(*(cells for _, cells in batch), strict=False), strict=False))
            yield pd.DataFrame(columns, index=[line for line, _ in batch], dtype="str")


def _unambiguous(cell: Any) -> str:
    """A workbook's number as text in which the point cannot be taken for a thousands separator."""
    text = spell(cell)
    return text + "0" if isinstance(cell, float) and re.fullmatch(r"-?[1-9]\d{0,2}\.\d{3}", text) else text
