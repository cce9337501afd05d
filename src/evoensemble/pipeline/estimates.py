"""What each job of a trial costs. The numbers are fitted to the `costs.csv` of real runs."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from evoensemble.config.recipes import Method
from evoensemble.ensemble.combining import Algorithm
from evoensemble.metrics.base import Metric
from evoensemble.search.sampling import MOST_TEAMS_PER_GENOME
from evoensemble.tasks.base import TaskKind
from evoensemble.utils.costs import Cost, job_cost
from evoensemble.utils.entries import Named
from evoensemble.utils.plugins import find
from evoensemble.utils.settings import Settings

TEAMS_TRIED: dict[str, Callable[[int, Mapping[str, Any]], float]] = {
    "best": lambda members, options: 0,
    "uniform": lambda members, options: 0,
    "random": lambda members, options: options.get("teams", 100) * members,
    "greedy1": lambda members, options: members**2 / 2,
    "brute_force": lambda members, options: 2 ** min(20, members, options.get("shortlist") or members),
    "even": lambda members, options: options.get("population", 128) * options.get("generations", 1000) / 5,
    **dict.fromkeys(("caruana", "cma", "qdo"), lambda members, options: options.get("rounds", 50) * members),
    **dict.fromkeys(("stacking", "gate"), lambda members, options: 50 * members),
}
"""An algorithm's work, as a number of teams scored. One that is not listed is taken to try a team of each size."""
LEARNING: dict[str, Callable[[float, float, float], float]] = {
    **dict.fromkeys(("majority", "mean", "predictions"), lambda rows, features, outputs: 0),
    **dict.fromkeys(("ridge", "logistic_regression"), lambda rows, features, outputs: 3e-7 * rows * features * outputs),
    "random_forest": lambda rows, features, outputs: 0.4 + 1e-4 * rows * features ** (0.25 if outputs > 1 else 0.9),
    **dict.fromkeys(
        ("lightgbm", "gradient_boosting"), lambda rows, features, outputs: outputs * (0.25 + 7e-7 * rows * features)
    ),
    "catboost": lambda rows, features, outputs: outputs * (2 + 1e-5 * rows * features),
}
"""The seconds of a baseline. Others, and sets of agents, are taken to cost what 25 trees do."""


class PoolCosts(NamedTuple):
    """Of making a pool, and what else decides the cost of the jobs that read it."""

    making: Cost
    members: int
    refit_seconds: float = 0.0


def preparing(task: TaskKind) -> Cost:
    cells = task.size.rows * task.size.features
    return job_cost(0.15 + 1.3e-6 * cells, 150 * cells, 10 * cells)


def evolving(task: TaskKind, settings: Settings, method: Method) -> PoolCosts:
    search, (rows, features, outputs), genomes = find(method.search), task.training_size, settings.population
    teams = settings.teams_per_genome if isinstance(settings.teams_per_genome, int) else MOST_TEAMS_PER_GENOME
    teams *= "teams_per_genome" in method.reads
    if (affordable := task.generations_in_budget(settings, teams)) < search.generations(settings):
        settings = Settings(**vars(settings) | {"generations": affordable, "effort": 1.0})
    generations, (breeding, refit) = search.generations(settings), search.seconds(settings, task.training_size)
    stepping = task.steps_per_member(settings, teams) * search.step_seconds(settings, task.training_size)
    seconds = 0.1 + generations * (breeding + genomes * (task.judging_seconds(settings, teams) + stepping))
    memory = 12 * rows * features + min(8 * genomes * rows * outputs, 5e8) + 300 * genomes * features * outputs
    # The checkpoint holds two populations, and the snapshots again. About two thirds of those asked for are kept.
    stored = search.stored_bytes(settings, task.training_size) * (3 + 1.3 * min(settings.snapshots, generations))
    return PoolCosts(job_cost(seconds, memory, stored + 120 * generations), search.pool_size(settings), refit)


def learning(task: TaskKind, entry: Named) -> PoolCosts:
    """A baseline, or a set of agents."""
    rows, features, outputs = task.training_size
    name = entry.path.rpartition(":")[2].removesuffix("_classifier").removesuffix("_regressor")
    seconds = LEARNING[name](rows, features, outputs) if name in LEARNING else 0.2 + 1.2e-5 * rows * features
    members = entry.options.get("members", 10)
    stored = members * outputs * (task.size.rows - rows)
    return PoolCosts(job_cost(task.baseline_seconds(seconds), 100 * rows * features, stored), members)


def combining(task: TaskKind, metric: Metric, pool: PoolCosts, algorithm: Algorithm) -> Cost:
    tried = TEAMS_TRIED.get(algorithm.path.rpartition(":")[2], lambda members, options: members)
    cost = task.ensemble_cost(pool.members, tried(pool.members, algorithm.options), metric)
    return cost._replace(seconds=cost.seconds + pool.refit_seconds * algorithm.refit)


def surveying(task: TaskKind, metric: Metric, pool: PoolCosts) -> Cost:
    """It reads the snapshots too, but plays no episodes."""
    cost = task.ensemble_cost(pool.members, 0, metric)
    return cost._replace(seconds=3 * cost.seconds) if task.size.rows else job_cost(0)
