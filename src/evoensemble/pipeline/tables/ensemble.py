"""One algorithm on a pool on a table: choose on the selection rows, and then score on the test rows."""

from functools import partial

import numpy as np

from evoensemble.data.preprocessing import Preprocessing
from evoensemble.data.rows import Rows
from evoensemble.ensemble.pool import Pool, model_content
from evoensemble.ensemble.scoring.outcome import TableTester, score_ensemble
from evoensemble.ensemble.scoring.rescoring import StoredVotes
from evoensemble.ensemble.selection.run import Algorithm
from evoensemble.fit.finalize import finalize
from evoensemble.fit.select import select
from evoensemble.members.base import pack
from evoensemble.metrics.custom import metric_for_split
from evoensemble.pipeline.tables.rows import load_splits, weighed_rows
from evoensemble.storage.formats import MODEL
from evoensemble.storage.job import Job
from evoensemble.storage.records import Outcome


def outcome(job: Job, pool: Pool, algorithm: Algorithm) -> Outcome:
    metric = metric_for_split(job.settings["metric"], pool.description)
    splits = load_splits(job, pool.description)
    selected = select(pool, splits, algorithm, metric, job.seed)
    ensemble = selected.ensemble
    finalized = None if ensemble.combiner is None else finalize(selected, splits, job.seed, job.threads)

    test = weighed_rows(job, "test", pool.description)  # only now, with everything chosen
    tester = TableTester(pool.members, test, metric, algorithm.votes)
    found = score_ensemble(ensemble, selected.selection, tester, test.target.spread)
    if finalized is None:
        assert ensemble.curve is not None
        return found | {"jackknife": vars(tester.jackknife(ensemble.curve.of_size(ensemble.size)))}

    final_ensemble = finalized.ensemble
    combiner = ensemble.combiner
    assert combiner
    if final_ensemble.final is not final_ensemble.chosen:
        tester = TableTester(final_ensemble.final, test, metric)
        combiner = final_ensemble.combiner
        score, found["predictions"] = tester.result(combiner)
        found["test_score"] = metric.direction(test.target.spread) * score
        found["test_score_best_size"] = None  # the curve is of the members before their refit
        found["refitted"] = pack(final_ensemble.final)
    found["jackknife"] = vars(tester.jackknife(combiner))
    found["test_votes"] = vars(StoredVotes.of(tester.votes_of(combiner), test.weights))
    if finalized.description:
        found["model"] = finalized.description
    if combiner.kind == "vote" and final_ensemble.final.vote == "average":
        found["ambiguity"] = _ambiguity_decomposition(tester.outputs, combiner.weights, test)
    if describe := getattr(final_ensemble.final, "described_features", None):
        found["features"] = describe(Preprocessing.from_content(pool.description["preprocessing"]).column_names)
    can_be_stored = final_ensemble.combiner.is_built_in and getattr(final_ensemble.final, "can_be_stored", True)
    if final_ensemble.final.kind != "predictions" and can_be_stored:
        description = pool.description | finalized.description
        found["model_bytes"] = MODEL.size(model_content(final_ensemble.final, final_ensemble.combiner, description))
    return found | {"labels": test.labels, "target": test.target.content()}


def _ambiguity_decomposition(outputs: np.ndarray, weights: np.ndarray, test: Rows) -> dict[str, float]:
    """A mean's squared error is its members' less their disagreement (Krogh and Vedelsby, 1995).

    What the target's floor gains counts as ambiguity too, so that the parts add up to the reported error.
    """
    over_rows = partial(np.average, axis=-1, weights=test.weights)
    predictions = outputs[:, 0].astype(np.float64)
    mean = test.target.floored(np.average(predictions, axis=0, weights=weights))
    member_error = np.average(over_rows((predictions - test.labels) ** 2), weights=weights)
    team_error = over_rows((mean - test.labels) ** 2)
    parts = {"member_error": member_error, "ambiguity": member_error - team_error, "team_error": team_error}
    return {name: value * test.target.spread**2 for name, value in parts.items()}
