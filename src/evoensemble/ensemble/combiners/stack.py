"""A linear model of the members' outputs, in place of their vote. `algorithms.stacking` trains it."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from evoensemble.ensemble.combiners.vote import Combiner, SummedVotes, cast_ballots
from evoensemble.members.base import Members
from evoensemble.metrics.votes import NUMERIC, Vote
from evoensemble.utils.settings import LABELLED_ROWS


@dataclass(frozen=True, kw_only=True)
class Stack(Combiner):
    """Each class's logit, or the predicted number, is a linear function of all outputs of all members.

    Attributes
    ----------
    stack : ndarray of shape (classes, members × classes + 1)
        The coefficients, member by member, and then the intercept. A numeric target counts as one class.
    """

    stack: np.ndarray

    kind = "stack"
    needs = (LABELLED_ROWS,)

    def votes(self, outputs: np.ndarray, vote: Vote) -> SummedVotes:
        ballots, _ = cast_ballots(outputs, vote, self.ballots)
        inputs = ballots.reshape(-1, outputs.shape[2])
        coefficients = self.stack[:, :-1]
        intercepts = self.stack[:, -1:]
        combined = (coefficients @ inputs + intercepts).astype(np.float32)
        read_as: Vote = "total" if vote in NUMERIC else "sum"
        return combined, read_as, 1.0

    def narrowed(self, members: Members) -> tuple[Members, Self]:
        """A stack reads every member."""
        return members, self

    def describe(self) -> str:
        return "a stack: a linear model of the members' outputs"
