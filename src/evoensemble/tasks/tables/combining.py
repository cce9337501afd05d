"""How the stages of a trial meet a table. `episodes.py` has the same functions for a control task."""

from dataclasses import replace
from typing import Any

import numpy as np

from evoensemble.core.members import Members, pack
from evoensemble.core.plugins import find
from evoensemble.data.rows import Rows
from evoensemble.ensembling.combining import Algorithm, narrow
from evoensemble.ensembling.diversity import diversity
from evoensemble.ensembling.metrics import direction
from evoensemble.ensembling.pool import Pool, selection_rows
from evoensemble.ensembling.selection import Choice, Selection
from evoensemble.ensembling.testing import TableTest, assess
from evoensemble.pipeline.job import Job
from evoensemble.storage.formats import MODEL

SNAPSHOT_ALGORITHM = Algorithm("snapshot", f"{__name__}:by_own_score")


def by_own_score(selection: Selection) -> Choice:
    """Greedy 2, spelled out so that an edit to that algorithm reruns nothing else."""
    return Choice(order=selection.ranking)


def task(job: Job, settings: Any, description: dict[str, Any]) -> Any:
    """Found by name, so that an edit to evolution reruns nothing of agents."""
    make = find("evoensemble.tasks.tables.training:ClassificationTask")
    return make(Rows.load(job.split.rows("train")), settings, job.seed, job.threads)


def _parts(job: Job, pool: Pool) -> tuple[Rows, Rows]:
    """The selection rows, and all rows but the test's."""
    train, validation = (Rows.load(job.split.rows(part)) for part in ("train", "validation"))
    return selection_rows(train, validation, pool.held_out), train.join(validation)


def outcome(job: Job, pool: Pool, algorithm: Algorithm) -> dict[str, Any]:
    metric, (rows, seen) = job.settings["metric"], _parts(job, pool)
    selection = algorithm.view(pool.members, rows, metric, job.seed)
    ensemble = algorithm.choose(selection)

    test = Rows.load(job.split.rows("test"))  # only now, with everything chosen
    tester = TableTest(pool.members, test, metric, algorithm.votes)
    found = assess(ensemble, selection, tester)
    if ensemble.combiner is None:
        assert ensemble.curve is not None
        return found | {"jackknife": vars(tester.jackknife(ensemble.curve.of_size(ensemble.size)))}
    found |= {"combiner": vars(ensemble.combiner), "details": ensemble.details}
    chosen, combiner = narrow(pool.members, ensemble.combiner)
    final = algorithm.refitted(chosen, seen, job.seed, job.threads)
    if final is not chosen:  # the curve is of the members as they were, so its best size has no meaning here
        tester = TableTest(final, test, metric)
        score, predictions = tester.result(combiner)
        found |= {
            "test_score": direction(metric) * score,
            "test_score_best_size": None,
            "predictions": predictions,
            "refitted": pack(final),
        }
    found["jackknife"] = vars(tester.jackknife(ensemble.combiner if final is chosen else combiner))
    if final.kind != "predictions":
        found["model_bytes"] = MODEL.size({"members": pack(final), "combiner": vars(combiner)} | pool.description)
    return found | {"labels": test.labels, "classes": test.classes}


def survey(job: Job, pool: Pool, snapshots: dict[int, Members]) -> dict[str, Any]:
    metric, rows, test_rows = job.settings["metric"], _parts(job, pool)[0], Rows.load(job.split.rows("test"))
    curve = []
    for generation, members in snapshots.items():
        view = SNAPSHOT_ALGORITHM.view(members, rows, metric, job.seed)
        found = assess(
            replace(SNAPSHOT_ALGORITHM.choose(view), curve=None), view, TableTest(members, test_rows, metric)
        )
        curve.append({"generation": generation} | {name: found[name] for name in ("selection_score", "test_score")})
    view, alone = SNAPSHOT_ALGORITHM.view(pool.members, rows, metric, job.seed), np.eye(len(pool.members))
    scores = {
        "selection_score": view.scores(alone),
        "test_score": TableTest(pool.members, test_rows, metric).curve(alone),
    }
    own = {name: direction(metric) * values for name, values in scores.items()}
    return {"snapshots": curve, "members": own, "diversity": diversity(view.decisions(), rows.labels)}
