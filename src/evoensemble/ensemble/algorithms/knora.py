"""KNORA-Union: dynamic ensemble selection by the k nearest oracles (Ko, Sabourin and Britto, 2008).

Nothing is optimised. The selection rows are stored with which members got them right, and the `Knora` combiner looks
up each new row's neighbours among them.
"""

from typing import Annotated

import numpy as np
from annotated_types import Ge

from evoensemble.ensemble.combiners.dynamic import RowWeightedVote
from evoensemble.ensemble.combiners.knora import Knora
from evoensemble.ensemble.selection.base import Choice, Selection
from evoensemble.ensemble.selection.table import TableSelection
from evoensemble.metrics.votes import NUMERIC
from evoensemble.utils.settings import LABELLED_ROWS, declare


@declare(has_sizes=False, needs=(LABELLED_ROWS,))
def knora(selection: Selection, *, neighbours: Annotated[int, Ge(1)] = 7) -> Choice:
    """A member has one vote for each of a row's nearest selection rows that it gets right. The model stores them."""
    assert isinstance(selection, TableSelection)
    weights = np.ones(len(selection))
    ballots = selection.ballots
    if ballots == "auto" and selection.vote not in NUMERIC:
        ballots = "hard"  # as in the paper
    hits = np.ascontiguousarray(_hits(selection).T)
    combiner = Knora(weights, ballots, rows=selection.features, hits=hits, neighbours=neighbours)

    # A stored row is its own nearest neighbour, so it is scored without itself and the rest of its group.
    held_out_shares = combiner.shares(selection.features, groups=selection.splitter.units)
    score = selection.score_of(RowWeightedVote(weights, ballots, shares=held_out_shares))
    return Choice(weights=weights, combiner=combiner, score=score)


def _hits(selection: TableSelection) -> np.ndarray:
    """(members, rows) whether each member gets each row right, times the row's weight if there is one."""
    if selection.vote in NUMERIC:  # to be right about a number is to be among the closer half of the members
        squared_errors = selection.errors() ** 2
        hits = squared_errors <= np.median(squared_errors, axis=0)
    else:
        hits = selection.decisions() == selection.labels
    if selection.row_weights is None:
        return hits
    return hits * selection.row_weights.astype(np.float32)
