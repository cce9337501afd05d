"""From members' outputs (rows, members, outputs) to one answer, as each combiner's `votes` does it."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from evoensemble.ensemble.combiners.calibrated import Calibrated
from evoensemble.ensemble.combiners.gate import STEEPEST, Gate
from evoensemble.ensemble.combiners.knora import SPARE, Knora
from evoensemble.ensemble.combiners.per_row import ByRow
from evoensemble.ensemble.combiners.stack import Stack
from evoensemble.ensemble.combiners.vote import Ballots, Combiner, is_hard
from evoensemble.metrics.votes import NUMERIC, SUMMED, Vote
from evoensemble.models.onnx.graph import Tensor, exporter


class CombinerInputs(NamedTuple):
    """What a combiner may read."""

    outputs: Tensor
    width: int
    """Each member's number of outputs."""
    vote: Vote
    features: Tensor
    """The encoded rows."""

    def cast(self, ballots: Ballots) -> tuple[Tensor, Vote]:
        if is_hard(self.vote, ballots):
            return self.outputs.argmax().look_up(np.eye(self.width), np.float32), "share"
        if ballots == "probabilities" and self.vote in ("sum", "mean"):
            return self.outputs.softmax(), "share"
        return self.outputs, self.vote


def combined(combiner: Combiner, poll: CombinerInputs) -> Tensor:
    """(rows, outputs) float64 probabilities, or a standardised number."""
    return exporter(COMBINERS, combiner.kind, "combiner")(combiner, poll)


def _counted(votes: Tensor, vote: Vote, weight: float = 1.0) -> Tensor:
    shares = votes.astype(np.float64)
    if vote == "share":
        return shares / shares.sum(1).reshape(1)
    shares = shares if vote in SUMMED else shares / weight
    return shares if vote in NUMERIC else shares.softmax()


def _vote(combiner: Combiner, poll: CombinerInputs) -> Tensor:
    ballots, vote = poll.cast(combiner.ballots)
    votes = (ballots * combiner.weights[:, None]).sum_in_order(1)  # so that a tie falls the same way
    return _counted(votes, vote, combiner.weights.sum())


def _calibrated(combiner: Calibrated, poll: CombinerInputs) -> Tensor:
    floor = 1e-3 if poll.cast(combiner.ballots)[1] == "share" else 1e-12
    return _counted(combiner.factor * (_vote(combiner, poll) + floor).log() + combiner.offsets, "sum")


def _stack(combiner: Stack, poll: CombinerInputs) -> Tensor:
    weights, intercepts = combiner.stack[:, :-1].T, combiner.stack[:, -1]
    inputs = poll.cast(combiner.ballots)[0].reshape(len(weights)).astype(np.float64)
    return _counted(inputs @ weights + intercepts, "total" if poll.vote in NUMERIC else "sum")


def gate_shares(gate: Gate, features: Tensor) -> Tensor:
    """(rows, members), in any scale."""
    return (features.astype(np.float64) @ gate.slopes.T).clip(-STEEPEST, STEEPEST).exp() * gate.weights


def _knora_shares(knora: Knora, features: Tensor) -> Tensor:
    """By the two steps of `nearest`, so that ties among neighbours fall alike."""
    stored = knora.rows.astype(np.float32)
    centre = stored.mean(axis=0)
    centred, size = stored - centre, min(knora.neighbours + SPARE, len(stored))
    shortlist = ((centred**2).sum(axis=1) / 2 - (features - centre) @ centred.T).smallest(size)
    shortlist = shortlist.apply("GatherElements", shortlist.smallest(size), axis=1)  # the earlier row first
    offsets = (features.reshape(1, stored.shape[1]) - shortlist.look_up(stored)).astype(np.float64)
    places = (offsets * offsets).sum(2).smallest(min(knora.neighbours, size))
    counts = shortlist.apply("GatherElements", places, axis=1).look_up(knora.hits, np.float32).sum_in_order(1)
    return counts.replaced(counts.sum(1).reshape(1).equals(0), knora.weights > 0)


def _by_row(shares_of: Callable[[Any, Tensor], Tensor], combiner: ByRow, poll: CombinerInputs) -> Tensor:
    (ballots, vote), total = poll.cast(combiner.ballots), combiner.weights.sum()
    shares = shares_of(combiner, poll.features).astype(np.float32).reshape(len(combiner.weights), 1)
    return _counted((ballots * shares).sum_in_order(1) * (total / shares.sum(1)), vote, total)


COMBINERS: dict[str, Callable[[Any, CombinerInputs], Tensor]] = {
    "vote": _vote,
    "calibrated": _calibrated,
    "stack": _stack,
    "gate": partial(_by_row, gate_shares),
    "knora": partial(_by_row, _knora_shares),
}
