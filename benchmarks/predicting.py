"""`predict` on a data frame, beside default LightGBM on the same frame. Text is given as categories, as it requires."""

import warnings
from collections.abc import Iterator
from functools import partial

import pandas as pd
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn.base import BaseEstimator

from benchmarks.tables import SHAPES, public_table
from benchmarks.timing import Multiple, in_turns
from evoensemble import EvolvedEnsembleClassifier, EvolvedEnsembleRegressor

EFFORT = 0.3
TRAINING_ROWS = 5000
MANY_ROWS = 10_000


def milliseconds(ours: BaseEstimator, peer: BaseEstimator, rows: pd.DataFrame, repeats: int) -> list[float]:
    times = in_turns(partial(ours.predict, rows), partial(peer.predict, rows), repeats=repeats)
    return [1e3 * spent for spent in times]


def measure() -> Iterator[Multiple | str]:
    for key, shape in SHAPES.items():
        name, table = public_table(key)
        table = table[:TRAINING_ROWS]
        target = table.pop("target")
        table = table.astype({column: "category" for column in table if table[column].dtype == "str"})
        if shape["has_classes"]:
            ours = EvolvedEnsembleClassifier(effort=EFFORT, random_state=0)
            peer = LGBMClassifier(n_jobs=1, verbose=-1)
        else:
            ours = EvolvedEnsembleRegressor(effort=EFFORT, random_state=0)
            peer = LGBMRegressor(n_jobs=1, verbose=-1)
        with warnings.catch_warnings(action="ignore"):
            ours.fit(table, target)
            peer.fit(table, target)
        yield f"The ensemble for {name} holds {', '.join(ours.members_.families)}."

        many = table.sample(MANY_ROWS, replace=True, random_state=0)
        yield Multiple(
            f"One row of {name}", "LightGBM", *milliseconds(ours, peer, table[:1], 100), target=0.5, unit="ms"
        )
        limit = 1.5 if key == "ames" else None
        yield Multiple(
            f"{MANY_ROWS:,} rows of {name}", "LightGBM", *milliseconds(ours, peer, many, 5), target=limit, unit="ms"
        )
