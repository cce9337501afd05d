"""Gymnasium's classic-control tasks, from their equations of motion, with its constants.

A step changes `state` in place, fills `observation`, and returns the reward and whether the episode has ended.
Masses are in kilograms, lengths in metres, times in seconds, and angles in radians.

The compiler may regroup sums, so even the order of statements can change the last bit of a state. These systems are
unstable, and so that is enough to change what a seed gives.
"""

import math

import numpy as np

from evoensemble.tasks.control.settings import COMPILED
from evoensemble.utils.compiled import kernel

ACROBOT = COMPILED.index("Acrobot-v1")
CARTPOLE = COMPILED.index("CartPole-v1")
MOUNTAIN_CAR = COMPILED.index("MountainCar-v0")
CONTINUOUS_CAR = COMPILED.index("MountainCarContinuous-v0")

GRAVITY = 9.8


@kernel(inline="always")
def step(physics: int, state: np.ndarray, action: float, observation: np.ndarray) -> tuple[float, bool]:
    """Take one step.

    Parameters
    ----------
    physics : int
        The environment's position in `COMPILED`.
    state : ndarray of shape (state size,)
        As Gymnasium's `env.state`. It is changed in place.
    action : float
        The number of a discrete action, or a continuous action within its bounds.
    observation : ndarray of shape (width,)
        Filled with the observation after the step.

    Returns
    -------
    reward : float
    has_ended : bool
    """
    if physics == ACROBOT:
        return _acrobot(state, action, observation)
    if physics == CARTPOLE:
        return _cartpole(state, action, observation)
    if physics == MOUNTAIN_CAR:
        return _mountain_car(state, action, observation)
    if physics == CONTINUOUS_CAR:
        return _continuous_car(state, action, observation)
    return _pendulum(state, action, observation)


@kernel(inline="always")
def _clip(value: float, low: float, high: float) -> float:
    return min(max(value, low), high)


@kernel(inline="always")
def _wrap(angle: float) -> float:
    """The same angle, between −π and π."""
    return angle - 2 * math.pi * np.rint(angle / (2 * math.pi))


@kernel(inline="always")
def _sine_cosine(angle: float) -> tuple[float, float]:
    """To float64's precision, in half the C library's time: Taylor series for an eighth of the angle, doubled thrice.

    The doubling carries the versine, 1 − cos, which keeps its precision near 0.
    """
    x = _wrap(angle) / 8
    q = x * x
    sine = x * (1 + q * (-1 / 6 + q * (1 / 120 + q * (-1 / 5040 + q * (1 / 362880 + q * (-1 / 39916800))))))
    versine = q * (1 / 2 + q * (-1 / 24 + q * (1 / 720 + q * (-1 / 40320 + q * (1 / 3628800 - q / 479001600)))))
    for _ in range(3):
        doubled_sine = 2 * sine * (1 - versine)
        versine = 2 * sine * sine
        sine = doubled_sine
    return sine, 1 - versine


# Acrobot (Sutton and Barto, 1998): two links that hang from a pivot, with a motor at the joint between them.
# Each link has a mass, a length and a moment of inertia of 1. The state is both angles, and then both speeds.

ACROBOT_TIME_STEP = 0.2
LINK_CENTRE = 0.5
"""How far along a link its centre of mass is."""
LINK_INERTIA = 1 + LINK_CENTRE**2
"""About the link's own joint."""
UPPER_MAX_SPEED = 4 * math.pi
LOWER_MAX_SPEED = 9 * math.pi
GOAL_HEIGHT = 1.0
RUNGE_KUTTA_STAGES = (
    (0.0, ACROBOT_TIME_STEP / 6),
    (ACROBOT_TIME_STEP / 2, ACROBOT_TIME_STEP / 3),
    (ACROBOT_TIME_STEP / 2, ACROBOT_TIME_STEP / 3),
    (ACROBOT_TIME_STEP, ACROBOT_TIME_STEP / 6),
)
"""For each: how far ahead it looks along the last stage's derivatives, and the weight of its own."""


@kernel(inline="always")
def _acrobot_accelerations(
    angle1: float, angle2: float, speed1: float, speed2: float, torque: float
) -> tuple[float, float]:
    """Of the upper joint (1) and the lower joint (2)."""
    sin1, cos1 = _sine_cosine(angle1)
    sin2, cos2 = _sine_cosine(angle2)

    # The mass matrix is [[inertia, coupling], [coupling, LINK_INERTIA]].
    inertia = (2 * LINK_INERTIA + 1) + cos2
    coupling = LINK_INERTIA + LINK_CENTRE * cos2

    # Gravity, with the centrifugal and Coriolis terms.
    lower_pull = LINK_CENTRE * GRAVITY * (sin1 * cos2 + cos1 * sin2)
    upper_pull = (1 + LINK_CENTRE) * GRAVITY * sin1 - sin2 * speed2 * (LINK_CENTRE * speed2 + speed1) + lower_pull
    lower_force = torque - LINK_CENTRE * speed1 * speed1 * sin2 - lower_pull

    inverse_determinant = 1 / (LINK_INERTIA * inertia - coupling * coupling)
    acceleration1 = -(LINK_INERTIA * upper_pull + coupling * lower_force) * inverse_determinant
    acceleration2 = (inertia * lower_force + coupling * upper_pull) * inverse_determinant
    return acceleration1, acceleration2


@kernel(_nrt=False)
def _acrobot(state: np.ndarray, action: float, observation: np.ndarray) -> tuple[float, bool]:
    """One fourth-order Runge–Kutta step."""
    angle1 = state[0]
    angle2 = state[1]
    speed1 = state[2]
    speed2 = state[3]
    torque = action - 1.0

    angle_change1 = angle_change2 = 0.0
    speed_change1 = speed_change2 = 0.0
    stage_speed1 = stage_speed2 = 0.0
    acceleration1 = acceleration2 = 0.0
    for ahead, weight in RUNGE_KUTTA_STAGES:
        stage_angle1 = angle1 + ahead * stage_speed1
        stage_angle2 = angle2 + ahead * stage_speed2
        stage_speed1 = speed1 + ahead * acceleration1
        stage_speed2 = speed2 + ahead * acceleration2
        acceleration1, acceleration2 = _acrobot_accelerations(
            stage_angle1, stage_angle2, stage_speed1, stage_speed2, torque
        )
        angle_change1 += weight * stage_speed1
        angle_change2 += weight * stage_speed2
        speed_change1 += weight * acceleration1
        speed_change2 += weight * acceleration2

    state[0] = _wrap(angle1 + angle_change1)
    state[1] = _wrap(angle2 + angle_change2)
    state[2] = _clip(speed1 + speed_change1, -UPPER_MAX_SPEED, UPPER_MAX_SPEED)
    state[3] = _clip(speed2 + speed_change2, -LOWER_MAX_SPEED, LOWER_MAX_SPEED)

    sin1, cos1 = _sine_cosine(state[0])
    sin2, cos2 = _sine_cosine(state[1])
    for i, reading in enumerate((cos1, sin1, cos2, sin2, state[2], state[3])):
        observation[i] = reading
    tip_height = -cos1 - (cos1 * cos2 - sin1 * sin2)
    has_arrived = tip_height > GOAL_HEIGHT
    return (0.0 if has_arrived else -1.0), has_arrived


# CartPole (Florian, 2007). The state is the cart's position and speed, and then the pole's angle and angular speed.

CARTPOLE_TIME_STEP = 0.02
CART_MASS = 1.0
POLE_MASS = 0.1
TOTAL_MASS = CART_MASS + POLE_MASS
POLE_HALF_LENGTH = 0.5
POLE_MOMENT = POLE_MASS * POLE_HALF_LENGTH
CART_FORCE = 10.0
TRACK_END = 2.4
FALLEN_ANGLE = math.radians(12)


@kernel(_nrt=False)
def _cartpole(state: np.ndarray, action: float, observation: np.ndarray) -> tuple[float, bool]:
    """One Euler step."""
    sine, cosine = _sine_cosine(state[2])
    force = CART_FORCE if action == 1 else -CART_FORCE
    angular_speed = state[3]
    push = (force + POLE_MOMENT * angular_speed**2 * sine) / TOTAL_MASS
    tipping = GRAVITY * sine - cosine * push
    effective_length = POLE_HALF_LENGTH * (4 / 3 - POLE_MASS * cosine**2 / TOTAL_MASS)
    angular_acceleration = tipping / effective_length
    speed = state[1]
    acceleration = push - POLE_MOMENT * angular_acceleration * cosine / TOTAL_MASS

    for i, rate in enumerate((speed, acceleration, angular_speed, angular_acceleration)):
        state[i] += CARTPOLE_TIME_STEP * rate
        observation[i] = state[i]
    return 1.0, abs(state[0]) > TRACK_END or abs(state[2]) > FALLEN_ANGLE


# MountainCar (Moore, 1990): a car in a valley of height sin(3 x), with a wall behind it.
# The state is its position and speed. The unit of time is one step.

LEFT_WALL = -1.2
RIGHT_END = 0.6
CAR_MAX_SPEED = 0.07
CAR_GRAVITY = 0.0025
CAR_FORCE = 0.001
CAR_GOAL = 0.5
CONTINUOUS_CAR_FORCE = 0.0015
CONTINUOUS_CAR_GOAL = 0.45
ARRIVAL_REWARD = 100.0
FUEL_COST = 0.1


@kernel(inline="always")
def _mountain_car(state: np.ndarray, action: float, observation: np.ndarray) -> tuple[float, bool]:
    return -1.0, _drive(state, CAR_FORCE * (action - 1), CAR_GOAL, observation)


@kernel(inline="always")
def _continuous_car(state: np.ndarray, action: float, observation: np.ndarray) -> tuple[float, bool]:
    has_arrived = _drive(state, CONTINUOUS_CAR_FORCE * action, CONTINUOUS_CAR_GOAL, observation)
    return ARRIVAL_REWARD * has_arrived - FUEL_COST * action**2, has_arrived


@kernel(_nrt=False)
def _drive(state: np.ndarray, force: float, goal: float, observation: np.ndarray) -> bool:
    """Move the car, and say whether it has reached the `goal`."""
    _, slope = _sine_cosine(3 * state[0])
    speed = _clip(state[1] + force - CAR_GRAVITY * slope, -CAR_MAX_SPEED, CAR_MAX_SPEED)
    position = _clip(state[0] + speed, LEFT_WALL, RIGHT_END)
    if position == LEFT_WALL:
        speed = max(speed, 0.0)
    state[0] = observation[0] = position
    state[1] = observation[1] = speed
    return position >= goal and speed >= 0


# Pendulum: a rod with a mass and a length of 1. The state is its angle from upright, and its angular speed.

PENDULUM_TIME_STEP = 0.05
PENDULUM_GRAVITY = 10.0
ROD_CENTRE = 0.5
ROD_INERTIA = 1 / 3
PENDULUM_MAX_SPEED = 8.0
SPEED_COST = 0.1
TORQUE_COST = 0.001


@kernel(_nrt=False)
def _pendulum(state: np.ndarray, torque: float, observation: np.ndarray) -> tuple[float, bool]:
    """One semi-implicit Euler step."""
    angle = _wrap(state[0])
    cost = angle**2 + SPEED_COST * state[1] ** 2 + TORQUE_COST * torque**2

    sine, _ = _sine_cosine(angle)
    acceleration = (PENDULUM_GRAVITY * ROD_CENTRE / ROD_INERTIA) * sine + (1 / ROD_INERTIA) * torque
    state[1] = _clip(state[1] + PENDULUM_TIME_STEP * acceleration, -PENDULUM_MAX_SPEED, PENDULUM_MAX_SPEED)
    state[0] += PENDULUM_TIME_STEP * state[1]

    sine, cosine = _sine_cosine(state[0])
    observation[0] = cosine
    observation[1] = sine
    observation[2] = state[1]
    return -cost, False
