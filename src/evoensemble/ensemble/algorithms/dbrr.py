"""The diversity-based round robin of Horn et al.

The pool is divided into species of similar members. Each species then gives its best remaining member in turn, so that
even a small ensemble is diverse.
"""

from typing import Annotated, Literal

import numpy as np
from annotated_types import Ge

from evoensemble.ensemble.selection.base import Choice, Selection
from evoensemble.utils.speciation import speciate

GENETIC_THRESHOLD = 3.0
DISAGREEMENT_THRESHOLD = 0.15


def dbrr(
    selection: Selection,
    *,
    threshold: Annotated[float, Ge(0)] | None = None,
    distance: Literal["auto", "genes", "predictions"] = "auto",
) -> Choice:
    """Speciate at `threshold` (by default 3 for genes, 0.15 for predictions), then take from each species in turn.

    Parameters
    ----------
    selection : Selection
    threshold : float, optional
        A member that is further than this from every species founds a new one.
    distance : {"auto", "genes", "predictions"}, default="auto"
        See `Selection.distances`.
    """
    if threshold is None:
        by_genes = distance != "predictions" and selection.has_genes
        threshold = GENETIC_THRESHOLD if by_genes else DISAGREEMENT_THRESHOLD

    # From here on, a member is known by its rank.
    ranking = selection.ranking
    distances = selection.distances(distance)[np.ix_(ranking, ranking)]
    species = speciate(len(ranking), lambda rank: distances[rank], threshold, budget=len(ranking))

    rank_within_species = [np.count_nonzero(species[:rank] == own) for rank, own in enumerate(species)]
    rank_of_species_leader = [np.argmax(species == own) for own in species]
    order = np.lexsort((rank_of_species_leader, rank_within_species))  # the last key sorts first
    return Choice(order=ranking[order], details={"species": len(set(species))})
