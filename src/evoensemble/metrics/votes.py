"""How members' summed outputs become probabilities or a number. Predicting needs this, and none of the kernels."""

from typing import Literal

import numpy as np

Vote = Literal["sum", "mean", "share", "total", "average"]
"""How an ensemble turns its members' weighted outputs into a prediction.

- `sum`, `mean`: the outputs are logits, and the probabilities are the softmax of their sum, or of their mean.
- `share`: they are probabilities or one-hot labels already, and each class gets its share of the weight.
- `total`: each member adds a part of a number.
- `average`: each member predicts the whole number.
"""
SUMMED = ("sum", "total")
"""The votes that are not divided by the members' total weight."""
NUMERIC = ("total", "average")
"""The votes on a numeric target."""


def probabilities(votes: np.ndarray, vote: Vote, weight: float = 1.0) -> np.ndarray:
    """An ensemble's probabilities or, for a numeric target, its standardised prediction.

    Parameters
    ----------
    votes : ndarray of shape (..., outputs, rows)
        The weighted sum of the members' outputs.
    vote : Vote
    weight : float
        The members' total weight.

    Returns
    -------
    float64 ndarray of the same shape
    """
    sums = votes.astype(np.float64)
    divisor = 1.0 if vote in SUMMED else weight
    if vote in NUMERIC:
        return sums / divisor
    if vote == "share":
        return sums / sums.sum(axis=-2, keepdims=True)
    powers = np.exp((sums - sums.max(axis=-2, keepdims=True)) / divisor)
    return powers / powers.sum(axis=-2, keepdims=True)
