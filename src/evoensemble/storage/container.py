"""The container of every stored binary format: an `.npz` of arrays with a versioned JSON header, and no pickle.

The header holds the format's name, its version and the content. In the content, `{"$array": key}` stands for the
array that the archive keeps under that key.
"""

import io
import json
import zipfile
import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import numpy as np

from evoensemble.storage.migrations import upgrade
from evoensemble.storage.records import Content
from evoensemble.utils.errors import UserError
from evoensemble.utils.files import PathLike, atomic

HEADER = "header.json"
ARRAY_MARK = "$array"
DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, KeyError, ValueError, TypeError, RuntimeError, OSError)
"""What reading a broken archive may raise."""
MISFIT = (LookupError, TypeError, ValueError, AttributeError)
"""What reading content of the wrong form may raise."""


@dataclass(frozen=True)
class Format:
    """A kind of file, and the version of it that this release writes. It reads that version and all earlier ones."""

    name: str
    version: int

    def save(self, path: PathLike, content: Mapping[str, Any], *, compress: bool = True) -> None:
        """Store JSON-like `content`, which may hold NumPy arrays at any depth. The file is whole or absent."""
        with atomic(path) as partial, partial.open("wb") as file:
            self._write(file, content, compress)

    def size(self, content: Mapping[str, Any]) -> int:
        """The number of bytes that `save` would write."""
        file = io.BytesIO()
        self._write(file, content, compress=True)
        return len(file.getvalue())

    def _write(self, file: IO[bytes], content: Mapping[str, Any], compress: bool) -> None:
        arrays: dict[str, Any] = {}

        def set_aside(value: np.ndarray | np.generic) -> Any:
            if isinstance(value, np.generic):
                return value.item()
            key = str(len(arrays))
            arrays[key] = value
            return {ARRAY_MARK: key}

        header = json.dumps({"format": self.name, "version": self.version, "content": content}, default=set_aside)
        arrays[HEADER] = np.frombuffer(header.encode(), np.uint8)
        write = np.savez_compressed if compress else np.savez
        write(file, allow_pickle=False, **arrays)

    def load(self, path: PathLike) -> Content:
        """What `save` stored, upgraded to the current version, and with lists in place of tuples.

        Raises
        ------
        UserError
            If the file is missing, damaged, of another format or from a later release.
        """
        if not Path(path).is_file():
            raise UserError(f"{path}: there is no such {self.name} file. Check the path.")
        with Path(path).open("rb") as file:  # a lack of permission is no damage, so this stays outside the `try`
            try:
                name, version, content = _read(file)
            except DAMAGE:
                raise self._damaged(path) from None
        if name != self.name:
            raise UserError(f"{path} holds the format `{name}`, and not `{self.name}`. Check the path.")
        if version > self.version:
            raise UserError(
                f"{path} has {name} format {version}, and this release reads up to {self.version}. Upgrade evoensemble."
            )
        if version < self.version:
            try:
                upgrade(name, content, version)
            except MISFIT:
                raise self._damaged(path) from None
        return content

    def _damaged(self, path: PathLike) -> UserError:
        return UserError(f"{path} is damaged, or is not an evoensemble {self.name} file. Restore it, or make it again.")


def _read(file: IO[bytes]) -> tuple[str, int, Content]:
    """The format's name, its version and the content."""
    archive = np.lib.npyio.NpzFile(file, allow_pickle=False)

    def put_back(entry: Content) -> Any:
        return archive[entry[ARRAY_MARK]] if entry.keys() == {ARRAY_MARK} else entry

    header = json.loads(archive[HEADER].tobytes(), object_hook=put_back)
    return header["format"], int(header["version"]), dict(header["content"])
