"""An entry that names a function: a name, or a mapping with `name`, `label` and options."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from evoensemble.utils.checking import Checker, at
from evoensemble.utils.errors import UserError, suggest
from evoensemble.utils.plugins import find


@dataclass(frozen=True)
class Named:
    label: str
    path: str
    options: dict[str, Any] = field(default_factory=dict)


def open_entry(
    check: Checker, raw: Any, where: str, label: str | None = None
) -> tuple[str, str, dict[str, Any]] | None:
    """An entry's name, label and other keys."""
    entry = dict(raw) if isinstance(raw, Mapping) else {"name": raw}
    name = entry.pop("name", label)
    if not isinstance(name, str):
        check.add(where, f"{raw!r} should be a name, or a mapping with `name` and options.")
        return None
    label = check.name(entry.pop("label", re.split(r"[:.]", name)[-1]), at(where, "label"))
    if isinstance(entry.get("params"), Mapping):
        entry |= entry.pop("params")
    return name, label, entry


def path_of(check: Checker, name: str, table: Mapping[str, str], where: str) -> str | None:
    if name in table:
        return table[name]
    if ":" not in name and "." not in name:
        check.add(where, f"{name!r} is unknown. {suggest(name, table)}")
        return None
    with check.catching(where):
        if not callable(find(name)):
            raise UserError(f"{name} is not a function or a class. Name one that is.")
        return name
    return None


def function_entry(
    check: Checker, raw: Any, table: Mapping[str, str], where: str, plain: Mapping[str, str] = {}
) -> Named | None:
    """One of ours, or a user's `module:function`. Those in `plain` are not functions, and have no options."""
    if not (opened := open_entry(check, raw, where)) or not (
        path := path_of(check, opened[0], {**table, **plain}, where)
    ):
        return None
    name, label, options = opened
    if name in plain:
        return Named(label, path, check.values(options, {}, where))
    return Named(label, path, check.options(find(path), options, where, ours=name in table))
