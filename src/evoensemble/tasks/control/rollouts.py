"""Whole episodes in compiled code, for the environments in `physics`.

Episodes are played side by side, one in each *lane* of the processor's vectors, and a lane whose episode has ended
takes the next. The lanes hold episodes of one *group*: consecutive ensembles whose networks differ only in their
weights. All of an evolution strategy's candidates are one group, and a NEAT network is usually a group by itself.

No lane's result depends on the others, or on which lane it is. So neither do results depend on the number of threads.
"""

from typing import NamedTuple

import numpy as np

from evoensemble.ensemble.combiners.gate import MAX_LOG_FACTOR
from evoensemble.members.neat.activations import CLAMPED, IDENTITY, TANH, TANH_SCALE, exact, precise_exp
from evoensemble.members.neat.forward import LARGEST_STATE, sum_links_of
from evoensemble.members.neat.genes import BIAS
from evoensemble.members.neat.wiring import Wiring
from evoensemble.tasks.control.actors import EnsembleArrays
from evoensemble.tasks.control.physics import LANES, STRICT, WORLDS, step, strict_kernel
from evoensemble.utils.compiled import kernel
from evoensemble.utils.fastmath import F, use_wide_vectors

LARGEST_EXPONENT = 60.0
"""It keeps the exponential finite. A tanh has reached ±1 long before."""
IDLE = -1
"""The episode of a lane that has none."""

PROGRESS = np.dtype(
    [
        ("ensemble", np.int64),
        ("episode", np.int64),
        ("first_row", np.int64),
        ("length", np.int64),
        ("best_length", np.int64),
        ("total", np.float64),
        ("best_total", np.float64),
    ]
)
"""What a lane plays, where in the trace it writes, and after how many steps its total reward was highest."""

_sum_links = sum_links_of(LANES)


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
    gravities: np.ndarray
    """(episodes,) Only Pendulum's can be changed."""
    strengths: np.ndarray
    """(episodes,) float32 factors on a continuous action."""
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


class _Networks(NamedTuple):
    """The ensembles that are in the lanes. The last axis of each array is the lane."""

    link_weights: np.ndarray
    """(links, LANES) of an ensemble's members, one after the other."""
    vote_weights: np.ndarray
    """(size, LANES)"""
    memory: np.ndarray
    """(size, nodes, LANES) It has no nodes unless the networks are recurrent."""
    values: np.ndarray
    """(slots + 1, LANES) of one member's nodes. The last row is for a sum that must not yet replace its node's."""
    means: np.ndarray
    """(outputs, LANES)"""
    gated_weights: np.ndarray
    """(2, LANES) one member's, and the sum of all so far."""


def roll_out(wiring: Wiring, ensembles: EnsembleArrays, scenario: Scenario, is_recurrent: bool) -> Trace:
    """Play each of the scenario's episodes with each ensemble. The trace comes back without its spare room."""
    ensemble_count, size = ensembles.members.shape
    episode_count, width = scenario.first_observations.shape
    room = ensemble_count * episode_count * scenario.max_steps
    trace = Trace(
        observations=np.empty((room, width), np.float32),
        actions=np.empty(room, np.float32),
        rewards=np.empty(room, np.float32),
        lengths=np.empty((ensemble_count, episode_count), np.int64),
    )
    link_counts = np.diff(wiring.link_starts[wiring.node_starts])
    most_links = (link_counts[ensembles.members] * (ensembles.weights != 0)).sum(axis=1).max()
    networks = _Networks(
        link_weights=np.zeros((most_links, LANES), np.float32),
        vote_weights=np.ones((size, LANES)),
        memory=np.zeros((size, wiring.width - wiring.inputs - 1 if is_recurrent else 0, LANES), np.float32),
        values=np.ones((wiring.width + 1, LANES), np.float32),  # the first slot is the bias
        means=np.zeros((wiring.outputs, LANES)),
        gated_weights=np.zeros((2, LANES)),
    )
    used = fill_trace(wiring, ensembles, scenario, networks, np.zeros(1, WORLDS), np.zeros(LANES, PROGRESS), trace)
    return Trace(trace.observations[:used], trace.actions[:used], trace.rewards[:used], trace.lengths)


@strict_kernel
def fill_trace(
    wiring: Wiring,
    ensembles: EnsembleArrays,
    scenario: Scenario,
    networks: _Networks,
    worlds: np.ndarray,
    progress: np.ndarray,
    trace: Trace,
) -> int:
    """Play group after group, and return the number of steps. `worlds` is (1,), and `progress` (LANES,)."""
    ensemble_count, episode_count = trace.lengths.shape
    for lane in range(LANES):
        progress[lane].episode = IDLE
    first = 0
    while first < ensemble_count:
        end = first + 1
        while end < ensemble_count and _are_alike(wiring, ensembles, first, end):
            end += 1

        # Episodes are numbered as the trace's lengths are, when those are read row by row.
        waiting = first * episode_count
        lanes = LANES // 2 if (end - first) * episode_count <= LANES // 2 else LANES  # a vector of float64 holds half
        busy_lanes = 0
        while busy_lanes or waiting < end * episode_count:
            while busy_lanes < LANES and waiting < end * episode_count:
                lane = _begin_episode(scenario, waiting, worlds[0], progress)
                _load_ensemble(wiring, ensembles, progress[lane].ensemble, networks, lane)
                busy_lanes += 1
                waiting += 1
            _vote(wiring, ensembles, first, worlds[0], progress, networks)
            _act(scenario, networks.means, worlds[0])
            step(scenario.physics, worlds[0], lanes)
            busy_lanes = _record_step(scenario, worlds[0], progress, trace)
        first = end
    return _close_gaps(trace, scenario.max_steps)


@strict_kernel
def _are_alike(wiring: Wiring, ensembles: EnsembleArrays, ensemble: int, other: int) -> bool:
    """Whether two ensembles run the same nodes and links, position by position."""
    for position in range(ensembles.members.shape[1]):
        has_a_say = ensembles.weights[ensemble, position] != 0
        if has_a_say != (ensembles.weights[other, position] != 0):
            return False
        member = ensembles.members[ensemble, position]
        if has_a_say and not _have_one_structure(wiring, member, ensembles.members[other, position]):
            return False
    return True


@strict_kernel
def _have_one_structure(wiring: Wiring, member: int, other: int) -> bool:
    first_node = wiring.node_starts[member]
    end_node = wiring.node_starts[member + 1]
    node_shift = wiring.node_starts[other] - first_node
    link_shift = wiring.link_starts[first_node + node_shift] - wiring.link_starts[first_node]
    if wiring.node_starts[other + 1] != end_node + node_shift:
        return False
    for node in range(first_node, end_node):
        twin = node + node_shift
        if wiring.slots[twin] != wiring.slots[node] or wiring.activations[twin] != wiring.activations[node]:
            return False
        if wiring.link_starts[twin + 1] != wiring.link_starts[node + 1] + link_shift:
            return False
        for link in range(wiring.link_starts[node], wiring.link_starts[node + 1]):
            if wiring.sources[link + link_shift] != wiring.sources[link]:
                return False
    return True


@strict_kernel
def _begin_episode(scenario: Scenario, number: int, worlds: np.record, progress: np.ndarray) -> int:
    """Give the episode of that `number` the first idle lane, and return the lane."""
    lane = 0
    while progress[lane].episode != IDLE:
        lane += 1
    ensemble, episode = divmod(number, len(scenario.first_states))
    own = progress[lane]
    own.ensemble = ensemble
    own.episode = episode
    own.first_row = number * scenario.max_steps  # lengths are not known ahead, so each has room for the longest
    own.length = 0
    own.best_length = 0
    own.total = 0
    own.best_total = 0

    for i in range(scenario.first_states.shape[1]):
        worlds.state[i, lane] = scenario.first_states[episode, i]
    for i in range(scenario.first_observations.shape[1]):
        worlds.observation[i, lane] = scenario.first_observations[episode, i]
    worlds.gravity[lane] = scenario.gravities[episode]
    worlds.strength[lane] = scenario.strengths[episode]
    return lane


@strict_kernel
def _load_ensemble(wiring: Wiring, ensembles: EnsembleArrays, ensemble: int, networks: _Networks, lane: int) -> None:
    row = 0
    for position in range(ensembles.members.shape[1]):
        weight = ensembles.weights[ensemble, position]
        networks.vote_weights[position, lane] = weight
        if not weight:
            continue
        member = ensembles.members[ensemble, position]
        first_link = wiring.link_starts[wiring.node_starts[member]]
        for link in range(first_link, wiring.link_starts[wiring.node_starts[member + 1]]):
            networks.link_weights[row, lane] = wiring.weights[link]
            row += 1
        for node in range(networks.memory.shape[1]):
            networks.memory[position, node, lane] = 0


@strict_kernel
def _vote(
    wiring: Wiring, ensembles: EnsembleArrays, leader: int, worlds: np.record, progress: np.ndarray, networks: _Networks
) -> None:
    """Fill `networks.means`, as `actors.vote` does. The ensemble `leader` has the structure of all in the lanes."""
    use_wide_vectors()
    values = networks.values
    lanes = values.shape[1]  # the compiler would unroll a loop over a constant, and then not vectorise it
    for i in range(wiring.inputs):
        readings = worlds.observation[ensembles.observed[i]]
        centre = ensembles.centre[i]
        inverse_spread = ensembles.inverse_spread[i]
        inputs = values[1 + i]
        for lane in range(lanes):
            inputs[lane] = (readings[lane] - centre) * inverse_spread
    networks.means.fill(0)
    networks.gated_weights.fill(0)

    is_gated = ensembles.gates.shape[2] > 0
    first_row = 0
    for position in range(ensembles.members.shape[1]):
        if not ensembles.weights[leader, position]:
            continue
        member = ensembles.members[leader, position]
        first_row += _run_member(wiring, member, networks.link_weights[first_row:], values, networks.memory[position])
        weights = networks.vote_weights[position]
        if is_gated:
            _gate(ensembles.gates, position, progress, networks)
            weights = networks.gated_weights[0]
        for output in range(wiring.outputs):
            member_outputs = values[1 + wiring.inputs + output]
            means = networks.means[output]
            for lane in range(lanes):
                means[lane] += weights[lane] * member_outputs[lane]

    if is_gated:  # fixed weights sum to 1 already
        for output in range(wiring.outputs):
            for lane in range(lanes):
                networks.means[output, lane] /= networks.gated_weights[1, lane]


@strict_kernel
def _gate(gates: np.ndarray, position: int, progress: np.ndarray, networks: _Networks) -> None:
    """Update `networks.gated_weights` for the member at that position."""
    weights = networks.gated_weights[0]
    for lane in range(len(weights)):
        logit = 0.0
        for i in range(gates.shape[2]):
            logit += gates[progress[lane].ensemble, position, i] * networks.values[1 + i, lane]
        weights[lane] = networks.vote_weights[position, lane] * np.exp(min(max(logit, -MAX_LOG_FACTOR), MAX_LOG_FACTOR))
        networks.gated_weights[1, lane] += weights[lane]


@strict_kernel
def _run_member(wiring: Wiring, member: int, link_weights: np.ndarray, values: np.ndarray, memory: np.ndarray) -> int:
    """As `step_forward` or, with `memory` (nodes, LANES), `step_recurrent`. Returns the member's number of links."""
    use_wide_vectors()
    first_node = wiring.node_starts[member]
    end_node = wiring.node_starts[member + 1]
    first_link = wiring.link_starts[first_node]
    sources = wiring.sources[first_link:]
    is_recurrent = len(memory) > 0
    if is_recurrent:
        _recall(wiring.slots[first_node:end_node], memory, values)

    for node in range(first_node, end_node):
        start = wiring.link_starts[node] - first_link
        end = wiring.link_starts[node + 1] - first_link
        slot = np.int32(len(values) - 1) if is_recurrent else wiring.slots[node]
        _sum_links(values, slot, sources, link_weights, start, end)
        sums = values[slot]
        _activate(wiring.activations[node], sums)
        if is_recurrent:
            has_inputs = end > start and sources[end - 1] != BIAS  # neat-python leaves a node with only a bias at 0
            for lane in range(len(sums)):
                held = min(max(sums[lane], F(-LARGEST_STATE)), F(LARGEST_STATE))
                memory[node - first_node, lane] = held if has_inputs else F(0)

    if is_recurrent:
        _recall(wiring.slots[first_node:end_node], memory, values)
    return wiring.link_starts[end_node] - first_link


@strict_kernel
def _recall(slots: np.ndarray, memory: np.ndarray, values: np.ndarray) -> None:
    for node in range(len(slots)):
        for lane in range(values.shape[1]):
            values[slots[node], lane] = memory[node, lane]


@kernel(**STRICT, forceinline=True)
def _activate(activation: int, sums: np.ndarray) -> None:
    """The usual activations are written so that all lanes take them at once."""
    if activation == CLAMPED:
        for lane in range(len(sums)):
            sums[lane] = min(max(sums[lane], F(-1)), F(1))
    elif activation == TANH:
        for lane in range(len(sums)):
            exponent = min(max(2 * TANH_SCALE * np.float64(sums[lane]), -LARGEST_EXPONENT), LARGEST_EXPONENT)
            sums[lane] = 1 - 2 / (precise_exp(exponent) + 1)
    elif activation != IDENTITY:
        for lane in range(len(sums)):
            sums[lane] = exact(activation, np.float64(sums[lane]))


@strict_kernel
def _act(scenario: Scenario, means: np.ndarray, worlds: np.record) -> None:
    """Turn `means` (outputs, LANES) into the ensembles' actions, and into those that reach the physics."""
    use_wide_vectors()
    largest = scenario.largest_action
    if largest:
        for lane in range(means.shape[1]):
            action = F(largest * min(max(means[0, lane], -1.0), 1.0))
            worlds.chosen_action[lane] = action
            worlds.action[lane] = min(max(action * worlds.strength[lane], F(-largest)), F(largest))
        return
    for lane in range(means.shape[1]):
        best = 0
        for output in range(1, len(means)):
            best = output if means[output, lane] > means[best, lane] else best
        worlds.chosen_action[lane] = best
        worlds.action[lane] = best


@strict_kernel
def _record_step(scenario: Scenario, worlds: np.record, progress: np.ndarray, trace: Trace) -> int:
    """Write each busy lane's step into the trace, and return how many are still busy."""
    busy_lanes = 0
    for lane in range(LANES):
        own = progress[lane]
        if own.episode == IDLE:
            continue
        row = np.uint64(own.first_row + own.length)  # an unsigned index spares Numba its test for negative ones
        trace.actions[row] = worlds.chosen_action[lane]
        trace.rewards[row] = worlds.reward[lane]
        for i in range(trace.observations.shape[1]):
            trace.observations[row, i] = worlds.observation[i, lane]

        own.length += 1
        own.total += worlds.reward[lane]
        if own.total > own.best_total:
            own.best_total = own.total
            own.best_length = own.length
        is_stalled = own.length - own.best_length >= scenario.stall_steps
        if worlds.has_ended[lane] or is_stalled or own.length == scenario.max_steps:
            trace.lengths[own.ensemble, own.episode] = own.length
            own.episode = IDLE
        else:
            busy_lanes += 1
    return busy_lanes


@strict_kernel
def _close_gaps(trace: Trace, stride: int) -> int:
    """Put episodes that begin `stride` rows apart end to end, and return the row after their last."""
    start = 0
    target = 0
    for length in trace.lengths.flat:
        if target < start:
            for offset in range(length):
                trace.actions[target + offset] = trace.actions[start + offset]
                trace.rewards[target + offset] = trace.rewards[start + offset]
                for i in range(trace.observations.shape[1]):
                    trace.observations[target + offset, i] = trace.observations[start + offset, i]
        start += stride
        target += length
    return target
