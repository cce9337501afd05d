"""From members' outputs (rows, members, outputs) to one answer, as each combiner's `votes` does it."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from evoensemble.core.members import NUMERIC, SUMMED, Vote
from evoensemble.ensembling.calibrated import Calibrated
from evoensemble.ensembling.gate import STEEPEST, Gate
from evoensemble.ensembling.stack import Stack
from evoensemble.ensembling.voting import Ballots, Combiner
from evoensemble.models.export.graph import Tensor, exporter


class Poll(NamedTuple):
    """What a combiner may read."""

    outputs: Tensor
    width: int
    """Each member's number of outputs."""
    vote: Vote
    features: Tensor

    def cast(self, ballots: Ballots) -> tuple[Tensor, Vote]:
        if ballots == "hard" or (ballots == "auto" and self.vote == "share"):
            return self.outputs.argmax().look_up(np.eye(self.width), np.float32), "share"
        if ballots == "probabilities" and self.vote in ("sum", "mean"):
            return self.outputs.softmax(), "share"
        return self.outputs, self.vote


def combined(combiner: Combiner, poll: Poll) -> Tensor:
    """(rows, outputs) float64 probabilities, or a standardised number."""
    return exporter(COMBINERS, combiner.kind, "combiner")(combiner, poll)


def _counted(votes: Tensor, vote: Vote, weight: float = 1.0) -> Tensor:
    shares = votes.astype(np.float64)
    if vote == "share":
        return shares / shares.sum(1).reshape(1)
    shares = shares if vote in SUMMED else shares / weight
    return shares if vote in NUMERIC else shares.softmax()


def _vote(combiner: Combiner, poll: Poll) -> Tensor:
    ballots, vote = poll.cast(combiner.ballots)
    votes = (ballots * combiner.weights[:, None]).sum_in_order(1)  # so that a tie falls the same way
    return _counted(votes, vote, combiner.weights.sum())


def _calibrated(combiner: Calibrated, poll: Poll) -> Tensor:
    floor = 1e-3 if poll.cast(combiner.ballots)[1] == "share" else 1e-12
    return _counted(combiner.factor * (_vote(combiner, poll) + floor).log() + combiner.offsets, "sum")


def _stack(combiner: Stack, poll: Poll) -> Tensor:
    weights, intercepts = combiner.stack[:, :-1].T, combiner.stack[:, -1]
    inputs = poll.cast(combiner.ballots)[0].reshape(len(weights)).astype(np.float64)
    return _counted(inputs @ weights + intercepts, "total" if poll.vote in NUMERIC else "sum")


def gate_weights(gate: Gate, inputs: Tensor) -> Tensor:
    """(rows, members), which sum to 1."""
    weights = (inputs @ gate.slopes.T).clip(-STEEPEST, STEEPEST).exp() * gate.weights
    return weights / weights.sum(1).reshape(1)


COMBINERS: dict[str, Callable[[Any, Poll], Tensor]] = {"vote": _vote, "calibrated": _calibrated, "stack": _stack}
