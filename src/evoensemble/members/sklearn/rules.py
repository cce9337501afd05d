"""Rule learners that no maintained library offers for several classes."""

from typing import Self

import numpy as np

from evoensemble.members.sklearn.fitting import Learner

Condition = tuple[int, int, bool]
"""A column, a bin, and whether the value must lie above it."""
BINS, FEWEST_COVERED, FAILURES_ALLOWED = 32, 2, 2


class OneR(Learner):
    """Holte's 1R (1993): the one column whose intervals best predict the class."""

    def __init__(self, smallest_bucket: int = 6) -> None:
        self.smallest_bucket = smallest_bucket

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        self.classes_, labels = np.unique(y, return_inverse=True)
        rules = [self._intervals(column, labels) for column in np.asarray(X).T]
        self.column_ = int(np.argmax([counts.max(axis=1).sum() for _, counts in rules]))
        self.edges_, self.counts_ = rules[self.column_]
        return self

    def _intervals(self, column: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """An interval closes once a class has `smallest_bucket` rows in it and the next value favours another."""
        values, position = np.unique(column, return_inverse=True)
        counts = np.zeros((len(values), len(self.classes_)), int)
        np.add.at(counts, (position, labels), 1)
        buckets, edges, favourites = [counts[0].copy()], [], counts.argmax(axis=1)
        for place in range(1, len(values)):
            leader = buckets[-1].argmax()
            if buckets[-1][leader] >= self.smallest_bucket and favourites[place] != leader:
                buckets.append(counts[place].copy())
                edges.append((values[place - 1] + values[place]) / 2)
            else:
                buckets[-1] += counts[place]
        return np.array(edges), np.array(buckets)

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        counts = self.counts_[self.edges_.searchsorted(np.asarray(X)[:, self.column_])]
        return counts / counts.sum(axis=1, keepdims=True)


class RuleList(Learner):
    """A stand-in for RIPPER: its IREP* stage (Cohen, 1995), without the description-length test or optimisation.

    From the rarest class up, rules are grown by FOIL's gain on two thirds of the rows and pruned on the rest.
    """

    def __init__(self, random_state: int | None = None) -> None:
        self.random_state = random_state

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        self.classes_, labels = np.unique(y, return_inverse=True)
        self.edges_ = [
            np.unique(quantiles) for quantiles in np.quantile(X, np.arange(1, BINS) / BINS, axis=0, method="lower").T
        ]
        bins, rng = self._bins(X), np.random.default_rng(self.random_state)
        self.rules_, counts = [], []
        for label in np.bincount(labels).argsort(kind="stable")[:-1]:
            failures = 0
            while failures <= FAILURES_ALLOWED and np.count_nonzero(labels == label) >= FEWEST_COVERED:
                positive, growing = labels == label, rng.random(len(labels)) < 2 / 3
                rule = _prune(_grow(bins[growing], positive[growing]), bins[~growing], positive[~growing])
                covered = _covers(rule, bins)
                if not rule or positive[covered].sum() < FEWEST_COVERED or positive[covered].mean() <= 0.5:
                    failures += 1
                    continue
                self.rules_.append(rule)
                counts.append(np.bincount(labels[covered], minlength=len(self.classes_)))
                bins, labels, failures = bins[~covered], labels[~covered], 0
        self.counts_ = np.array([*counts, np.bincount(labels, minlength=len(self.classes_))]) + 0.1
        return self

    def _bins(self, X: np.ndarray) -> np.ndarray:
        return np.column_stack(
            [edges.searchsorted(column) for edges, column in zip(self.edges_, np.asarray(X).T, strict=True)]
        )

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        bins = self._bins(X)
        counts = self.counts_[np.argmax([_covers(rule, bins) for rule in [*self.rules_, []]], axis=0)]
        return counts / counts.sum(axis=1, keepdims=True)


def _covers(rule: list[Condition], bins: np.ndarray) -> np.ndarray:
    covered = np.ones(len(bins), bool)
    for column, edge, above in rule:
        covered &= (bins[:, column] > edge) == above
    return covered


def _grow(bins: np.ndarray, positive: np.ndarray) -> list[Condition]:
    rule: list[Condition] = []
    columns = bins.shape[1]
    while positive.any() and not positive.all():
        cells = bins + np.arange(columns) * BINS + (positive * columns * BINS)[:, None]
        below = np.bincount(cells.ravel(), minlength=2 * columns * BINS).reshape(2, columns, BINS).cumsum(axis=2)
        negatives, positives = np.stack([below, below[..., -1:] - below], axis=-1)
        gain = positives * np.log(np.maximum(positives, 0.5) / np.maximum(positives + negatives, 1) / positive.mean())
        if gain.max() < 1e-9:
            break
        column, edge, above = np.unravel_index(gain.argmax(), gain.shape)
        rule.append((int(column), int(edge), bool(above)))
        covered = _covers(rule[-1:], bins)
        bins, positive = bins[covered], positive[covered]
    return rule


def _prune(rule: list[Condition], bins: np.ndarray, positive: np.ndarray) -> list[Condition]:
    """The start of the rule that is most precise on these rows, or no rule if none is right more often than not."""
    covers = [_covers(rule[:length], bins) for length in range(1, len(rule) + 1)]
    precision = [(positive[covered].sum() + 1) / (covered.sum() + 2) for covered in covers]
    return rule[: int(np.argmax(precision)) + 1] if max(precision, default=0) > 0.5 else []
