"""From members' outputs to an ensemble's probabilities."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from evoensemble.core.members import Vote

Ballots = Literal["auto", "hard", "probabilities"]
"""What members vote with. `auto` is networks' raw outputs, and agents' labels."""


def probabilities(votes: np.ndarray, vote: Vote, weight: float = 1.0) -> np.ndarray:
    """Float64 probabilities from summed `votes` (..., classes, rows), whose members weigh `weight` in all."""
    shares = votes.astype(np.float64)
    if vote != "share":
        shares = np.exp((shares - shares.max(axis=-2, keepdims=True)) / (weight if vote == "mean" else 1.0))
    return shares / shares.sum(axis=-2, keepdims=True)


def cast_ballots(outputs: np.ndarray, vote: Vote, ballots: Ballots) -> tuple[np.ndarray, Vote]:
    """What members with these `outputs` (members, classes, rows) vote with, and how it is counted."""
    if ballots == "hard" or (ballots == "auto" and vote == "share"):
        classes = np.arange(outputs.shape[1])[:, None]
        return (outputs.argmax(axis=1)[:, None] == classes).astype(np.float32), "share"
    if ballots == "probabilities" and vote != "share":
        return np.stack([probabilities(own, vote).astype(np.float32) for own in outputs]), "share"
    return outputs, vote


@dataclass(frozen=True)
class Combiner:
    """A weighted vote or, with a `stack`, a linear model of the members' outputs."""

    weights: np.ndarray
    """(members,), and 0 for those that are left out."""
    ballots: Ballots = "auto"
    stack: np.ndarray | None = None
    """(classes, members × classes + 1): coefficients, then the intercept."""

    def votes(self, outputs: np.ndarray, vote: Vote) -> tuple[np.ndarray, Vote, float]:
        """The arguments of `probabilities`."""
        outputs, vote = cast_ballots(outputs, vote, self.ballots)
        if self.stack is not None:
            logits = self.stack[:, :-1] @ outputs.reshape(-1, outputs.shape[2]) + self.stack[:, -1:]
            return logits.astype(np.float32), "sum", 1.0
        votes = np.zeros(outputs.shape[1:], np.float32)
        for member in np.flatnonzero(self.weights):  # in a fixed order: a row's vote never depends on its batch
            votes += np.float32(self.weights[member]) * outputs[member]
        return votes, vote, float(self.weights.sum())

    def probabilities(self, outputs: np.ndarray, vote: Vote) -> np.ndarray:
        """(rows, classes)."""
        return probabilities(*self.votes(outputs, vote)).T
