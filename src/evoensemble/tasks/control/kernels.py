"""Teams of networks deciding, and whole episodes where the physics is compiled.

Teams are `members` (teams, size) with `weights` of that shape, which sum to 1 and may be 0.
"""

import numpy as np

from evoensemble.compute.compiled import kernel
from evoensemble.members.neat.forward import add_outputs
from evoensemble.members.neat.wiring import Wiring
from evoensemble.tasks.control.physics import ACROBOT, acrobot_step, cartpole_step


@kernel(inline="always")
def _vote(
    wiring: Wiring,
    members: np.ndarray,
    weights: np.ndarray,
    observation: np.ndarray,
    scaling: np.ndarray,
    values: np.ndarray,
    votes: np.ndarray,
) -> None:
    values[0] = 1
    for i in range(wiring.inputs):
        values[1 + i] = (observation[i] - scaling[0, i]) * scaling[1, i]
    for output in range(wiring.outputs):
        votes[output] = 0
    for place in range(len(members)):
        if weights[place]:
            add_outputs(wiring, members[place], weights[place], values, votes)


@kernel
def mean_outputs(
    wiring: Wiring, members: np.ndarray, weights: np.ndarray, observations: np.ndarray, scaling: np.ndarray
) -> np.ndarray:
    """(teams, outputs), each team on its own row of `observations`. `scaling` is (2, inputs): centres, factors."""
    values, votes = np.empty(wiring.width, np.float32), np.empty((len(members), wiring.outputs))
    for team in range(len(members)):
        _vote(wiring, members[team], weights[team], observations[team], scaling, values, votes[team])
    return votes


@kernel(_nrt=False)
def roll_out(
    physics: int,
    wiring: Wiring,
    members: np.ndarray,
    weights: np.ndarray,
    scaling: np.ndarray,
    starts: tuple[np.ndarray, np.ndarray],
    limits: tuple[int, int],
    scratch: tuple[np.ndarray, np.ndarray, np.ndarray],
    trace: tuple[np.ndarray, np.ndarray, np.ndarray],
    lengths: np.ndarray,
) -> None:
    """Play each team from each first state and observation in `starts`, until the `limits` on steps and on stalling.

    The steps go end to end into `trace` (observations, actions, rewards), and their numbers into `lengths`.
    """
    (values, votes, state), (observations, actions, rewards), at = scratch, trace, 0
    for team in range(len(members)):
        for episode in range(len(starts[0])):
            for i in range(len(state)):
                state[i] = starts[0][episode, i]
            observation, first, ended = starts[1][episode], at, False
            total, high, high_at = 0.0, 0.0, at
            while not ended and at - first < limits[0] and at - high_at < limits[1]:
                _vote(wiring, members[team], weights[team], observation, scaling, values, votes)
                action = 0
                for output in range(1, wiring.outputs):
                    action = output if votes[output] > votes[action] else action
                observation = observations[at]
                if physics == ACROBOT:
                    reward, ended = acrobot_step(state, action, observation)
                else:
                    reward, ended = cartpole_step(state, action, observation)
                actions[at], rewards[at], total, at = action, reward, total + reward, at + 1
                if total > high:
                    high, high_at = total, at
            lengths[team, episode] = at - first
