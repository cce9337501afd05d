"""Whole episodes in compiled code, for the environments in `physics`.

`roll_out` plays any ensemble, one episode at a time. `roll_out_vectorised` plays several episodes side by side, one
in each lane of the processor's vectors. It is several times as fast, but takes only feed-forward networks with fixed
weights that vote on a discrete action.

Kernels with `_nrt=False` count no references, which is much of their speed. They cannot allocate, and copy arrays
with loops.
"""

from typing import NamedTuple

import numpy as np

from evoensemble.members.neat.activations import IDENTITY, TANH, exact, precise_exp
from evoensemble.members.neat.forward import VECTOR, sum_links_of
from evoensemble.members.neat.wiring import Wiring
from evoensemble.tasks.control.actors import EnsembleArrays, standardise, vote
from evoensemble.tasks.control.physics import step
from evoensemble.utils.compiled import kernel
from evoensemble.utils.fastmath import use_wide_vectors

TANH_STEEPNESS = 2.5
"""neat-python's `tanh` node gives tanh(2.5 x)."""
LARGEST_EXPONENT = 60.0
"""It keeps the exponential finite. A tanh has reached ±1 long before."""

_sum_links = sum_links_of(VECTOR)


class Scenario(NamedTuple):
    """The episodes that each ensemble plays."""

    physics: int
    """The environment's position in `COMPILED`."""
    largest_action: float
    """A continuous action runs from minus this to this. It is 0 where actions are discrete."""
    first_states: np.ndarray
    """(episodes, state size)"""
    first_observations: np.ndarray
    """(episodes, width)"""
    max_steps: int
    stall_steps: int
    """An episode ends once its total reward has reached no new high for this many steps."""


class Trace(NamedTuple):
    """What a roll-out fills: the steps of all episodes end to end, with room for each to last `max_steps`."""

    observations: np.ndarray
    """(room, width)"""
    actions: np.ndarray
    """(room,)"""
    rewards: np.ndarray
    """(room,)"""
    lengths: np.ndarray
    """(ensembles, episodes)"""


class Workspace(NamedTuple):
    """The arrays that `roll_out` works in."""

    values: np.ndarray
    """(slots,) of a network's nodes."""
    means: np.ndarray
    """(outputs,)"""
    state: np.ndarray
    """(state size,)"""
    memory: np.ndarray
    """(size, nodes)"""


@kernel(_nrt=False)
def roll_out(wiring: Wiring, ensembles: EnsembleArrays, scenario: Scenario, workspace: Workspace, trace: Trace) -> None:
    """Fill the `trace`, by playing each of the scenario's episodes with each ensemble."""
    values, means, state, memory = workspace
    ensemble_count, episode_count = trace.lengths.shape
    row = 0
    for ensemble in range(ensemble_count):
        for episode in range(episode_count):
            for i in range(len(state)):
                state[i] = scenario.first_states[episode, i]
            for position, node in np.ndindex(memory.shape):
                memory[position, node] = 0
            observation = scenario.first_observations[episode]
            has_ended = False
            length = 0
            total = 0.0
            best_total = 0.0
            best_length = 0

            while not has_ended and _may_go_on(scenario, length, best_length):
                standardise(ensembles, observation, values)
                vote(wiring, ensembles, ensemble, values, memory, means)
                if scenario.largest_action:
                    trace.actions[row] = scenario.largest_action * min(max(means[0], -1.0), 1.0)
                else:
                    trace.actions[row] = _argmax(means)
                observation = trace.observations[row]  # the step writes it into the trace
                reward, has_ended = step(scenario.physics, state, np.float64(trace.actions[row]), observation)
                trace.rewards[row] = reward
                row += 1
                length += 1
                total += reward
                if total > best_total:
                    best_total = total
                    best_length = length
            trace.lengths[ensemble, episode] = length


@kernel(inline="always")
def _may_go_on(scenario: Scenario, length: int, best_length: int) -> bool:
    """Whether an episode is within its limits, if its total reward was highest after `best_length` steps."""
    return length < scenario.max_steps and length - best_length < scenario.stall_steps


@kernel(inline="always")
def _argmax(means: np.ndarray) -> int:
    best = 0
    for output in range(1, len(means)):
        best = output if means[output] > means[best] else best
    return best


@kernel
def roll_out_vectorised(wiring: Wiring, ensembles: EnsembleArrays, scenario: Scenario, trace: Trace) -> None:
    """Fill the `trace` as `roll_out` does.

    The lengths are not known ahead, so each episode writes into a stretch that has room for the longest. The gaps are
    closed when an ensemble has played all of its episodes.
    """
    ensemble_count, episode_count = trace.lengths.shape
    values = np.ones((wiring.width, VECTOR), np.float32)  # the first slot is the bias
    means = np.empty((wiring.outputs, VECTOR))
    episode_in_lane = np.empty(VECTOR, np.int64)
    totals = np.empty(episode_count)
    best_totals = np.empty(episode_count)
    best_lengths = np.empty(episode_count, np.int64)
    first_row = 0

    for ensemble in range(ensemble_count):
        states = scenario.first_states.copy()
        observations = scenario.first_observations.copy()
        lengths = trace.lengths[ensemble]
        lengths[:] = 0
        totals[:] = 0
        best_totals[:] = 0
        best_lengths[:] = 0
        busy_lanes = 0
        next_episode = 0

        while busy_lanes or next_episode < episode_count:
            # Episodes that have yet to begin take the lanes that are free.
            while busy_lanes < VECTOR and next_episode < episode_count:
                episode_in_lane[busy_lanes] = next_episode
                busy_lanes += 1
                next_episode += 1

            for i in range(wiring.inputs):
                for lane in range(busy_lanes):
                    reading = observations[episode_in_lane[lane], ensembles.observed[i]]
                    values[1 + i, lane] = (reading - ensembles.centre[i]) * ensembles.inverse_spread[i]
            _vote_in_lanes(wiring, ensembles, ensemble, busy_lanes, values, means)

            still_busy = 0
            for lane in range(busy_lanes):
                episode = episode_in_lane[lane]
                action = 0
                for output in range(1, wiring.outputs):
                    action = output if means[output, lane] > means[action, lane] else action
                reward, has_ended = step(scenario.physics, states[episode], np.float64(action), observations[episode])

                row = first_row + episode * scenario.max_steps + lengths[episode]
                trace.actions[row] = action
                trace.rewards[row] = reward
                for i in range(observations.shape[1]):
                    trace.observations[row, i] = observations[episode, i]

                lengths[episode] += 1
                totals[episode] += reward
                if totals[episode] > best_totals[episode]:
                    best_totals[episode] = totals[episode]
                    best_lengths[episode] = lengths[episode]
                is_stalled = lengths[episode] - best_lengths[episode] >= scenario.stall_steps
                if not has_ended and not is_stalled and lengths[episode] < scenario.max_steps:
                    episode_in_lane[still_busy] = episode  # those that go on move up into the first lanes
                    still_busy += 1
            busy_lanes = still_busy

        first_row = _close_gaps(trace, first_row, scenario.max_steps, lengths)


@kernel(_nrt=False)
def _vote_in_lanes(
    wiring: Wiring,
    ensembles: EnsembleArrays,
    ensemble: int,
    busy_lanes: int,
    values: np.ndarray,
    means: np.ndarray,
) -> None:
    """Fill `means` (outputs, VECTOR) from the inputs in the first `busy_lanes` of `values` (slots, VECTOR)."""
    use_wide_vectors()
    for output in range(wiring.outputs):
        for lane in range(VECTOR):
            means[output, lane] = 0

    for position in range(ensembles.members.shape[1]):
        weight = ensembles.weights[ensemble, position]
        member = ensembles.members[ensemble, position]
        if not weight:
            continue
        for node in range(wiring.node_starts[member], wiring.node_starts[member + 1]):
            slot = wiring.slots[node]
            activation = wiring.activations[node]
            first_link = wiring.link_starts[node]
            end_link = wiring.link_starts[node + 1]
            _sum_links(values, slot, wiring.sources, wiring.weights, first_link, end_link)
            sums = values[slot]
            if activation == TANH:  # the usual one, written so that all lanes take it at once
                for lane in range(VECTOR):
                    exponent = 2 * TANH_STEEPNESS * np.float64(sums[lane])
                    bounded = min(max(exponent, -LARGEST_EXPONENT), LARGEST_EXPONENT)
                    sums[lane] = 1 - 2 / (precise_exp(bounded) + 1)
            elif activation != IDENTITY:
                for lane in range(busy_lanes):
                    sums[lane] = exact(activation, np.float64(sums[lane]))
        for output in range(wiring.outputs):
            member_output = values[1 + wiring.inputs + output]
            mean = means[output]
            for lane in range(len(mean)):
                mean[lane] += weight * member_output[lane]


@kernel(_nrt=False)
def _close_gaps(trace: Trace, first_row: int, stride: int, lengths: np.ndarray) -> int:
    """Put episodes that begin `stride` rows apart end to end, and return the row after their last."""
    target = first_row
    for episode in range(len(lengths)):
        start = first_row + episode * stride
        for row in range(start, start + lengths[episode]):
            trace.actions[target] = trace.actions[row]
            trace.rewards[target] = trace.rewards[row]
            for i in range(trace.observations.shape[1]):
                trace.observations[target, i] = trace.observations[row, i]
            target += 1
    return target
