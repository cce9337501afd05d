"""Reading a text file in lines or in blocks of lines, gzipped or not, without holding it in memory."""

import gzip
import io
import math
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import IO, Self, cast

import numpy as np
from charset_normalizer import from_bytes

from evoensemble.data import limits
from evoensemble.utils.errors import UserError

GZIP_SIGNATURE = b"\x1f\x8b"
BLOCK = 256 * 1024
"""How many bytes or characters are read at a time."""
SAMPLE_BYTES = 32 * 1024 * 1024
"""The most that is held in memory to tell the encoding from."""
ENCODINGS = {"utf_32": "utf-32", "utf_16": "utf-16", "utf_8": "utf-8", "cp1252": "windows-1252"}
"""From charset-normalizer's names to the usual ones."""
FILE_MARKS = "\ufeff\x1a"
"""The byte-order mark, and DOS's end-of-file character."""
BLANK_BYTES = b" \t,;|\x1a"
"""A line that holds nothing else is not a row."""


class LineReader:
    """An iterator over the lines of an open file, which can also give many at once.

    Attributes
    ----------
    line_number : int
        That of the next line, from 1.
    """

    def __init__(self, text: IO[str], name: str) -> None:
        self._text = text
        self._name = name
        self.line_number = 1

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> str:
        line = self._text.readline(limits.LONGEST_LINE)
        if not line:
            raise StopIteration
        self.line_number += 1
        return self._checked(line)

    def block(self, characters: int) -> bytes:
        """Whole lines of about so many characters in all, as UTF-8. It is empty at the end of the file."""
        block = (self._text.read(characters) + self._text.readline(limits.LONGEST_LINE)).encode()
        self.line_number += _count_bytes(block, "\n")
        return block

    def lines_of(self, block: bytes) -> list[str]:
        """The lines of a `block`, as iterating would have given them."""
        return [self._checked(line.decode()) for line in block.splitlines(keepends=True)]

    def _checked(self, line: str) -> str:
        if len(line) >= limits.LONGEST_LINE:
            raise UserError(
                f"{self._name} has a line of over {limits.LONGEST_LINE:,} characters, the limit. Is it a table?"
            )
        return line.strip(FILE_MARKS)


class TextFile:
    """A text file whose encoding is known.

    Parameters
    ----------
    path : Path
    name : str
        What messages call the file.
    encoding : str or None
        With None, it is detected.
    any_length : bool
        Whether to lift the limit on the file's size.
    """

    def __init__(self, path: Path, name: str, encoding: str | None, any_length: bool) -> None:
        self.path = path
        self.name = name
        self._size = math.inf if any_length else self._checked_size()
        self.encoding = encoding or self._detect_encoding()

    @contextmanager
    def lines(self, skipped: int = 0) -> Iterator[LineReader]:
        """Open the file below its first `skipped` lines. Each line ends in a line feed, whatever the file has."""
        try:
            with io.TextIOWrapper(self._open(), self.encoding) as text:
                reader = LineReader(text, self.name)
                for _ in islice(reader, skipped):
                    pass
                yield reader
        except (UnicodeError, LookupError):
            raise UserError(
                f"{self.name} cannot be read as {self.encoding}. Set `encoding`, or save it as UTF-8."
            ) from None

    def check_rows(self, first_line: int, width: int) -> None:
        """Refuse too many rows of `width` cells from `first_line` on, without the cost of splitting them."""
        most_rows = limits.LIMITS["rows"]
        if self._size <= most_rows * width or self._most_lines() <= most_rows:  # each cell takes at least a byte
            return
        with io.TextIOWrapper(self._open(), self.encoding, errors="replace") as text:
            list(islice(text, first_line - 1))  # skip the lines above the first row
            row_count = 0
            quote_count = 0
            while block := text.read(BLOCK) + text.readline(limits.LONGEST_LINE):
                new_rows, new_quotes = _count_rows_and_quotes(block, quotes_before=quote_count)
                row_count += new_rows
                quote_count += new_quotes
                limits.check("rows", row_count, self.name)

    def _most_lines(self) -> int:
        """An upper bound, which is far quicker to find than the number of rows."""
        count = 1
        with self._open() as file:
            while block := file.read(BLOCK):
                count += _count_bytes(block, "\n") + _count_bytes(block, "\r")
        return count

    def _open(self) -> IO[bytes]:
        with self.path.open("rb") as file:
            is_zipped = file.read(len(GZIP_SIGNATURE)) == GZIP_SIGNATURE
        return cast(IO[bytes], gzip.open(self.path)) if is_zipped else self.path.open("rb")

    def _checked_size(self) -> int:
        """In bytes, when unpacked."""
        with self._open() as file:
            file.seek(limits.LIMITS["bytes"])  # only unpacking tells the size of a gzipped file
            if file.read(1):
                limits.check("bytes", file.tell(), self.name)
            return file.seek(0, io.SEEK_END)

    def _sample(self) -> bytearray:
        """The blocks that are not plain ASCII, from anywhere in the file. The others tell no encoding from another."""
        sample = bytearray()
        with self._open() as file:
            for block in _blocks(file):
                if b"\0" in block or not block.isascii():
                    sample += block
                if len(sample) >= SAMPLE_BYTES:
                    break
        return sample

    def _detect_encoding(self) -> str:
        sample = self._sample()
        # A chunk of one byte turns the statistics off, which misjudge tables: the first encoding that fits wins.
        match = from_bytes(
            sample, steps=1, chunk_size=1, threshold=100, cp_isolation=list(ENCODINGS), preemptive_behaviour=False
        ).best()
        may_hold_zeros = match is not None and match.encoding in ("utf_16", "utf_32")
        if b"\0" in sample and not may_hold_zeros:
            raise UserError(f"{self.name} is not text, or is UTF-16 with no mark. Save it as CSV, or set `encoding`.")
        if match is None:
            raise UserError(f"{self.name} is neither UTF-8 nor Windows-1252. Set `encoding`, or save it as UTF-8.")
        return ENCODINGS[match.encoding]


def _blocks(file: IO[bytes]) -> Iterator[bytearray]:
    """The file in blocks, none of which ends in the middle of a character."""
    while block := bytearray(file.read(BLOCK)):
        while not block[-2:].isascii() and len(block) < limits.LONGEST_LINE:
            more = file.read(4)  # four bytes keep UTF-16 and UTF-32 aligned
            if not more:
                break
            block += more
        yield block


def _count_bytes(block: bytes, character: str) -> int:
    """Several times as fast as `bytes.count`."""
    return int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord(character)))


def _count_rows_and_quotes(block: str, quotes_before: int) -> tuple[int, int]:
    """In a block of whole lines. A line starts a row if it is filled, and an even number of quotes precede it."""
    codes = np.frombuffer(f"\n{block}\n".encode().translate(None, BLANK_BYTES), np.uint8)
    line_starts = np.flatnonzero(codes[:-1] == ord("\n")) + 1
    quotes = np.flatnonzero(codes == ord('"'))
    first_codes = codes[line_starts]
    is_filled = (first_codes != ord("\n")) & (first_codes != ord("%"))  # % starts a comment in ARFF
    preceding_quotes = quotes_before + quotes.searchsorted(line_starts[is_filled])
    return int((preceding_quotes % 2 == 0).sum()), len(quotes)
