"""How members' summed outputs become probabilities or a number."""

from typing import Literal

import numpy as np

Vote = Literal["sum", "mean", "share", "total", "average"]
"""How weighted outputs become an answer. Probabilities are the softmax of their `sum`, or of their `mean`; or, where
the outputs are already probabilities or one-hot labels, each class's `share` of the weight. A number is the `total` of
members that each add a part of it, or else their `average`."""
SUMMED = ("sum", "total")
NUMERIC = ("total", "average")


def probabilities(votes: np.ndarray, vote: Vote, weight: float = 1.0) -> np.ndarray:
    """Float64 probabilities from summed `votes` (..., classes, rows), whose members weigh `weight` in all.

    Votes on a number give that number, standardised.
    """
    shares = votes.astype(np.float64)
    if vote in NUMERIC:
        return shares / (1.0 if vote in SUMMED else weight)
    if vote != "share":
        shares = np.exp((shares - shares.max(axis=-2, keepdims=True)) / (weight if vote == "mean" else 1.0))
    return shares / shares.sum(axis=-2, keepdims=True)
