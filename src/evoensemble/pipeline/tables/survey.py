"""What the figures show of a pool on a table."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from evoensemble.ensemble.pool import Pool
from evoensemble.ensemble.scoring.diversity import diversity, error_correlation
from evoensemble.ensemble.scoring.outcome import TableTester, score_ensemble
from evoensemble.ensemble.selection.base import Choice, Selection
from evoensemble.ensemble.selection.run import Algorithm
from evoensemble.ensemble.selection.table import TableSelection
from evoensemble.fit.select import weighted_selection_rows
from evoensemble.members.base import Members
from evoensemble.metrics.custom import metric_for_split
from evoensemble.pipeline.tables.rows import load_splits, weighed_rows
from evoensemble.storage.job import Job
from evoensemble.storage.records import Survey

SNAPSHOT_ALGORITHM = Algorithm("snapshot", f"{__name__}:by_own_score")


def by_own_score(selection: Selection) -> Choice:
    """Greedy 2, spelled out so that an edit to that algorithm reruns nothing else."""
    return Choice(order=selection.ranking)


def label_diversity(selection: TableSelection) -> dict[str, float]:
    """How much the members' predicted classes differ."""
    return diversity(selection.decisions(), selection.labels)


def error_diversity(selection: TableSelection) -> dict[str, float]:
    """How much the members' errors on a numeric target differ."""
    return error_correlation(selection.outputs[:, 0] - selection.labels)


def survey(
    job: Job,
    pool: Pool,
    snapshots: dict[int, Members],
    measure_diversity: Callable[[TableSelection], dict[str, float]] = label_diversity,
) -> Survey:
    """Score an ensemble from each of the `snapshots`, which are by generation, and each member of the pool alone."""
    metric = metric_for_split(job.settings["metric"], pool.description)
    rows = weighted_selection_rows(pool, load_splits(job, pool.description), metric)
    test_rows = weighed_rows(job, "test", pool.description)

    snapshot_scores = []
    for generation, members in snapshots.items():
        selection = SNAPSHOT_ALGORITHM.view(members, rows, metric, job.seed)
        ensemble = replace(SNAPSHOT_ALGORITHM.choose(selection), curve=None)  # no other size need be tested
        outcome = score_ensemble(ensemble, selection, TableTester(members, test_rows, metric), rows.target.spread)
        snapshot_scores.append(
            {
                "generation": generation,
                "selection_score": outcome["selection_score"],
                "test_score": outcome["test_score"],
            }
        )

    selection = SNAPSHOT_ALGORITHM.view(pool.members, rows, metric, job.seed)
    each_alone = np.eye(len(pool.members))
    to_metric_units = metric.direction(rows.target.spread)
    member_scores = {
        "selection_score": to_metric_units * selection.scores(each_alone),
        "test_score": to_metric_units * TableTester(pool.members, test_rows, metric).curve(each_alone),
    }
    return {"snapshots": snapshot_scores, "members": member_scores, "diversity": measure_diversity(selection)}


regression_survey = partial(survey, measure_diversity=error_diversity)
