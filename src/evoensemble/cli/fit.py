"""`evoensemble fit`."""

import sys
import warnings
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from evoensemble.core.metrics import direction
from evoensemble.data.dataset import Dataset, read_dataset
from evoensemble.data.preprocessing import Preprocessing
from evoensemble.data.sources import Split, TableSource
from evoensemble.data.splits import as_rows, prepare
from evoensemble.ensembling.scoring import score_probabilities
from evoensemble.ensembling.testing import TableTest
from evoensemble.members.agents import baselines
from evoensemble.members.agents.fitting import Agent, fit_and_predict
from evoensemble.models.classifier import Model
from evoensemble.models.training import progress_bar, train
from evoensemble.settings.recipes import Recipe

BASELINES = {
    "majority class": baselines.majority,
    "logistic regression": baselines.logistic_regression,
    "random forest": baselines.random_forest,
}


def fit_table(
    source: TableSource, split: Split, recipe: Recipe, metric: str, seed: int, threads: int, score: bool, output: Path
) -> None:
    dataset = read_dataset(source, split)
    for note in dataset.notes:
        print(note, file=sys.stderr)
    with threadpool_limits(1):
        if score:
            _print_scores(dataset, split, recipe, metric, seed, threads)
        preprocessing = Preprocessing.fit(dataset.schema, dataset.values)
        rows = as_rows(dataset, preprocessing, dataset.encoding())
        with progress_bar("Fitting on all rows") as progress:
            trained = train(recipe, rows, rows.take(slice(0)), metric, seed, threads, progress)
    Model(trained.members, trained.combiner, preprocessing, np.array(dataset.classes), dataset.target).save(output)
    print(f"Saved {output}: {len(trained.members)} networks, fitted on all {len(dataset)} rows.")


def _print_scores(dataset: Dataset, split: Split, recipe: Recipe, metric: str, seed: int, threads: int) -> None:
    prepared = prepare(dataset, split, seed)
    rows, test = prepared.train, prepared.test
    with progress_bar("Fitting for the score") as progress:
        trained = train(recipe, rows, prepared.validation, metric, seed, threads, progress)
    scores = {"evoensemble": TableTest(trained.members, test, metric).result(trained.combiner)[0]}
    for name, make in BASELINES.items():
        with warnings.catch_warnings(action="ignore"):
            chances = fit_and_predict(name, Agent(make()), rows, test.features, seed)[1]
        scores[name] = score_probabilities(chances, test.labels, metric)
    print(f"Held-out {metric} on {len(test)} rows. It is one split, so small differences are noise:")
    for name, value in scores.items():
        print(f"  {name:<20} {direction(metric) * value:.3f}")
