"""A digest of the code that a job runs. It ignores comments, docstrings, layout and the version of Python.

Imports are found by reading the source, and nothing is run. They are followed within this package, within a plug-in's
own package and within the workflow's folder, but not into libraries.
"""

import ast
import hashlib
import sys
from collections.abc import Iterable, Iterator
from functools import cache
from importlib.machinery import PathFinder
from pathlib import Path
from typing import Any, NamedTuple

from evoensemble.utils.files import DIGEST_LENGTH
from evoensemble.utils.plugins import local_folders

OUR_PACKAGE = "evoensemble"
UNTRACKED = f"{OUR_PACKAGE}.utils.catalogue"
"""It only maps names to import paths, and a job's settings hold the paths that it uses."""
SOURCE = Path(__file__).parents[2]
"""The folder that this package is in."""
IGNORED_FIELDS = {"ctx", "kind", "type_comment", "type_ignores"}
"""Of a syntax tree's nodes. These follow from the others, or change nothing that runs."""


class ParsedFile(NamedTuple):
    digest: str
    imports: set[str]
    """All that may be a module: `from a import b` gives both `a` and `a.b`."""


def code_digest(modules: Iterable[str]) -> str:
    """A digest of these modules, and of all that they import, at any depth."""
    digests = sorted({item for module in modules for item in _reached(module).items()})
    return hashlib.sha256(repr(digests).encode()).hexdigest()[:DIGEST_LENGTH]


def module_of(path: str) -> str:
    """The module in `module:name` or `module.name`."""
    separator = ":" if ":" in path else "."
    return path.rpartition(separator)[0]


@cache
def locate(module: str) -> Path | None:
    """A module's source file, found without running anything."""
    top, *inner = module.split(".")
    for folder in _folders_holding(top):
        base = folder.joinpath(top, *inner)
        for file in (base / "__init__.py", base.with_suffix(".py")):
            if file.is_file():
                return file
    return None


def is_local(module: str) -> bool:
    """Whether a module is a file in the workflow's folder, and not installed."""
    if not module:
        return False
    candidates = [Path(folder, _package_of(module)) for folder in local_folders()]
    if not any(path.with_suffix(".py").is_file() or path.is_dir() for path in candidates):
        return False
    file = locate(module)
    return file is not None and "site-packages" not in file.parts


def _package_of(module: str) -> str:
    return module.partition(".")[0]


def _folders_holding(package: str) -> list[Path]:
    """The folders that a top-level module or package is in. Only a namespace package has several."""
    if package == OUR_PACKAGE:
        return [SOURCE]
    if loaded := getattr(sys.modules.get(package), "__file__", None):  # this also finds an editable install
        file = Path(loaded)
        return [file.parent.parent if file.stem == "__init__" else file.parent]
    spec = PathFinder.find_spec(package, [*sys.path, *local_folders()]) if package else None
    if spec is None:
        return []
    places = spec.submodule_search_locations or [spec.origin or ""]
    return [Path(place).parent for place in places]


@cache
def _reached(root: str) -> dict[str, str]:
    """The digests of `root` and of all the tracked modules that it imports, by their names."""
    digests = {}
    waiting = [root]
    while waiting:
        module = waiting.pop()
        if module not in digests and (file := _file_to_follow(module, _package_of(root))):
            parsed = _parse(module, file)
            digests[module] = parsed.digest
            waiting += parsed.imports
    return digests


@cache
def _file_to_follow(module: str, root_package: str) -> Path | None:
    if module in ("", UNTRACKED):
        return None
    is_tracked = _package_of(module) in (OUR_PACKAGE, root_package) or is_local(module)
    return locate(module) if is_tracked else None


@cache
def _parse(module: str, file: Path) -> ParsedFile:
    source = file.read_bytes()
    try:
        tree = ast.parse(source)
    except SyntaxError:  # the job that imports it will report that
        return ParsedFile(hashlib.sha256(source).hexdigest(), set())

    package = module.split(".")
    if file.stem != "__init__":
        package.pop()
    imports = set()
    for statement in _prune(tree.body):
        imports |= _imported_by(statement, package)
    if package and package[0] != OUR_PACKAGE:  # a package's `__init__` runs first, but ours do nothing
        imports |= {".".join(package[:length]) for length in range(1, len(package) + 1)}
    return ParsedFile(hashlib.sha256(_spell(tree).encode()).hexdigest(), imports)


def _prune(body: list[ast.stmt]) -> Iterator[ast.stmt]:
    """Remove the statements that do nothing, at any depth, and yield the others."""
    body[:] = [statement for statement in body if not _does_nothing(statement)]
    for statement in body:
        yield statement
        for clause in (statement, *getattr(statement, "handlers", ()), *getattr(statement, "cases", ())):
            for block in ("body", "orelse", "finalbody"):
                yield from _prune(getattr(clause, block, []))


def _does_nothing(statement: ast.stmt) -> bool:
    """Whether it is a docstring, or a block that only a type checker reads."""
    if isinstance(statement, ast.If):
        return getattr(statement.test, "id", None) == "TYPE_CHECKING" and not statement.orelse
    return isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)


def _imported_by(statement: ast.stmt, package: list[str]) -> set[str]:
    if isinstance(statement, ast.Import):
        return {alias.name for alias in statement.names}
    if not isinstance(statement, ast.ImportFrom):
        return set()
    parts = package[: len(package) + 1 - statement.level] if statement.level else []
    if statement.module:
        parts.append(statement.module)
    base = ".".join(parts)
    return {base, *(f"{base}.{alias.name}" for alias in statement.names)}


def _spell(node: Any) -> str:
    """A syntax tree as text that is the same under every version of Python, which that of `ast.dump` is not.

    A new version adds fields to nodes, which are empty in code that older versions can run. So empty ones are left out.
    """
    if isinstance(node, list):
        return f"[{','.join([_spell(item) for item in node])}]"
    if not isinstance(node, ast.AST):
        return ascii(node)  # what `repr` escapes depends on the version of Unicode
    if isinstance(node, ast.JoinedStr):
        return f"f{_spell(_f_string_parts(node))}"
    fields = []
    for name in _field_names(node._fields):
        value = getattr(node, name, None)
        if value is not None and value != []:
            fields.append(f"{name}={_spell(value)}")
    return f"{type(node).__name__}({','.join(fields)})"


@cache
def _field_names(fields: tuple[str, ...]) -> list[str]:
    return sorted(set(fields) - IGNORED_FIELDS)


def _f_string_parts(node: ast.JoinedStr) -> list[Any]:
    """Single characters and placeholders, since versions differ in where they cut the text into pieces."""
    parts: list[Any] = []
    for piece in node.values:
        if isinstance(piece, ast.Constant):
            parts.extend(str(piece.value))
        else:
            parts.append(piece)
    return parts
