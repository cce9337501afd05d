"""How `fit` and `baseline` meet scikit-learn's estimators, and users' own predictions."""

import pickle
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from evoensemble.data.rows import Rows
from evoensemble.ensemble.combiners.vote import answers
from evoensemble.ensemble.scoring.jackknife import jackknife
from evoensemble.ensemble.scoring.rescoring import StoredVotes
from evoensemble.members.base import reads_columns
from evoensemble.members.sklearn.boosters import with_typed_columns
from evoensemble.members.sklearn.fitting import Agent, fit_and_predict, predict_all, warn_if_unweighted
from evoensemble.members.sklearn.imported import read_predictions
from evoensemble.members.sklearn.members import Predictions
from evoensemble.metrics.base import score_probabilities
from evoensemble.metrics.batch import Ensembles
from evoensemble.metrics.custom import metric_for_split
from evoensemble.pipeline.tables.rows import weighed_rows
from evoensemble.storage.job import Job
from evoensemble.storage.records import Description, Outcome
from evoensemble.utils.plugins import find
from evoensemble.utils.seeds import stream


def agents(job: Job) -> Predictions:
    """Train a set of agents, and keep their predictions for the validation and the test rows."""
    entry = job.settings["entry"]
    train, validation, test = _load_parts(job)
    wanted = validation.join(test)
    if entry["path"] == "predictions":
        return Predictions.of(_read_predictions(job, wanted, others=train), wanted.row_ids)
    if entry["path"] == "classifiers":
        learners = {learner["label"]: _make_agent(learner) for learner in entry["options"]["classifiers"]}
    else:
        make_agents = find(entry["path"])
        learners = make_agents(len(train), stream(job.seed, "partitions"), **entry["options"])
    predictions = predict_all(learners, train, wanted.features, job.seed, job.threads)
    return Predictions.of(predictions, wanted.row_ids)


def baseline(job: Job, description: Description) -> Outcome:
    """Train and score a baseline. It learns from the training and the validation rows: all that other methods see."""
    entry = job.settings["entry"]
    metric = metric_for_split(job.settings["metric"], description)
    train, validation, test = _load_parts(job)
    train = train.join(validation)
    outcome: Outcome
    if entry["path"] == "predictions":
        (predictions,) = _read_predictions(job, test, others=train).values()
        outcome = {"size": 1}
    else:
        model, predictions = _fit_baseline(entry, train, test, job.seed)
        outcome = _size_of(model)

    alone = Ensembles.of_probabilities(predictions)
    score = score_probabilities(predictions, test.labels, metric, test.weights)
    return outcome | {
        "test_score": metric.direction(test.target.spread) * score,
        "jackknife": vars(jackknife(test, metric, [alone])),
        "predictions": answers(alone.outputs[0], alone.vote),
        "test_votes": vars(StoredVotes.of(alone, test.weights)),
        "labels": test.labels,
        "target": test.target.content(),
    }


def _load_parts(job: Job) -> list[Rows]:
    return [weighed_rows(job, part, job.settings) for part in ("train", "validation", "test")]


def _make_agent(entry: dict[str, Any]) -> Agent:
    make_estimator = find(entry["path"])
    return Agent(make_estimator(**entry["options"]))


def _read_predictions(job: Job, wanted: Rows, others: Rows) -> dict[str, np.ndarray]:
    """What the user's files predict for the `wanted` rows, by each file's name. They may list the `others` too."""
    templates = job.settings["entry"]["options"]["files"]
    names = [Path(template).stem.replace("{seed}", "").strip("-_.") for template in templates]
    if len(set(names)) < len(names):
        names = templates
    predictions = {}
    for name, template in zip(names, templates, strict=True):
        path = template.replace("{seed}", str(job.seed)).replace("{data}", job.split.data)
        job.check_file(path)
        predictions[name] = read_predictions(path, wanted, others.row_ids)
    return predictions


def _fit_baseline(entry: dict[str, Any], train: Rows, test: Rows, seed: int) -> tuple[Any, np.ndarray]:
    """The fitted estimator, and its predictions for the test rows."""
    agent = _make_agent(entry)
    if reads_columns(agent.estimator):
        train = with_typed_columns(train)
        test = with_typed_columns(test)
    if train.relative_weights is not None:
        warn_if_unweighted({entry["label"]: agent.estimator})
    return fit_and_predict(entry["label"], agent, train, test.features, seed)


def _size_of(model: Any) -> Outcome:
    """Its number of members and, if it can be pickled, its bytes."""
    members = getattr(model, "estimators_", getattr(model, "trees_", [model]))
    outcome: Outcome = {"size": len(members)}
    with suppress(pickle.PicklingError, AttributeError, TypeError):
        outcome["model_bytes"] = len(pickle.dumps(model))
    return outcome
