"""Files that are either whole or absent."""

import hashlib
import json
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

PathLike = str | os.PathLike[str]
DIGEST_LENGTH = 24
"""In hexadecimal digits. The rule `settings` matches file names of this length."""

_unfinished: set[Path] = set()


@contextmanager
def atomic(path: PathLike) -> Iterator[Path]:
    """Yield a temporary path with the same suffix, which takes `path`'s place only if the block finishes."""
    target = Path(path)
    target.parent.mkdir(parents=True, exist_ok=True)
    partial = target.with_name(f".partial-{os.urandom(6).hex()}{target.suffix}")
    _unfinished.add(partial)
    try:
        yield partial
        with partial.open("rb+") as written:
            os.fsync(written.fileno())  # a network file system may report a full disk only now
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)
        _unfinished.remove(partial)


def remove_unfinished() -> None:
    """Delete the temporary files of a process that is about to end in the middle of an `atomic` block."""
    for partial in list(_unfinished):
        partial.unlink(missing_ok=True)


@contextmanager
def atomic_folder(path: Path) -> Iterator[Path]:
    """Yield an empty folder, which replaces `path` and all that is in it only if the block finishes."""
    partial = path.with_name(f".partial-{path.name}")
    shutil.rmtree(partial, ignore_errors=True)
    partial.mkdir(parents=True)
    try:
        yield partial
        shutil.rmtree(path, ignore_errors=True)
        partial.rename(path)
    finally:
        shutil.rmtree(partial, ignore_errors=True)


def write_text(path: PathLike, text: str) -> None:
    """Write UTF-8, atomically."""
    with atomic(path) as partial:
        partial.write_text(text, encoding="utf-8")


def write_json(path: PathLike, content: Any) -> None:
    """Write JSON, atomically. NumPy arrays and scalars become plain lists and numbers."""
    write_text(path, json.dumps(content, ensure_ascii=False, default=lambda value: value.tolist()) + "\n")


def read_json(path: PathLike) -> Any:
    """The content of a JSON file in UTF-8."""
    return json.loads(Path(path).read_text(encoding="utf-8"))


def checksum(path: PathLike) -> str | None:
    """The SHA-256 of a file, or None if there is none."""
    if not Path(path).is_file():
        return None
    with Path(path).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def digest(content: Any) -> str:
    """A short hash of JSON-like `content`, in whatever order its keys are."""
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:DIGEST_LENGTH]
