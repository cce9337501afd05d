"""Stand-ins for those of Weka's classifiers that EVEN's paper uses and no maintained Python library offers."""

from typing import Any, NamedTuple, Self

import numpy as np
from scipy.special import softmax
from sklearn.base import clone
from sklearn.naive_bayes import BernoulliNB, GaussianNB
from sklearn.tree import DecisionTreeClassifier

from evoensemble.members.sklearn.fitting import ProbabilisticClassifier, aligned_probabilities

# ModelTree
LEAF_COUNTS = (1, 4, 16, 48)
SMALLEST_LEAF = 30
HELD_OUT_FRACTION = 1 / 4

# RuleList
BINS = 32
GROWING_FRACTION = 2 / 3
FEWEST_COVERED = 2
FAILURES_ALLOWED = 2
"""Rules in a row that may be rejected before a class is given up."""
SMALLEST_GAIN = 1e-9
PSEUDO_COUNT = 0.1


class NaiveBayes(ProbabilisticClassifier):
    """Bernoulli for columns of two values and Gaussian for the rest, as Weka treats nominal and numeric ones."""

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        lowest = X.min(axis=0)
        highest = X.max(axis=0)
        is_binary = ((lowest == X) | (highest == X)).all(axis=0)
        self.middle_ = (lowest + highest) / 2
        self.classes_, counts = np.unique(y, return_counts=True)
        self.log_prior_ = np.log(counts / len(y))

        centred = X - self.middle_  # BernoulliNB tells a column's two values apart by their sign
        parts = [(BernoulliNB(), is_binary), (GaussianNB(var_smoothing=1e-3), ~is_binary)]
        self.parts_ = [(model.fit(centred[:, columns], y), columns) for model, columns in parts if columns.any()]
        return self

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        centred = X - self.middle_
        log_likelihoods = [
            model.predict_joint_log_proba(centred[:, columns]) - self.log_prior_ for model, columns in self.parts_
        ]
        return softmax(self.log_prior_ + sum(log_likelihoods), axis=1)


class ModelTree(ProbabilisticClassifier):
    """An entropy tree with a classifier in each leaf, for NBTree and the logistic model tree.

    The number of leaves is chosen on a quarter of the training rows.

    Parameters
    ----------
    leaf : classifier
        Cloned for each leaf that holds more than one class.
    random_state : int, optional
    """

    def __init__(self, leaf: Any, random_state: int | None = None) -> None:
        self.leaf = leaf
        self.random_state = random_state

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        self.classes_, labels = np.unique(y, return_inverse=True)
        candidates = [leaves for leaves in LEAF_COUNTS if leaves * SMALLEST_LEAF <= len(y)]
        if len(candidates) <= 1:
            return self._grow(X, labels, leaves=1)

        shuffled = np.random.default_rng(self.random_state).permutation(len(y))
        held_out = shuffled < int(HELD_OUT_FRACTION * len(y))

        def held_out_accuracy(leaves: int) -> float:
            return self._grow(X[~held_out], labels[~held_out], leaves).score(X[held_out], y[held_out])

        return self._grow(X, labels, leaves=max(candidates, key=held_out_accuracy))

    def _grow(self, X: np.ndarray, labels: np.ndarray, leaves: int) -> Self:
        # scikit-learn refuses a limit of one leaf, so that tree is asked for leaves too large to split off.
        self.tree_ = DecisionTreeClassifier(
            criterion="entropy",
            max_leaf_nodes=max(2, leaves),
            min_samples_leaf=SMALLEST_LEAF if leaves > 1 else len(labels),
            random_state=self.random_state,
        ).fit(X, labels)

        leaf_ids = self.tree_.apply(X)
        self.models_ = {}
        for leaf_id in np.unique(leaf_ids):
            inside = leaf_ids == leaf_id
            if len(set(labels[inside])) > 1:
                self.models_[leaf_id] = clone(self.leaf).fit(X[inside], labels[inside])
        return self

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        classes = np.arange(len(self.classes_))
        probabilities = aligned_probabilities(self.tree_, X, classes)
        leaf_ids = self.tree_.apply(X)
        for leaf_id, model in self.models_.items():
            inside = leaf_ids == leaf_id
            if inside.any():
                probabilities[inside] = aligned_probabilities(model, X[inside], classes)
        return probabilities


class OneR(ProbabilisticClassifier):
    """Holte's 1R (1993): the one column whose intervals best predict the class.

    Parameters
    ----------
    smallest_bucket : int
        An interval closes once one class has this many rows in it, and the next value favours another class.
    """

    def __init__(self, smallest_bucket: int = 6) -> None:
        self.smallest_bucket = smallest_bucket

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        self.classes_, labels = np.unique(y, return_inverse=True)
        rules = [self._intervals(column, labels) for column in np.asarray(X).T]
        rows_right = [counts.max(axis=1).sum() for _, counts in rules]
        self.column_ = int(np.argmax(rows_right))
        self.edges_, self.counts_ = rules[self.column_]
        return self

    def _intervals(self, column: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The edges (intervals - 1,) between a column's intervals, and their counts of rows (intervals, classes)."""
        values, value_of_row = np.unique(column, return_inverse=True)
        counts = np.zeros((len(values), len(self.classes_)), int)
        np.add.at(counts, (value_of_row, labels), 1)
        majorities = counts.argmax(axis=1)

        edges = []
        buckets = [counts[0].copy()]
        for i in range(1, len(values)):
            leader = buckets[-1].argmax()
            if buckets[-1][leader] >= self.smallest_bucket and majorities[i] != leader:
                edges.append((values[i - 1] + values[i]) / 2)
                buckets.append(counts[i].copy())
            else:
                buckets[-1] += counts[i]
        return np.array(edges), np.array(buckets)

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        intervals = self.edges_.searchsorted(np.asarray(X)[:, self.column_])
        counts = self.counts_[intervals]
        return counts / counts.sum(axis=1, keepdims=True)


class Condition(NamedTuple):
    """That a column's bin is above `edge`, or that it is not."""

    column: int
    edge: int
    is_above: bool


Rule = list[Condition]
"""It covers the rows that meet all of its conditions, so the empty rule covers every row."""


class RuleList(ProbabilisticClassifier):
    """A stand-in for RIPPER: its IREP* stage (Cohen, 1995), without the description-length test or optimisation.

    From the rarest class up, a rule is grown by FOIL's gain on two thirds of the rows and pruned on the rest, and the
    rows that it covers are set aside. The first rule that covers a new row predicts it.

    Parameters
    ----------
    random_state : int, optional
    """

    def __init__(self, random_state: int | None = None) -> None:
        self.random_state = random_state

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        self.classes_, labels = np.unique(y, return_inverse=True)
        quantiles = np.quantile(X, np.arange(1, BINS) / BINS, axis=0, method="lower")
        self.edges_ = [np.unique(column) for column in quantiles.T]
        bins = self._bins(X)
        rng = np.random.default_rng(self.random_state)

        self.rules_ = []
        counts = []
        rarest_first = np.bincount(labels).argsort(kind="stable")
        for label in rarest_first[:-1]:
            failures = 0
            while failures <= FAILURES_ALLOWED and np.count_nonzero(labels == label) >= FEWEST_COVERED:
                rule = _learn_rule(bins, labels == label, rng)
                if not rule:
                    failures += 1
                    continue
                failures = 0
                covered = _covers(rule, bins)
                self.rules_.append(rule)
                counts.append(np.bincount(labels[covered], minlength=len(self.classes_)))
                bins = bins[~covered]
                labels = labels[~covered]

        self.rules_.append([])  # the default rule, for all rows that are left
        counts.append(np.bincount(labels, minlength=len(self.classes_)))
        self.counts_ = np.array(counts) + PSEUDO_COUNT
        return self

    def _bins(self, X: np.ndarray) -> np.ndarray:
        columns = np.asarray(X).T
        return np.column_stack([edges.searchsorted(column) for edges, column in zip(self.edges_, columns, strict=True)])

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        bins = self._bins(X)
        first_covering = np.argmax([_covers(rule, bins) for rule in self.rules_], axis=0)
        counts = self.counts_[first_covering]
        return counts / counts.sum(axis=1, keepdims=True)


def _covers(rule: Rule, bins: np.ndarray) -> np.ndarray:
    """(rows,) whether the rule covers each row of `bins` (rows, columns)."""
    covered = np.ones(len(bins), bool)
    for column, edge, is_above in rule:
        covered &= (bins[:, column] > edge) == is_above
    return covered


def _learn_rule(bins: np.ndarray, is_positive: np.ndarray, rng: np.random.Generator) -> Rule | None:
    """A rule for the positive rows, or None if it covers too few of them or is wrong as often as right."""
    is_growing = rng.random(len(bins)) < GROWING_FRACTION
    grown = _grow_rule(bins[is_growing], is_positive[is_growing])
    rule = _prune_rule(grown, bins[~is_growing], is_positive[~is_growing])
    if not rule:
        return None
    is_right = is_positive[_covers(rule, bins)]
    if is_right.sum() < FEWEST_COVERED or is_right.mean() <= 0.5:
        return None
    return rule


def _grow_rule(bins: np.ndarray, is_positive: np.ndarray) -> Rule:
    """Add the condition of the highest gain, until only positive rows are covered or no condition gains."""
    rule: Rule = []
    while is_positive.any() and not is_positive.all():
        gains = _foil_gains(bins, is_positive)
        if gains.max() < SMALLEST_GAIN:
            break
        column, edge, is_above = np.unravel_index(gains.argmax(), gains.shape)
        condition = Condition(int(column), int(edge), bool(is_above))
        rule.append(condition)
        covered = _covers([condition], bins)
        bins = bins[covered]
        is_positive = is_positive[covered]
    return rule


def _foil_gains(bins: np.ndarray, is_positive: np.ndarray) -> np.ndarray:
    """(columns, BINS, 2) for every condition: the positives that it covers, times the log of its gain in precision."""
    columns = bins.shape[1]
    # One count over all cells fills the histograms (negative or positive, column, bin).
    cells = bins + np.arange(columns) * BINS + (is_positive * columns * BINS)[:, None]
    histograms = np.bincount(cells.ravel(), minlength=2 * columns * BINS).reshape(2, columns, BINS)
    up_to_edge = histograms.cumsum(axis=2)
    above_edge = up_to_edge[..., -1:] - up_to_edge
    negatives, positives = np.stack([up_to_edge, above_edge], axis=-1)
    precision = np.maximum(positives, 0.5) / np.maximum(positives + negatives, 1)  # the floors avoid log(0) and 0/0
    return positives * np.log(precision / is_positive.mean())


def _prune_rule(rule: Rule, bins: np.ndarray, is_positive: np.ndarray) -> Rule | None:
    """The start of the rule that is most precise on these rows, or None if none is right more often than not."""
    precisions = []
    for length in range(1, len(rule) + 1):
        covered = _covers(rule[:length], bins)
        precisions.append((is_positive[covered].sum() + 1) / (covered.sum() + 2))  # Laplace's estimate
    if max(precisions, default=0) <= 0.5:
        return None
    return rule[: int(np.argmax(precisions)) + 1]
