"""An entry of a config that names a function: a name or the function, or a mapping with `name`, `label` and options."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from evoensemble.utils.checking import Checker, at
from evoensemble.utils.plugins import Reference, find, is_built_in, name_of, reference_to


@dataclass(frozen=True)
class Named:
    """An entry that has been checked, with the defaults of its options filled in."""

    label: str
    """What results and folders call it."""
    path: Reference
    options: dict[str, Any] = field(default_factory=dict)


class OpenedEntry(NamedTuple):
    name: Any
    """Text or, in Python, a function or class."""
    label: str
    options: dict[str, Any]


def open_entry(check: Checker, raw: Any, where: str, default_name: str | None = None) -> OpenedEntry | None:
    """Split an entry into its name, label and options. After a mistake, which `check` is told of, it gives None."""
    options = dict(raw) if isinstance(raw, Mapping) else {"name": raw}
    name = options.pop("name", default_name)
    if not (isinstance(name, str) or callable(name)):
        check.add(where, f"{raw!r} should be a name, or a mapping with `name` and options.")
        return None
    last_part = re.split(r"[:.]", name_of(name))[-1]
    if not isinstance(name, str):
        last_part = last_part.strip("<>_") or "own"  # `<lambda>` and `_mine` are no mistakes of the user's
    label = check.name(options.pop("label", last_part), at(where, "label"))
    return OpenedEntry(name, label, options)


def path_of(check: Checker, name: Any, built_in: Mapping[str, str], where: str) -> Reference | None:
    """As `reference_to`, but None after a mistake."""
    with check.catching(where):
        return reference_to(name, built_in)
    return None


def function_entry(
    check: Checker, raw: Any, built_in: Mapping[str, str], where: str, without_options: Mapping[str, str] = {}
) -> Named | None:
    """One of ours, or a user's function, with its options checked. None after a mistake.

    `without_options` names classes that may stand in for a function, as team evolution does for a heuristic.
    """
    entry = open_entry(check, raw, where)
    if entry is None:
        return None
    path = path_of(check, entry.name, {**built_in, **without_options}, where)
    if path is None:
        return None
    if path in without_options.values():
        return Named(entry.label, path, check.values(entry.options, {}, where))
    return Named(entry.label, path, check.options(find(path), entry.options, where, ours=is_built_in(path)))
