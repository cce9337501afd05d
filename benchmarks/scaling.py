"""The cost of reading, fitting and predicting at ten times the rows, and at ten times the columns."""

import tempfile
import warnings
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from benchmarks.reading import read
from benchmarks.tables import made_up, write_csv
from benchmarks.timing import Multiple, cost, seconds
from evoensemble import EvolvedEnsembleClassifier

EFFORT = 0.1
FACTOR = 10


class Size(NamedTuple):
    rows: int
    columns: int

    def table(self) -> pd.DataFrame:
        categories = self.columns // 5
        return made_up(self.rows, numbers=self.columns - categories, categories=categories)

    def grown(self) -> dict[str, "Size"]:
        return {"rows": Size(FACTOR * self.rows, self.columns), "columns": Size(self.rows, FACTOR * self.columns)}


READ = Size(rows=50_000, columns=20)
FITTED = Size(rows=2000, columns=20)
PREDICTED = Size(rows=10_000, columns=20)
LARGEST = Size(rows=1_000_000, columns=20)


def reading_seconds(size: Size) -> float:
    with tempfile.TemporaryDirectory() as folder:
        path = write_csv(size.table(), Path(folder, "table.csv"))
        return seconds(partial(read, path), repeats=2)


def fit(size: Size) -> tuple[EvolvedEnsembleClassifier, float]:
    """The model, and the seconds that it took."""
    table = size.table()
    target = table.pop("target")
    model = EvolvedEnsembleClassifier(effort=EFFORT, random_state=0)
    with warnings.catch_warnings(action="ignore"):
        return model, seconds(partial(model.fit, table, target), repeats=1)


def predicting_seconds(model: EvolvedEnsembleClassifier, size: Size) -> float:
    return seconds(partial(model.predict, size.table().drop(columns="target")), repeats=2)


def growth(work: str, what: str, size: Size, grown_seconds: float, usual_seconds: float) -> Multiple:
    usual = f"{size.rows:,} × {size.columns}"
    return Multiple(f"{work} ten times the {what}", usual, grown_seconds, usual_seconds, target=FACTOR)


def largest_fit() -> None:
    table = LARGEST.table()
    target = table.pop("target")
    EvolvedEnsembleClassifier(random_state=0).fit(table, target)


def measure() -> Iterator[Multiple | str]:
    usual = reading_seconds(READ)
    for what, size in READ.grown().items():
        yield growth("Reading", what, READ, reading_seconds(size), usual)

    fit(Size(rows=200, columns=5))  # loads the kernels
    model, usual = fit(FITTED)
    grown_models = {}
    for what, size in FITTED.grown().items():
        grown_models[what], spent = fit(size)
        yield growth("Fitting", what, FITTED, spent, usual)

    usual = predicting_seconds(model, PREDICTED)
    for what, size in PREDICTED.grown().items():
        its_model = grown_models[what] if what == "columns" else model
        yield growth("Predicting", what, PREDICTED, predicting_seconds(its_model, size), usual)

    largest = cost(largest_fit)
    yield f"A default fit of a million rows × 20 takes {largest.seconds:.0f} s and {largest.megabytes:.0f} MB."
