"""Training, validation and test rows for one seed."""

import math
import warnings
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd
from sklearn.model_selection import KFold, StratifiedGroupKFold, StratifiedKFold, TimeSeriesSplit

from evoensemble.data.cv import hold_out, strata
from evoensemble.data.dataset import Dataset
from evoensemble.data.preprocessing import Preprocessing
from evoensemble.data.rows import Rows
from evoensemble.data.sources import Split
from evoensemble.data.targets import Target
from evoensemble.utils.errors import UserError
from evoensemble.utils.seeds import stream

SetAside = Literal["search", "confirm"] | None
"""A sweep sets its test rows aside once. Its `search` never meets them, and only `confirm` is tested on them."""


@dataclass(frozen=True)
class Prepared:
    preprocessing: Preprocessing
    train: Rows
    validation: Rows
    test: Rows


def prepare(dataset: Dataset, split: Split, seed: int, set_aside: SetAside = None) -> Prepared:
    rest, test = _without_test(dataset, split, 0 if set_aside else seed)
    if set_aside == "search":
        inner, ranking = hold_out(rest, len(test) / len(dataset), stream(seed, "ranking"))
        rest, test = rest.take(inner), rest.take(ranking)
    base = len(rest) if split.test_file else len(dataset)
    count = math.ceil(round(split.validation * base, 6)) if split.validation < 1 else split.validation
    train, validation = map(rest.take, hold_out(rest, count, stream(seed, "validation")))
    preprocessing = Preprocessing.fit(dataset.schema, train.values)
    if split.test_file:
        preprocessing.transform(test.values)  # for its warnings
    target = train.encoding()
    return Prepared(preprocessing, *(as_rows(part, preprocessing, target) for part in (train, validation, test)))


def as_rows(dataset: Dataset, preprocessing: Preprocessing, target: Target) -> Rows:
    labelled = target.encode(dataset.labels), target, dataset.numbers, dataset.groups, dataset.times
    columns = preprocessing.columns(dataset.values), preprocessing.levels
    return Rows(preprocessing.encode(dataset.values), *labelled, *columns, dataset.weights)


def _without_test(dataset: Dataset, split: Split, seed: int) -> tuple[Dataset, Dataset]:
    if dataset.in_test_file is not None:
        parts = np.flatnonzero(~dataset.in_test_file), np.flatnonzero(dataset.in_test_file)
        if not len(parts[1]):
            raise UserError(f"{split.test_file} has no labelled rows. A test file needs the target's values.")
    elif split.folds:
        parts = _fold(dataset, split.folds, seed)
    else:
        parts = hold_out(dataset, split.test, stream(seed, "test"))
    return dataset.take(parts[0]), dataset.take(parts[1])


def _fold(dataset: Dataset, folds: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    repeat, fold = divmod(seed, folds)
    state = int(stream(repeat, "folds").integers(2**32))
    try:
        if dataset.times is not None:
            moments = np.unique(dataset.times)
            earlier, later = list(TimeSeriesSplit(folds).split(moments))[fold]
            return np.flatnonzero(np.isin(dataset.times, moments[earlier])), np.flatnonzero(
                np.isin(dataset.times, moments[later])
            )
        labels = strata(dataset)
        kind = StratifiedKFold if np.bincount(labels).max() >= folds else KFold
        splitter = (kind if dataset.groups is None else StratifiedGroupKFold)(folds, shuffle=True, random_state=state)
        with warnings.catch_warnings(action="ignore"):  # of rare classes, which the data set's notes already name
            parts = list(splitter.split(labels, labels, dataset.groups))[fold]
        if len(parts[0]) and len(parts[1]):
            return parts
    except ValueError:
        pass
    raise UserError(f"folds: there are too few rows, groups or times for {folds} folds. Lower it.")


def shared_duplicates(dataset: Dataset, split: Split, seed: int = 0) -> tuple[int, int]:
    """How many test rows have the very values of a row outside the test, and how many test rows there are."""
    rest, test = (pd.util.hash_pandas_object(part.values, index=False) for part in _without_test(dataset, split, seed))
    return int(test.isin(rest).sum()), len(test)
