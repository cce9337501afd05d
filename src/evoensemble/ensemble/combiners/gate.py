"""A vote whose weights depend on the row or the observation."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from evoensemble.ensemble.combiners.per_row import ByRow
from evoensemble.members.base import Members

STEEPEST = 30.0
"""The most that a gate adds to the log of a weight, or takes off it."""


@dataclass(frozen=True, kw_only=True)
class Gate(ByRow):
    """A member's weight is in proportion to `weights` × exp(`slopes` · the standardised inputs)."""

    slopes: np.ndarray
    """(members, inputs)"""
    kind = "gate"

    def shares(self, features: np.ndarray) -> np.ndarray:
        return self.weights[:, None] * np.exp((self.slopes @ features.T).clip(-STEEPEST, STEEPEST))

    def narrowed(self, members: Members) -> tuple[Members, Self]:
        kept, narrow = super().narrowed(members)
        if not self.is_built_in:
            return kept, narrow
        return kept, replace(narrow, slopes=self.slopes[self.weights > 0])

    def describe(self) -> str:
        return "a gate: the members' weights depend on the inputs"
