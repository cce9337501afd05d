"""The entries of `ensembling`, `agents` and `baselines`: each a name, or a mapping with a name and options."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Any

from annotated_types import Ge, Gt, Le

from evoensemble.ensemble.combiners.vote import BallotKind
from evoensemble.ensemble.selection.run import Algorithm
from evoensemble.search.base import BaseSearch
from evoensemble.tasks.base import TaskKind
from evoensemble.utils.catalogue import ALGORITHMS
from evoensemble.utils.checking import INVALID, Checker, at, hints_of
from evoensemble.utils.entries import Named, OpenedEntry, open_entry, path_of
from evoensemble.utils.plugins import find, is_built_in, name_of
from evoensemble.utils.settings import CLASSES, LABELLED_ROWS

DEFAULT_AGENTS = 25
EVOLVED_TEAM = ALGORITHMS["evolved_team"]
NEED_WHOLE_PREDICTIONS = (ALGORITHMS["knora"], ALGORITHMS["cma"])
"""The algorithms that mean nothing for parts of a sum: one asks which member is right, and one shares out votes."""
NUMBER = r"[-+]?\d+(\.\d*)?(e[-+]?\d+)?"
PLACEHOLDER = r"\W*\{\w+\}"
"""Such as `-{seed}` in the name of a file."""


@dataclass(frozen=True, kw_only=True)
class Sizing:
    """What any entry of `ensembling` takes, besides `name`, `label` and its own options."""

    size: Annotated[int, Ge(1)] | Annotated[float, Gt(0), Le(1)] | None = None
    """Fix the size: a count, or a fraction of the pool. By default the best on the selection rows."""
    votes: BallotKind = "auto"
    """Vote with `hard` labels or with `probabilities`. `auto` is networks' outputs, and agents' labels."""
    refit: bool = True
    """Whether to refit the chosen members, where they allow it, on the training and validation rows together."""
    calibrate: bool = False
    """Calibrate the probabilities on the selection rows, by a temperature and an offset for each class."""


def read_algorithms(check: Checker, entries: list[Any], where: str, task: TaskKind) -> list[Algorithm]:
    """The entries of `ensembling`, without those that have mistakes."""
    algorithms = []
    for number, raw in enumerate(entries):
        entry_at = f"{where}[{number}]"
        for entry in _one_for_each_threshold(check, open_entry(check, raw, entry_at), entry_at):
            if algorithm := _read_algorithm(check, entry, entry_at, task):
                algorithms.append(algorithm)
    check.distinct([algorithm.label for algorithm in algorithms], where)
    return algorithms


def _one_for_each_threshold(check: Checker, entry: OpenedEntry | None, where: str) -> list[OpenedEntry]:
    """`dbrr` with a list of `thresholds` stands for several entries."""
    if entry is None:
        return []
    if entry.name != "dbrr" or "thresholds" not in entry.options:
        return [entry]
    options = dict(entry.options)
    thresholds = check.value(options.pop("thresholds"), list[float], at(where, "thresholds"))
    if thresholds is INVALID:
        return []
    return [
        OpenedEntry("dbrr", check.name(f"{entry.label}_{value:g}", at(where, "label")), options | {"threshold": value})
        for value in thresholds
    ]


def _read_algorithm(check: Checker, entry: OpenedEntry, where: str, task: TaskKind) -> Algorithm | None:
    options = dict(entry.options)
    given_sizing = {key: options.pop(key) for key in hints_of(Sizing) if key in options}
    sizing = check.build(Sizing, given_sizing, where) or Sizing()
    path = path_of(check, entry.name, ALGORITHMS, where)
    if path is None:
        return None
    function = find(path)
    name = name_of(entry.name)
    if sizing.size is not None and is_built_in(path) and not getattr(function, "has_sizes", True):
        check.add(at(where, "size"), f"{name} gives one ensemble, whose size cannot be set. Remove it.")
    task.check_needs(check, name, getattr(function, "needs", ()), where)
    if sizing.votes != "auto":
        needs = [CLASSES, LABELLED_ROWS] if sizing.votes == "hard" else [LABELLED_ROWS]
        task.check_needs(check, f"votes: {sizing.votes}", needs, where)
    options = check.options(function, options, where, ours=is_built_in(path))
    return Algorithm(entry.label, path, options, **vars(sizing))


def algorithms_for(
    check: Checker, method: str, search: type[BaseSearch] | None, algorithms: list[Algorithm], where: str
) -> list[Algorithm]:
    """The algorithms that run on a method's pool. `search` is the class that makes the pool, or None for agents.

    `evolved_team` replaces all others under team evolution, and stands beside them for a growing ensemble. No other
    pool has a use for it.
    """
    if search and search.ensemble_size:
        return [Algorithm("evolved_team", EVOLVED_TEAM, {"members": search.ensemble_size})]

    others = [algorithm for algorithm in algorithms if algorithm.path != EVOLVED_TEAM]
    if search and search.grows_ensemble:
        for algorithm in algorithms:
            _check_for_summed_members(check, algorithm, where)
        lacks_evolved_team = len(others) == len(algorithms)
        return [Algorithm("evolved_team", EVOLVED_TEAM), *algorithms] if lacks_evolved_team else algorithms

    if algorithms and not others:
        check.add(where, f"{method} evolves no ensemble for evolved_team to take. Name another algorithm too.")
    return others


def _check_for_summed_members(check: Checker, algorithm: Algorithm, where: str) -> None:
    """Each member of a growing ensemble corrects those before it, so it predicts nothing by itself."""
    if algorithm.path == EVOLVED_TEAM and algorithm.options.get("members") is not None:
        check.add(where, "a growing ensemble has no fixed number of `members`. Give evolved_team a `size`.")
    if algorithm.path in NEED_WHOLE_PREDICTIONS:
        refused = algorithm.label
    elif algorithm.votes != "auto":
        refused = f"`votes: {algorithm.votes}`"
    else:
        return
    check.add(
        where,
        f"{refused} needs members that each predict alone, and those of a growing ensemble are parts of a sum. "
        "Use evolved_team, greedy1, caruana or stacking for it, or choose another preset.",
    )


def read_agents(check: Checker, raw: Any, where: str, task: TaskKind) -> Named | None:
    """An entry of `agents`. Its `path` is that of a built-in set, or else `classifiers` or `predictions`."""
    keys = raw if isinstance(raw, Mapping) else ()
    kind = next((key for key in ("classifiers", "regressors", "predictions") if key in keys), None)
    entry = open_entry(check, raw, where, default_name=kind)
    if entry is None:
        return None
    if kind == "predictions":
        given = check.values(entry.options, {kind: Any}, where)[kind]
        return Named(entry.label, kind, {"files": _read_files(check, given, at(where, kind))})
    if kind:
        estimators = check.values(entry.options, {kind: list[Any]}, where).get(kind, [])
        return _read_estimator_set(check, entry.label, estimators, at(where, kind), task)
    if "." in entry.name or ":" in entry.name:  # one estimator's import path
        return _read_estimator_set(check, entry.label, [raw], at(where, f"{task.learner}s"), task)

    path = path_of(check, entry.name, task.agent_sets, where)
    if path is None:
        return None
    if entry.name == "heterogeneous":  # it has one agent of each kind
        return Named(entry.label, path, check.values(entry.options, {}, where))
    options = check.values(entry.options, {"members": Annotated[int, Ge(1)]}, where)
    return Named(entry.label, path, {"members": DEFAULT_AGENTS} | options)


def read_baseline(check: Checker, raw: Any, where: str, task: TaskKind) -> Named | None:
    """An entry of `baselines`. Its `path` is that of an estimator, or else `predictions`."""
    if not isinstance(raw, str) or raw not in task.baselines:
        task.check_needs(check, repr(raw), [LABELLED_ROWS], where)
    if not (isinstance(raw, Mapping) and "predictions" in raw):
        return _read_estimator(check, raw, task.baselines, where, task)
    stem = re.sub(PLACEHOLDER, "", Path(str(raw["predictions"])).stem)
    entry = open_entry(check, raw, where, default_name=stem)
    if entry is None:
        return None
    file = check.values(entry.options, {"predictions": str}, where).get("predictions")
    return Named(entry.label, "predictions", {"files": [file]}) if file else None


def _read_files(check: Checker, raw: Any, where: str) -> list[str]:
    files = check.value([raw] if isinstance(raw, str) else raw, list[str], where)
    if files is INVALID:
        return []
    if not files:
        check.add(where, "name at least one file.")
    check.distinct(files, where)
    return files


def _read_estimator_set(check: Checker, label: str, entries: list[Any], where: str, task: TaskKind) -> Named:
    if not entries:
        check.add(where, "name at least one.")
    read = [_read_estimator(check, raw, {}, f"{where}[{number}]", task) for number, raw in enumerate(entries)]
    estimators = [estimator for estimator in read if estimator]
    check.distinct([estimator.label for estimator in estimators], where)
    return Named(label, "classifiers", {"classifiers": [vars(estimator) for estimator in estimators]})


def _read_estimator(check: Checker, raw: Any, built_in: Mapping[str, str], where: str, task: TaskKind) -> Named | None:
    """A scikit-learn estimator, by a name in `built_in` or by its import path, with its parameters."""
    entry = open_entry(check, raw, where)
    if entry is None:
        return None
    path = path_of(check, entry.name, built_in, where)
    if path is None:
        return None
    parameters = {key: _as_number(value) for key, value in entry.options.items()}
    if entry.name == "catboost" and not find_spec("catboost"):
        check.add(where, "catboost is not installed. Run `pip install catboost`, or use lightgbm.")
    elif parameters or entry.name not in built_in:  # importing scikit-learn takes seconds, so only where there is doubt
        try:
            _check_estimator(find(path)(**parameters), task)
        except (TypeError, ValueError) as error:
            check.add(where, f"cannot make {entry.name}: {str(error).rstrip('.')}. Check its name and parameters.")
    return Named(entry.label, path, parameters)


def _check_estimator(estimator: Any, task: TaskKind) -> None:
    if not all(hasattr(estimator, method) for method in ("fit", "predict", "get_params")):
        raise TypeError(f"it is not a scikit-learn {task.learner or 'estimator'}")
    kind = estimator.__sklearn_tags__().estimator_type if hasattr(estimator, "__sklearn_tags__") else None
    if kind and task.learner and kind != task.learner:
        raise TypeError(f"it is a {kind}, and {task.name} needs a {task.learner}")
    if hasattr(estimator, "_parameter_constraints"):
        estimator._validate_params()


def _as_number(value: Any) -> Any:
    """YAML reads 1e-3 as text, and `--config` reads every nested number so."""
    if isinstance(value, str) and re.fullmatch(NUMBER, value):
        return int(value) if value.lstrip("+-").isdigit() else float(value)
    return value
