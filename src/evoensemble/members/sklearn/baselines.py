"""What a practitioner would try first, at scikit-learn's defaults unless said."""

from typing import Any, Self

import numpy as np
from sklearn import ensemble
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.tree import DecisionTreeClassifier

from evoensemble.members.sklearn.fitting import Learner

majority = DummyClassifier
random_forest = ensemble.RandomForestClassifier
gradient_boosting = ensemble.HistGradientBoostingClassifier


def logistic_regression(**parameters: Any) -> LogisticRegression:
    return LogisticRegression(**{"max_iter": 1000} | parameters)


def bagging(**parameters: Any) -> ensemble.BaggingClassifier:
    """Of 25 unpruned trees."""
    return ensemble.BaggingClassifier(**{"n_estimators": 25} | parameters)


def boosting(**parameters: Any) -> ensemble.AdaBoostClassifier:
    """AdaBoost over 25 trees that are deep enough for many classes."""
    tree = DecisionTreeClassifier(max_depth=10, min_samples_leaf=2)
    return ensemble.AdaBoostClassifier(**{"estimator": tree, "n_estimators": 25} | parameters)


class DVote(Learner):
    """In the style of DVote (Chawla et al., 2004): within each partition, trees learn from small bites of the rows.

    A bite holds about equally many rows that the partition's trees so far get wrong and right, out of bag.
    """

    def __init__(self, partitions: int = 4, bites: int = 25, bite: int = 800, random_state: int | None = None) -> None:
        self.partitions, self.bites, self.bite, self.random_state = partitions, bites, bite, random_state

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        self.classes_, labels = np.unique(y, return_inverse=True)
        rng, self.trees_ = np.random.default_rng(self.random_state), []
        for part in np.array_split(rng.permutation(len(y)), min(self.partitions, len(y))):
            votes, chances, error = np.zeros((len(part), len(self.classes_))), np.ones(len(part)), 0.5
            for _ in range(self.bites):
                bite = rng.choice(len(part), min(self.bite, max(1, len(part) // 2)), p=chances / chances.sum())
                tree = DecisionTreeClassifier(criterion="entropy", random_state=int(rng.integers(2**31)))
                self.trees_.append(tree.fit(X[part[bite]], labels[part[bite]]))
                outside = np.setdiff1d(np.arange(len(part)), bite)
                votes[outside, tree.predict(X[part])[outside]] += 1
                wrong = (votes.argmax(axis=1) != labels[part]) | ~votes.any(axis=1)
                error = 0.75 * error + 0.25 * wrong.mean()
                chances = np.where(wrong, 1, min(1, error / (1 - error)))
        return self

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        return np.mean([np.eye(len(self.classes_))[tree.predict(X)] for tree in self.trees_], axis=0)


dvote = DVote
