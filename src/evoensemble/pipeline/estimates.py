"""What each job costs, on a usual core.

The coefficients are fitted to the `costs.csv` of real runs, and mean nothing beyond that. Times are in seconds, and
`memory` and `stored` in bytes.
"""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from evoensemble.config.recipes import Method
from evoensemble.ensemble.selection.run import Algorithm
from evoensemble.metrics.base import Metric
from evoensemble.search.base import search_class
from evoensemble.search.sampling import MOST_TEAMS_PER_GENOME
from evoensemble.tasks.base import TaskKind
from evoensemble.utils.costs import Cost, job_cost
from evoensemble.utils.entries import Named
from evoensemble.utils.settings import Settings

ENSEMBLES_SCORED: dict[str, Callable[[int, Mapping[str, Any]], float]] = {
    "best": lambda members, options: 0,
    "uniform": lambda members, options: 0,
    "random": lambda members, options: options.get("teams", 100) * members,
    "greedy1": lambda members, options: members**2 / 2,
    "brute_force": lambda members, options: 2 ** min(20, members, options.get("shortlist") or members),
    "even": lambda members, options: options.get("population", 128) * options.get("generations", 1000) / 5,
    **dict.fromkeys(("caruana", "cma", "qdo"), lambda members, options: options.get("rounds", 50) * members),
    **dict.fromkeys(("stacking", "gate"), lambda members, options: 50 * members),
}
"""An algorithm's work, as a number of ensembles scored. One that is not listed is taken to try one of each size."""
BASELINE_SECONDS: dict[str, Callable[[float, float, float], float]] = {
    **dict.fromkeys(("majority", "mean", "predictions"), lambda rows, features, outputs: 0),
    **dict.fromkeys(("ridge", "logistic_regression"), lambda rows, features, outputs: 3e-7 * rows * features * outputs),
    "random_forest": lambda rows, features, outputs: 0.4 + 1e-4 * rows * features ** (0.25 if outputs > 1 else 0.9),
    **dict.fromkeys(
        ("lightgbm", "gradient_boosting"), lambda rows, features, outputs: outputs * (0.25 + 7e-7 * rows * features)
    ),
    "catboost": lambda rows, features, outputs: outputs * (2 + 1e-5 * rows * features),
}
"""The seconds of a baseline. Others, and sets of agents, are taken to cost what 25 trees do."""
BOOKKEEPING = Cost(seconds=0, megabytes=0)
FINDINGS = Cost(seconds=0.05, megabytes=500)
EXPORT = Cost(seconds=0.1, megabytes=700)
USUAL_AGENTS = 10
MOST_OUTPUT_BYTES = 5e8
FIGURES_PER_TABLES = 7
"""A study's figures take this many times the seconds and the bytes of its tables."""


class PoolCosts(NamedTuple):
    """Of making a pool, and what else decides the cost of the jobs that read it."""

    making: Cost
    members: int
    refit_seconds: float = 0.0


def preparing(task: TaskKind) -> Cost:
    """Reading and splitting the data."""
    cells = task.size.rows * task.size.features
    return job_cost(seconds=0.15 + 1.3e-6 * cells, memory=150 * cells, stored=10 * cells)


def evolving(task: TaskKind, settings: Settings, method: Method) -> PoolCosts:
    """One evolution."""
    search = search_class(method.search)
    size = task.training_size
    genomes = search.evaluated_per_generation(settings)
    teams = _teams_per_genome(settings, method)
    affordable = task.generations_in_budget(settings, teams)
    if affordable < search.generations(settings):
        settings = settings.replace(generations=affordable, effort=1.0)
    generations = search.generations(settings)

    breeding_seconds, refit_seconds = search.seconds(settings, size)
    stepping_seconds = task.steps_per_member(settings, teams) * search.step_seconds(settings, size)
    genome_seconds = task.judging_seconds(settings, teams) + stepping_seconds
    seconds = 0.1 + generations * (breeding_seconds + genomes * genome_seconds)

    row_bytes = 12 * size.rows * size.features
    output_bytes = min(8 * genomes * size.rows * size.outputs, MOST_OUTPUT_BYTES)
    genome_bytes = 300 * genomes * size.features * size.outputs

    # The checkpoint holds two populations, and the snapshots again. About two thirds of those asked for are kept.
    populations_stored = 3 + 1.3 * min(settings.snapshots, generations)
    history_bytes = 120 * generations
    stored = search.stored_bytes(settings, size) * populations_stored + history_bytes

    making = job_cost(seconds=seconds, memory=row_bytes + output_bytes + genome_bytes, stored=stored)
    return PoolCosts(making, members=search.pool_size(settings), refit_seconds=refit_seconds)


def _teams_per_genome(settings: Settings, method: Method) -> int:
    if "teams_per_genome" not in method.reads:
        return 0
    return settings.teams_per_genome if isinstance(settings.teams_per_genome, int) else MOST_TEAMS_PER_GENOME


def learning(task: TaskKind, entry: Named) -> PoolCosts:
    """A baseline, or a set of agents."""
    rows, features, outputs = task.training_size
    name = entry.path.rpartition(":")[2].removesuffix("_classifier").removesuffix("_regressor")
    is_known = name in BASELINE_SECONDS
    seconds = BASELINE_SECONDS[name](rows, features, outputs) if is_known else 0.2 + 1.2e-5 * rows * features
    members = entry.options.get("members", USUAL_AGENTS)
    predicted_rows = task.size.rows - rows
    making = job_cost(
        seconds=task.baseline_seconds(seconds), memory=100 * rows * features, stored=members * outputs * predicted_rows
    )
    return PoolCosts(making, members=members)


def combining(task: TaskKind, metric: Metric, pool: PoolCosts, algorithm: Algorithm) -> Cost:
    """One algorithm on one pool, with any refit."""
    name = algorithm.path.rpartition(":")[2]
    scored = ENSEMBLES_SCORED[name](pool.members, algorithm.options) if name in ENSEMBLES_SCORED else pool.members
    cost = task.ensemble_cost(pool.members, scored, metric)
    refit_seconds = pool.refit_seconds if algorithm.refit else 0
    return cost._replace(seconds=cost.seconds + refit_seconds)


def surveying(task: TaskKind, metric: Metric, pool: PoolCosts) -> Cost:
    """A survey reads the snapshots too, but plays no episodes."""
    if not task.size.rows:
        return job_cost(seconds=0)
    cost = task.ensemble_cost(pool.members, 0, metric)
    return cost._replace(seconds=3 * cost.seconds)


def aggregating(results: int) -> Cost:
    """Gathering that many files of results."""
    return Cost(seconds=0.2 + results / 250, megabytes=700 + results / 10, stored=4000 * results)


def tabulating(experiments: int, results: int) -> Cost:
    """A study's tables."""
    return Cost(seconds=experiments + results / 2000, megabytes=1000 + results / 10, stored=2e5 * experiments)


def drawing(experiments: int, results: int) -> Cost:
    """A study's figures."""
    tables = tabulating(experiments, results)
    return tables._replace(seconds=FIGURES_PER_TABLES * tables.seconds, stored=FIGURES_PER_TABLES * tables.stored)
