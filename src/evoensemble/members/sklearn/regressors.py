"""The baselines and the sets of agents for a numeric target."""

import math

import numpy as np
from sklearn import ensemble
from sklearn.dummy import DummyRegressor
from sklearn.kernel_approximation import RBFSampler
from sklearn.linear_model import Lasso, Ridge, RidgeCV
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, SplineTransformer
from sklearn.tree import DecisionTreeRegressor, ExtraTreeRegressor

from evoensemble.members.sklearn.fitting import Agent
from evoensemble.members.sklearn.sets import partitioned

mean = DummyRegressor
ridge = Ridge
random_forest = ensemble.RandomForestRegressor
gradient_boosting = ensemble.HistGradientBoostingRegressor


def heterogeneous(rows: int, rng: np.random.Generator) -> dict[str, Agent]:
    """Ten single models that err in different ways. The penalties are for a standardised target."""
    penalties = np.logspace(-2, 3, 6)
    regressors = {
        "regression tree": DecisionTreeRegressor(min_samples_leaf=2),
        "pruned tree": DecisionTreeRegressor(min_samples_leaf=5, ccp_alpha=1 / rows),
        "random tree": ExtraTreeRegressor(min_samples_leaf=5),
        "decision stump": DecisionTreeRegressor(max_depth=1),
        "ridge regression": Ridge(),
        "lasso": Lasso(0.02),
        "additive splines": make_pipeline(SplineTransformer(n_knots=4), RidgeCV(penalties)),
        "kernel ridge": make_pipeline(RBFSampler(gamma="scale", n_components=300), RidgeCV(penalties)),
        "nearest neighbours": KNeighborsRegressor(min(10, rows), algorithm="brute"),
        "1-nearest-neighbour": make_pipeline(MinMaxScaler(), KNeighborsRegressor(1, algorithm="brute")),
    }
    return {name: Agent(regressor) for name, regressor in regressors.items()}


def random_trees(rows: int, rng: np.random.Generator, members: int) -> dict[str, Agent]:
    """Random cut points, and growth that stops early: at nodes of fewer than a quarter of the root of all rows."""
    tree = ExtraTreeRegressor(max_features=1 / 3, min_samples_split=max(2, math.isqrt(rows) // 4))
    return {f"random tree {number}": Agent(tree) for number in range(1, members + 1)}


def partitioned_trees(rows: int, rng: np.random.Generator, members: int) -> dict[str, Agent]:
    return partitioned("regression tree", DecisionTreeRegressor(min_samples_leaf=2), rows, rng, members)
