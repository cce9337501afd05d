"""DESlib and phem on the pool that `benchmarks/combiners.py` has saved. It runs in their environment, not in ours."""

import json
import sys
import time
from collections.abc import Callable
from typing import Any

import cma
import numpy as np
from deslib.des import KNORAU
from phem.base_utils.metrics import make_metric
from phem.framework.abstract_weighted_ensemble import AbstractWeightedEnsemble
from phem.methods.ensemble_selection.qdo.behavior_spaces import get_bs_ensemble_size_and_loss_correlation
from phem.methods.ensemble_selection.qdo.qdo_es import QDOEnsembleSelection
from sklearn.base import BaseEstimator
from sklearn.metrics import balanced_accuracy_score

POOL = dict(np.load(sys.argv[1]))
ROUNDS = 50
KNOWN = list(POOL["known"].astype(np.float64))
LABELS = POOL["labels"]
CLASSES = np.unique(LABELS)
METRIC = make_metric(balanced_accuracy_score, "balanced_accuracy", True, True, True, 1)


class Stored(BaseEstimator):
    """A member that looks its answers up, so that only the combining is timed."""

    def __init__(self, place: int) -> None:
        self.place = place
        self.classes_ = CLASSES

    def fit(self, X: np.ndarray, y: np.ndarray) -> "Stored":
        return self

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        return POOL["known" if len(X) == len(LABELS) else "unknown"][self.place]

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self.predict_proba(X).argmax(axis=1)


MEMBERS = [Stored(place) for place in range(len(KNOWN))]


def timed(work: Callable[..., Any], *arguments: Any) -> tuple[Any, float]:
    start = time.process_time()
    return work(*arguments), time.process_time() - start


def loss(weights: np.ndarray) -> float:
    return METRIC(LABELS, AbstractWeightedEnsemble._ensemble_predict(KNOWN, weights), to_loss=True, checks=False)


def qdo(seed: int) -> float:
    space = get_bs_ensemble_size_and_loss_correlation()
    search = QDOEnsembleSelection(MEMBERS, ROUNDS, METRIC, behavior_space=space, random_state=seed, n_jobs=1)
    search.ensemble_fit(KNOWN, LABELS)
    return 1 - loss(search.weights_)


def pycma(seed: int) -> float:
    """A stand-in. phem's release lacks the CMA-ES of its repository, which drives pycma in this way."""
    alone = np.eye(len(KNOWN))
    search = cma.CMAEvolutionStrategy(min(alone, key=loss), 0.2, {"seed": seed + 1, "verbose": -9})

    def sparse_loss(vector: np.ndarray) -> float:
        powers = np.exp(vector - vector.max())
        votes = np.maximum(np.rint(ROUNDS * powers / powers.sum()), powers == 1)
        return loss(votes / votes.sum())

    for _ in range((ROUNDS - 1) * len(KNOWN) // search.popsize):
        vectors = search.ask()
        search.tell(vectors, list(map(sparse_loss, vectors)))
    return 1 - search.result.fbest


knora = KNORAU(MEMBERS, k=7, n_jobs=1).fit(POOL["rows"], LABELS)
labels, times = zip(*(timed(knora.predict, POOL["new"]) for _ in range(3)), strict=True)
found: dict[str, Any] = {"knora": {"labels": labels[0].tolist(), "seconds": min(times)}}
for name, by, search in ("cma", "pycma with phem's metric", pycma), ("qdo", "phem", qdo):
    scores, times = zip(*(timed(search, seed) for seed in range(POOL["seeds"])), strict=True)
    found[name] = {"by": by, "scores": scores, "seconds": min(times)}
print(json.dumps(found))
