"""Gymnasium's classic-control tasks, from their equations of motion, with its constants.

A step changes `state` in place, fills `observation`, and returns the reward and whether the episode has ended.
"""

import math

import numpy as np

from evoensemble.utils.compiled import kernel

GRAVITY = 9.8
ACROBOT, CARTPOLE, MOUNTAIN_CAR, CONTINUOUS_CAR, PENDULUM = range(5)
"""Positions in `COMPILED`."""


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
def _acrobot(state: np.ndarray, action: float, observation: np.ndarray) -> tuple[float, bool]:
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
def _cartpole(state: np.ndarray, action: float, observation: np.ndarray) -> tuple[float, bool]:
    """One Euler step of 0.02 s, for a cart of 1 kg and a pole of 0.1 kg and 1 m (Florian, 2007)."""
    sine, cosine = _sine_cosine(state[2])
    push = ((10.0 if action == 1 else -10.0) + 0.05 * state[3] ** 2 * sine) / 1.1
    swing = (GRAVITY * sine - cosine * push) / (0.5 * (4 / 3 - 0.1 * cosine**2 / 1.1))
    for place, rate in enumerate((state[1], push - 0.05 * swing * cosine / 1.1, state[3], swing)):
        state[place] += 0.02 * rate
        observation[place] = state[place]
    return 1.0, abs(state[0]) > 2.4 or abs(state[2]) > math.radians(12)


@kernel(_nrt=False)
def _drive(state: np.ndarray, push: float, goal: float, observation: np.ndarray) -> bool:
    """Moore's car in a valley, with a wall behind it. Whether it has reached the `goal`."""
    speed = min(max(state[1] + push - 0.0025 * _sine_cosine(3 * state[0])[1], -0.07), 0.07)
    state[0] = min(max(state[0] + speed, -1.2), 0.6)
    state[1] = max(speed, 0.0) if state[0] == -1.2 else speed
    observation[0], observation[1] = state[0], state[1]
    return state[0] >= goal and state[1] >= 0


@kernel(_nrt=False)
def _pendulum(state: np.ndarray, torque: float, observation: np.ndarray) -> tuple[float, bool]:
    """One semi-implicit Euler step of 0.05 s, for a rod of 1 kg and 1 m under a gravity of 10."""
    angle = state[0] - 2 * math.pi * np.rint(state[0] / (2 * math.pi))
    cost = angle**2 + 0.1 * state[1] ** 2 + 0.001 * torque**2
    state[1] = min(max(state[1] + 0.05 * (15 * _sine_cosine(angle)[0] + 3 * torque), -8.0), 8.0)
    state[0] += 0.05 * state[1]
    (observation[1], observation[0]), observation[2] = _sine_cosine(state[0]), state[1]
    return -cost, False


@kernel(inline="always")
def step(physics: int, state: np.ndarray, action: float, observation: np.ndarray) -> tuple[float, bool]:
    if physics == ACROBOT:
        return _acrobot(state, action, observation)
    if physics == CARTPOLE:
        return _cartpole(state, action, observation)
    if physics == MOUNTAIN_CAR:
        return -1.0, _drive(state, 0.001 * (action - 1), 0.5, observation)
    if physics == CONTINUOUS_CAR:
        arrived = _drive(state, 0.0015 * action, 0.45, observation)
        return 100.0 * arrived - 0.1 * action**2, arrived
    return _pendulum(state, action, observation)
