"""The names of the metrics. They are scikit-learn's."""

from typing import Literal

Metric = Literal["accuracy", "balanced_accuracy", "f1_macro", "matthews_corrcoef", "roc_auc", "log_loss"]
ACCURACIES = ("accuracy", "balanced_accuracy")
"""The metrics that are a weighted count of the right rows."""
BALANCED = frozenset({"balanced_accuracy", "f1_macro", "matthews_corrcoef"})
"""Metrics under which a rare class counts for more than its rows, so that losses are weighted by class."""


def direction(metric: str) -> int:
    """Inside the library higher is always better. This turns such a score into the metric's own, and back."""
    return -1 if metric == "log_loss" else 1
