"""Negative correlation learning (Liu and Yao, 1999), with the population as the ensemble."""

import numpy as np

from evoensemble.search.generation import Generation
from evoensemble.utils.settings import LABELLED_ROWS, Chance, declare

LOWEST_LOGIT = -30
"""Relative to the highest. Below it, the exponential nears numbers that are slow to compute with."""


@declare(reads=(), needs=(LABELLED_ROWS,))
def negative_correlation(generation: Generation, *, strength: Chance = 0.25) -> np.ndarray:
    """Minus half the squared error, less `strength` times Liu and Yao's penalty for erring as the others do."""
    predictions = generation.outputs
    truth = generation.labels
    classes = predictions.shape[1]
    if classes > 1:  # compare softmax probabilities with one-hot labels
        predictions = np.exp(np.maximum(predictions - predictions.max(axis=1, keepdims=True), LOWEST_LOGIT))
        predictions /= predictions.sum(axis=1, keepdims=True)
        truth = truth == np.arange(classes)[:, None]

    def mean_square(differences: np.ndarray) -> np.ndarray:
        return (np.einsum("gcr,gcr->gr", differences, differences) * generation.row_weights).sum(axis=1)

    # The others' deviations from the mean add up to minus one's own, so (Fᵢ − F) Σⱼ≠ᵢ (Fⱼ − F) is −(Fᵢ − F)².
    return strength * mean_square(predictions - predictions.mean(axis=0)) - mean_square(predictions - truth) / 2
