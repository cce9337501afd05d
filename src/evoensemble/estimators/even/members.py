"""Training any scikit-learn estimators side by side, each on the columns in a form that it can take."""

import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, NamedTuple, Self

import numpy as np
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import make_pipeline
from sklearn.utils import _safe_indexing
from sklearn.utils.parallel import Parallel, delayed

from evoensemble.data.parsing.cells import Column
from evoensemble.data.schema import Schema
from evoensemble.data.weights import part_of
from evoensemble.estimators.even.columns import unparsed_values
from evoensemble.estimators.even.routes import columns_to_impute, encoder_for, may_pick_columns
from evoensemble.estimators.even.transformers import ColumnDropper, Imputer, parsed
from evoensemble.members.sklearn.fitting import fit_weighted, seeded
from evoensemble.utils.errors import UserError, listed


class TrainingData(NamedTuple):
    """`rows` are an array or a data frame. `y` and `weights` have the shape (rows,)."""

    rows: Any
    y: np.ndarray
    weights: np.ndarray | None

    def take(self, positions: np.ndarray) -> "TrainingData":
        """The rows at these positions."""
        return TrainingData(_safe_indexing(self.rows, positions), self.y[positions], part_of(self.weights, positions))


class FittedMember(NamedTuple):
    """A fitted estimator, and what fills in the missing values of new rows that it cannot take."""

    name: str
    estimator: Any
    imputer: Imputer

    @classmethod
    def prefit(cls, name: str, estimator: Any, data: TrainingData) -> Self:
        """The `estimator` as it is. Only the imputer is fitted on `data`."""
        with _blamed_on(name):
            imputer = Imputer(columns_to_impute(estimator, data.rows, data.y)).fit(data.rows)
        return cls(name, estimator, imputer)

    @classmethod
    def fit(cls, name: str, estimator: Any, data: TrainingData, seed: int) -> Self:
        """A fitted copy of the `estimator`."""
        with _blamed_on(name):
            estimator = seeded(estimator, seed, name)
            imputer = cls.prefit(name, estimator, data).imputer
            if imputer.incomplete_columns(data.rows) and not isinstance(estimator, FrozenEstimator):
                estimator = make_pipeline(imputer, estimator)
            fit_weighted(estimator, data.rows.copy(), data.y, data.weights)  # a copy, which it may change in place
        return cls(name, estimator, imputer)

    def predict(self, rows: Any, method: Callable[[Any, Any], np.ndarray]) -> np.ndarray:
        """Call `method(estimator, rows)`, with the missing values of `rows` filled in where that is needed."""
        with _blamed_on(self.name):
            return method(self.estimator, self.imputer.transform(rows))


def with_preprocessing(
    estimators: Mapping[str, Any], rows: Any, restating: Sequence[int]
) -> tuple[dict[str, Any], Schema | None]:
    """Put each estimator behind the steps that it needs.

    Parameters
    ----------
    estimators : mapping from names to estimators
    rows : array or data frame of shape (rows, columns)
    restating : sequence of int
        The positions of the columns that restate the target. Only a member that picks its own columns gets them.

    Returns
    -------
    estimators : dict
    schema : Schema or None
        The one by which `rows` are encoded, if any member needs that.
    """
    dropper = ColumnDropper(restating).fit(rows)
    remaining = dropper.transform(rows) if restating else rows
    schema = None
    prepared = dict(estimators)
    denied = []  # the members that do not get the restating columns
    for name, estimator in estimators.items():
        with _blamed_on(name):
            must_drop = bool(restating) and not may_pick_columns(estimator, rows)
            encoder = encoder_for(estimator, remaining if must_drop else rows)
        if encoder:
            schema = schema or _schema_without(rows, restating)
            prepared[name] = make_pipeline(encoder(schema), estimator)
        elif must_drop:
            prepared[name] = make_pipeline(dropper, estimator)
        if must_drop:
            denied.append(name)
    if denied:
        columns = listed([repr(name) for name in unparsed_values(rows).columns[list(restating)]])
        warnings.warn(
            f"{listed(denied)} will not get {columns}, which restates the target. If new rows will have it before "
            "their target is known, have a member pick it with a ColumnTransformer.",
            stacklevel=4,
        )
    return prepared, schema


def _schema_without(rows: Any, positions: Sequence[int]) -> Schema:
    schema, _ = parsed(rows)
    schema = replace(schema, notes=())  # they quote cells, which a pickle must not hold
    for position in positions:
        schema = schema.with_column(Column(schema.columns[position].name, "ignore", reason="it restates the target"))
    return schema


def fit_members(
    estimators: Mapping[str, Any], data: TrainingData, parts: Sequence[np.ndarray], *, seed: int, n_jobs: int | None
) -> Iterator[list[FittedMember]]:
    """For each of `parts`, which are positions in `data`, the members that are trained on those rows alone."""
    jobs = (
        delayed(FittedMember.fit)(name, estimator, data.take(part), seed)
        for part in parts
        for name, estimator in estimators.items()
    )
    fitted = Parallel(n_jobs, return_as="generator")(jobs)
    for _ in parts:
        yield [next(fitted) for _ in estimators]


@contextmanager
def _blamed_on(name: str) -> Iterator[None]:
    """Report an error under the member's name, with the original as its cause."""
    try:
        yield
    except UserError:
        raise
    except Exception as error:
        cause = f"{type(error).__name__}: {error}".rstrip(". \n")
        raise UserError(
            f"The estimator {name} failed: {cause}. Check its parameters and the rows, or leave it out."
        ) from error
