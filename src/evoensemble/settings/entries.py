"""The entries of `fitness`, `ensembling`, `agents` and `baselines`: a name, or a mapping with a name and options."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any

from annotated_types import Ge, Gt, Le

from evoensemble.core.checking import INVALID, Checker, at, hints_of
from evoensemble.core.errors import UserError, suggest
from evoensemble.core.plugins import find
from evoensemble.ensembling import catalogue
from evoensemble.ensembling.combining import Algorithm
from evoensemble.ensembling.voting import Ballots
from evoensemble.members.agents.catalogue import AGENT_SETS, BASELINES, RANDOM_POLICY

DEFAULT_MEMBERS = 25


@dataclass(frozen=True)
class Named:
    label: str
    path: str
    options: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class Sizing:
    """What any entry of `ensembling` takes, besides `name`, `label` and its own options."""

    size: Annotated[int, Ge(1)] | Annotated[float, Gt(0), Le(1)] | None = None
    """Fix the size: a count, or a fraction of the pool. By default the best on the selection rows."""
    votes: Ballots = "auto"
    """Vote with `hard` labels or with `probabilities`. `auto` is networks' outputs, and agents' labels."""
    refit: bool = True
    """Whether chosen layered networks train on, on the training and validation rows together."""


def _opened(check: Checker, raw: Any, where: str, label: str | None = None) -> tuple[str, str, dict[str, Any]] | None:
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


def _path(check: Checker, name: str, table: Mapping[str, str], where: str) -> str | None:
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
    if not (opened := _opened(check, raw, where)) or not (path := _path(check, opened[0], {**table, **plain}, where)):
        return None
    name, label, options = opened
    if name in plain:
        return Named(label, path, check.values(options, {}, where))
    return Named(label, path, check.options(find(path), options, where, ours=name in table))


def algorithm_entries(check: Checker, raw: Any, where: str, is_control: bool = False) -> list[Algorithm]:
    """Several, where `dbrr` has a list of `thresholds`."""
    if not (opened := _opened(check, raw, where)):
        return []
    name, label, options = opened
    if name == "dbrr" and "thresholds" in options:
        thresholds = check.value(options.pop("thresholds"), list[float], at(where, "thresholds"))
        each = (
            [options | {"name": name, "label": f"{label}_{own:g}", "threshold": own} for own in thresholds]
            if thresholds is not INVALID
            else []
        )
        return [algorithm for entry in each for algorithm in algorithm_entries(check, entry, where, is_control)]
    sizing = (
        check.build(Sizing, {key: options.pop(key) for key in hints_of(Sizing) if key in options}, where) or Sizing()
    )
    if not (path := _path(check, name, catalogue.ALGORITHMS, where)):
        return []
    if sizing.size is not None and name in catalogue.WITHOUT_SIZES:
        check.add(at(where, "size"), f"{name} gives one ensemble, and no order to cut. Remove it.")
    if is_control and (name in catalogue.NEED_LABELS or sizing.votes != "auto"):
        what = name if name in catalogue.NEED_LABELS else f"votes: {sizing.votes}"
        check.add(where, f"{what} needs labelled rows, which a control task lacks. Remove it.")
    return [
        Algorithm(label, path, check.options(find(path), options, where, name in catalogue.ALGORITHMS), **vars(sizing))
    ]


def classifier_entry(check: Checker, raw: Any, table: Mapping[str, str], where: str) -> Named | None:
    """A scikit-learn classifier, by a name in `table` or by its import path, with its parameters."""
    if not (opened := _opened(check, raw, where)) or not (path := _path(check, opened[0], table, where)):
        return None
    name, label, options = opened
    options = {key: _number(value) for key, value in options.items()}
    if options or name not in table:  # importing scikit-learn takes seconds
        try:
            classifier = find(path)(**options)
            if not all(hasattr(classifier, method) for method in ("fit", "predict", "get_params")):
                raise TypeError("it is not a scikit-learn classifier")
            if hasattr(classifier, "_parameter_constraints"):
                classifier._validate_params()
        except (TypeError, ValueError) as error:
            check.add(where, f"cannot make {name}: {str(error).rstrip('.')}. Check its name and parameters.")
    return Named(label, path, options)


def _number(value: Any) -> Any:
    """YAML reads 1e-3 as text, and `--config` reads every nested number so."""
    if isinstance(value, str) and re.fullmatch(r"[-+]?\d+(\.\d*)?(e[-+]?\d+)?", value):
        return int(value) if value.lstrip("+-").isdigit() else float(value)
    return value


def _files(check: Checker, raw: Any, where: str) -> list[str]:
    files = check.value([raw] if isinstance(raw, str) else raw, list[str], where)
    if files == []:
        check.add(where, "name at least one file.")
    return [] if files is INVALID else files


def agent_entry(check: Checker, raw: Any, where: str) -> Named | None:
    """A set of agents. Its `path` is that of a built-in set, or else `classifiers` or `predictions`."""
    kind = next((key for key in ("classifiers", "predictions") if isinstance(raw, Mapping) and key in raw), None)
    if not (opened := _opened(check, raw, where, kind)):
        return None
    name, label, options = opened
    if kind == "predictions":
        files = _files(check, check.values(options, {kind: Any}, where)[kind], at(where, kind))
        check.distinct(files, at(where, kind))
        return Named(label, kind, {"files": files})
    if kind or "." in name or ":" in name:
        listed = check.values(options, {kind: list[Any]}, where).get(kind, []) if kind else [raw]
        found = [
            own
            for place, entry in enumerate(listed)
            if (own := classifier_entry(check, entry, {}, f"{where}.classifiers[{place}]"))
        ]
        check.distinct([own.label for own in found], at(where, "classifiers"))
        if not listed:
            check.add(at(where, "classifiers"), "name at least one.")
        return Named(label, "classifiers", {"classifiers": [vars(own) for own in found]})
    if not (path := _path(check, name, AGENT_SETS, where)):
        return None
    if name == "heterogeneous":
        return Named(label, path, check.values(options, {}, where))
    return Named(
        label, path, {"members": DEFAULT_MEMBERS} | check.values(options, {"members": Annotated[int, Ge(1)]}, where)
    )


def baseline_entry(check: Checker, raw: Any, where: str, is_control: bool) -> Named | None:
    if is_control != (raw == RANDOM_POLICY):
        check.add(where, f"{RANDOM_POLICY} is the one baseline of a control task, and only of that. Remove {raw!r}.")
        return None
    if is_control:
        return Named(RANDOM_POLICY, RANDOM_POLICY)
    if not (isinstance(raw, Mapping) and "predictions" in raw):
        return classifier_entry(check, raw, BASELINES, where)
    stem = re.sub(r"\W*\{\w+\}", "", Path(str(raw["predictions"])).stem)
    if not (opened := _opened(check, raw, where, stem)):
        return None
    file = check.values(opened[2], {"predictions": str}, where).get("predictions")
    return Named(opened[1], "predictions", {"files": [file]}) if file else None
