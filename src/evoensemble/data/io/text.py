"""A text file's lines, gzipped or not, without holding it in memory."""

import gzip
import io
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import IO, cast

import numpy as np
from charset_normalizer import from_bytes

from evoensemble.data.io import limits
from evoensemble.utils.errors import UserError

GZIP = b"\x1f\x8b"
BLOCK = 1 << 18
SAMPLE_BYTES = 1 << 25
"""The most that is held in memory to tell the encoding from."""
ENCODINGS = {"utf_32": "utf-32", "utf_16": "utf-16", "utf_8": "utf-8", "cp1252": "windows-1252"}


class TextFile:
    """With `any_length`, there is no limit on its bytes."""

    def __init__(self, path: Path, name: str, encoding: str | None, any_length: bool) -> None:
        self.path = path
        self.name = name
        if not any_length:
            with self._open() as file:
                file.seek(limits.LIMITS["bytes"])  # only unpacking tells the size of a gzipped file
                if file.read(1):
                    limits.check("bytes", file.tell(), name)
        self.encoding = encoding or self._detect_encoding()

    def lines(self) -> Iterator[str]:
        try:
            with io.TextIOWrapper(self._open(), self.encoding) as text:
                while line := text.readline(limits.LONGEST_LINE):
                    if len(line) == limits.LONGEST_LINE:
                        raise UserError(
                            f"{self.name} has a line of over {len(line):,} characters, the limit. Is it a table?"
                        )
                    yield line.strip("\ufeff\x1a")
        except (UnicodeError, LookupError):
            raise UserError(
                f"{self.name} cannot be read as {self.encoding}. Set `encoding`, or save it as UTF-8."
            ) from None

    def check_rows(self, first_line: int) -> None:
        """Refuse too many rows without splitting them into cells: count the filled lines that start outside quotes."""
        with io.TextIOWrapper(self._open(), self.encoding, errors="replace") as text:
            list(islice(text, first_line - 1))
            rows = quotes_before = 0
            while block := text.read(BLOCK) + text.readline(limits.LONGEST_LINE):
                codes = np.frombuffer(f"\n{block}\n".encode().translate(None, b" \t,;|\x1a"), np.uint8)
                starts, quotes = np.flatnonzero(codes[:-1] == ord("\n")) + 1, np.flatnonzero(codes == ord('"'))
                is_filled = (codes[starts] != ord("\n")) & (codes[starts] != ord("%"))  # ARFF's comments are no rows
                rows += int(((quotes_before + quotes.searchsorted(starts[is_filled])) % 2 == 0).sum())
                quotes_before += len(quotes)
                limits.check("rows", rows, self.name)

    def _open(self) -> IO[bytes]:
        with self.path.open("rb") as file:
            is_zipped = file.read(len(GZIP)) == GZIP
        return cast(IO[bytes], gzip.open(self.path)) if is_zipped else self.path.open("rb")

    def _sample(self) -> bytearray:
        """The blocks that are not plain ASCII, from anywhere in the file. The others tell no encoding from another."""
        sample = bytearray()
        with self._open() as file:
            while len(sample) < SAMPLE_BYTES and (block := bytearray(file.read(BLOCK))):
                # So as not to end in the middle of a character. Four bytes keep UTF-16 and UTF-32 aligned.
                while not block[-2:].isascii() and len(block) < limits.LONGEST_LINE and (more := file.read(4)):
                    block += more
                if b"\0" in block or not block.isascii():
                    sample += block
        return sample

    def _detect_encoding(self) -> str:
        sample = self._sample()
        # A chunk of one byte turns the statistics off, which misjudge tables: the first encoding that fits wins.
        match = from_bytes(
            sample, steps=1, chunk_size=1, threshold=100, cp_isolation=list(ENCODINGS), preemptive_behaviour=False
        ).best()
        if b"\0" in sample and not (match and match.encoding in ("utf_16", "utf_32")):
            raise UserError(f"{self.name} is not text, or is UTF-16 with no mark. Save it as CSV, or set `encoding`.")
        if match is None:
            raise UserError(f"{self.name} is neither UTF-8 nor Windows-1252. Set `encoding`, or save it as UTF-8.")
        return ENCODINGS[match.encoding]
