"""KNORA-Union (Ko, Sabourin and Britto, 2008)."""

from typing import Annotated, cast

import numpy as np
from annotated_types import Ge

from evoensemble.ensemble.combiners.knora import Knora
from evoensemble.ensemble.combiners.per_row import AtRows
from evoensemble.ensemble.selection import Choice, Selection
from evoensemble.ensemble.table_selection import TableSelection
from evoensemble.metrics.votes import NUMERIC
from evoensemble.utils.settings import LABELLED_ROWS, declare


@declare(has_sizes=False, needs=(LABELLED_ROWS,))
def knora(selection: Selection, *, neighbours: Annotated[int, Ge(1)] = 7) -> Choice:
    """A member has one vote for each of a row's nearest selection rows that it gets right. The model stores them."""
    table, weights = cast(TableSelection, selection), np.ones(len(selection))
    if table.vote in NUMERIC:  # right is to be among the closer half
        errors = table.errors() ** 2
        hits, ballots = errors <= np.median(errors, axis=0), table.ballots
    else:
        hits, ballots = table.decisions() == table.labels, "hard" if table.ballots == "auto" else table.ballots
    hits = hits if table.row_weights is None else hits * table.row_weights.astype(np.float32)
    combiner = Knora(weights, ballots, rows=table.features, hits=np.ascontiguousarray(hits.T), neighbours=neighbours)
    left_out = AtRows(weights, ballots, shares=combiner.shares(table.features, table.splitter.units))
    return Choice(weights=weights, combiner=combiner, score=table.score_of(left_out))
