"""Small rows, populations and pools that many tests start from."""

import numpy as np

from evoensemble.data.rows import Rows
from evoensemble.data.targets import ClassificationTarget
from evoensemble.ensemble.selection.run import choose
from evoensemble.ensemble.selection.table import TableSelection
from evoensemble.members.sklearn.members import Predictions
from evoensemble.search import loop
from evoensemble.search.base import search_class
from evoensemble.search.neat.breeder import Breeder
from evoensemble.tasks.tables.training import TableEvaluator
from evoensemble.utils.catalogue import ALGORITHMS, HEURISTICS, SEARCHES, TEAM_METHODS
from evoensemble.utils.plugins import Plugin
from evoensemble.utils.settings import Settings

LAYERS = {
    "genome": "layers",
    "population": 4,
    "generations": 3,
    "max_epochs": 2,
    "team_size": 2,
    "survival_fraction": 0.5,
    "cross_validate_rows": 0,
}
FOLDED = LAYERS | {"cross_validate_rows": 1000}


def make_rows(count=150, features=4, classes=3, seed=0):
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(count, features)).astype(np.float32)
    labels = (
        values @ np.random.default_rng(99).normal(size=(features, classes)) + rng.normal(0, 0.5, (count, classes))
    ).argmax(axis=1)
    return Rows(values, labels, ClassificationTarget(tuple(map(str, range(classes)))), np.arange(count))


def evolve(method="warmup", rows=None, seed=0, threads=1, checkpoint=None, progress=None, **given):
    settings = Settings(**{"population": 20, "generations": 8, "team_size": 4, "teams_per_genome": 3} | given)
    task = TableEvaluator(make_rows() if rows is None else rows, settings, seed, threads)
    name = "growing_team" if method == "residual" else given.get("search") or given.get("genome", "neat")
    search = search_class(TEAM_METHODS.get(method) or SEARCHES.get(name, name))(task, settings, seed)
    return loop.evolve(search, settings, Plugin(HEURISTICS.get(method, method)), checkpoint, progress)


def mutated(count=8, rounds=30, seed=0, rows=None, **given):
    """Networks that have been crossed and mutated many times, with no selection."""
    settings = Settings(**{"add_node_rate": 0.6, "add_connection_rate": 0.9} | given)
    breeder, rng = (
        Breeder(TableEvaluator(rows or make_rows(), settings, seed), settings),
        np.random.default_rng(seed),
    )
    members = breeder.first(count, rng)
    for _ in range(rounds):
        members = breeder.children(members, rng.integers(count, size=(count, 2)), rng)
    return members


def view(members, rows, metric="accuracy", **more):
    return TableSelection(
        members, members.outputs(rows.features, rows.row_ids), rows.labels, metric, features=rows.features, **more
    )


def agents_of(decisions, classes):
    """A pool from `decisions` (agents, rows)."""
    return Predictions.of(
        {str(n): np.eye(classes)[own] for n, own in enumerate(decisions)}, np.arange(len(decisions[0]))
    )


def run(selection, algorithm, size=None, **options):
    return choose(selection, Plugin(ALGORITHMS.get(algorithm, algorithm), options), size)


def outputs(evolved):
    return evolved.members.outputs(make_rows().features)


def known_departures(estimator):
    """From scikit-learn's estimator checks."""
    found = {"check_sample_weight_equivalence_on_dense_data": "A weight is a ratio, and a copy can be held out apart."}
    if getattr(estimator, "preset", None) == "classic":
        found["check_class_weight_classifiers"] = "Among teams that get every heavy row right, the light rows decide."
    return found
