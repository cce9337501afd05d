"""Which columns a scikit-learn estimator can take as they are, according to its tags and its structure.

Pipelines, searches and other meta-estimators do not pass on the tags of their parts. So an estimator is first unfolded
into routes, each a plain sequence of the steps that some of the columns go through.
"""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse import issparse
from sklearn.base import clone
from sklearn.compose import ColumnTransformer
from sklearn.ensemble import BaseEnsemble
from sklearn.feature_selection import SelectorMixin, chi2
from sklearn.frozen import FrozenEstimator
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import FeatureUnion, Pipeline
from sklearn.preprocessing import FunctionTransformer, OrdinalEncoder
from sklearn.utils import InputTags, _safe_indexing, get_tags

from evoensemble.estimators.even.transformers import CountEncoder, TableEncoder, is_numeric

CATEGORY_PARAMETERS = ("categorical_features", "categorical_feature", "cat_features")
"""The parameters that name the categorical columns in scikit-learn's, LightGBM's and CatBoost's boosters."""
MOST_NATIVE_CATEGORIES = 255
"""The most categories that scikit-learn's boosters take in one column."""


class Route(NamedTuple):
    """The positions of some columns of `X`, and the transformers and the predictor that they go through."""

    columns: np.ndarray
    steps: tuple[Any, ...]
    is_series: bool = False
    """Whether the first step gets its one column in one dimension, as a step for text does."""


def encoder_for(member: Any, rows: Any) -> type[TableEncoder] | None:
    """What must encode `rows` for this member, or None if it takes the columns in their own places and types."""
    parts = _parts(member)
    if _relies_on_columns(parts):
        return None
    frame = pd.DataFrame(rows)
    routes = list(_routes([member], frame))
    steps = [step for route in routes for step in route.steps]
    numbers = [cells.dropna().to_numpy(float) for _, cells in frame.items() if is_numeric(cells)]
    texts = [cells for _, cells in frame.items() if not is_numeric(cells)]

    has_negative = any((values < 0).any() for values in numbers)
    has_infinite = any(np.isinf(values).any() for values in numbers)
    has_missing = frame.isna().to_numpy().any()
    has_pipeline = any(isinstance(part, Pipeline) for part in parts.values())  # which does its own preprocessing

    refuses_text = bool(texts) and not all(_takes_text(route.steps, texts) for route in routes)
    refuses_negative = has_negative and any(_refuses_negatives(route.steps) for route in routes)
    refuses_missing = has_missing and not has_pipeline and not all(_tags(step).allow_nan for step in steps)
    refuses_infinite = has_infinite and not has_pipeline
    if not (refuses_text or refuses_negative or refuses_missing or refuses_infinite):
        return None
    return CountEncoder if any(_needs_counts(step) for step in steps) else TableEncoder


def may_pick_columns(member: Any, rows: Any) -> bool:
    """Whether a member may ask for a column by its name or place, so that none can be taken from it."""
    if _relies_on_columns(_parts(member)):
        return True
    routes = _routes([member], pd.DataFrame(rows))
    return any(_is_custom_transformer(step) for route in routes for step in route.steps)


def columns_to_impute(member: Any, rows: Any, y: np.ndarray) -> list[int]:
    """The positions of the columns in which a member that is trained on `rows` cannot take a missing value."""
    frame = pd.DataFrame(rows)
    refused: set[int] = set()
    for route in _routes([member], frame):
        is_taken = np.broadcast_to(_takes_missing(route, rows, y), route.columns.shape)
        refused.update(route.columns[~is_taken].tolist())
    return sorted(refused)


def _parts(member: Any) -> dict[str, Any]:
    """The member itself, and its parameters at any depth, among which are all the estimators inside it."""
    return {"": member} | member.get_params()


def _relies_on_columns(parts: dict[str, Any]) -> bool:
    """Encoding moves the columns, which would mislead a member that picks its own, or that is partly fitted."""
    if any(name.endswith(CATEGORY_PARAMETERS) and np.ndim(value) for name, value in parts.items()):
        return True
    return any(isinstance(part, ColumnTransformer | FrozenEstimator) for part in parts.values())


def _routes(steps: Sequence[Any], frame: pd.DataFrame, route: Route | None = None) -> Iterator[Route]:
    """Every way through `steps`, for columns of `frame` that have come along `route` so far."""
    if route is None:
        route = Route(np.arange(frame.shape[1]), ())
    if not steps:
        yield route
        return
    step, *later = steps
    if step is None or step == "passthrough":
        yield from _routes(later, frame, route)
    elif step == "drop":
        yield route
    elif isinstance(step, Pipeline):
        yield from _routes([*(inner for _, inner in step.steps), *later], frame, route)
    elif isinstance(step, ColumnTransformer):
        for branch, narrowed in _branches(step, frame, route):
            yield from _routes([branch, *later], frame, narrowed)
    elif wrapped := _wrapped(step):
        for inner in wrapped:
            yield from _routes([inner, *later], frame, route)
    else:
        yield from _routes(later, frame, route._replace(steps=(*route.steps, step)))


def _branches(transformer: ColumnTransformer, frame: pd.DataFrame, route: Route) -> Iterator[tuple[Any, Route]]:
    """Each of its transformers, with the route of the columns that it may get."""
    is_fitted = hasattr(transformer, "transformers_")  # which then include the remainder
    branches = transformer.transformers_ if is_fitted else transformer.transformers
    left_over = route.columns
    for _, branch, selector in branches:
        if route.steps:  # an earlier step may have moved or made columns, so any of them may come here
            yield branch, route
            continue
        given = frame.iloc[:, route.columns]
        # The selector is applied to one row that holds the columns' positions, whatever form it has.
        positions = pd.DataFrame([route.columns], columns=given.columns)
        selected = _safe_indexing(positions, selector(given) if callable(selector) else selector, axis=1)
        columns = np.ravel(selected).astype(int)
        left_over = np.setdiff1d(left_over, columns)
        yield branch, Route(columns, (), is_series=selected.ndim == 1)
    if not is_fitted:
        yield transformer.remainder, route._replace(columns=left_over)


def _wrapped(step: Any) -> list[Any]:
    """The estimators to which a meta-estimator hands `X` as it is. Any other estimator has none."""
    if isinstance(step, FrozenEstimator):
        return [step.estimator]
    if isinstance(step, FeatureUnion):
        return [inner for _, inner in step.transformer_list]
    if hasattr(step, "best_estimator_"):
        return [step.best_estimator_]
    reads_x_itself = isinstance(step, SelectorMixin) or _is_imputer(step) or _tags(step).string
    if reads_x_itself or not hasattr(step, "get_params"):
        return []
    parameters = step.get_params(deep=False)
    if isinstance(step, BaseEnsemble) and not isinstance(parameters.get("estimator"), Pipeline):
        return []  # bagging and boosting check `X` themselves, as their tags tell
    inner = [parameters.get("estimator"), parameters.get("regressor")]
    inner += [pair[-1] for pair in parameters.get("estimators") or () if isinstance(pair, tuple | list)]
    if parameters.get("passthrough"):  # a stack, whose default final estimator has the default tags
        final = parameters.get("final_estimator")
        inner.append(LinearRegression() if final is None else final)
    return [estimator for estimator in inner if hasattr(estimator, "fit")]


def _takes_text(steps: Sequence[Any], columns: Sequence[pd.Series]) -> bool:
    """Whether these `columns`, of text, categories or dates, reach a step that can read them."""
    for step in steps:
        if isinstance(step, SimpleImputer) and step.strategy in ("most_frequent", "constant"):
            continue
        if _is_custom_transformer(step) or _is_category_encoder(step) or _tags(step).string or _ignores_input(step):
            return True
        return step is steps[0] and _reads_category_dtype(step) and all(map(_is_small_category, columns))
    return True


def _refuses_negatives(steps: Sequence[Any]) -> bool:
    """Whether a negative number would reach a step that needs counts."""
    for step in steps:
        if _needs_counts(step):
            return True
        if not (_is_imputer(step) or isinstance(step, SelectorMixin)):  # any other step may change the signs
            return False
    return False


def _takes_missing(route: Route, rows: Any, y: np.ndarray) -> bool | np.ndarray:
    """Whether the route can take a missing value: one answer for all of its columns, or (columns,) answers."""
    frame = pd.DataFrame(rows).iloc[:, route.columns]
    has_missing = frame.isna().any().to_numpy()
    for step in route.steps:
        if _is_imputer(step) or isinstance(step, TableEncoder) or _ignores_input(step):
            return True
        if _is_custom_transformer(step):
            # No tag tells whether a user's own step imputes. Its output does.
            if step is route.steps[0] and has_missing.any() and _removes_missing(route, rows, y):
                return True
        elif _is_category_encoder(step):
            if getattr(step, "handle_unknown", None) == "error":  # it takes only what it was trained on
                return _has_missing_category(step, has_missing) & _encodes_missing(step, route)
            if _encodes_missing(step, route):
                return True
        elif not _tags(step).allow_nan:
            return False
    return True


def _removes_missing(route: Route, rows: Any, y: np.ndarray) -> bool:
    """Whether none is left in the output of the route's first step."""
    selector = int(route.columns[0]) if route.is_series else route.columns
    given = _safe_indexing(rows, selector, axis=1).copy()
    output = clone(route.steps[0], safe=False).fit(given, y).transform(given)
    cells = output.data if issparse(output) else output
    return not np.asarray(pd.isna(cells)).any()


def _has_missing_category(encoder: Any, has_missing: np.ndarray) -> np.ndarray:
    """(columns,) by what a fitted encoder knows, and otherwise by the rows that it will be fitted on."""
    categories = getattr(encoder, "categories_", ())
    if len(categories) != len(has_missing):
        return has_missing
    return np.array([pd.isna(levels).any() for levels in categories], bool)


def _encodes_missing(encoder: Any, route: Route) -> bool:
    """An ordinal encoder passes a missing value on, which will do only if the route's predictor takes it."""
    passes_on = isinstance(encoder, OrdinalEncoder) and pd.isna(encoder.encoded_missing_value)
    return not passes_on or _tags(route.steps[-1]).allow_nan


def _tags(step: Any) -> InputTags:
    has_tags = hasattr(step, "__sklearn_tags__") and hasattr(step, "get_params")
    return get_tags(step).input_tags if has_tags else InputTags()


def _library(step: Any) -> str:
    return type(step).__module__.partition(".")[0]


def _is_custom_transformer(step: Any) -> bool:
    """Such a step is written for the columns as they are, and seldom has tags that say so."""
    is_transformer = hasattr(step, "transform") and not hasattr(step, "predict")
    return isinstance(step, FunctionTransformer) or (is_transformer and _library(step) != "sklearn")


def _is_category_encoder(step: Any) -> bool:
    return hasattr(step, "transform") and _tags(step).categorical


def _is_imputer(step: Any) -> bool:
    return hasattr(step, "transform") and pd.isna(getattr(step, "missing_values", 0))


def _ignores_input(step: Any) -> bool:
    return type(step).__module__ == "sklearn.dummy"


def _needs_counts(step: Any) -> bool:
    return _tags(step).positive_only or getattr(step, "score_func", None) is chi2


def _reads_category_dtype(step: Any) -> bool:
    """The boosters of scikit-learn, XGBoost and LightGBM, in that order, have no tag for this."""
    return (
        getattr(step, "categorical_features", None) == "from_dtype"
        or getattr(step, "enable_categorical", False)
        or _library(step) == "lightgbm"
    )


def _is_small_category(cells: pd.Series) -> bool:
    return isinstance(cells.dtype, pd.CategoricalDtype) and cells.nunique() <= MOST_NATIVE_CATEGORIES
