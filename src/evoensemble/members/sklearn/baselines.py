"""The models that a practitioner would try first, at scikit-learn's defaults unless said otherwise.

The baseline that a study calls `name` is `name_classifier` or `name_regressor` here. It is called with the study's
options, and returns an unfitted estimator.
"""

from typing import Any, Self

import numpy as np
from sklearn import ensemble
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.tree import DecisionTreeClassifier

from evoensemble.members.sklearn.fitting import ProbabilisticClassifier
from evoensemble.utils.seeds import random_state_from

mean_regressor = DummyRegressor
ridge_regressor = Ridge
random_forest_regressor = ensemble.RandomForestRegressor
gradient_boosting_regressor = ensemble.HistGradientBoostingRegressor

majority_classifier = DummyClassifier
random_forest_classifier = ensemble.RandomForestClassifier
gradient_boosting_classifier = ensemble.HistGradientBoostingClassifier

ERROR_MEMORY = 0.75
"""The weight of the past in DVote's running estimate of its error."""


def logistic_regression_classifier(**parameters: Any) -> LogisticRegression:
    """Logistic regression, with enough iterations to converge."""
    defaults = {"max_iter": 1000}
    return LogisticRegression(**(defaults | parameters))


def bagging_classifier(**parameters: Any) -> ensemble.BaggingClassifier:
    """Bagging of 25 unpruned trees."""
    defaults = {"n_estimators": 25}
    return ensemble.BaggingClassifier(**(defaults | parameters))


def boosting_classifier(**parameters: Any) -> ensemble.AdaBoostClassifier:
    """AdaBoost over 25 trees that are deep enough for many classes."""
    defaults = {"estimator": DecisionTreeClassifier(max_depth=10, min_samples_leaf=2), "n_estimators": 25}
    return ensemble.AdaBoostClassifier(**(defaults | parameters))


class DVote(ProbabilisticClassifier):
    """A vote of trees that are trained on small samples, or bites, in the style of Chawla et al. (2004).

    The rows are split into partitions. Within each, a bite holds about equally many rows that the partition's trees
    so far get wrong and right, out of bag.

    Parameters
    ----------
    partitions : int
        The number of disjoint partitions.
    bites : int
        The number of trees in each partition.
    bite : int
        The most rows in a bite, which is also never more than half of its partition.
    random_state : int, optional
    """

    def __init__(self, partitions: int = 4, bites: int = 25, bite: int = 800, random_state: int | None = None) -> None:
        self.partitions = partitions
        self.bites = bites
        self.bite = bite
        self.random_state = random_state

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        self.classes_, labels = np.unique(y, return_inverse=True)
        rng = np.random.default_rng(self.random_state)
        self.trees_: list[DecisionTreeClassifier] = []
        for partition in np.array_split(rng.permutation(len(y)), min(self.partitions, len(y))):
            self.trees_ += self._fit_partition(X[partition], labels[partition], rng)
        return self

    def _fit_partition(
        self, X: np.ndarray, labels: np.ndarray, rng: np.random.Generator
    ) -> list[DecisionTreeClassifier]:
        rows = len(labels)
        bite_size = min(self.bite, max(1, rows // 2))
        votes = np.zeros((rows, len(self.classes_)))
        draw_weights = np.ones(rows)
        error = 0.5
        trees = []
        for _ in range(self.bites):
            bite = rng.choice(rows, bite_size, p=draw_weights / draw_weights.sum())
            tree = DecisionTreeClassifier(criterion="entropy", random_state=random_state_from(rng))
            trees.append(tree.fit(X[bite], labels[bite]))

            out_of_bag = np.setdiff1d(np.arange(rows), bite)
            votes[out_of_bag, tree.predict(X)[out_of_bag]] += 1
            is_wrong = (votes.argmax(axis=1) != labels) | ~votes.any(axis=1)
            error = ERROR_MEMORY * error + (1 - ERROR_MEMORY) * is_wrong.mean()
            # At these odds, the rows that are right weigh as much in all as those that are wrong.
            draw_weights = np.where(is_wrong, 1, min(1, error / (1 - error)))
        return trees

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        one_hot = np.eye(len(self.classes_))
        return np.mean([one_hot[tree.predict(X)] for tree in self.trees_], axis=0)


dvote_classifier = DVote
