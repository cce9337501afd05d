"""A sweep's jobs. Its configs are numbered beforehand, and each round's rule fills in their settings."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from evoensemble.config.recipes import Method, Recipe
from evoensemble.config.sweeps import Sweep, choices, grid_size, ranking_algorithm
from evoensemble.pipeline.trials import Trials
from evoensemble.pipeline.units import digest_of
from evoensemble.storage.layout import RESULTS, ExpectedPool, proposal
from evoensemble.utils.costs import Cost
from evoensemble.utils.settings import Settings

PROPOSAL = Cost(0.8, 700)
SMALLEST_ROUND = 3


def plan_sweep(
    main: Trials, search: Trials, sweep: Sweep, recipe: Recipe, method: Method
) -> tuple[list[ExpectedPool], ExpectedPool]:
    """What `aggregate` expects of the search's trials, and of the winner's."""
    units, folder = main.units, RESULTS / main.study
    is_combined = all(algorithm in method.algorithms for algorithm in recipe.algorithms)
    algorithm = ranking_algorithm(sweep, recipe) if is_combined else method.algorithms[0].label
    options = {f"fitness.{name}" for name in method.options}
    ranges = {
        key: span
        for key, span in sweep.ranges.items()
        if key in options or "." not in key or (key.startswith("ensembling.") and is_combined)
    }
    base, largest = search.evolution_settings("default", recipe, method), _largest(recipe, ranges)
    tried: list[ExpectedPool] = []

    def propose(name: str, settings: dict[str, Any], learns: bool) -> tuple[Path, str]:
        earlier = list(tried) if learns else []
        settings |= {"ranges": ranges, "algorithm": algorithm, "metric": main.experiment.metric}
        settings |= {"earlier": earlier, "seeds": search.seeds if learns else []}
        file = units.define(search.study, f"propose/{main.data}/{method.label}/{name}", settings)
        trials = [pool.trial(RESULTS / search.study, seed) for pool in earlier for seed in search.seeds]
        inputs = [str(trial.outcome(algorithm)) for trial in trials]
        units.add(("propose", main.study, main.data, method.label, name), file, PROPOSAL, inputs=inputs)
        return proposal(folder, main.data, method.label, name), digest_of(file)

    counts = {"grid": grid_size(ranges) if sweep.grid else 0, "random": sweep.random, "bayesian": sweep.bayesian}
    for kind, count in counts.items():
        for first, size in _rounds(count, sweep.round_size, len(tried) if kind == "bayesian" else None):
            # A whole round is always proposed, so that asking for more configs changes none of the earlier ones.
            settings = {"kind": kind, "first": first, "count": size}
            if kind == "grid":
                settings["choices"] = {key: choices(span) for key, span in ranges.items()}
            made = propose(f"{kind}-{first:03d}", settings, learns=kind == "bayesian")
            batch = f"{search.study}/{main.data}/{kind}" + (f"{first}" if kind == "bayesian" else "")
            numbers = range(first, min(count, first + size))
            tried += [search.evolved(f"{kind}-{number:03d}", largest, method, base, batch, made) for number in numbers]
    made, file = propose("winner", {"kind": "winner"}, learns=True), main.evolution_settings("default", recipe, method)
    return tried, main.evolved("winner", largest, method, file, f"{main.study}/{main.data}/winner", made)


def _rounds(count: int, largest: int, known: int | None) -> Iterator[tuple[int, int]]:
    """Each round's first config and size. One that learns from `known` earlier configs adds half as many again."""
    first = 0
    while first < count:
        size = largest if known is None else min(largest, max(SMALLEST_ROUND, (known + first) // 2))
        yield first, size
        first += size


def _largest(recipe: Recipe, ranges: dict[str, Any]) -> Recipe:
    """For the estimates: the recipe at the top of the ranges that decide its cost."""
    costly = ("population", "generations", "effort", "episodes", "generation_work", "gradient_steps")
    tops = {key: max(span) if isinstance(span, list) else span["high"] for key, span in ranges.items() if key in costly}
    return replace(recipe, settings=Settings(**vars(recipe.settings) | tops))
