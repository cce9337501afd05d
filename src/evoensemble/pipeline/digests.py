"""A digest of the code that a job runs, which ignores comments, docstrings and layout."""

import ast
import hashlib
import sys
from collections.abc import Iterable, Iterator
from functools import cache
from importlib.machinery import PathFinder
from pathlib import Path

from evoensemble.utils.plugins import local_folders

OURS = "evoensemble"
UNTRACKED = f"{OURS}.utils.catalogue"
SOURCE = Path(__file__).parents[2]


def module_of(path: str) -> str:
    return path.rpartition(":" if ":" in path else ".")[0]


@cache
def locate(module: str) -> Path | None:
    """A module's source file, found without running anything."""
    top, *inner = module.split(".")
    if top == OURS:
        folders = [SOURCE]
    elif loaded := getattr(sys.modules.get(top), "__file__", None):  # also finds an editable install
        folders = [Path(loaded).parents[Path(loaded).stem == "__init__"]]
    else:
        spec = PathFinder.find_spec(top, [*sys.path, *local_folders()]) if top else None
        places = [*(spec.submodule_search_locations or [spec.origin or ""])] if spec else []
        folders = [Path(place).parent for place in places]
    bases = [folder.joinpath(top, *inner) for folder in folders]
    return next(
        (file for base in bases for file in (base / "__init__.py", base.with_suffix(".py")) if file.is_file()), None
    )


def is_local(module: str) -> bool:
    """Whether it is a file in the workflow folder, and not installed."""
    tops = [Path(folder, module.partition(".")[0]) for folder in local_folders()]
    file = locate(module) if module and any(top.with_suffix(".py").is_file() or top.is_dir() for top in tops) else None
    return file is not None and "site-packages" not in file.parts


def _statements(body: list[ast.stmt]) -> Iterator[ast.stmt]:
    """All of them, at any depth. Bare strings, and what only a type checker reads, are removed on the way."""
    body[:] = [node for node in body if not _is_inert(node)]
    for node in body:
        yield node
        for holder in (node, *getattr(node, "handlers", ()), *getattr(node, "cases", ())):
            for name in ("body", "orelse", "finalbody"):
                yield from _statements(getattr(holder, name, []))


def _is_inert(node: ast.stmt) -> bool:
    if isinstance(node, ast.If):
        return getattr(node.test, "id", None) == "TYPE_CHECKING" and not node.orelse
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


@cache
def _parse(module: str, file: Path) -> tuple[str, set[str]]:
    """The digest of a file, and the modules that it may import."""
    source = file.read_bytes()
    try:
        tree = ast.parse(source)
    except SyntaxError:
        return hashlib.sha256(source).hexdigest(), set()
    package, imported = module.split(".")[: None if file.stem == "__init__" else -1], set()
    for node in _statements(tree.body):
        if isinstance(node, ast.Import):
            imported |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            parts = package[: len(package) + 1 - node.level] if node.level else []
            base = ".".join([*parts, *filter(None, [node.module])])
            imported |= {base, *(f"{base}.{alias.name}" for alias in node.names)}
    if package and package[0] != OURS:  # our own packages' `__init__` files do nothing
        imported |= {".".join(package[:length]) for length in range(1, len(package) + 1)}
    return hashlib.sha256(ast.dump(tree).encode()).hexdigest(), imported


@cache
def _file_to_follow(module: str, package: str) -> Path | None:
    is_tracked = module not in ("", UNTRACKED) and (module.partition(".")[0] in (OURS, package) or is_local(module))
    return locate(module) if is_tracked else None


@cache
def _reached(root: str) -> dict[str, str]:
    """The digests of `root` and of all that it imports from its own package, from ours, or from the workflow folder."""
    found, waiting = {}, [root]
    while waiting:
        module = waiting.pop()
        if module not in found and (file := _file_to_follow(module, root.partition(".")[0])):
            found[module], imported = _parse(module, file)
            waiting += imported
    return found


def code_digest(modules: Iterable[str]) -> str:
    digests = sorted({item for module in modules for item in _reached(module).items()})
    return hashlib.sha256(repr(digests).encode()).hexdigest()[:24]
