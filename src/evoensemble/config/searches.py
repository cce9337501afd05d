"""A config's `search`, and the settings that the config may hold once that is known."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from evoensemble.search.base import search_class
from evoensemble.search.protocol import Search
from evoensemble.search.sampling import TeamSettings
from evoensemble.tasks.base import TaskKind
from evoensemble.utils.catalogue import SEARCHES
from evoensemble.utils.checking import Checker, at, hints_of
from evoensemble.utils.plugins import Reference, fault, reference_to
from evoensemble.utils.settings import all_models, defaults_of, names_of

SIZES = ("population", "generations")
"""The settings of ours to which a user's search may give defaults of its own."""


class KnownSettings(NamedTuple):
    """The settings that a config may hold."""

    hints: dict[str, Any]
    """The annotation of each setting, by name."""
    defaults: dict[str, Any]
    own: set[str]
    """The settings whose defaults a user's search gives. No preset changes them."""
    required: list[str]
    """The settings of a user's search that have no default."""


def search_reference(name: Any) -> Reference:
    """The import path of a built-in search. A user's stands for itself."""
    return SEARCHES.get(name, name) if isinstance(name, str) else name


def known_settings(search: Any, task: TaskKind) -> KnownSettings:
    """The settings of every built-in part, and of the class that `search`, the setting's value, names."""
    ours = all_models()
    hints = {name: hints_of(model)[name] for model in ours for name in names_of([model])}
    known = KnownSettings(hints, defaults_of(ours), own=set(), required=[])
    reads = search_class(search_reference(search)).reads if search else ()

    # A name that only another search reads is free. One that this trial reads keeps our meaning.
    in_use = names_of([*(model for model in reads if model in ours), *task.reads, TeamSettings])
    for model in (model for model in reads if model not in ours):
        defaults = defaults_of([model])
        for name in names_of([model]):
            default = defaults.get(name)
            if name not in in_use:
                known.hints[name] = hints_of(model).get(name, Any)
                if name not in defaults:
                    known.required.append(name)
            elif default is None:
                continue
            elif name not in SIZES and default != known.defaults[name]:
                what = f"has a setting `{name}`, which the rest of a trial reads too: it needs another name"
                raise fault(search, what)
            known.defaults[name] = default
            known.own.add(name)
    return known


def read_search(check: Checker, config: Any, where: str, task: TaskKind) -> tuple[Any, KnownSettings]:
    """Check a config's `search`. Returns the config, without a refused search's keys, and the known settings."""
    search = config.get("search") if isinstance(config, Mapping) else None
    if search is None:
        return config, known_settings(None, task)
    config = dict(config)
    if isinstance(search, Mapping) and "name" in search:  # written as an entry of `fitness` is
        config |= {key: value for key, value in search.items() if key != "name"}
        search = search["name"]
    if isinstance(search, str | None) and search in (None, "null", "None"):  # as `--config` gives it
        return config | {"search": None}, known_settings(None, task)

    with check.catching(at(where, "search")):
        reference_to(search, SEARCHES, Search)
        known = known_settings(search, task)
        for name in known.required:
            if name not in config:
                remedy = "Add it, or see `evoensemble.Search` for the arguments that a constructor is given."
                check.add(at(where, name), f"the search requires it as a setting. {remedy}")
        return config | {"search": search}, known

    # Keys that are not ours may be the refused search's, and are no further mistakes.
    known = known_settings(None, task)
    extras = ("preset", "neat_config", "fitness", "ensembling")
    return {key: value for key, value in config.items() if key != "search" and key in (*known.hints, *extras)}, known
