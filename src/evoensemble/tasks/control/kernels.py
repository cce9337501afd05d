"""Teams of networks deciding, and whole episodes where the physics is compiled."""

from typing import NamedTuple

import numpy as np

from evoensemble.ensemble.combiners.gate import STEEPEST
from evoensemble.members.neat.forward import step_forward, step_recurrent
from evoensemble.members.neat.wiring import Wiring
from evoensemble.tasks.control.physics import step
from evoensemble.utils.compiled import kernel


class Squads(NamedTuple):
    """Teams, and what they see, as arrays."""

    members: np.ndarray
    """(teams, size) positions of networks."""
    weights: np.ndarray
    """(teams, size), which sum to 1 and may be 0."""
    gates: np.ndarray
    """(teams, size, inputs) slopes of the logs of the weights, or (teams, size, 0) where weights are fixed."""
    observed: np.ndarray
    """(inputs,) positions in the flat observation."""
    scaling: np.ndarray
    """(2, inputs) centres and factors."""


@kernel(inline="always")
def _vote(
    wiring: Wiring,
    squads: Squads,
    team: int,
    observation: np.ndarray,
    values: np.ndarray,
    memory: np.ndarray,
    votes: np.ndarray,
) -> None:
    """`memory` is (size, nodes), with no nodes unless the networks are recurrent."""
    values[0], total = 1, 0.0
    for i in range(wiring.inputs):
        values[1 + i] = (observation[squads.observed[i]] - squads.scaling[0, i]) * squads.scaling[1, i]
        if not np.isfinite(values[1 + i]):  # a missing reading counts as its mean
            values[1 + i] = 0
    for output in range(wiring.outputs):
        votes[output] = 0
    for place in range(squads.members.shape[1]):
        weight = squads.weights[team, place]
        if weight:
            if memory.shape[1]:
                step_recurrent(wiring, squads.members[team, place], values, memory, place)
            else:
                step_forward(wiring, squads.members[team, place], values)
            if squads.gates.shape[2]:
                opening = 0.0
                for i in range(wiring.inputs):
                    opening += squads.gates[team, place, i] * values[1 + i]
                weight *= np.exp(min(max(opening, -STEEPEST), STEEPEST))
                total += weight
            for output in range(wiring.outputs):
                votes[output] += weight * values[wiring.inputs + 1 + output]
    for output in range(wiring.outputs if total else 0):
        votes[output] /= total


@kernel
def mean_outputs(
    wiring: Wiring, squads: Squads, teams: np.ndarray, running: np.ndarray, seen: np.ndarray, memory: np.ndarray
) -> np.ndarray:
    """(running, outputs) for the `running` episodes. `teams`, `seen` and `memory` have a row for every episode."""
    values, votes = np.empty(wiring.width, np.float32), np.empty((len(running), wiring.outputs))
    for row, episode in enumerate(running):
        _vote(wiring, squads, teams[episode], seen[episode], values, memory[episode], votes[row])
    return votes


@kernel(_nrt=False)
def roll_out(
    physics: int,
    reach: float,
    wiring: Wiring,
    squads: Squads,
    starts: tuple[np.ndarray, np.ndarray],
    limits: tuple[int, int],
    scratch: tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray],
    trace: tuple[np.ndarray, np.ndarray, np.ndarray],
    lengths: np.ndarray,
) -> None:
    """Play each team from each first state and observation in `starts`, until the `limits` on steps and on stalling.

    A continuous action runs from −`reach` to `reach`, which is 0 where actions are discrete. The steps go end to end
    into `trace` (observations, actions, rewards), and their numbers into `lengths` (teams, episodes).
    """
    (values, votes, state, memory), (observations, actions, rewards), at = scratch, trace, 0
    for team in range(len(lengths)):
        for episode in range(len(starts[0])):
            for i in range(len(state)):
                state[i] = starts[0][episode, i]
            for place, node in np.ndindex(memory.shape):
                memory[place, node] = 0
            observation, first, ended = starts[1][episode], at, False
            total, high, high_at = 0.0, 0.0, at
            while not ended and at - first < limits[0] and at - high_at < limits[1]:
                _vote(wiring, squads, team, observation, values, memory, votes)
                best = 0
                for output in range(1, wiring.outputs):
                    best = output if votes[output] > votes[best] else best
                actions[at] = reach * min(max(votes[0], -1.0), 1.0) if reach else best
                observation = observations[at]
                reward, ended = step(physics, state, np.float64(actions[at]), observation)
                rewards[at], total, at = reward, total + reward, at + 1
                if total > high:
                    high, high_at = total, at
            lengths[team, episode] = at - first
