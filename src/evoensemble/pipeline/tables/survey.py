"""What the figures show of a pool on a table."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from evoensemble.ensemble.combining import Algorithm
from evoensemble.ensemble.diversity import diversity, error_correlation
from evoensemble.ensemble.pool import Pool
from evoensemble.ensemble.selection import Choice, Selection
from evoensemble.ensemble.table_selection import TableSelection
from evoensemble.ensemble.testing import TableTest, assess
from evoensemble.fit.select import weighted_selection_rows
from evoensemble.members.base import Members
from evoensemble.metrics.base import direction
from evoensemble.pipeline.tables.rows import load_splits, weighed_rows
from evoensemble.storage.job import Job
from evoensemble.storage.records import Survey

SNAPSHOT_ALGORITHM = Algorithm("snapshot", f"{__name__}:by_own_score")


def by_own_score(selection: Selection) -> Choice:
    """Greedy 2, spelled out so that an edit to that algorithm reruns nothing else."""
    return Choice(order=selection.ranking)


def disagreements(view: TableSelection) -> dict[str, float]:
    return diversity(view.decisions(), view.labels)


def survey(
    job: Job,
    pool: Pool,
    snapshots: dict[int, Members],
    measure: Callable[[TableSelection], dict[str, float]] = disagreements,
) -> Survey:
    metric = job.settings["metric"]
    rows = weighted_selection_rows(pool, load_splits(job, pool.description), metric)
    test_rows = weighed_rows(job, "test", pool.description)
    curve = []
    for generation, members in snapshots.items():
        view = SNAPSHOT_ALGORITHM.view(members, rows, metric, job.seed)
        team = replace(SNAPSHOT_ALGORITHM.choose(view), curve=None)
        found = assess(team, view, TableTest(members, test_rows, metric), rows.target.spread)
        curve.append(
            {"generation": generation, "selection_score": found["selection_score"], "test_score": found["test_score"]}
        )
    view, alone = SNAPSHOT_ALGORITHM.view(pool.members, rows, metric, job.seed), np.eye(len(pool.members))
    scores = {
        "selection_score": view.scores(alone),
        "test_score": TableTest(pool.members, test_rows, metric).curve(alone),
    }
    alone_scores = {name: direction(metric, rows.target.spread) * values for name, values in scores.items()}
    return {"snapshots": curve, "members": alone_scores, "diversity": measure(view)}


regression_survey = partial(survey, measure=lambda view: error_correlation(view.outputs[:, 0] - view.labels))
