"""One algorithm on a pool on a table: choose on the selection rows, and then score on the test rows."""

from collections.abc import Callable

from evoensemble.data.rows import Rows
from evoensemble.ensemble.combining import Algorithm, Team
from evoensemble.ensemble.pool import Pool, model_content, selection_rows
from evoensemble.ensemble.stored_votes import StoredVotes
from evoensemble.ensemble.table_selection import TableSelection
from evoensemble.ensemble.testing import TableTest, assess
from evoensemble.members.base import pack
from evoensemble.metrics.base import direction
from evoensemble.storage.formats import MODEL
from evoensemble.storage.job import Job
from evoensemble.storage.records import Outcome
from evoensemble.tasks.tables.parts import weighed_rows

Remarks = Callable[[Team, TableSelection, Rows, TableTest], Outcome]
"""What a kind of task adds, given a team, what it was chosen on, all rows but the test's, and its test."""


def outcome(job: Job, pool: Pool, algorithm: Algorithm, remarks: Remarks = lambda *_: Outcome()) -> Outcome:
    train, validation = (weighed_rows(job, part, pool.description) for part in ("train", "validation"))
    metric, rows = job.settings["metric"], selection_rows(train, validation, pool.held_out)
    selection = algorithm.view(pool.members, rows, metric, job.seed)
    ensemble = algorithm.choose(selection)

    test = weighed_rows(job, "test", pool.description)  # only now, with everything chosen
    tester = TableTest(pool.members, test, metric, algorithm.votes)
    found = assess(ensemble, selection, tester, test.target.spread)
    if ensemble.combiner is None:
        assert ensemble.curve is not None
        return found | {"jackknife": vars(tester.jackknife(ensemble.curve.of_size(ensemble.size)))}
    team = Team.of(algorithm, ensemble, pool.members, known := train.join(validation), job.seed, job.threads)
    chosen, final, combiner = team.chosen, team.final, team.combiner
    if final is not chosen:  # the curve is of the members as they were, so its best size has no meaning here
        tester = TableTest(final, test, metric)
        score, found["predictions"] = tester.result(combiner)
        found |= {
            "test_score": direction(metric, test.target.spread) * score,
            "test_score_best_size": None,
            "refitted": pack(final),
        }
    tested = ensemble.combiner if final is chosen else combiner
    found["jackknife"] = vars(tester.jackknife(tested))
    found["test_votes"] = vars(StoredVotes.of(tester.team(tested), test.weights))
    found |= remarks(team, selection, known, tester)
    if final.kind != "predictions":
        found["model_bytes"] = MODEL.size(model_content(final, combiner, pool.description | found.get("model", {})))
    return found | {"labels": test.labels, "target": vars(test.target)}
