"""Shaping for CartPole. In a config: `shaping: {name: "examples.upright:upright", strictness: 5}`."""

import numpy as np

from evoensemble import Steps


def upright(steps: Steps, *, strictness: float = 2.0) -> np.ndarray:
    """The usual reward for each step, less a charge for leaning and for leaving the middle of the track."""
    position, _, angle, _ = steps.observations.T
    return steps.rewards - strictness * (np.abs(angle) + 0.1 * np.abs(position))
