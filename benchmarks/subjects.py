"""The rows and populations that are timed."""

import os
from functools import cache

import numpy as np
from sklearn.datasets import make_classification

from evoensemble.data.builtin import load_builtin
from evoensemble.data.catalogue import local_copy
from evoensemble.data.rows import Rows
from evoensemble.data.sources import Split
from evoensemble.data.targets import ClassificationTarget
from evoensemble.pipeline.tables.prepare import prepare_study_splits
from evoensemble.search.evaluator import Evaluator
from evoensemble.search.generation import Fitness
from evoensemble.search.loop import run_generation
from evoensemble.search.neat.search import NeatSearch
from evoensemble.tasks.tables.training import TableEvaluator
from evoensemble.utils.catalogue import HEURISTICS
from evoensemble.utils.plugins import Plugin
from evoensemble.utils.settings import Settings

GROWN = 50
"""Populations are timed after this many generations, when they have hidden nodes and species."""
SATIMAGE = local_copy("satimage", os.environ.get("DATA_DIR"))
LARGE = "satimage" if SATIMAGE else "a stand-in of satimage's shape"


def synthetic(rows: int, features: int, classes: int) -> Rows:
    values, labels = make_classification(rows, features, n_informative=10, n_classes=classes, random_state=0)
    return Rows(
        (values / values.std(axis=0)).astype(np.float32),
        labels,
        ClassificationTarget(tuple(map(str, range(classes)))),
        np.arange(rows),
    )


@cache
def training_rows(name: str) -> Rows:
    if name == "Heart":
        return prepare_study_splits(load_builtin("heart"), Split(), 0).train
    return (
        prepare_study_splits(load_builtin("satimage", SATIMAGE), Split(test=0.25), 0).train
        if SATIMAGE
        else synthetic(4826, 36, 6)
    )


def advance(search: NeatSearch, heuristic: str, generation: int) -> None:
    run_generation(search, generation, Fitness(Plugin(HEURISTICS[heuristic]), Settings(), 0))


def grown_search(task: Evaluator, heuristic: str, generations: int = GROWN) -> NeatSearch:
    search = NeatSearch(task, Settings(), 0)
    for generation in range(1, generations + 1):
        advance(search, heuristic, generation)
    return search


@cache
def grown(name: str) -> NeatSearch:
    return grown_search(TableEvaluator(training_rows(name), Settings(), 0), "warmup")
