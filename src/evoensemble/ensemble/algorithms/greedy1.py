"""Greedy 1 of Horn et al.: forward selection."""

import math

import numpy as np

from evoensemble.ensemble.selection.base import Choice, Selection


def greedy1(selection: Selection) -> Choice:
    """Add the member that most improves the ensemble, without replacement."""
    candidates = np.arange(len(selection))
    # Ordering n candidates scores about n² / 2 ensembles.
    if len(candidates) ** 2 > 2 * selection.budget:
        candidates = selection.shortlist(int(math.sqrt(2 * selection.budget)))

    ensemble = selection.greedy_ensemble()
    while len(candidates):
        member = ensemble.best_addition(candidates)
        ensemble.add(member)
        candidates = candidates[candidates != member]
    return Choice(order=np.array(ensemble.order))
