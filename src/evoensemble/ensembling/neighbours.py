"""A vote in which members count for what they got right on the nearest stored rows."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from evoensemble.compute.compiled import kernel
from evoensemble.compute.fastmath import use_wide_vectors
from evoensemble.core.members import Members
from evoensemble.core.parts import LABELLED_ROWS
from evoensemble.ensembling.by_row import ByRow

LANES = 64
"""Rows that look for their neighbours together."""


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
        return kept, replace(narrow, hits=np.ascontiguousarray(self.hits[:, self.weights > 0]))


@kernel
def nearest(queries: np.ndarray, stored: np.ndarray, count: int, groups: np.ndarray) -> np.ndarray:
    """(queries, count) positions in `stored`, or −1 where there are too few. Ties go to the earlier row.

    Distances are summed directly. A matrix product would be as fast, but rounds otherwise in each batch.
    """
    use_wide_vectors()
    found, kept = np.full((len(queries), count), -1), np.empty((LANES, count), np.float32)
    block, (distances, reach) = np.zeros((queries.shape[1], LANES), np.float32), np.empty((2, LANES), np.float32)
    for first in range(0, len(queries), LANES):
        lanes = min(LANES, len(queries) - first)
        for lane in range(lanes):
            for column in range(len(block)):
                block[column, lane] = queries[first + lane, column]
        kept[:], reach[:lanes], reach[lanes:] = np.inf, np.inf, -1
        for row in range(len(stored)):
            if _measure(block, stored, row, distances, reach):
                for lane in range(lanes):
                    if distances[lane] < reach[lane] and not (len(groups) and groups[first + lane] == groups[row]):
                        place, query = count - 1, first + lane
                        while place and kept[lane, place - 1] > distances[lane]:
                            kept[lane, place], found[query, place] = kept[lane, place - 1], found[query, place - 1]
                            place -= 1
                        kept[lane, place], found[query, place] = distances[lane], row
                        reach[lane] = kept[lane, count - 1]
    return found


@kernel(inline="always")
def _measure(block: np.ndarray, stored: np.ndarray, row: int, distances: np.ndarray, reach: np.ndarray) -> bool:
    """Fill `distances` (LANES,) from that row to `block` (features, LANES). Whether any is within its `reach`."""
    for lane in range(LANES):
        distances[lane] = 0
    for column in range(len(block)):
        value = stored[row, column]
        for lane in range(LANES):
            gap = block[column, lane] - value
            distances[lane] += gap * gap
    closer = np.int32(0)
    for lane in range(LANES):
        closer |= np.int32(distances[lane] < reach[lane])
    return closer != 0


@kernel
def count_hits(neighbours: np.ndarray, hits: np.ndarray) -> np.ndarray:
    """(queries, members)"""
    counts = np.zeros((len(neighbours), hits.shape[1]), np.float32)
    for query in range(len(neighbours)):
        for row in neighbours[query]:
            for member in range(hits.shape[1] if row >= 0 else 0):
                counts[query, member] += hits[row, member]
    return counts
