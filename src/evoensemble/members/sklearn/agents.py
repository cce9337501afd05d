"""The built-in sets of agents, after Sylvester and Chawla (2005), and their counterparts for a numeric target.

A set is a function of the number of training rows, a random generator, and the options that a study gives it. It
returns unfitted agents by name. Each task lists its sets in `agent_sets`.
"""

import math
from typing import Any

import numpy as np
from sklearn.kernel_approximation import RBFSampler
from sklearn.linear_model import Lasso, LogisticRegression, Ridge, RidgeCV
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import KBinsDiscretizer, MinMaxScaler, SplineTransformer
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor, ExtraTreeClassifier, ExtraTreeRegressor

from evoensemble.members.sklearn.fitting import Agent
from evoensemble.members.sklearn.stand_ins import ModelTree, NaiveBayes, OneR, RuleList
from evoensemble.utils.errors import UserError


def heterogeneous_classifiers(rows: int, rng: np.random.Generator) -> dict[str, Agent]:
    """The paper's ten classifiers, with a stand-in for each that only Weka has."""
    binned = KBinsDiscretizer(n_bins=10, encode="ordinal", strategy="uniform", subsample=None)
    classifiers = {
        "ID3 (stand-in)": make_pipeline(binned, DecisionTreeClassifier(criterion="entropy")),
        "C4.5 (stand-in)": _c45(ccp_alpha=3 / rows),
        "RIPPER (stand-in)": RuleList(),
        "NBTree (stand-in)": ModelTree(NaiveBayes()),
        "naive Bayes": NaiveBayes(),
        "1R": OneR(),
        "logistic model tree (stand-in)": ModelTree(LogisticRegression(C=0.3, max_iter=200, tol=1e-3)),
        "logistic regression": LogisticRegression(max_iter=500),
        "decision stump": DecisionTreeClassifier(criterion="entropy", max_depth=1),
        "1-nearest-neighbour": make_pipeline(MinMaxScaler(), KNeighborsClassifier(n_neighbors=1, algorithm="brute")),
    }
    return {name: Agent(classifier) for name, classifier in classifiers.items()}


def heterogeneous_regressors(rows: int, rng: np.random.Generator) -> dict[str, Agent]:
    """Ten single models that err in different ways. Their penalties suit a standardised target."""
    penalties = np.logspace(-2, 3, 6)
    regressors = {
        "regression tree": DecisionTreeRegressor(min_samples_leaf=2),
        "pruned tree": DecisionTreeRegressor(min_samples_leaf=5, ccp_alpha=1 / rows),
        "random tree": ExtraTreeRegressor(min_samples_leaf=5),
        "decision stump": DecisionTreeRegressor(max_depth=1),
        "ridge regression": Ridge(),
        "lasso": Lasso(alpha=0.02),
        "additive splines": make_pipeline(SplineTransformer(n_knots=4), RidgeCV(penalties)),
        "kernel ridge": make_pipeline(RBFSampler(gamma="scale", n_components=300), RidgeCV(penalties)),
        "nearest neighbours": KNeighborsRegressor(n_neighbors=min(10, rows), algorithm="brute"),
        "1-nearest-neighbour": make_pipeline(MinMaxScaler(), KNeighborsRegressor(n_neighbors=1, algorithm="brute")),
    }
    return {name: Agent(regressor) for name, regressor in regressors.items()}


def random_classification_trees(rows: int, rng: np.random.Generator, members: int) -> dict[str, Agent]:
    """Trees with random cut points, each trained on all rows."""
    tree = ExtraTreeClassifier(criterion="entropy", max_features=2, min_samples_split=_smallest_split(rows))
    return _copies("random tree", tree, members)


def random_regression_trees(rows: int, rng: np.random.Generator, members: int) -> dict[str, Agent]:
    """Trees with random cut points, each trained on all rows."""
    tree = ExtraTreeRegressor(max_features=1 / 3, min_samples_split=_smallest_split(rows))
    return _copies("random tree", tree, members)


def partitioned_classification_trees(rows: int, rng: np.random.Generator, members: int) -> dict[str, Agent]:
    """Trees that are each trained on their own share of the rows."""
    return _partitioned("C4.5 (stand-in)", _c45(), rows=rows, rng=rng, members=members)


def partitioned_regression_trees(rows: int, rng: np.random.Generator, members: int) -> dict[str, Agent]:
    """Trees that are each trained on their own share of the rows."""
    tree = DecisionTreeRegressor(min_samples_leaf=2)
    return _partitioned("regression tree", tree, rows=rows, rng=rng, members=members)


def partitioned_oner(rows: int, rng: np.random.Generator, members: int) -> dict[str, Agent]:
    """1R classifiers that are each trained on their own share of the rows."""
    return _partitioned("1R", OneR(), rows=rows, rng=rng, members=members)


def _c45(ccp_alpha: float = 0.0) -> DecisionTreeClassifier:
    return DecisionTreeClassifier(criterion="entropy", min_samples_leaf=2, ccp_alpha=ccp_alpha)


def _smallest_split(rows: int) -> int:
    """A random tree stops early: at nodes of fewer rows than a quarter of the square root of all."""
    return max(2, math.isqrt(rows) // 4)


def _copies(name: str, estimator: Any, members: int) -> dict[str, Agent]:
    """They come to differ because each agent is seeded by its name."""
    return {f"{name} {number}": Agent(estimator) for number in range(1, members + 1)}


def _partitioned(name: str, estimator: Any, *, rows: int, rng: np.random.Generator, members: int) -> dict[str, Agent]:
    if members > rows:
        raise UserError(f"members: {rows} training rows cannot be shared among {members} agents. Lower it.")
    partitions = np.array_split(rng.permutation(rows), members)
    return {f"{name} {number}": Agent(estimator, partition) for number, partition in enumerate(partitions, start=1)}
