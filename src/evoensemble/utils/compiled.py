"""The `@kernel` decorator: Numba, with a disk cache that many jobs can share.

Numba's own cache misses an edit to a kernel called from another file, and its index can point at the wrong code
when two processes write at once. Here each compiled function is one file, written atomically and named after all
that it was made from: its bytecode, the kernels and constants that it names, its argument types, the CPU and the
versions. A cache that cannot be read or written only costs a compilation.
"""

import hashlib
import os
import pickle
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property, partial
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any, TypeVar, cast, overload

import numba
import numpy as np
from numba.core import caching, compiler, runtime, serialize

from evoensemble.utils.files import atomic

Function = TypeVar("Function", bound=Callable[..., Any])

# Enough to vectorise sums, while infinities and NaNs keep their meaning.
FAST_MATH = {"contract", "reassoc", "arcp", "nsz"}
LIBRARIES = ("numpy", "numba", "llvmlite", "math")
"""Their versions stand for their code."""

_KERNELS: list[Any] = []


def cache_folder() -> Path:
    """Never inside the package, which may be read-only."""
    user_cache = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache")
    return Path(os.environ.get("NUMBA_CACHE_DIR") or user_cache).expanduser() / "evoensemble"


def _definition(value: Any, names: tuple[str, ...] = ()) -> Any:
    """All that Numba compiles in from `value`, as plain values. `names` are those that the code beside it uses."""
    if hasattr(value, "py_func"):  # a kernel
        options = {name: _definition(option) for name, option in sorted(value.targetoptions.items())}
        return _definition(value.py_func), options
    if hasattr(value, "_defn"):  # an intrinsic
        return _definition(value._defn)
    if isinstance(value, FunctionType) and not value.__module__.startswith(LIBRARIES):
        names = _names_in(value.__code__)
        used = [value.__globals__[name] for name in names if name in value.__globals__]
        used += [cell.cell_contents for cell in value.__closure__ or ()]
        return _definition(value.__code__), value.__defaults__, [_definition(item, names) for item in used]
    if isinstance(value, CodeType):
        constants = [_definition(constant) for constant in value.co_consts]
        return value.co_code, value.co_names, value.co_varnames, constants
    if isinstance(value, ModuleType):
        members = {} if value.__name__.startswith(LIBRARIES) else vars(value)
        found = [members[name] for name in names if name in members]
        return value.__name__, [_definition(item) for item in found]
    if isinstance(value, np.ndarray):
        return value.dtype, value.shape, value.tobytes()
    if isinstance(value, set | frozenset):
        return sorted(map(repr, value))
    if callable(value):
        return getattr(value, "__name__", None), getattr(value, "_fields", None)
    return value


def _names_in(code: CodeType) -> tuple[str, ...]:
    inner = (_names_in(constant) for constant in code.co_consts if isinstance(constant, CodeType))
    return sum(inner, code.co_names)


def _argument_types(signature: Any) -> list[Any]:
    """With the class and fields of each named tuple, which its type does not show."""
    classes = [getattr(argument, "instance_class", None) for argument in signature]
    return [*signature, *((named, getattr(named, "_fields", None)) for named in classes if named)]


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
    try:
        parts = pickle.loads(payload)
    except (AttributeError, ImportError):  # it names a class that has since moved
        return None
    return compiler.CompileResult._rebuild(context, *parts)


class _KernelCache(caching.NullCache):
    def __init__(self, function: Callable[..., Any]) -> None:
        self._name = f"{function.__module__}.{function.__qualname__}"
        self._function = function

    @cached_property
    def _source(self) -> str:
        """Made on first use, when all that the kernel names has been defined."""
        return _short_digest(_definition(self._function))

    def _stem(self, context: Any) -> str:
        origin = (self._source, context.codegen().magic_tuple(), numba.__version__, np.__version__)
        return f"{self._name}-{_short_digest((origin, sys.version_info, numba.config.BOUNDSCHECK))}"

    def _path(self, signature: Any, context: Any) -> Path:
        return cache_folder() / f"{self._stem(context)}-{_short_digest(_argument_types(signature))}.kernel"

    def load_overload(self, signature: Any, context: Any) -> Any:
        return _read(self._path(signature, context), context)

    def stored(self, context: Any) -> list[Any]:
        """For every signature that has been compiled."""
        found = {path: _read(path, context) for path in cache_folder().glob(f"{self._stem(context)}-*")}
        # A file is out of date if a named tuple among its arguments has changed since.
        return [
            result for path, result in found.items() if result and path == self._path(result.signature.args, context)
        ]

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
        compiled._cache = _KernelCache(compiled)
        _KERNELS.append(compiled)
    return cast(Function, compiled)


def load_cached_kernels() -> None:
    """Load those of the modules that are imported, ahead of their first use, and compile none."""
    for compiled in _KERNELS:
        if not compiled.overloads and not compiled.__name__.startswith("_"):
            for result in compiled._cache.stored(compiled.targetctx):
                compiled.targetctx.insert_user_function(result.entry_point, result.fndesc, [result.library])
                compiled.add_overload(result)
