"""The `@kernel` decorator: Numba, with a disk cache that many jobs can share.

Numba's own cache misses an edit to a kernel called from another file, and its index can point at the wrong code
when two processes write at once. Here each compiled function is one file, written atomically and named after all
that it was made from: the source of its module and of what that imports, its argument types, the CPU and the
versions. A cache that cannot be read or written only costs a compilation.
"""

import hashlib
import os
import pickle
import re
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import Any, TypeVar, cast, overload

import numba
import numpy as np
from numba.core import caching, compiler, runtime, serialize

from evoensemble.utils.files import atomic

Function = TypeVar("Function", bound=Callable[..., Any])
PACKAGE = Path(__file__).parents[1]
IMPORT = re.compile(r"^from evoensemble\.([\w.]+) import (\([^)]*\)|.*)", re.MULTILINE)
# Enough to vectorise sums, while infinities and NaNs keep their meaning.
FAST_MATH = {"contract", "reassoc", "arcp", "nsz"}
_KERNELS: list[Any] = []


def cache_folder() -> Path:
    """Never inside the package, which may be read-only."""
    user_cache = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache")
    return Path(os.environ.get("NUMBA_CACHE_DIR") or user_cache).expanduser() / "evoensemble"


@cache
def _source_digest(file: Path) -> str:
    """Changes with `file`, and with each module of ours that it imports at top level, however indirectly."""
    source = file.read_text(encoding="utf-8")
    digest = hashlib.sha256(source.encode())
    for module, names in IMPORT.findall(source):
        base = PACKAGE.joinpath(*module.split("."))
        for imported in [base, *(base / name for name in re.findall(r"\w+", names))]:
            if imported.with_suffix(".py").is_file():
                digest.update(_source_digest(imported.with_suffix(".py")).encode())
    return digest.hexdigest()


def _short_digest(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:20]


def _read(path: Path, context: Any) -> Any:
    try:
        stored = path.read_bytes()
    except OSError:
        return None
    checksum, payload = stored[:32], stored[32:]
    if hashlib.sha256(payload).digest() != checksum:
        return None
    runtime.rtsys.initialize(context)  # all that loading needs; Numba's own cache imports the whole compiler
    return compiler.CompileResult._rebuild(context, *pickle.loads(payload))


class _KernelCache(caching.NullCache):
    def __init__(self, function: Callable[..., Any]) -> None:
        self._name = f"{function.__module__}.{function.__qualname__}"
        self._source = _source_digest(Path(function.__code__.co_filename))  # now, before the file can be edited

    def _stem(self, context: Any) -> str:
        origin = (self._source, context.codegen().magic_tuple(), numba.__version__, np.__version__)
        return f"{self._name}-{_short_digest((origin, sys.version_info, numba.config.BOUNDSCHECK))}"

    def _path(self, signature: Any, context: Any) -> Path:
        return cache_folder() / f"{self._stem(context)}-{_short_digest(signature)}.kernel"

    def load_overload(self, signature: Any, context: Any) -> Any:
        return _read(self._path(signature, context), context)

    def stored(self, context: Any) -> list[Any]:
        """For every signature that has been compiled."""
        return list(filter(None, (_read(path, context) for path in cache_folder().glob(f"{self._stem(context)}-*"))))

    def save_overload(self, signature: Any, result: Any) -> None:
        if result.library.has_dynamic_globals:  # it holds an address that is only valid in this process
            return
        payload = serialize.dumps(result._reduce())
        with suppress(OSError), atomic(self._path(signature, result.target_context)) as file:
            file.write_bytes(hashlib.sha256(payload).digest() + payload)


@overload
def kernel(function: Function, /) -> Function: ...
@overload
def kernel(**options: Any) -> Callable[[Function], Function]: ...
def kernel(function: Function | None = None, /, **options: Any) -> Any:
    """Compile on first use. A kernel releases the GIL, so Python threads run it in parallel."""
    if function is None:
        return partial(kernel, **options)
    compiled = numba.njit(**{"nogil": True, "fastmath": FAST_MATH, "error_model": "numpy"} | options)(function)
    if not numba.config.DISABLE_JIT:
        compiled._cache = _KernelCache(function)
        _KERNELS.append(compiled)
    return cast(Function, compiled)


def load_cached_kernels() -> None:
    """Load those of the modules that are imported, ahead of their first use, and compile none."""
    for compiled in _KERNELS:
        if not compiled.overloads and not compiled.__name__.startswith("_"):
            for result in compiled._cache.stored(compiled.targetctx):
                compiled.targetctx.insert_user_function(result.entry_point, result.fndesc, [result.library])
                compiled.add_overload(result)
