"""The entries of `fitness`, `ensembling`, `agents` and `baselines`: a name, or a mapping with a name and options."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Any

from annotated_types import Ge, Gt, Le

from evoensemble.ensemble.combiners.vote import Ballots
from evoensemble.ensemble.combining import Algorithm
from evoensemble.tasks.base import TaskKind
from evoensemble.utils.catalogue import ALGORITHMS
from evoensemble.utils.checking import INVALID, Checker, at, hints_of
from evoensemble.utils.entries import Named, open_entry, path_of
from evoensemble.utils.plugins import find
from evoensemble.utils.settings import CLASSES, LABELLED_ROWS

DEFAULT_MEMBERS = 25


@dataclass(frozen=True, kw_only=True)
class Sizing:
    """What any entry of `ensembling` takes, besides `name`, `label` and its own options."""

    size: Annotated[int, Ge(1)] | Annotated[float, Gt(0), Le(1)] | None = None
    """Fix the size: a count, or a fraction of the pool. By default the best on the selection rows."""
    votes: Ballots = "auto"
    """Vote with `hard` labels or with `probabilities`. `auto` is networks' outputs, and agents' labels."""
    refit: bool = True
    """Whether chosen members that can do so learn again, from the training and validation rows together."""
    calibrate: bool = False
    """Fit a temperature and an offset for each class to the vote, on the selection rows."""


def algorithm_entries(check: Checker, raw: Any, where: str, task: type[TaskKind]) -> list[Algorithm]:
    """Several, where `dbrr` has a list of `thresholds`."""
    if not (opened := open_entry(check, raw, where)):
        return []
    name, label, options = opened
    if name == "dbrr" and "thresholds" in options:
        thresholds = check.value(options.pop("thresholds"), list[float], at(where, "thresholds"))
        if thresholds is INVALID:
            return []
        each = [options | {"name": name, "label": f"{label}_{value:g}", "threshold": value} for value in thresholds]
        return [algorithm for entry in each for algorithm in algorithm_entries(check, entry, where, task)]
    sizing = (
        check.build(Sizing, {key: options.pop(key) for key in hints_of(Sizing) if key in options}, where) or Sizing()
    )
    if not (path := path_of(check, name, ALGORITHMS, where)):
        return []
    if sizing.size is not None and path in ALGORITHMS.values() and not getattr(find(path), "has_sizes", True):
        check.add(at(where, "size"), f"{name} gives one ensemble, and no order to cut. Remove it.")
    task.admit(check, name, getattr(find(path), "needs", ()), where)
    needs = [CLASSES] * (sizing.votes == "hard") + [LABELLED_ROWS] * (sizing.votes != "auto")
    task.admit(check, f"votes: {sizing.votes}", needs, where)
    return [Algorithm(label, path, check.options(find(path), options, where, name in ALGORITHMS), **vars(sizing))]


def learner_entry(check: Checker, raw: Any, table: Mapping[str, str], where: str, task: type[TaskKind]) -> Named | None:
    """A scikit-learn estimator, by a name in `table` or by its import path, with its parameters."""
    if not (opened := open_entry(check, raw, where)) or not (path := path_of(check, opened[0], table, where)):
        return None
    name, label, options = opened
    options = {key: _number(value) for key, value in options.items()}
    if name == "catboost" and not find_spec(name):
        check.add(where, "catboost is not installed. Run `pip install catboost`, or use lightgbm.")
    elif options or name not in table:  # importing scikit-learn takes seconds
        try:
            learner = find(path)(**options)
            if not all(hasattr(learner, method) for method in ("fit", "predict", "get_params")):
                raise TypeError(f"it is not a scikit-learn {task.learner or 'estimator'}")
            kind = learner.__sklearn_tags__().estimator_type if hasattr(learner, "__sklearn_tags__") else None
            if kind and task.learner and kind != task.learner:
                raise TypeError(f"it is a {kind}, and {task.name} needs a {task.learner}")
            if hasattr(learner, "_parameter_constraints"):
                learner._validate_params()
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


def agent_entry(check: Checker, raw: Any, where: str, task: type[TaskKind]) -> Named | None:
    """A set of agents. Its `path` is that of a built-in set, or else `classifiers` or `predictions`."""
    kind = next(
        (key for key in ("classifiers", "regressors", "predictions") if isinstance(raw, Mapping) and key in raw), None
    )
    if not (opened := open_entry(check, raw, where, kind)):
        return None
    name, label, options = opened
    if kind == "predictions":
        files = _files(check, check.values(options, {kind: Any}, where)[kind], at(where, kind))
        check.distinct(files, at(where, kind))
        return Named(label, kind, {"files": files})
    if kind or "." in name or ":" in name:
        listed = check.values(options, {kind: list[Any]}, where).get(kind, []) if kind else [raw]
        key = kind or f"{task.learner}s"
        found = [
            classifier
            for place, entry in enumerate(listed)
            if (classifier := learner_entry(check, entry, {}, f"{where}.{key}[{place}]", task))
        ]
        check.distinct([classifier.label for classifier in found], at(where, key))
        if not listed:
            check.add(at(where, key), "name at least one.")
        return Named(label, "classifiers", {"classifiers": [vars(classifier) for classifier in found]})
    if not (path := path_of(check, name, task.agent_sets, where)):
        return None
    if name == "heterogeneous":
        return Named(label, path, check.values(options, {}, where))
    return Named(
        label, path, {"members": DEFAULT_MEMBERS} | check.values(options, {"members": Annotated[int, Ge(1)]}, where)
    )


def baseline_entry(check: Checker, raw: Any, where: str, task: type[TaskKind]) -> Named | None:
    if not isinstance(raw, str) or raw not in task.baselines:
        task.admit(check, repr(raw), [LABELLED_ROWS], where)
    if not (isinstance(raw, Mapping) and "predictions" in raw):
        return learner_entry(check, raw, task.baselines, where, task)
    stem = re.sub(r"\W*\{\w+\}", "", Path(str(raw["predictions"])).stem)
    if not (opened := open_entry(check, raw, where, stem)):
        return None
    file = check.values(opened[2], {"predictions": str}, where).get("predictions")
    return Named(opened[1], "predictions", {"files": [file]}) if file else None
