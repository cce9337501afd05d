"""A sweep's jobs. Its configs are numbered beforehand, and each round's rule fills in their settings."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from evoensemble.config.recipes import Method, Recipe
from evoensemble.config.sweeps import Sweep, choices, grid_size, ranking_algorithm
from evoensemble.pipeline.trials import Proposal, Trials
from evoensemble.pipeline.units import digest_of
from evoensemble.storage import layout
from evoensemble.storage.layout import RESULTS, ExpectedPool
from evoensemble.utils.costs import Cost

PROPOSAL_COST = Cost(seconds=0.8, megabytes=700)
SMALLEST_ROUND = 3
COSTLY_SETTINGS = ("population", "generations", "effort", "episodes", "generation_work", "gradient_steps")


def plan_sweep(
    main: Trials, search: Trials, *, sweep: Sweep, recipe: Recipe, method: Method
) -> tuple[list[ExpectedPool], ExpectedPool]:
    """Add the jobs that sweep one method's settings.

    Parameters
    ----------
    main : Trials
        The study's own, among which the winner is confirmed.
    search : Trials
        Those that try the configs, with seeds and held-out rows of their own.

    Returns
    -------
    tried : list of ExpectedPool
    winner : ExpectedPool
    """
    uses_ensembling = all(algorithm in method.algorithms for algorithm in recipe.algorithms)
    algorithm = ranking_algorithm(sweep, recipe) if uses_ensembling else method.algorithms[0].label
    ranges = _ranges_of(method, sweep, uses_ensembling)
    search_file = search.evolution_settings("default", recipe, method)
    costliest = _costliest(recipe, ranges)
    tried: list[ExpectedPool] = []

    def propose(name: str, settings: dict[str, Any], learns: bool) -> Proposal:
        """Add the job that proposes a round. If it `learns`, it reads the results of all that were tried so far."""
        earlier = list(tried) if learns else []
        settings |= {
            "ranges": ranges,
            "algorithm": algorithm,
            "sign": main.experiment.metric.sign if earlier else None,  # or a new metric would rerun the first round
            "earlier": earlier,
            "seeds": search.seeds if learns else [],
        }
        file = main.units.define(search.study, f"propose/{main.data}/{method.label}/{name}", settings)
        trials = [pool.trial(RESULTS / search.study, seed) for pool in earlier for seed in search.seeds]
        inputs = [str(trial.outcome(algorithm)) for trial in trials]
        main.units.add(("propose", main.study, main.data, method.label, name), file, PROPOSAL_COST, inputs=inputs)
        return Proposal(layout.proposal(RESULTS / main.study, main.data, method.label, name), digest_of(file))

    counts = {"grid": grid_size(ranges) if sweep.grid else 0, "random": sweep.random, "bayesian": sweep.bayesian}
    for kind, count in counts.items():
        learns = kind == "bayesian"
        for first, size in _rounds(count, sweep.round_size, known=len(tried) if learns else None):
            # A whole round is always proposed, so that asking for more configs changes none of the earlier ones.
            settings = {"kind": kind, "first": first, "count": size}
            if kind == "grid":
                settings["choices"] = {key: choices(span) for key, span in ranges.items()}
            proposal = propose(f"{kind}-{first:03d}", settings, learns=learns)
            batch = f"{search.study}/{main.data}/{kind}"
            if learns:  # such rounds wait for one another, so they cannot share a submission
                batch += str(first)
            for number in range(first, min(count, first + size)):
                config = f"{kind}-{number:03d}"
                pool = search.evolved(config, costliest, method, file=search_file, batch=batch, proposal=proposal)
                tried.append(pool)

    proposal = propose("winner", {"kind": "winner"}, learns=True)
    file = main.evolution_settings("default", recipe, method)
    batch = f"{main.study}/{main.data}/winner"
    return tried, main.evolved("winner", costliest, method, file=file, batch=batch, proposal=proposal)


def _ranges_of(method: Method, sweep: Sweep, uses_ensembling: bool) -> dict[str, Any]:
    """Those of the sweep's ranges that apply to this method."""
    fitness_options = {f"fitness.{name}" for name in method.options}
    return {
        key: span
        for key, span in sweep.ranges.items()
        if "." not in key or key in fitness_options or (key.startswith("ensembling.") and uses_ensembling)
    }


def _rounds(count: int, largest: int, known: int | None) -> Iterator[tuple[int, int]]:
    """Each round's first config and size. One that learns from `known` earlier configs adds half as many again."""
    first = 0
    while first < count:
        size = largest if known is None else min(largest, max(SMALLEST_ROUND, (known + first) // 2))
        yield first, size
        first += size


def _costliest(recipe: Recipe, ranges: dict[str, Any]) -> Recipe:
    """For the estimates: the recipe at the top of the ranges that decide its cost."""
    highest = {
        key: max(span) if isinstance(span, list) else span["high"]
        for key, span in ranges.items()
        if key in COSTLY_SETTINGS
    }
    return replace(recipe, settings=recipe.settings.replace(**highest))
