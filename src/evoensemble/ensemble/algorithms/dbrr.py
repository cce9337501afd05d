"""The report's diversity-based round robin."""

from typing import Annotated, Literal

import numpy as np
from annotated_types import Ge

from evoensemble.ensemble.selection import Choice, Selection
from evoensemble.utils.speciation import speciate

GENETIC_THRESHOLD, DISAGREEMENT_THRESHOLD = 3.0, 0.15


def dbrr(
    selection: Selection,
    *,
    threshold: Annotated[float, Ge(0)] | None = None,
    distance: Literal["auto", "genes", "predictions"] = "auto",
) -> Choice:
    """Speciate at `threshold` (by default 3 for genes, 0.15 for predictions), then take from each species in turn."""
    if threshold is None:
        by_genes = distance != "predictions" and selection.has_genes
        threshold = GENETIC_THRESHOLD if by_genes else DISAGREEMENT_THRESHOLD
    ranking = selection.ranking
    distances = selection.distances(distance)[np.ix_(ranking, ranking)]
    species = speciate(len(ranking), distances.__getitem__, threshold, budget=len(ranking))
    turn = [np.count_nonzero(species[:place] == niche) for place, niche in enumerate(species)]
    leader = [np.argmax(species == niche) for niche in species]
    return Choice(order=ranking[np.lexsort((leader, turn))], details={"species": len(set(species))})
