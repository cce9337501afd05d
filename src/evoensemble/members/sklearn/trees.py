"""Stand-ins for Weka's learners, built from scikit-learn's parts."""

from typing import Any, Self

import numpy as np
from scipy.special import softmax
from sklearn.base import clone
from sklearn.naive_bayes import BernoulliNB, GaussianNB
from sklearn.tree import DecisionTreeClassifier

from evoensemble.members.sklearn.fitting import Learner, aligned_probabilities

LEAF_COUNTS, SMALLEST_LEAF = (1, 4, 16, 48), 30


class NaiveBayes(Learner):
    """Bernoulli for columns of two values and Gaussian for the rest, as Weka treats nominal and numeric ones."""

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        low, high = X.min(axis=0), X.max(axis=0)
        self.middle_, self.binary_ = (low + high) / 2, ((low == X) | (high == X)).all(axis=0)
        self.classes_, counts = np.unique(y, return_counts=True)
        self.prior_ = np.log(counts / len(y))
        kinds = (BernoulliNB(), self.binary_), (GaussianNB(var_smoothing=1e-3), ~self.binary_)
        self.parts_ = [
            (model.fit((X - self.middle_)[:, columns], y), columns) for model, columns in kinds if columns.any()
        ]
        return self

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        evidence = [
            model.predict_joint_log_proba((X - self.middle_)[:, columns]) - self.prior_
            for model, columns in self.parts_
        ]
        return softmax(self.prior_ + sum(evidence), axis=1)


class ModelTree(Learner):
    """An entropy tree with a model in each leaf. The number of leaves is chosen on a quarter of the training rows."""

    def __init__(self, leaf: Any, random_state: int | None = None) -> None:
        self.leaf, self.random_state = leaf, random_state

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        self.classes_, labels = np.unique(y, return_inverse=True)
        held = np.random.default_rng(self.random_state).permutation(len(y)) < len(y) // 4
        counts = [count for count in LEAF_COUNTS if count == 1 or count * SMALLEST_LEAF <= len(y)]
        if len(counts) > 1:
            right = [self._grow(X[~held], labels[~held], count).score(X[held], y[held]) for count in counts]
            counts = [counts[int(np.argmax(right))]]
        return self._grow(X, labels, counts[0])

    def _grow(self, X: np.ndarray, labels: np.ndarray, leaves: int) -> Self:
        smallest = SMALLEST_LEAF if leaves > 1 else len(labels)
        self.tree_ = DecisionTreeClassifier(
            criterion="entropy",
            max_leaf_nodes=max(2, leaves),
            min_samples_leaf=smallest,
            random_state=self.random_state,
        ).fit(X, labels)
        places = self.tree_.apply(X)
        mixed = [place for place in np.unique(places) if len(set(labels[places == place])) > 1]
        self.models_ = {place: clone(self.leaf).fit(X[places == place], labels[places == place]) for place in mixed}
        return self

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        classes, places = np.arange(len(self.classes_)), self.tree_.apply(X)
        chances = aligned_probabilities(self.tree_, X, classes)
        for place, model in self.models_.items():
            if (inside := places == place).any():
                chances[inside] = aligned_probabilities(model, X[inside], classes)
        return chances
