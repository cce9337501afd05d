"""What a task reports of a trial. Scores are in the metric's own direction."""

from typing import Any, TypedDict

import numpy as np


class Outcome(TypedDict, total=False):
    """Of one algorithm or baseline. What does not apply is left out."""

    size: int
    test_score: float
    test_score_best_size: float | None
    selection_score: float
    curve: np.ndarray
    """(3, sizes): sizes, selection scores and test scores."""
    combiner: dict[str, Any]
    details: dict[str, Any]
    refitted: dict[str, Any]
    model: dict[str, Any]
    """What its model needs besides the pool's description."""
    model_bytes: int
    ambiguity: dict[str, float]
    """A mean's squared error on the test rows, and its two parts."""
    predictions: np.ndarray | None
    labels: np.ndarray
    target: dict[str, Any]
    jackknife: dict[str, Any]


class Survey(TypedDict):
    """Of one pool."""

    snapshots: list[dict[str, float]]
    members: dict[str, np.ndarray]
    diversity: dict[str, float]
