"""Negative correlation learning (Liu and Yao, 1999), with the population as the ensemble."""

import numpy as np

from evoensemble.search.generation import Generation
from evoensemble.utils.settings import LABELLED_ROWS, Chance, declare


@declare(reads=(), needs=(LABELLED_ROWS,))
def negative_correlation(generation: Generation, *, strength: Chance = 0.25) -> np.ndarray:
    """Minus half the squared error, less `strength` times Liu and Yao's penalty for erring as the others do."""
    answers, truth = generation.outputs, generation.labels
    if answers.shape[1] > 1:
        answers = np.exp(np.maximum(answers - answers.max(axis=1, keepdims=True), -30))
        answers /= answers.sum(axis=1, keepdims=True)
        truth = truth == np.arange(answers.shape[1])[:, None]

    def mean_square(differences: np.ndarray) -> np.ndarray:
        return (np.einsum("gcr,gcr->gr", differences, differences) * generation.row_weights).sum(axis=1)

    # The others' deviations from the mean add up to minus one's own, so (Fᵢ − F) Σⱼ≠ᵢ (Fⱼ − F) is −(Fᵢ − F)².
    return strength * mean_square(answers - answers.mean(axis=0)) - mean_square(answers - truth) / 2
