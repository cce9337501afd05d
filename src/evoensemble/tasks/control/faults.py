"""A wrapper that damages an environment's actuators."""

from collections.abc import Sequence

import gymnasium
import numpy as np
from gymnasium import spaces


class ActuatorFault(gymnasium.ActionWrapper, gymnasium.utils.RecordConstructorArgs):
    """Weaken or disable actuators, without telling the policy.

    Each number of a continuous action drives one actuator. It is multiplied by that actuator's strength, and then held
    within the bounds of the action space.

    Parameters
    ----------
    env : gymnasium.Env
        Its actions must be a Box of floats.
    dead : int or sequence of int, optional
        The actuators that do nothing, counted from 0.
    strength : float or sequence of float, default=1.0
        Of all actuators, or of each. A negative one is wired the wrong way round.

    Examples
    --------
    >>> env = ActuatorFault(gymnasium.make("Pendulum-v1"), strength=0.5)
    >>> env.action(np.array([2.0]))
    array([1.], dtype=float32)
    """

    def __init__(
        self, env: gymnasium.Env, dead: int | Sequence[int] | None = None, strength: float | Sequence[float] = 1.0
    ) -> None:
        gymnasium.utils.RecordConstructorArgs.__init__(self, dead=dead, strength=strength)
        gymnasium.ActionWrapper.__init__(self, env)
        space = env.action_space
        if not isinstance(space, spaces.Box) or space.dtype is None or space.dtype.kind != "f":
            raise ValueError(f"ActuatorFault needs continuous actions, and these are {space}")
        self._low = space.low
        self._high = space.high
        self.strengths = _strengths(space.low.size, dead, strength).reshape(space.shape).astype(space.dtype)

    def action(self, action: np.ndarray) -> np.ndarray:
        """What reaches the environment."""
        weakened = np.multiply(action, self.strengths, dtype=self.strengths.dtype)
        return np.minimum(np.maximum(weakened, self._low), self._high)  # in a third of the time of `clip`


def _strengths(actuators: int, dead: int | Sequence[int] | None, strength: float | Sequence[float]) -> np.ndarray:
    given = np.ravel(strength).astype(float)
    if len(given) not in (1, actuators) or not np.isfinite(given).all():
        raise ValueError(f"`strength` must be one number, or one for each of the {actuators} actuators")
    positions = np.ravel([] if dead is None else dead)
    if positions.size and (positions.dtype.kind not in "iu" or positions.min() < 0 or positions.max() >= actuators):
        raise ValueError(f"`dead` is {dead}, and the actuators are numbered from 0 to {actuators - 1}")
    return np.where(np.isin(np.arange(actuators), positions), 0.0, given)
