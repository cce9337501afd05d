"""Ensembles of networks deciding on an action."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from evoensemble.ensemble.combiners.gate import MAX_LOG_FACTOR
from evoensemble.ensemble.combiners.trial import Trial
from evoensemble.ensemble.combiners.vote import Combiner
from evoensemble.members.neat.forward import step_forward, step_recurrent
from evoensemble.members.neat.members import NeatMembers
from evoensemble.members.neat.wiring import Wiring
from evoensemble.tasks.control.environment_spec import EnvironmentSpec
from evoensemble.utils.compiled import kernel


class EnsembleArrays(NamedTuple):
    """An `EnsembleBatch` and the scaling of its inputs, in the form that compiled code can take."""

    members: np.ndarray
    weights: np.ndarray
    gates: np.ndarray
    observed: np.ndarray
    """(inputs,) positions in the flat observation."""
    centre: np.ndarray
    """(inputs,)"""
    inverse_spread: np.ndarray
    """(inputs,)"""


@dataclass(frozen=True, kw_only=True)
class EnsembleBatch:
    """Ensembles of one size, whose members come from one pool.

    Attributes
    ----------
    networks : NeatMembers
        The pool.
    members : ndarray of shape (ensembles, size)
        Positions in the pool.
    weights : ndarray of shape (ensembles, size)
        Each row sums to 1. A member with a weight of 0 is not run.
    gates : ndarray of shape (ensembles, size, inputs) or (ensembles, size, 0)
        How the log of each weight changes with each input. The last axis is empty where weights are fixed.
    """

    networks: NeatMembers
    members: np.ndarray
    weights: np.ndarray
    gates: np.ndarray

    def __len__(self) -> int:
        return len(self.members)

    @classmethod
    def from_members(cls, networks: NeatMembers, members: np.ndarray) -> Self:
        """Ensembles with equal weights. `members` (ensembles, size) are positions among the networks."""
        count, size = members.shape
        return cls(
            networks=networks,
            members=np.ascontiguousarray(members, np.int64),
            weights=np.full((count, size), 1 / size),
            gates=np.zeros((count, size, 0)),
        )

    @classmethod
    def from_weights(cls, networks: NeatMembers, weights: np.ndarray) -> Self:
        """Ensembles of all the networks. `weights` (ensembles, networks) or (networks,) may have any scale."""
        weights = np.atleast_2d(weights).astype(np.float64)
        everyone = np.tile(np.arange(len(networks)), (len(weights), 1))
        return replace(cls.from_members(networks, everyone), weights=weights / weights.sum(axis=1, keepdims=True))

    @classmethod
    def from_combiners(cls, networks: NeatMembers, combiners: Sequence[Combiner]) -> Self:
        """An ensemble of all the networks for each combiner. If one is a gate, all must be."""
        no_gate = np.zeros((len(networks), 0))
        gates = np.array([getattr(combiner, "slopes", no_gate) for combiner in combiners], np.float64)
        weights = np.array([one.acting_weights if isinstance(one, Trial) else one.weights for one in combiners])
        return replace(cls.from_weights(networks, weights), gates=gates)

    def take(self, positions: np.ndarray) -> Self:
        """The ensembles at those positions."""
        return replace(
            self,
            members=self.members[positions],
            weights=self.weights[positions],
            gates=self.gates[positions],
        )

    def arrays(self, spec: EnvironmentSpec) -> EnsembleArrays:
        """All that compiled code needs to play these ensembles, besides the networks' wiring."""
        return EnsembleArrays(
            members=self.members,
            weights=self.weights,
            gates=self.gates,
            observed=spec.observed,
            centre=np.array(spec.centre, np.float64),
            inverse_spread=1 / spec.spread,
        )

    def blank_memory(self, episodes: int) -> np.ndarray:
        """(episodes, size, nodes) zeros for the nodes' last values. Feed-forward networks have no such nodes."""
        wiring = self.networks.wiring
        nodes = wiring.width - wiring.inputs - 1 if self.networks.recurrent else 0
        return np.zeros((episodes, self.members.shape[1], nodes), np.float32)


class Actor:
    """Acts in several episodes side by side, and keeps their memories apart.

    Parameters
    ----------
    spec : EnvironmentSpec
    batch : EnsembleBatch
    players : ndarray of shape (episodes,)
        For each episode, the position in the batch of the ensemble that plays it.
    """

    def __init__(self, spec: EnvironmentSpec, batch: EnsembleBatch, players: np.ndarray) -> None:
        self._spec = spec
        self._wiring = batch.networks.wiring
        self._ensembles = batch.arrays(spec)
        self._players = players
        self._memory = batch.blank_memory(len(players))

    def reset(self) -> None:
        """Forget the episodes so far."""
        self._memory.fill(0)

    def act(self, observations: np.ndarray, running: np.ndarray, allowed: np.ndarray | None = None) -> np.ndarray:
        """Decide on the next actions.

        Parameters
        ----------
        observations : ndarray of shape (episodes, width)
            Every episode's latest flat observation, of the spec's `observation_dtype`.
        running : ndarray of shape (running,)
            The positions of the episodes that have not ended.
        allowed : ndarray of shape (running, outputs), optional
            Which choices may be taken.

        Returns
        -------
        ndarray of shape (running,) or (running, *action_shape)
        """
        means = mean_outputs(self._wiring, self._ensembles, self._players, running, observations, self._memory)
        return self._spec.actions(means, allowed)


@kernel
def mean_outputs(
    wiring: Wiring,
    ensembles: EnsembleArrays,
    players: np.ndarray,
    running: np.ndarray,
    observations: np.ndarray,
    memory: np.ndarray,
) -> np.ndarray:
    """(running, outputs) for the running episodes. `players`, `observations` and `memory` have a row for every one."""
    values = np.empty(wiring.width, np.float32)
    means = np.empty((len(running), wiring.outputs))
    for row, episode in enumerate(running):
        standardise(ensembles, observations[episode], values)
        for slot in range(1, 1 + wiring.inputs):
            if not np.isfinite(values[slot]):  # a missing reading counts as its mean
                values[slot] = 0
        vote(wiring, ensembles, players[episode], values, memory[episode], means[row])
    return means


@kernel(inline="always")
def standardise(ensembles: EnsembleArrays, observation: np.ndarray, values: np.ndarray) -> None:
    """Begin a network's `values` (slots,) with the 1 of the bias, and then the inputs from `observation` (width,)."""
    values[0] = 1
    for i in range(len(ensembles.observed)):
        reading = observation[ensembles.observed[i]]
        values[1 + i] = (reading - ensembles.centre[i]) * ensembles.inverse_spread[i]


@kernel(inline="always")
def vote(
    wiring: Wiring,
    ensembles: EnsembleArrays,
    ensemble: int,
    values: np.ndarray,
    memory: np.ndarray,
    means: np.ndarray,
) -> None:
    """Run one ensemble's members, and take the weighted mean of their outputs.

    Parameters
    ----------
    wiring : Wiring
    ensembles : EnsembleArrays
    ensemble : int
        Its position among the `ensembles`.
    values : ndarray of shape (slots,)
        The bias and the inputs, and then room for the outputs and the hidden nodes.
    memory : ndarray of shape (size, nodes)
        It moves on by a step. It has no nodes unless the networks are recurrent.
    means : ndarray of shape (outputs,)
        Filled with the result.
    """
    is_recurrent = memory.shape[1] > 0
    is_gated = ensembles.gates.shape[2] > 0
    first_output = 1 + wiring.inputs
    total_gated_weight = 0.0
    for output in range(wiring.outputs):
        means[output] = 0

    for position in range(ensembles.members.shape[1]):
        weight = ensembles.weights[ensemble, position]
        if weight:
            member = ensembles.members[ensemble, position]
            if is_recurrent:
                step_recurrent(wiring, member, values, memory, position)
            else:
                step_forward(wiring, member, values)
            if is_gated:
                logit = 0.0
                for i in range(wiring.inputs):
                    logit += ensembles.gates[ensemble, position, i] * values[1 + i]
                weight *= np.exp(min(max(logit, -MAX_LOG_FACTOR), MAX_LOG_FACTOR))
                total_gated_weight += weight
            for output in range(wiring.outputs):
                means[output] += weight * values[first_output + output]

    if total_gated_weight:  # fixed weights sum to 1 already
        for output in range(wiring.outputs):
            means[output] /= total_gated_weight
