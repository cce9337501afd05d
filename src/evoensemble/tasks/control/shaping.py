"""What a step of a training episode is worth. Selection and test always use the environment's own reward."""

from typing import NamedTuple

import numpy as np


class Steps(NamedTuple):
    """The steps of many episodes, end to end. A shaping function returns (steps,) values, summed by episode."""

    observations: np.ndarray
    """(steps, observation size) after each step, flattened and not standardised."""
    actions: np.ndarray
    rewards: np.ndarray


def plain(steps: Steps) -> np.ndarray:
    """The environment's reward."""
    return steps.rewards


def tip_height(observations: np.ndarray) -> np.ndarray:
    """Acrobot's −cos θ1 − cos(θ1 + θ2)."""
    cos_a, sin_a, cos_b, sin_b = observations.T[:4]
    return sin_a * sin_b - cos_a * (1 + cos_b)


def height(steps: Steps) -> np.ndarray:
    """The report's fitness for Acrobot: the height of the tip, less 1 for the step."""
    return tip_height(steps.observations) - 1


def clipped(steps: Steps, *, floor: float = -1.0) -> np.ndarray:
    """No step costs more than `floor`. BipedalWalker's −100 for a fall otherwise teaches it to stand still."""
    return np.maximum(steps.rewards, floor)
