"""From members' outputs (rows, members, outputs) to one answer, as each combiner's `votes` does it."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from evoensemble.ensemble.combiners.calibrated import Calibrated
from evoensemble.ensemble.combiners.gate import MAX_LOG_FACTOR, Gate
from evoensemble.ensemble.combiners.knora import SPARE, Knora
from evoensemble.ensemble.combiners.stack import Stack
from evoensemble.ensemble.combiners.vote import BallotKind, Combiner, is_hard
from evoensemble.metrics.votes import NUMERIC, SUMMED, Vote
from evoensemble.models.onnx.graph import Tensor, exporter

SMALLEST_SHARE = 1e-3
SMALLEST_PROBABILITY = 1e-12
"""What a calibrated vote adds to shares of hard votes, and to probabilities, before it takes their logs."""


class CombinerInputs(NamedTuple):
    """What a combiner may read."""

    outputs: Tensor
    """(rows, members, outputs)"""
    output_count: int
    vote: Vote
    features: Tensor
    """(rows, inputs) the encoded rows."""

    def cast(self, ballots: BallotKind) -> tuple[Tensor, Vote]:
        """What the members vote with, and how it is counted, as `cast_ballots` has it."""
        if is_hard(self.vote, ballots):
            return self.outputs.argmax().look_up(np.eye(self.output_count), np.float32), "share"
        if ballots == "probabilities" and self.vote in ("sum", "mean"):
            return self.outputs.softmax(), "share"
        return self.outputs, self.vote


def combined(combiner: Combiner, inputs: CombinerInputs) -> Tensor:
    """(rows, outputs) float64 probabilities, or a standardised prediction."""
    export = exporter(COMBINERS, combiner.kind, "combiner")
    return export(combiner, inputs)


def _counted(votes: Tensor, vote: Vote, total_weight: float = 1.0) -> Tensor:
    """From the weighted sum of the ballots to the answer, as `probabilities` does it."""
    votes = votes.astype(np.float64)
    if vote == "share":
        return votes / votes.sum(axis=1).reshape(1)
    if vote not in SUMMED:
        votes = votes / total_weight
    return votes if vote in NUMERIC else votes.softmax()


def _vote(combiner: Combiner, inputs: CombinerInputs) -> Tensor:
    ballots, vote = inputs.cast(combiner.ballots)
    votes = (ballots * combiner.weights[:, None]).sum_in_order(axis=1)  # so that a tie falls the same way
    return _counted(votes, vote, combiner.weights.sum())


def _calibrated(combiner: Calibrated, inputs: CombinerInputs) -> Tensor:
    _, vote = inputs.cast(combiner.ballots)
    smallest = SMALLEST_SHARE if vote == "share" else SMALLEST_PROBABILITY
    logs = (_vote(combiner, inputs) + smallest).log()
    return _counted(combiner.factor * logs + combiner.offsets, "sum")


def _stack(combiner: Stack, inputs: CombinerInputs) -> Tensor:
    weights = combiner.stack[:, :-1].T
    intercepts = combiner.stack[:, -1]
    ballots, _ = inputs.cast(combiner.ballots)
    flat_ballots = ballots.reshape(len(weights)).astype(np.float64)
    return _counted(flat_ballots @ weights + intercepts, "total" if inputs.vote in NUMERIC else "sum")


def _gate(gate: Gate, inputs: CombinerInputs) -> Tensor:
    return _vote_by_row(gate, inputs, gate_shares(gate, inputs.features))


def gate_shares(gate: Gate, features: Tensor) -> Tensor:
    """(rows, members) each member's weight for each row, in any scale."""
    log_factors = (features.astype(np.float64) @ gate.slopes.T).clip(-MAX_LOG_FACTOR, MAX_LOG_FACTOR)
    return log_factors.exp() * gate.weights


def _knora(knora: Knora, inputs: CombinerInputs) -> Tensor:
    hits = _nearest_rows(knora, inputs.features).look_up(knora.hits, np.float32).sum_in_order(axis=1)
    all_fail = hits.sum(axis=1).reshape(1).equals(0)
    return _vote_by_row(knora, inputs, hits.replaced(all_fail, knora.weights > 0))  # where all fail, all vote


def _nearest_rows(knora: Knora, features: Tensor) -> Tensor:
    """(rows, neighbours) positions among the stored rows, by the combiner's own two steps, so that ties fall alike."""
    stored = knora.rows.astype(np.float32)
    centre = stored.mean(axis=0)
    centred = stored - centre

    # A matrix product ranks the distances roughly, and gives a few more rows than are wanted.
    size = min(knora.neighbours + SPARE, len(stored))
    shortlist = ((centred**2).sum(axis=1) / 2 - (features - centre) @ centred.T).smallest(size)
    shortlist = shortlist.apply("GatherElements", shortlist.smallest(size), axis=1)  # the earlier row first

    # Their distances are then measured exactly.
    differences = (features.reshape(1, stored.shape[1]) - shortlist.look_up(stored)).astype(np.float64)
    nearest = (differences * differences).sum(axis=2).smallest(min(knora.neighbours, size))
    return shortlist.apply("GatherElements", nearest, axis=1)


def _vote_by_row(combiner: Combiner, inputs: CombinerInputs, shares: Tensor) -> Tensor:
    """A vote with the weights `shares` (rows, members), scaled so that each row's have the combiner's total."""
    ballots, vote = inputs.cast(combiner.ballots)
    total_weight = combiner.weights.sum()
    shares = shares.astype(np.float32).reshape(len(combiner.weights), 1)
    votes = (ballots * shares).sum_in_order(axis=1) * (total_weight / shares.sum(axis=1))
    return _counted(votes, vote, total_weight)


COMBINERS: dict[str, Callable[[Any, CombinerInputs], Tensor]] = {
    "vote": _vote,
    "calibrated": _calibrated,
    "stack": _stack,
    "gate": _gate,
    "knora": _knora,
}
