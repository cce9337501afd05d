"""The container of every stored binary format: an `.npz` of arrays with a versioned JSON header, and no pickle."""

import io
import json
import zipfile
import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import numpy as np

from evoensemble.utils.errors import UserError
from evoensemble.utils.files import PathLike, atomic

HEADER = "header.json"
DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, KeyError, ValueError, TypeError, RuntimeError, OSError)


@dataclass(frozen=True)
class Format:
    """A kind of file, and the newest version of it that this release reads and writes."""

    name: str
    version: int

    def save(self, path: PathLike, content: Mapping[str, Any], *, compress: bool = True) -> None:
        """Store JSON-like `content`, which may hold NumPy arrays at any depth."""
        with atomic(path) as partial, partial.open("wb") as file:
            self._write(file, content, compress)

    def size(self, content: Mapping[str, Any]) -> int:
        """The bytes of the file that `save` would write."""
        self._write(file := io.BytesIO(), content, compress=True)
        return len(file.getvalue())

    def _write(self, file: IO[bytes], content: Mapping[str, Any], compress: bool) -> None:
        arrays: dict[str, Any] = {}

        def set_aside(value: np.ndarray | np.generic) -> Any:
            if isinstance(value, np.generic):
                return value.item()
            key = str(len(arrays))
            arrays[key] = value
            return {"$array": key}

        header = json.dumps({"format": self.name, "version": self.version, "content": content}, default=set_aside)
        arrays[HEADER] = np.frombuffer(header.encode(), np.uint8)
        (np.savez_compressed if compress else np.savez)(file, allow_pickle=False, **arrays)

    def load(self, path: PathLike) -> dict[str, Any]:
        """What `save` stored, with lists in place of tuples."""
        if not Path(path).is_file():
            raise UserError(f"{path}: there is no such {self.name} file. Check the path.")
        with Path(path).open("rb") as file:
            try:
                archive = np.lib.npyio.NpzFile(file, allow_pickle=False)
                header = json.loads(
                    archive[HEADER].tobytes(),
                    object_hook=lambda entry: archive[entry["$array"]] if entry.keys() == {"$array"} else entry,
                )
                name, version, content = header["format"], int(header["version"]), dict(header["content"])
            except DAMAGE:
                raise UserError(
                    f"{path} is damaged, or is not an evoensemble {self.name} file. Restore it, or make it again."
                ) from None
        if name != self.name:
            raise UserError(f"{path} holds the format `{name}`, and not `{self.name}`. Check the path.")
        if version > self.version:
            raise UserError(
                f"{path} has {name} format {version}, and this release reads up to {self.version}. Upgrade evoensemble."
            )
        return content
