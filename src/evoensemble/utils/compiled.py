"""The `@kernel` decorator: Numba, with a disk cache that many jobs can share.

Numba's own cache misses an edit to a kernel called from another file, and its index can point at the wrong code
when two processes write at once. Here each compiled function is one file, written atomically and named after all
that it was made from: its bytecode, the kernels and constants that it names, its argument types, the CPU and the
versions. A cache that cannot be read or written only costs a compilation.
"""

import gc
import hashlib
import logging
import os
import pickle
import stat
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import suppress
from enum import Enum, EnumType
from functools import cache, cached_property, partial
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any, TypeVar, cast, overload

import numba
import numpy as np
from numba.core import caching, compiler, event, runtime, serialize

from evoensemble.utils.costs import CLOCK
from evoensemble.utils.files import atomic

Function = TypeVar("Function", bound=Callable[..., Any])

FAST_MATH = {"contract", "reassoc", "arcp", "nsz"}
"""Enough to vectorise sums, while infinities and NaNs keep their meaning."""
LIBRARIES = ("numpy", "numba", "llvmlite", "math")
"""Their versions stand for their code."""
CONSTANT_TYPES = (type(None), int, float, complex, str, bytes, slice, range, np.generic, np.dtype, numba.types.Type)
"""The `repr` of such a value is complete, and the same in every process."""
KEY_LENGTH = 20
CHECKSUM_BYTES = hashlib.sha256().digest_size

LOGGER = logging.getLogger(__name__)
"""It tells the user of a wait for the compiler: on standard error, unless logging is set up otherwise."""

_KERNELS: list[Any] = []


@overload
def kernel(function: Function, /) -> Function: ...
@overload
def kernel(**options: Any) -> Callable[[Function], Function]: ...
def kernel(function: Function | None = None, /, **options: Any) -> Any:
    """Compile a function on first use, or load it from the cache.

    A kernel releases the GIL, so Python threads run it in parallel.

    Parameters
    ----------
    function : callable, optional
        Left out when the decorator is given options, as in `@kernel(inline="always")`.
    **options
        For `numba.njit`.
    """
    if function is None:
        return partial(kernel, **options)
    defaults = {"nogil": True, "fastmath": FAST_MATH, "error_model": "numpy", "no_cfunc_wrapper": True}
    dispatcher = numba.njit(**defaults | options)(function)
    if not numba.config.DISABLE_JIT:
        dispatcher._cache = _KernelCache(dispatcher)
        _KERNELS.append(dispatcher)
    return cast(Function, dispatcher)


def load_cached_kernels() -> None:
    """Load the public kernels of the modules that are imported, ahead of their first use, and compile none."""
    for dispatcher in _KERNELS:
        if dispatcher.overloads or dispatcher.__name__.startswith("_"):
            continue
        context = dispatcher.targetctx
        for result in dispatcher._cache.load_all(context):
            context.insert_user_function(result.entry_point, result.fndesc, [result.library])
            dispatcher.add_overload(result)


def cache_folder() -> Path:
    """Where compiled kernels are kept: never inside the package, which may be read-only."""
    parent = os.environ.get("NUMBA_CACHE_DIR") or os.environ.get("XDG_CACHE_HOME") or "~/.cache"
    try:
        return Path(parent).expanduser() / "evoensemble"
    except RuntimeError:  # there is no home folder, as in many containers
        return _private_temporary_folder()


@cache
def _private_temporary_folder() -> Path:
    """Kernels are code, so they are never read from a folder in which another user could have put them."""
    with suppress(OSError):
        folder = Path(tempfile.gettempdir(), f"evoensemble-kernels-{os.getuid()}")
        folder.mkdir(mode=stat.S_IRWXU, exist_ok=True)
        status = folder.lstat()
        others_can_write = status.st_mode & (stat.S_IWGRP | stat.S_IWOTH)
        if stat.S_ISDIR(status.st_mode) and status.st_uid == os.getuid() and not others_can_write:
            return folder
    return Path(os.devnull)  # nothing can be read or written below it, so each process compiles for itself


class _KernelCache(caching.NullCache):
    """Takes the place of one kernel's cache. Numba calls `load_overload` and `save_overload`."""

    def __init__(self, dispatcher: Any) -> None:
        self._name = f"{dispatcher.__module__}.{dispatcher.__qualname__}"
        self._dispatcher = dispatcher

    def load_overload(self, signature: Any, context: Any) -> Any:
        result = _read(self._path(signature, context), context)
        if result is None and not any(self._paths(context)):  # one more signature of a kernel is only a short wait
            _announce_compiling()
        return result

    def save_overload(self, signature: Any, result: Any) -> None:
        if result.library.has_dynamic_globals:  # it holds an address that is only valid in this process
            return
        payload = serialize.dumps(result._reduce())
        with suppress(OSError), atomic(self._path(signature, result.target_context)) as file:
            file.write_bytes(hashlib.sha256(payload).digest() + payload)

    def load_all(self, context: Any) -> list[Any]:
        """The kernel for every signature that has been compiled."""
        results = []
        for path in self._paths(context):
            result = _read(path, context)
            # A file is out of date if a named tuple among its arguments has changed since.
            if result and path == self._path(result.signature.args, context):
                results.append(result)
        return results

    @cached_property
    def _code_key(self) -> str:
        """Made on first use, when all that the kernel names has been defined."""
        return _key(_describe(self._dispatcher))

    def _stem(self, context: Any) -> str:
        processor = context.codegen().magic_tuple()
        versions = (numba.__version__, np.__version__, sys.version_info)
        return f"{self._name}-{_key((self._code_key, processor, versions, numba.config.BOUNDSCHECK))}"

    def _paths(self, context: Any) -> Iterator[Path]:
        return cache_folder().glob(f"{self._stem(context)}-*")

    def _path(self, signature: Any, context: Any) -> Path:
        argument_types = [_describe_type(argument) for argument in signature]
        return cache_folder() / f"{self._stem(context)}-{_key(argument_types)}.kernel"


@cache
def _announce_compiling() -> None:
    """Once in a process."""
    LOGGER.warning("evoensemble is compiling its kernels for this machine. They are kept, so later runs start sooner.")


def _read(path: Path, context: Any) -> Any:
    """The compiled kernel in a file, or None if that is absent or damaged."""
    try:
        stored = path.read_bytes()
    except OSError:
        return None
    payload = stored[CHECKSUM_BYTES:]
    if hashlib.sha256(payload).digest() != stored[:CHECKSUM_BYTES]:
        return None
    runtime.rtsys.initialize(context)  # all that loading needs; Numba's own cache imports the whole compiler
    try:
        parts = pickle.loads(payload)
    except (AttributeError, ImportError):  # it names a class that has since moved
        return None
    return compiler.CompileResult._rebuild(context, *parts)


def _key(description: object) -> str:
    return hashlib.sha256(repr(description).encode()).hexdigest()[:KEY_LENGTH]


def _describe(value: Any, names: tuple[str, ...] = (), enclosing: tuple[int, ...] = ()) -> Any:
    """All that Numba compiles in from `value`, as plain values whose `repr` holds no address and omits nothing.

    `names` are those that the code which refers to `value` uses: only these attributes of a module matter.
    `enclosing` holds the ids of the values that led here, so that a recursive kernel has a finite description.
    """
    if isinstance(value, Enum):
        return value.name, _describe(value.value)
    if isinstance(value, CONSTANT_TYPES):
        return value
    if id(value) in enclosing:
        return "recursion", enclosing.index(id(value))
    describe = partial(_describe, names=names, enclosing=(*enclosing, id(value)))

    if isinstance(value, ModuleType):
        attributes = {} if _is_library(value.__name__) else vars(value)
        return value.__name__, [describe(attributes[name]) for name in names if name in attributes]
    if isinstance(value, np.ndarray):
        return value.dtype, value.shape, value.tobytes()
    if isinstance(value, tuple | list):
        return getattr(value, "_fields", None), [describe(item) for item in value]
    if isinstance(value, set | frozenset):
        return sorted(repr(describe(item)) for item in value)
    if isinstance(value, dict):
        return sorted(repr(describe(item)) for item in value.items())
    if isinstance(value, CodeType):
        return value.co_code, value.co_exceptiontable, value.co_names, value.co_varnames, describe(value.co_consts)
    if isinstance(value, EnumType):
        return value.__name__, describe(dict(value.__members__))
    if hasattr(value, "py_func"):  # a kernel
        return describe([value.py_func, value.targetoptions, value.locals])
    if hasattr(value, "_defn"):  # an intrinsic
        return describe(value._defn)
    if isinstance(value, FunctionType) and not _is_library(value.__module__):
        used_names = _names_in(value.__code__)
        used_globals = [value.__globals__[name] for name in used_names if name in value.__globals__]
        closure = [cell.cell_contents for cell in value.__closure__ or ()]
        parts = [value.__code__, value.__defaults__, value.__kwdefaults__, used_globals, closure]
        return describe(parts, names=used_names)
    if hasattr(value, "_field_defaults"):  # the class of a named tuple
        return value.__module__, value.__name__, value._fields, describe(value._field_defaults)
    # A library's function or class, or a global that merely shares its name with an attribute, such as a logger.
    return getattr(value, "__name__", type(value).__name__)


def _describe_type(numba_type: Any) -> Any:
    """With the class and fields of each named tuple in it, which its `repr` does not show."""
    if isinstance(numba_type, numba.types.BaseTuple):
        named_tuple = getattr(numba_type, "instance_class", None)
        return _describe(named_tuple), [_describe_type(item) for item in numba_type.types]
    if isinstance(numba_type, numba.types.Dispatcher):  # a kernel that is passed as an argument
        return _describe(numba_type.dispatcher)
    return numba_type


def _names_in(code: CodeType) -> tuple[str, ...]:
    """The globals and attributes that the code names, with those of its inner functions."""
    names = code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            names += _names_in(constant)
    return names


def _is_library(module: str) -> bool:
    return module.partition(".")[0] in LIBRARIES


class _PauseClock(event.Listener):
    """Numba holds its compiler's lock while it compiles or loads a kernel, which is no part of a method's work."""

    def on_start(self, _: Any) -> None:
        CLOCK.pause()

    def on_end(self, _: Any) -> None:
        CLOCK.resume()


class _PauseCollector(event.Listener):
    """Compiling makes so many objects that Python's searches for garbage among them would take a tenth of its time."""

    def __init__(self) -> None:
        self._was_enabled: list[bool] = []  # compilations nest, and only one thread compiles at a time

    def on_start(self, _: Any) -> None:
        self._was_enabled.append(gc.isenabled())
        gc.disable()

    def on_end(self, _: Any) -> None:
        if self._was_enabled.pop():
            gc.enable()


event.register("numba:compiler_lock", _PauseClock())
event.register("numba:compile", _PauseCollector())
