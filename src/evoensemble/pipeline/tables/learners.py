"""How `fit` and `baseline` meet scikit-learn's estimators, and users' own predictions."""

import pickle
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from evoensemble.data.rows import Rows
from evoensemble.ensemble.combiners.vote import answers
from evoensemble.ensemble.jackknife import jackknife
from evoensemble.ensemble.stored_votes import StoredVotes
from evoensemble.members.base import reads_columns
from evoensemble.members.sklearn.boosters import with_typed_columns
from evoensemble.members.sklearn.fitting import Agent, fit_and_predict, predict_all, warn_if_unweighted
from evoensemble.members.sklearn.imported import read_predictions
from evoensemble.members.sklearn.members import Predictions
from evoensemble.metrics.base import direction
from evoensemble.metrics.batch import Teams
from evoensemble.metrics.scoring import score_probabilities
from evoensemble.pipeline.tables.rows import weighed_rows
from evoensemble.storage.job import Job
from evoensemble.storage.records import Description, Outcome
from evoensemble.utils.plugins import find
from evoensemble.utils.seeds import stream


def _parts(job: Job) -> list[Rows]:
    return [weighed_rows(job, part, job.settings) for part in ("train", "validation", "test")]


def _imported(job: Job, wanted: Rows, others: Rows) -> dict[str, np.ndarray]:
    templates, found = job.settings["entry"]["options"]["files"], {}
    stems = [Path(template).stem.replace("{seed}", "").strip("-_.") for template in templates]
    for name, template in zip(stems if len(set(stems)) == len(stems) else templates, templates, strict=True):
        path = template.replace("{seed}", str(job.seed)).replace("{data}", job.split.data)
        job.check_file(path)
        found[name] = read_predictions(path, wanted, others.numbers)
    return found


def _agent(entry: dict[str, Any]) -> Agent:
    return Agent(find(entry["path"])(**entry["options"]))


def agents(job: Job) -> Predictions:
    entry, (train, validation, test) = job.settings["entry"], _parts(job)
    wanted = validation.join(test)
    if entry["path"] == "predictions":
        return Predictions.of(_imported(job, wanted, train), wanted.numbers)
    if entry["path"] == "classifiers":
        learners = {learner["label"]: _agent(learner) for learner in entry["options"]["classifiers"]}
    else:
        learners = find(entry["path"])(len(train), stream(job.seed, "partitions"), **entry["options"])
    return Predictions.of(predict_all(learners, train, wanted.features, job.seed, job.threads), wanted.numbers)


def baseline(job: Job, description: Description) -> Outcome:
    """It learns from the training and the validation rows: all that any other method sees."""
    entry, metric, (train, validation, test) = job.settings["entry"], job.settings["metric"], _parts(job)
    found: Outcome = {"size": 1}
    if entry["path"] == "predictions":
        (chances,) = _imported(job, test, train.join(validation)).values()
    else:
        agent, parts = _agent(entry), (train.join(validation), test)
        known, unknown = map(with_typed_columns, parts) if reads_columns(agent.estimator) else parts
        if known.relative_weights is not None:
            warn_if_unweighted({entry["label"]: agent.estimator})
        model, chances = fit_and_predict(entry["label"], agent, known, unknown.features, job.seed)
        found["size"] = len(getattr(model, "estimators_", getattr(model, "trees_", [model])))
        with suppress(pickle.PicklingError, AttributeError, TypeError):
            found["model_bytes"] = len(pickle.dumps(model))
    alone = Teams.of_probabilities(chances)
    score = direction(metric, test.target.spread) * score_probabilities(chances, test.labels, metric, test.weights)
    return found | {
        "test_score": score,
        "jackknife": vars(jackknife(test, metric, [alone])),
        "predictions": answers(alone.outputs[0], alone.vote),
        "test_votes": vars(StoredVotes.of(alone, test.weights)),
        "labels": test.labels,
        "target": vars(test.target),
    }
