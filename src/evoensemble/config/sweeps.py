"""A study's sweep: a hyperparameter search, and the ranges of settings that it covers."""

import math
from dataclasses import dataclass
from typing import Annotated, Any

from annotated_types import Ge, MinLen

from evoensemble.config.entries import Sizing
from evoensemble.config.recipes import Recipe, refuse_layered_setting
from evoensemble.config.searches import known_settings
from evoensemble.tasks.base import TaskKind
from evoensemble.utils.checking import INVALID, Checker, at, hints_of
from evoensemble.utils.errors import suggest
from evoensemble.utils.plugins import find

FIXED = ("genome", "search", "shaping", "class_weight", "snapshots")
"""Settings that decide which code runs or what is recorded. Configs compare these."""
STEP_COUNT_DECIMALS = 9
VALUE_DECIMALS = 12
"""Rounding to these undoes the error of floating point, by which 0.3 / 0.1 is less than 3."""


@dataclass(frozen=True, kw_only=True)
class Sweep:
    """A study's `sweep`."""

    ranges: Annotated[dict[str, Any], MinLen(1)]
    """For each setting, a list of choices or `{low, high}`, with `log: true` or a `step` if wanted.

    `fitness.OPTION` and `ensembling.OPTION` reach the options of the heuristics and of the ranking algorithm.
    """
    grid: bool = False
    """Try every combination. Each range must then be a list, or have a step."""
    random: Annotated[int, Ge(0)] = 0
    """The number of configs that are drawn at random."""
    bayesian: Annotated[int, Ge(0)] = 0
    """The number of configs that Optuna's TPE then proposes, each round learning from all before it."""
    round_size: Annotated[int, Ge(1)] = 10
    """The most configs in a round, which can run side by side. Bayesian rounds grow to this from 3."""
    seeds: Annotated[int, Ge(1)] = 3
    """The splits on which each config is tried."""
    algorithm: str | None = None
    """The label of the algorithm whose score ranks configs. By default `greedy2`, or else the first."""

    def problems(self) -> list[str]:
        has_trials = self.grid or self.random or self.bayesian
        return [] if has_trials else ["random: the sweep has no trials. Set grid, random or bayesian."]


def ranking_algorithm(sweep: Sweep, recipe: Recipe) -> str:
    """The label of the algorithm whose score ranks the configs."""
    if sweep.algorithm:
        return sweep.algorithm
    labels = [algorithm.label for algorithm in recipe.algorithms]
    return labels[0] if labels and "greedy2" not in labels else "greedy2"


def grid_size(ranges: dict[str, Any]) -> int:
    """The number of combinations."""
    return math.prod(len(choices(span)) for span in ranges.values())


def choices(span: Any) -> list[Any]:
    """Every value of a list, or of a range with a step."""
    if isinstance(span, list):
        return span
    count = math.floor(round((span["high"] - span["low"]) / span["step"], STEP_COUNT_DECIMALS))
    return [round(span["low"] + span["step"] * steps, VALUE_DECIMALS) for steps in range(count + 1)]


def read_ranges(check: Checker, sweep: Sweep, recipe: Recipe, where: str, task: TaskKind) -> dict[str, Any]:
    """Each range as a list of valid choices, or as `{low, high, log, step}`."""
    labels = [algorithm.label for algorithm in recipe.algorithms]
    if sweep.algorithm and sweep.algorithm not in labels:
        remedy = suggest(sweep.algorithm, labels)
        check.add(at(where, "algorithm"), f"{sweep.algorithm!r} is not in `ensembling`. {remedy}")

    hints = _sweepable(sweep, recipe, task)
    ranges: dict[str, Any] = {}
    for key, raw in sorted(sweep.ranges.items()):
        key_at = at(where, f"ranges.{key}")
        is_option = "." in key
        is_read = any(key in method.reads or method.may_read_any_setting for method in recipe.methods)
        check.note_use(key_at, is_option or is_read)
        if key in FIXED:
            check.add(key_at, "it cannot be swept. Compare it in `configs`.")
        elif key not in hints:
            check.add(key_at, f"unknown setting. {suggest(key, hints)}")
        elif isinstance(raw, list) and raw:
            values = [check.value(choice, hints[key], key_at) for choice in raw]
            ranges[key] = [value for value in values if value is not INVALID]
        elif span := _read_span(check, raw, hints[key], key_at, needs_step=sweep.grid):
            ranges[key] = span
        if not is_read:
            refuse_layered_setting(check, key, recipe.preset, recipe.settings, key_at)
    return ranges


def _sweepable(sweep: Sweep, recipe: Recipe, task: TaskKind) -> dict[str, Any]:
    """The annotations of the settings, of the heuristics' options and of the ranking algorithm's, by their keys."""
    settings = known_settings(recipe.settings.search, task).hints
    hints = {name: hint for name, hint in settings.items() if name not in FIXED}
    ranking = ranking_algorithm(sweep, recipe)
    entries: list[tuple[str, Any]] = [("fitness", method) for method in recipe.methods]
    entries += [("ensembling", algorithm) for algorithm in recipe.algorithms if algorithm.label == ranking]
    for prefix, entry in entries:
        for name in entry.options:
            hints[f"{prefix}.{name}"] = hints_of(find(entry.path)).get(name, Any)
    return hints | {f"ensembling.{name}": hint for name, hint in hints_of(Sizing).items()}


def _read_span(check: Checker, raw: Any, annotation: Any, where: str, needs_step: bool) -> dict[str, Any] | None:
    """A range from `low` to `high`, or None after a mistake."""
    if not isinstance(raw, dict) or not {"low", "high"} <= set(raw):
        check.add(where, f"{raw!r} should be a list of choices, or a mapping with `low` and `high`.")
        return None
    annotations = {"low": annotation, "high": annotation, "log": bool, "step": float}
    span: dict[str, Any] = {"log": False, "step": None} | check.values(raw, annotations, where)
    if span.get("low") is None or span.get("high") is None:
        return None
    if mistake := _span_mistake(**span, needs_step=needs_step):
        check.add(where, mistake)
        return None
    if span["step"] and isinstance(span["low"], int):
        span["step"] = int(span["step"])
    return span


def _span_mistake(*, low: Any, high: Any, log: bool, step: float | None, needs_step: bool) -> str | None:
    if type(low) not in (int, float) or type(low) is not type(high) or not low < high:
        return "`low` must be below `high`, and both be whole numbers or both fractions. Or list the choices."
    if log and (low <= 0 or step):
        return "`log` needs a `low` above 0, and no `step`."
    if step is not None and (step <= 0 or (isinstance(low, int) and not step.is_integer())):
        return "`step` must be above 0, and whole for whole numbers."
    if needs_step and not step:
        return "a grid needs a list of choices, or a `step`."
    return None
