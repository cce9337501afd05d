"""The sets of agents in EVEN's paper."""

import math
from typing import Any

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import KBinsDiscretizer, MinMaxScaler
from sklearn.tree import DecisionTreeClassifier, ExtraTreeClassifier

from evoensemble.members.sklearn.fitting import Agent
from evoensemble.members.sklearn.rules import OneR, RuleList
from evoensemble.members.sklearn.trees import ModelTree, NaiveBayes
from evoensemble.utils.errors import UserError


def _c45() -> DecisionTreeClassifier:
    return DecisionTreeClassifier(criterion="entropy", min_samples_leaf=2)


def heterogeneous(rows: int, rng: np.random.Generator) -> dict[str, Agent]:
    binned = KBinsDiscretizer(10, encode="ordinal", strategy="uniform", subsample=None)
    classifiers = {
        "ID3 (stand-in)": make_pipeline(binned, DecisionTreeClassifier(criterion="entropy")),
        "C4.5 (stand-in)": _c45().set_params(ccp_alpha=3 / rows),
        "RIPPER (stand-in)": RuleList(),
        "NBTree (stand-in)": ModelTree(NaiveBayes()),
        "naive Bayes": NaiveBayes(),
        "1R": OneR(),
        "logistic model tree (stand-in)": ModelTree(LogisticRegression(C=0.3, max_iter=200, tol=1e-3)),
        "logistic regression": LogisticRegression(max_iter=500),
        "decision stump": DecisionTreeClassifier(criterion="entropy", max_depth=1),
        "1-nearest-neighbour": make_pipeline(MinMaxScaler(), KNeighborsClassifier(1, algorithm="brute")),
    }
    return {name: Agent(classifier) for name, classifier in classifiers.items()}


def random_trees(rows: int, rng: np.random.Generator, members: int) -> dict[str, Agent]:
    """Random cut points, and growth that stops early: at nodes of fewer than a quarter of the root of all rows."""
    tree = ExtraTreeClassifier(criterion="entropy", max_features=2, min_samples_split=max(2, math.isqrt(rows) // 4))
    return {f"random tree {number}": Agent(tree) for number in range(1, members + 1)}


def partitioned_trees(rows: int, rng: np.random.Generator, members: int) -> dict[str, Agent]:
    return partitioned("C4.5 (stand-in)", _c45(), rows, rng, members)


def partitioned_oner(rows: int, rng: np.random.Generator, members: int) -> dict[str, Agent]:
    return partitioned("1R", OneR(), rows, rng, members)


def partitioned(name: str, learner: Any, rows: int, rng: np.random.Generator, members: int) -> dict[str, Agent]:
    if members > rows:
        raise UserError(f"members: {rows} training rows cannot be shared among {members} agents. Lower it.")
    parts = np.array_split(rng.permutation(rows), members)
    return {f"{name} {number}": Agent(learner, part) for number, part in enumerate(parts, start=1)}
