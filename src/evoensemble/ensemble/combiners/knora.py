"""A vote in which members count for what they got right on the nearest stored rows."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from evoensemble.ensemble.combiners.per_row import ByRow
from evoensemble.members.base import Members
from evoensemble.utils.compiled import kernel
from evoensemble.utils.settings import LABELLED_ROWS

PRODUCTS_AT_ONCE, SPARE, LANES = 1 << 16, 2, 64


@dataclass(frozen=True, kw_only=True)
class Knora(ByRow):
    rows: np.ndarray
    """(stored, features) the encoded selection rows."""
    hits: np.ndarray
    """(stored, members) whether each member got each of them right, times any weight of the row."""
    neighbours: int
    kind, needs = "knora", (LABELLED_ROWS,)

    def shares(self, features: np.ndarray, apart: np.ndarray | None = None) -> np.ndarray:
        """Given each stored row's group as `apart`, these are the stored rows, and none is helped by its own group."""
        if features.shape[1:] != self.rows.shape[1:]:
            raise ValueError("the rows do not fit those that are stored")
        given = np.ascontiguousarray(features, np.float32), np.ascontiguousarray(self.rows, np.float32)
        groups = np.zeros(0, np.int64) if apart is None else apart.astype(np.int64)
        counts = count_hits(nearest(*given, self.neighbours, groups), self.hits)
        return np.where(counts.any(axis=1), counts.T, self.weights[:, None] > 0)  # where all fail, all vote

    def narrowed(self, members: Members) -> tuple[Members, Self]:
        kept, narrow = super().narrowed(members)
        if not self.is_built_in:
            return kept, narrow
        return kept, replace(narrow, hits=np.ascontiguousarray(self.hits[:, self.weights > 0]))

    def describe(self) -> str:
        return f"knora: votes from the {self.neighbours} nearest of {len(self.rows):,} rows, which this file stores"


def nearest(queries: np.ndarray, stored: np.ndarray, count: int, groups: np.ndarray) -> np.ndarray:
    """(queries, count) positions in `stored`, or −1 where there are too few. Ties go to the earlier row.

    A matrix product finds a few more than are wanted. Its rounding depends on the batch, so they are measured again.
    """
    centre = stored.mean(axis=0)
    centred, found = stored - centre, np.empty((len(queries), count), np.int64)
    halves, step = (centred**2).sum(axis=1) / 2, max(16, PRODUCTS_AT_ONCE // len(stored))
    columns = np.ascontiguousarray(centred.T)
    for first in range(0, len(queries), step):
        block = slice(first, first + step)
        products = (queries[block] - centre) @ columns
        _pick(products, halves, queries[block], stored, groups[block], groups, found[block])
    return found


@kernel(inline="always")
def _insert(value: float, row: int, values: np.ndarray, rows: np.ndarray) -> None:
    """Into a sorted list, whose last entry drops out."""
    place = len(values) - 1
    while place and (values[place - 1] > value or (values[place - 1] == value and rows[place - 1] > row)):
        values[place], rows[place] = values[place - 1], rows[place - 1]
        place -= 1
    values[place], rows[place] = value, row


@kernel
def _reach(values: np.ndarray, count: int, lows: np.ndarray) -> np.float32:
    """A bound that `count` of the values, or a few more, are within.

    The values are dealt round to lanes, and `lows` gets each lane's least. Ranking those vectorises, as a sort cannot.
    """
    lows[:] = np.inf
    for first in range(0, len(values), len(lows)):
        part = values[first : first + len(lows)]
        for lane in range(len(part)):
            lows[lane] = part[lane] if part[lane] < lows[lane] else lows[lane]
    reach = np.float32(-np.inf)
    for low in lows:
        below = np.int32(0)
        for lane in range(len(lows)):
            below = np.int32(below + (lows[lane] < low))
        reach = max(reach, low) if below < count else reach
    return reach


@kernel
def _pick(
    products: np.ndarray,
    halves: np.ndarray,
    queries: np.ndarray,
    stored: np.ndarray,
    query_groups: np.ndarray,
    groups: np.ndarray,
    found: np.ndarray,
) -> None:
    """Fill `found` (queries, count). Distances rank as `halves` (stored,) less `products` (queries, stored)."""
    size = found.shape[1] + SPARE
    rough, lows = np.empty(len(stored), np.float32), np.empty(max(LANES, size), np.float32)
    shortlist, exact, final = np.empty(len(stored), np.int64), np.empty(size), np.empty(size, np.int64)
    for query in range(len(queries)):
        for row in range(len(stored)):
            rough[row] = halves[row] - products[query, row]
        for row in range(len(groups)):
            if query_groups[query] == groups[row]:
                rough[row] = np.inf
        exact[:], final[:], reach, listed = np.inf, -1, _reach(rough, size, lows), 0
        for lane in range(len(lows)):
            for row in range(lane, len(stored) if lows[lane] <= reach else 0, len(lows)):
                shortlist[listed] = row
                listed += rough[row] <= reach
        for row in shortlist[:listed]:
            if rough[row] < np.inf:
                distance = 0.0
                for column in range(stored.shape[1]):
                    distance += np.float64(queries[query, column] - stored[row, column]) ** 2
                _insert(distance, row, exact, final)
        for place in range(found.shape[1]):
            found[query, place] = final[place]


@kernel
def count_hits(neighbours: np.ndarray, hits: np.ndarray) -> np.ndarray:
    """(queries, members)"""
    counts = np.zeros((len(neighbours), hits.shape[1]), np.float32)
    for query in range(len(neighbours)):
        for row in neighbours[query]:
            for member in range(hits.shape[1] if row >= 0 else 0):
                counts[query, member] += hits[row, member]
    return counts
