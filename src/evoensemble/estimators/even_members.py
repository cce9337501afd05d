"""Training any scikit-learn estimators side by side, each on the columns in a form that it can take."""

import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache, partial
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.compose import ColumnTransformer
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.utils import _safe_indexing, get_tags
from sklearn.utils.parallel import Parallel, delayed

from evoensemble.data.weights import part_of
from evoensemble.estimators.encoding import CountEncoder, TableEncoder, parsed
from evoensemble.estimators.imputation import GapFiller
from evoensemble.members.sklearn.fitting import fit_weighted, seeded, warn_if_unweighted
from evoensemble.utils.errors import UserError

Members = Mapping[str, Any]
Answer = Callable[[Any, Any], np.ndarray]
"""What a fitted member says about rows."""
Form = Literal["given", "filled", "encoded", "counts"]
FORMS: tuple[Form, ...] = ("given", "filled", "encoded", "counts")
"""In the order in which they are tried. No tag tells what an estimator takes, so its own `fit` decides."""
NAMING_COLUMNS = ("categorical_features", "categorical_feature", "cat_features")


class Lesson(NamedTuple):
    """What members learn from."""

    rows: Any
    y: np.ndarray
    weights: np.ndarray | None

    def part(self, positions: np.ndarray) -> "Lesson":
        return Lesson(_safe_indexing(self.rows, positions), self.y[positions], part_of(self.weights, positions))


def fit_members(members: Members, lesson: Lesson, seed: int, n_jobs: int | None) -> dict[str, Any]:
    """Fitted copies. One that cannot take the rows as they are comes in a pipeline, behind what prepares them."""
    if lesson.weights is not None:
        warn_if_unweighted(members)
    schema = cache(lambda: parsed(lesson.rows)[0])
    steps = {"filled": GapFiller, "encoded": lambda: TableEncoder(schema()), "counts": lambda: CountEncoder(schema())}
    fitted: dict[str, Any] = {}
    errors: dict[str, list[Exception]] = {name: [] for name in members}
    for form in FORMS:
        waiting = {
            name: member if form == "given" else make_pipeline(steps[form](), member)
            for name, member in members.items()
            if name not in fitted and form in _forms(member)
        }
        jobs = (delayed(_attempt)(seeded(member, seed, name), lesson) for name, member in waiting.items())
        for name, (outcome, cautions) in zip(waiting, Parallel(n_jobs)(jobs) if waiting else (), strict=True):
            if isinstance(outcome, Exception):
                errors[name].append(outcome)
                continue
            fitted[name] = outcome
            for caution in cautions:
                warnings.warn(caution, stacklevel=3)
    if failed := [name for name in members if name not in fitted]:
        raise _failure(failed[0], *errors[failed[0]]) from errors[failed[0]][0]
    return {name: fitted[name] for name in members}


def refit_members(
    members: Members, lesson: Lesson, parts: Sequence[np.ndarray], seed: int, n_jobs: int | None
) -> Iterator[dict[str, Any]]:
    """For each part of the rows, copies of what `fit_members` gave that have learnt from that part alone."""
    jobs = (
        delayed(_fit)(name, seeded(member, seed, name), lesson.part(part))
        for part in parts
        for name, member in members.items()
    )
    fitted = Parallel(n_jobs, return_as="generator")(jobs)
    for _ in parts:
        yield {name: next(fitted) for name in members}


def answers(members: Members, rows: Any, filler: GapFiller | None, answer: Answer) -> list[np.ndarray]:
    """Each fitted member's. The gaps that it cannot take are filled, as they may be the first that it meets."""
    found = []
    for name, member in members.items():
        ask = partial(answer, member)
        try:
            found.append(ask(filler.where_needed(rows, ask) if filler and not _takes_any_gap(member) else rows))
        except UserError:
            raise
        except Exception as error:
            raise _failure(name, error) from error
    return found


def in_order(rows: Any, columns: pd.Index | None) -> Any:
    """scikit-learn checks the order of columns only if their names are text, and reads others by position."""
    if columns is None or not isinstance(rows, pd.DataFrame) or rows.columns.equals(columns):
        return rows
    return rows[columns] if set(rows.columns) == set(columns) else rows


def _forms(member: Any) -> tuple[Form, ...]:
    """Encoding moves the columns, which would mislead a member that picks its own, or that is partly fitted."""
    parts = {"": member} | member.get_params()
    names_columns = any(key.endswith(NAMING_COLUMNS) and np.ndim(value) for key, value in parts.items())
    if names_columns or any(isinstance(part, ColumnTransformer | FrozenEstimator) for part in parts.values()):
        return "given", "filled"
    return FORMS if any(isinstance(part, Pipeline) for part in parts.values()) else ("given", "encoded", "counts")


def _takes_any_gap(member: Any) -> bool:
    if isinstance(member, Pipeline):
        return isinstance(member[0], TableEncoder | GapFiller)
    return isinstance(member, BaseEstimator) and get_tags(member).input_tags.allow_nan


def _attempt(member: Any, lesson: Lesson) -> tuple[Any, list[Any]]:
    """The fitted member or its error, and its warnings, which matter only if it is kept."""
    with warnings.catch_warnings(record=True, action="always") as caught:
        try:
            fitted = fit_weighted(member, lesson.rows.copy(), lesson.y, lesson.weights)
            return fitted, [record.message for record in caught]
        except Exception as error:
            return error, []


def _fit(name: str, member: Any, lesson: Lesson) -> Any:
    try:
        return fit_weighted(member, *lesson)
    except Exception as error:
        raise _failure(name, error) from error


def _failure(name: str, *errors: Exception) -> UserError:
    causes = dict.fromkeys(f"{type(error).__name__}: {error}".rstrip(". \n") for error in (errors[0], errors[-1]))
    told = ". With the columns prepared for it: ".join(causes)
    return UserError(f"The estimator {name} failed: {told}. Check its parameters and the rows, or leave it out.")
