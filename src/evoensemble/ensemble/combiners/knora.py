"""The vote of KNORA-Union, and the search for nearest neighbours that it needs. `algorithms.knora` builds it."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from evoensemble.ensemble.combiners.dynamic import DynamicCombiner
from evoensemble.members.base import Members
from evoensemble.utils.compiled import kernel
from evoensemble.utils.settings import LABELLED_ROWS

SPARE = 2
"""How many neighbours are shortlisted beyond those that are wanted, in case rounding has put them out of order."""
PRODUCTS_PER_BLOCK = 1 << 16
"""How many dot products of a query with a stored row are computed at once. This many stay in the CPU's cache."""
MIN_QUERIES_PER_BLOCK = 16
MIN_LANES = 64
"""See `_shortlist_bound`."""
NO_ROW = -1


@dataclass(frozen=True, kw_only=True)
class Knora(DynamicCombiner):
    """On each row, a member has one vote for each of the nearest stored rows that it got right.

    Attributes
    ----------
    rows : ndarray of shape (stored rows, features)
        The encoded selection rows.
    hits : ndarray of shape (stored rows, members)
        Whether each member got each of them right, times the row's weight if there is one.
    neighbours : int
    """

    rows: np.ndarray
    hits: np.ndarray
    neighbours: int

    kind = "knora"
    needs = (LABELLED_ROWS,)

    def shares(self, features: np.ndarray, groups: np.ndarray | None = None) -> np.ndarray:
        """(members, rows) each member's hits among each row's neighbours.

        Parameters
        ----------
        features : ndarray of shape (rows, features)
        groups : ndarray of shape (stored rows,), optional
            Given only when `features` are the stored rows themselves. No row then has a neighbour in its own group.
        """
        if features.shape[1:] != self.rows.shape[1:]:
            raise ValueError("the rows do not fit those that are stored")
        neighbours = nearest(
            queries=np.ascontiguousarray(features, np.float32),
            stored=np.ascontiguousarray(self.rows, np.float32),
            count=self.neighbours,
            groups=groups,
        )
        counts = count_hits(neighbours, self.hits)
        # Where no member got any neighbour right, they all vote.
        return np.where(counts.any(axis=1), counts.T, self.weights[:, None] > 0)

    def narrowed(self, members: Members) -> tuple[Members, Self]:
        if not self.is_built_in:
            return members, self
        kept, combiner = super().narrowed(members)
        return kept, replace(combiner, hits=np.ascontiguousarray(self.hits[:, self.weights > 0]))

    def describe(self) -> str:
        return f"knora: votes from the {self.neighbours} nearest of {len(self.rows):,} rows, which this file stores"


@kernel
def count_hits(neighbours: np.ndarray, hits: np.ndarray) -> np.ndarray:
    """(queries, members) sums of `hits` (stored rows, members) over `neighbours` (queries, count)."""
    counts = np.zeros((len(neighbours), hits.shape[1]), np.float32)
    for query in range(len(neighbours)):
        for row in neighbours[query]:
            if row != NO_ROW:
                for member in range(hits.shape[1]):
                    counts[query, member] += hits[row, member]
    return counts


def nearest(queries: np.ndarray, stored: np.ndarray, count: int, groups: np.ndarray | None = None) -> np.ndarray:
    """Find each query's nearest stored rows, by Euclidean distance.

    For one query q, the distances to rows s rank as |s|² / 2 − q · s, which a matrix product gives quickly. But its
    rounding depends on the batch, and a row's prediction must not. So the product only makes a shortlist, whose
    distances are then measured directly.

    Parameters
    ----------
    queries : float32 ndarray of shape (queries, features)
    stored : float32 ndarray of shape (stored rows, features)
    count : int
    groups : ndarray of shape (stored rows,), optional
        See `Knora.shares`.

    Returns
    -------
    ndarray of shape (queries, count)
        Positions in `stored`, nearest first, and `NO_ROW` where there are too few. Ties go to the earlier row.
    """
    groups = np.zeros(0, np.int64) if groups is None else groups.astype(np.int64)
    centre = stored.mean(axis=0)  # small numbers lose less to rounding
    centred = stored - centre
    half_norms = (centred**2).sum(axis=1) / 2
    centred_columns = np.ascontiguousarray(centred.T)

    neighbours = np.empty((len(queries), count), np.int64)
    block_size = max(MIN_QUERIES_PER_BLOCK, PRODUCTS_PER_BLOCK // len(stored))
    for start in range(0, len(queries), block_size):
        block = slice(start, start + block_size)
        _find_neighbours(
            products=(queries[block] - centre) @ centred_columns,
            half_norms=half_norms,
            queries=queries[block],
            stored=stored,
            query_groups=groups[block],
            stored_groups=groups,
            out=neighbours[block],
        )
    return neighbours


@kernel
def _find_neighbours(
    products: np.ndarray,
    half_norms: np.ndarray,
    queries: np.ndarray,
    stored: np.ndarray,
    query_groups: np.ndarray,
    stored_groups: np.ndarray,
    out: np.ndarray,
) -> None:
    """Fill `out` (queries, count) as `nearest` describes. Without groups, both arrays of them are empty."""
    wanted = out.shape[1] + SPARE
    lanes = max(MIN_LANES, wanted)
    rough_distances = np.empty(len(stored), np.float32)
    lane_minima = np.empty(lanes, np.float32)
    shortlist = np.empty(len(stored), np.int64)
    best_distances = np.empty(wanted)
    best_rows = np.empty(wanted, np.int64)

    for query in range(len(queries)):
        for row in range(len(stored)):
            rough_distances[row] = half_norms[row] - products[query, row]
        for row in range(len(stored_groups)):
            if query_groups[query] == stored_groups[row]:
                rough_distances[row] = np.inf

        bound = _shortlist_bound(rough_distances, wanted, lane_minima)
        length = 0
        for lane in range(lanes):
            if lane_minima[lane] <= bound:
                for row in range(lane, len(stored), lanes):
                    # Always written, and kept only if the length grows: a branch here would be hard to predict.
                    shortlist[length] = row
                    length += rough_distances[row] <= bound

        best_distances[:] = np.inf
        best_rows[:] = NO_ROW
        for row in shortlist[:length]:
            if rough_distances[row] < np.inf:
                distance = 0.0
                for column in range(stored.shape[1]):
                    distance += np.float64(queries[query, column] - stored[row, column]) ** 2
                _insert_sorted(distance, row, best_distances, best_rows)
        for place in range(out.shape[1]):
            out[query, place] = best_rows[place]


@kernel
def _shortlist_bound(values: np.ndarray, count: int, lane_minima: np.ndarray) -> np.float32:
    """A bound that `count` of the `values`, or a few more, lie within.

    The values are dealt out to lanes in turn, like cards, and `lane_minima` is filled with the least of each lane. The
    bound is the `count`-th smallest of these. Unlike a sort, both steps vectorise.
    """
    lanes = len(lane_minima)
    lane_minima[:] = np.inf
    for start in range(0, len(values), lanes):
        dealt = values[start : start + lanes]
        for lane in range(len(dealt)):
            lane_minima[lane] = dealt[lane] if dealt[lane] < lane_minima[lane] else lane_minima[lane]

    bound = np.float32(-np.inf)
    for minimum in lane_minima:
        rank = np.int32(0)
        for lane in range(lanes):
            rank = np.int32(rank + (lane_minima[lane] < minimum))
        bound = max(bound, minimum) if rank < count else bound
    return bound


@kernel(inline="always")
def _insert_sorted(distance: float, row: int, distances: np.ndarray, rows: np.ndarray) -> None:
    """Put an entry in its place in a list that is sorted by distance and then by row. The last entry drops out."""
    place = len(distances) - 1
    while place:
        previous = place - 1
        is_nearer = distance < distances[previous] or (distance == distances[previous] and row < rows[previous])
        if not is_nearer:
            break
        distances[place] = distances[previous]
        rows[place] = rows[previous]
        place = previous
    distances[place] = distance
    rows[place] = row
