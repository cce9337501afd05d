"""What a step of a training episode is worth. Selection and test always use the environment's own reward."""

from typing import NamedTuple

import numpy as np


class Steps(NamedTuple):
    """The steps of many episodes, end to end.

    A shaping function takes these and returns an array of shape (steps,), which is then summed over each episode.

    Attributes
    ----------
    observations : ndarray of shape (steps, observation size)
        After each step. They are flattened, and otherwise as the environment gave them.
    actions : ndarray of shape (steps,) or (steps, *action_shape)
        Discrete or continuous.
    rewards : ndarray of shape (steps,)
    """

    observations: np.ndarray
    actions: np.ndarray
    rewards: np.ndarray


def plain(steps: Steps) -> np.ndarray:
    """The environment's reward."""
    return steps.rewards


def height(steps: Steps) -> np.ndarray:
    """The fitness of Horn et al. for Acrobot: the height of the tip, less 1 for the step."""
    return tip_height(steps.observations) - 1


def clipped(steps: Steps, *, floor: float = -1.0) -> np.ndarray:
    """No step costs more than `floor`. BipedalWalker's −100 for a fall otherwise teaches it to stand still."""
    return np.maximum(steps.rewards, floor)


def tip_height(observations: np.ndarray) -> np.ndarray:
    """(steps,) Acrobot's −cos θ1 − cos(θ1 + θ2), from its `observations` (steps, 6)."""
    cos1, sin1, cos2, sin2 = observations.T[:4]
    return sin1 * sin2 - cos1 * (1 + cos2)
