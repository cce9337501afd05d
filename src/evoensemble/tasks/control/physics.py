"""Acrobot and CartPole, from their equations of motion, with Gymnasium's constants.

A step changes `state` (4,) in place, fills `observation`, and returns the reward and whether the episode has ended.
"""

import math

import numpy as np

from evoensemble.compute.compiled import kernel

GRAVITY = 9.8
ACROBOT, CARTPOLE = range(2)


@kernel(inline="always")
def _sine_cosine(angle: float) -> tuple[float, float]:
    """To float64's precision, in half the C library's time: series for an eighth of the angle, doubled thrice."""
    x = (angle - 2 * math.pi * np.rint(angle / (2 * math.pi))) / 8
    q = x * x
    sine = x * (1 + q * (-1 / 6 + q * (1 / 120 + q * (-1 / 5040 + q * (1 / 362880 + q * (-1 / 39916800))))))
    versine = q * (1 / 2 + q * (-1 / 24 + q * (1 / 720 + q * (-1 / 40320 + q * (1 / 3628800 - q / 479001600)))))
    for _ in range(3):
        sine, versine = 2 * sine * (1 - versine), 2 * sine * sine
    return sine, 1 - versine


@kernel(inline="always")
def _acrobot_accelerations(a: float, b: float, da: float, db: float, torque: float) -> tuple[float, float]:
    """Sutton and Barto's two links, each of unit mass, length and inertia, with its centre of mass halfway."""
    (sin_a, cos_a), (sin_b, cos_b) = _sine_cosine(a), _sine_cosine(b)
    inertia, coupling = 3.5 + cos_b, 1.25 + 0.5 * cos_b
    lower_pull = 0.5 * GRAVITY * (sin_a * cos_b + cos_a * sin_b)
    upper_pull = 1.5 * GRAVITY * sin_a - sin_b * db * (0.5 * db + da) + lower_pull
    lower_force = torque - 0.5 * da * da * sin_b - lower_pull
    inverse = 1 / (1.25 * inertia - coupling * coupling)
    return -(1.25 * upper_pull + coupling * lower_force) * inverse, (
        inertia * lower_force + coupling * upper_pull
    ) * inverse


@kernel(_nrt=False)
def acrobot_step(state: np.ndarray, action: int, observation: np.ndarray) -> tuple[float, bool]:
    """One fourth-order Runge–Kutta step of 0.2 s."""
    a, b, da, db, torque = state[0], state[1], state[2], state[3], action - 1.0
    move_a = move_b = gain_a = gain_b = speed_a = speed_b = dda = ddb = 0.0
    for ahead, weight in ((0.0, 0.2 / 6), (0.1, 0.4 / 6), (0.1, 0.4 / 6), (0.2, 0.2 / 6)):
        at_a, at_b, speed_a, speed_b = a + ahead * speed_a, b + ahead * speed_b, da + ahead * dda, db + ahead * ddb
        dda, ddb = _acrobot_accelerations(at_a, at_b, speed_a, speed_b, torque)
        move_a, move_b = move_a + weight * speed_a, move_b + weight * speed_b
        gain_a, gain_b = gain_a + weight * dda, gain_b + weight * ddb
    for joint, angle in enumerate((a + move_a, b + move_b)):
        state[joint] = angle - 2 * math.pi * np.rint(angle / (2 * math.pi))
    state[2], state[3] = (
        min(max(da + gain_a, -4 * math.pi), 4 * math.pi),
        min(max(db + gain_b, -9 * math.pi), 9 * math.pi),
    )
    (sin_a, cos_a), (sin_b, cos_b) = _sine_cosine(state[0]), _sine_cosine(state[1])
    for place, value in enumerate((cos_a, sin_a, cos_b, sin_b, state[2], state[3])):
        observation[place] = value
    reached = -cos_a - (cos_a * cos_b - sin_a * sin_b) > 1
    return (0.0 if reached else -1.0), reached


@kernel(_nrt=False)
def cartpole_step(state: np.ndarray, action: int, observation: np.ndarray) -> tuple[float, bool]:
    """One Euler step of 0.02 s, for a cart of 1 kg and a pole of 0.1 kg and 1 m (Florian, 2007)."""
    sine, cosine = _sine_cosine(state[2])
    push = ((10.0 if action == 1 else -10.0) + 0.05 * state[3] ** 2 * sine) / 1.1
    swing = (GRAVITY * sine - cosine * push) / (0.5 * (4 / 3 - 0.1 * cosine**2 / 1.1))
    for place, rate in enumerate((state[1], push - 0.05 * swing * cosine / 1.1, state[3], swing)):
        state[place] += 0.02 * rate
        observation[place] = state[place]
    return 1.0, abs(state[0]) > 2.4 or abs(state[2]) > math.radians(12)
