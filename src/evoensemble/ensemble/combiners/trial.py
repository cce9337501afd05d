"""Members that take turns: one acts alone, and trial episodes decide which. `algorithms.trial` makes it."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from evoensemble.ensemble.combiners.vote import Combiner
from evoensemble.members.base import Members
from evoensemble.utils.settings import EPISODES


@dataclass(frozen=True, kw_only=True)
class Trial(Combiner):
    """The members whose weight is not 0 are the candidates.

    Attributes
    ----------
    chosen : int
        The position of the member that acts.
    episodes : int
        How many trial episodes each candidate plays in a new environment.
    """

    chosen: int
    episodes: int = 1

    kind = "trial"
    needs = (EPISODES,)

    @property
    def candidates(self) -> np.ndarray:
        """(candidates,) their positions."""
        return np.flatnonzero(self.weights)

    @property
    def acting_weights(self) -> np.ndarray:
        return np.eye(len(self.weights))[self.chosen]

    def after_trials(self, rewards: np.ndarray) -> Self:
        """With the candidate of the highest of `rewards` (candidates,) chosen. A tie keeps the present one."""
        winners = self.candidates[rewards == rewards.max()]
        return self if self.chosen in winners else replace(self, chosen=int(winners[0]))

    def narrowed(self, members: Members) -> tuple[Members, Self]:
        kept, combiner = super().narrowed(members)
        return kept, replace(combiner, chosen=int(self.candidates.searchsorted(self.chosen)))

    def describe(self) -> str:
        return f"trial episodes choose the member that acts, which is now member {self.chosen}, counted from 0"
