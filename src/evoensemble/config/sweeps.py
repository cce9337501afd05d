"""A study's sweep."""

import math
from dataclasses import dataclass
from typing import Annotated, Any

from annotated_types import Ge, MinLen

from evoensemble.config.entries import Sizing
from evoensemble.config.recipes import Recipe, setting_hints
from evoensemble.utils.checking import INVALID, Checker, at, hints_of
from evoensemble.utils.errors import suggest
from evoensemble.utils.plugins import find

FIXED = ("genome", "search", "shaping", "class_weight", "snapshots")
"""Settings that decide which code runs or what is recorded. Configs compare these."""


@dataclass(frozen=True, kw_only=True)
class Sweep:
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
    labels = [algorithm.label for algorithm in recipe.algorithms]
    return sweep.algorithm or ("greedy2" if "greedy2" in labels or not labels else labels[0])


def grid_size(ranges: dict[str, Any]) -> int:
    return math.prod(len(choices(span)) for span in ranges.values())


def choices(span: Any) -> list[Any]:
    """Every value of a list, or of a range with a step."""
    if isinstance(span, list):
        return span
    count = math.floor(round((span["high"] - span["low"]) / span["step"], 9))
    return [round(span["low"] + span["step"] * place, 12) for place in range(count + 1)]


def read_ranges(check: Checker, sweep: Sweep, recipe: Recipe, where: str) -> dict[str, Any]:
    """Each as a list of valid choices, or as `{low, high, log, step}`."""
    ranking = next(
        (algorithm for algorithm in recipe.algorithms if algorithm.label == ranking_algorithm(sweep, recipe)), None
    )
    if ranking is None and sweep.algorithm:
        hint = suggest(sweep.algorithm, [algorithm.label for algorithm in recipe.algorithms])
        check.add(at(where, "algorithm"), f"{sweep.algorithm!r} is not in `ensembling`. {hint}")
    known = {name: hint for name, hint in setting_hints().items() if name not in FIXED}
    owners: list[tuple[str, Any]] = [("fitness", method) for method in recipe.methods if method.options]
    owners += [("ensembling", ranking)] if ranking else []
    for prefix, owner in owners:
        known |= {f"{prefix}.{name}": hints_of(find(owner.path)).get(name, Any) for name in owner.options}
    known |= {f"ensembling.{name}": hint for name, hint in hints_of(Sizing).items()}

    ranges: dict[str, Any] = {}
    for key, raw in sorted(sweep.ranges.items()):
        place = at(at(where, "ranges"), key)
        check.note_use(place, "." in key or any(key in method.reads or method.is_foreign for method in recipe.methods))
        if key in FIXED:
            check.add(place, "it cannot be swept. Compare it in `configs`.")
        elif key not in known:
            check.add(place, f"unknown setting. {suggest(key, known)}")
        elif isinstance(raw, list) and raw:
            ranges[key] = [value for choice in raw if (value := check.value(choice, known[key], place)) is not INVALID]
        elif span := _span(check, raw, known[key], place, sweep.grid):
            ranges[key] = span
    return ranges


def _span(check: Checker, raw: Any, annotation: Any, where: str, needs_step: bool) -> dict[str, Any] | None:
    if not isinstance(raw, dict) or not {"low", "high"} <= set(raw):
        check.add(where, f"{raw!r} should be a list of choices, or a mapping with `low` and `high`.")
        return None
    span = {"log": False, "step": None} | check.values(
        raw, {"low": annotation, "high": annotation, "log": bool, "step": float}, where
    )
    low, high, step = span.get("low"), span.get("high"), span["step"]
    if low is None or high is None:
        return None
    if type(low) not in (int, float) or type(low) is not type(high) or not low < high:
        check.add(
            where, "`low` must be below `high`, and both be whole numbers or both fractions. Or list the choices."
        )
    elif span["log"] and (low <= 0 or step):
        check.add(where, "`log` needs a `low` above 0, and no `step`.")
    elif step is not None and (step <= 0 or (isinstance(low, int) and step % 1)):
        check.add(where, "`step` must be above 0, and whole for whole numbers.")
    elif needs_step and not step:
        check.add(where, "a grid needs a list of choices, or a `step`.")
    else:
        return span | {"step": step and type(low)(step)}
    return None
