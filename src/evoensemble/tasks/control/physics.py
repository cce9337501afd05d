"""Gymnasium's classic-control tasks, from their equations of motion, with its constants.

A step moves `LANES` worlds on at once, in a loop that the compiler turns into vector instructions. Masses are in
kilograms, lengths in metres, times in seconds, and angles in radians.

These systems are unstable, so the last bit of a state is enough to change what a seed gives. A compiler that may
regroup sums does so by what it has inlined, which depends on what was in the kernel cache. So here it may not.
"""

import math
from typing import Any

import numpy as np

from evoensemble.tasks.control.settings import COMPILED
from evoensemble.utils.compiled import kernel
from evoensemble.utils.fastmath import use_wide_vectors

ACROBOT = COMPILED.index("Acrobot-v1")
CARTPOLE = COMPILED.index("CartPole-v1")
MOUNTAIN_CAR = COMPILED.index("MountainCar-v0")
CONTINUOUS_CAR = COMPILED.index("MountainCarContinuous-v0")

GRAVITY = 9.8

LANES = 16
"""The float32 values in the widest register, AVX-512's."""
LARGEST_STATE_SIZE = 4
LARGEST_WIDTH = 6
WORLDS = np.dtype(
    [
        ("state", np.float64, (LARGEST_STATE_SIZE, LANES)),  # as Gymnasium's `env.state`
        ("gravity", np.float64, LANES),
        ("action", np.float64, LANES),  # the number of a discrete one, or a continuous one within its bounds
        ("reward", np.float64, LANES),
        ("has_ended", np.int64, LANES),
        ("observation", np.float32, (LARGEST_WIDTH, LANES)),
        ("chosen_action", np.float32, LANES),  # before it is multiplied by the actuator's strength
        ("strength", np.float32, LANES),
    ]
)
"""One record holds all lanes, so that the compiler can see that its arrays do not overlap."""

STRICT: dict[str, Any] = {"fastmath": False, "_nrt": False}
"""Arithmetic is done as it is written. No references are counted, which is much of the speed, and bars allocating."""
strict_kernel = kernel(**STRICT)
_inlined = kernel(**STRICT, forceinline=True, no_cpython_wrapper=True)


@strict_kernel
def step(physics: int, worlds: np.record, lanes: int) -> None:
    """Take a step in the first `lanes` of `worlds`: change the state, and fill observation, reward and `has_ended`.

    `physics` is the environment's position in `COMPILED`.
    """
    use_wide_vectors()
    if physics == ACROBOT:
        for lane in range(lanes):
            _acrobot(worlds, lane)
    elif physics == CARTPOLE:
        for lane in range(lanes):
            _cartpole(worlds, lane)
    elif physics == MOUNTAIN_CAR:
        for lane in range(lanes):
            _mountain_car(worlds, lane)
    elif physics == CONTINUOUS_CAR:
        for lane in range(lanes):
            _continuous_car(worlds, lane)
    else:
        for lane in range(lanes):
            _pendulum(worlds, lane)


@_inlined
def _clip(value: float, low: float, high: float) -> float:
    return min(max(value, low), high)


@_inlined
def _wrap(angle: float) -> float:
    """The same angle, between −π and π."""
    return angle - 2 * math.pi * np.rint(angle * (1 / (2 * math.pi)))


@_inlined
def _sine_cosine(angle: float) -> tuple[float, float]:
    """To float64's precision, in half the C library's time: Taylor series for an eighth of the angle, doubled thrice.

    The doubling carries the versine, 1 − cos, which keeps its precision near 0.
    """
    x = _wrap(angle) / 8
    q = x * x
    sine = x * (1 + q * (-1 / 6 + q * (1 / 120 + q * (-1 / 5040 + q * (1 / 362880 + q * (-1 / 39916800))))))
    versine = q * (1 / 2 + q * (-1 / 24 + q * (1 / 720 + q * (-1 / 40320 + q * (1 / 3628800 - q * (1 / 479001600))))))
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
AcrobotState = tuple[float, float, float, float]


@_inlined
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


@_inlined
def _acrobot_rates(state: AcrobotState, earlier: AcrobotState, ahead: float, torque: float) -> AcrobotState:
    """How fast the state changes, once it has changed at the `earlier` rates for the time `ahead`."""
    angle1 = state[0] + ahead * earlier[0]
    angle2 = state[1] + ahead * earlier[1]
    speed1 = state[2] + ahead * earlier[2]
    speed2 = state[3] + ahead * earlier[3]
    acceleration1, acceleration2 = _acrobot_accelerations(angle1, angle2, speed1, speed2, torque)
    return speed1, speed2, acceleration1, acceleration2


@_inlined
def _runge_kutta(value: float, first: float, second: float, third: float, fourth: float) -> float:
    """The value after a step, from its four rates of change."""
    return value + (ACROBOT_TIME_STEP / 6) * (first + 2 * second + 2 * third + fourth)


@_inlined
def _acrobot(worlds: np.record, lane: int) -> None:
    """One fourth-order Runge–Kutta step."""
    state = (worlds.state[0, lane], worlds.state[1, lane], worlds.state[2, lane], worlds.state[3, lane])
    torque = worlds.action[lane] - 1.0
    k1 = _acrobot_rates(state, state, 0.0, torque)
    k2 = _acrobot_rates(state, k1, ACROBOT_TIME_STEP / 2, torque)
    k3 = _acrobot_rates(state, k2, ACROBOT_TIME_STEP / 2, torque)
    k4 = _acrobot_rates(state, k3, ACROBOT_TIME_STEP, torque)
    angle1 = _wrap(_runge_kutta(state[0], k1[0], k2[0], k3[0], k4[0]))
    angle2 = _wrap(_runge_kutta(state[1], k1[1], k2[1], k3[1], k4[1]))
    speed1 = _clip(_runge_kutta(state[2], k1[2], k2[2], k3[2], k4[2]), -UPPER_MAX_SPEED, UPPER_MAX_SPEED)
    speed2 = _clip(_runge_kutta(state[3], k1[3], k2[3], k3[3], k4[3]), -LOWER_MAX_SPEED, LOWER_MAX_SPEED)
    worlds.state[0, lane] = angle1
    worlds.state[1, lane] = angle2
    worlds.state[2, lane] = speed1
    worlds.state[3, lane] = speed2

    sin1, cos1 = _sine_cosine(angle1)
    sin2, cos2 = _sine_cosine(angle2)
    worlds.observation[0, lane] = cos1
    worlds.observation[1, lane] = sin1
    worlds.observation[2, lane] = cos2
    worlds.observation[3, lane] = sin2
    worlds.observation[4, lane] = speed1
    worlds.observation[5, lane] = speed2
    tip_height = -cos1 - (cos1 * cos2 - sin1 * sin2)
    has_arrived = tip_height > GOAL_HEIGHT
    worlds.reward[lane] = 0.0 if has_arrived else -1.0
    worlds.has_ended[lane] = has_arrived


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


@_inlined
def _cartpole(worlds: np.record, lane: int) -> None:
    """One Euler step."""
    speed = worlds.state[1, lane]
    angular_speed = worlds.state[3, lane]
    sine, cosine = _sine_cosine(worlds.state[2, lane])
    force = CART_FORCE if worlds.action[lane] == 1 else -CART_FORCE
    push = (force + POLE_MOMENT * angular_speed**2 * sine) / TOTAL_MASS
    tipping = GRAVITY * sine - cosine * push
    effective_length = POLE_HALF_LENGTH * (4 / 3 - POLE_MASS * cosine**2 / TOTAL_MASS)
    angular_acceleration = tipping / effective_length
    acceleration = push - POLE_MOMENT * angular_acceleration * cosine / TOTAL_MASS

    position = _advance_cartpole(worlds, lane, 0, speed)
    _advance_cartpole(worlds, lane, 1, acceleration)
    angle = _advance_cartpole(worlds, lane, 2, angular_speed)
    _advance_cartpole(worlds, lane, 3, angular_acceleration)
    worlds.reward[lane] = 1.0
    worlds.has_ended[lane] = (abs(position) > TRACK_END) | (abs(angle) > FALLEN_ANGLE)


@_inlined
def _advance_cartpole(worlds: np.record, lane: int, part: int, rate: float) -> float:
    value = worlds.state[part, lane] + CARTPOLE_TIME_STEP * rate
    worlds.state[part, lane] = value
    worlds.observation[part, lane] = value
    return value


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


@_inlined
def _mountain_car(worlds: np.record, lane: int) -> None:
    _drive(worlds, lane, CAR_FORCE * (worlds.action[lane] - 1), CAR_GOAL)
    worlds.reward[lane] = -1.0


@_inlined
def _continuous_car(worlds: np.record, lane: int) -> None:
    action = worlds.action[lane]
    _drive(worlds, lane, CONTINUOUS_CAR_FORCE * action, CONTINUOUS_CAR_GOAL)
    worlds.reward[lane] = ARRIVAL_REWARD * worlds.has_ended[lane] - FUEL_COST * action**2


@_inlined
def _drive(worlds: np.record, lane: int, force: float, goal: float) -> None:
    """Move the car. The episode ends once it has reached the `goal`."""
    _, slope = _sine_cosine(3 * worlds.state[0, lane])
    speed = _clip(worlds.state[1, lane] + force - CAR_GRAVITY * slope, -CAR_MAX_SPEED, CAR_MAX_SPEED)
    position = _clip(worlds.state[0, lane] + speed, LEFT_WALL, RIGHT_END)
    if position == LEFT_WALL:
        speed = max(speed, 0.0)
    worlds.state[0, lane] = worlds.observation[0, lane] = position
    worlds.state[1, lane] = worlds.observation[1, lane] = speed
    worlds.has_ended[lane] = (position >= goal) & (speed >= 0)


# Pendulum: a rod with a mass and a length of 1. The state is its angle from upright, and its angular speed.

PENDULUM_TIME_STEP = 0.05
ROD_CENTRE = 0.5
ROD_INERTIA = 1 / 3
PENDULUM_MAX_SPEED = 8.0
SPEED_COST = 0.1
TORQUE_COST = 0.001


@_inlined
def _pendulum(worlds: np.record, lane: int) -> None:
    """One semi-implicit Euler step."""
    torque = worlds.action[lane]
    angle = worlds.state[0, lane]
    speed = worlds.state[1, lane]
    worlds.reward[lane] = -(_wrap(angle) ** 2 + SPEED_COST * speed**2 + TORQUE_COST * torque**2)
    worlds.has_ended[lane] = False

    sine, _ = _sine_cosine(angle)
    acceleration = worlds.gravity[lane] * (ROD_CENTRE / ROD_INERTIA) * sine + (1 / ROD_INERTIA) * torque
    speed = _clip(speed + PENDULUM_TIME_STEP * acceleration, -PENDULUM_MAX_SPEED, PENDULUM_MAX_SPEED)
    angle += PENDULUM_TIME_STEP * speed
    worlds.state[0, lane] = angle
    worlds.state[1, lane] = speed

    sine, cosine = _sine_cosine(angle)
    worlds.observation[0, lane] = cosine
    worlds.observation[1, lane] = sine
    worlds.observation[2, lane] = speed
