"""A team playing several episodes side by side, one in each lane of the processor's vectors.

It does what `roll_out` does, several times as fast, for networks with no memory that vote on a discrete action.
"""

import numpy as np

from evoensemble.members.neat.activations import IDENTITY, TANH, exact, precise_exp
from evoensemble.members.neat.forward import VECTOR, sum_links_of
from evoensemble.members.neat.wiring import Wiring
from evoensemble.tasks.control.kernels import Squads
from evoensemble.tasks.control.physics import step
from evoensemble.utils.compiled import kernel
from evoensemble.utils.fastmath import use_wide_vectors

_sum_links = sum_links_of(VECTOR)


@kernel(_nrt=False)
def _vote(wiring: Wiring, squads: Squads, team: int, lanes: int, values: np.ndarray, votes: np.ndarray) -> None:
    """Fill `votes` (outputs, VECTOR) from the inputs in the first `lanes` of `values` (slots, VECTOR)."""
    use_wide_vectors()
    for output in range(wiring.outputs):
        for lane in range(VECTOR):
            votes[output, lane] = 0
    for place in range(squads.members.shape[1]):
        weight, member = squads.weights[team, place], squads.members[team, place]
        if not weight:
            continue
        for node in range(wiring.node_starts[member], wiring.node_starts[member + 1]):
            slot, activation, links = wiring.slots[node], wiring.activations[node], wiring.link_starts
            _sum_links(values, slot, wiring.sources, wiring.weights, links[node], links[node + 1])
            sums = values[slot]
            if activation == TANH:
                for lane in range(VECTOR):
                    sums[lane] = 1 - 2 / (precise_exp(min(max(5 * np.float64(sums[lane]), -60.0), 60.0)) + 1)
            elif activation != IDENTITY:
                for lane in range(lanes):
                    sums[lane] = exact(activation, np.float64(sums[lane]))
        for output in range(wiring.outputs):
            given, tally = values[wiring.inputs + 1 + output], votes[output]
            for lane in range(len(tally)):
                tally[lane] += weight * given[lane]


@kernel
def roll_out_abreast(
    physics: int,
    wiring: Wiring,
    squads: Squads,
    starts: tuple[np.ndarray, np.ndarray],
    limits: tuple[int, int],
    trace: tuple[np.ndarray, np.ndarray, np.ndarray],
    lengths: np.ndarray,
) -> None:
    """Each episode's steps go into a stretch of `trace` that has room for the longest, and are then moved up."""
    (observations, actions, rewards), episodes, used = trace, len(starts[0]), 0
    values, votes = np.ones((wiring.width, VECTOR), np.float32), np.empty((wiring.outputs, VECTOR))
    totals, highs, high_at = np.empty(episodes), np.empty(episodes), np.empty(episodes, np.int64)
    playing = np.empty(VECTOR, np.int64)
    for team in range(len(lengths)):
        states, seen, steps, lanes, begun = starts[0].copy(), starts[1].copy(), lengths[team], 0, 0
        totals[:], highs[:], high_at[:], steps[:] = 0, 0, 0, 0
        while lanes or begun < episodes:
            while lanes < VECTOR and begun < episodes:
                playing[lanes], lanes, begun = begun, lanes + 1, begun + 1
            for i in range(wiring.inputs):
                for lane in range(lanes):
                    observed = seen[playing[lane], squads.observed[i]]
                    values[1 + i, lane] = (observed - squads.scaling[0, i]) * squads.scaling[1, i]
            _vote(wiring, squads, team, lanes, values, votes)
            going_on = 0
            for lane in range(lanes):
                episode, best = playing[lane], 0
                for output in range(1, wiring.outputs):
                    best = output if votes[output, lane] > votes[best, lane] else best
                reward, ended = step(physics, states[episode], np.float64(best), seen[episode])
                at = used + episode * limits[0] + steps[episode]
                actions[at], rewards[at] = best, reward
                for i in range(seen.shape[1]):
                    observations[at, i] = seen[episode, i]
                steps[episode] += 1
                totals[episode] += reward
                if totals[episode] > highs[episode]:
                    highs[episode], high_at[episode] = totals[episode], steps[episode]
                if not ended and steps[episode] < limits[0] and steps[episode] - high_at[episode] < limits[1]:
                    playing[going_on], going_on = episode, going_on + 1
            lanes = going_on
        used = _close_gaps(trace, used, limits[0], steps)


@kernel(_nrt=False)
def _close_gaps(trace: tuple[np.ndarray, np.ndarray, np.ndarray], first: int, room: int, steps: np.ndarray) -> int:
    """Put episodes that begin `room` apart end to end, and say where they then end."""
    (observations, actions, rewards), to = trace, first
    for episode in range(len(steps)):
        for at in range(first + episode * room, first + episode * room + steps[episode]):
            actions[to], rewards[to] = actions[at], rewards[at]
            for i in range(observations.shape[1]):
                observations[to, i] = observations[at, i]
            to += 1
    return to
