"""Names for what a policy observes and does. Gymnasium gives them only in prose."""

from typing import Any

LEGS = [f"{joint} {leg}" for leg in (1, 2) for joint in ("hip", "hip speed", "knee", "knee speed", "contact")]
OBSERVATIONS = {
    "Acrobot": ["cos θ1", "sin θ1", "cos θ2", "sin θ2", "speed of θ1", "speed of θ2"],
    "CartPole": ["position", "velocity", "angle", "angular velocity"],
    "MountainCar": ["position", "velocity"],
    "MountainCarContinuous": ["position", "velocity"],
    "Pendulum": ["cos θ", "sin θ", "angular velocity"],
    "LunarLander": ["x", "y", "x velocity", "y velocity", "angle", "angular velocity", "left leg", "right leg"],
    "BipedalWalker": ["hull angle", "angular velocity", "x velocity", "y velocity", *LEGS]
    + [f"lidar {ray}" for ray in range(1, 11)],
}
ACTIONS = {
    "Acrobot": ["torque −1", "no torque", "torque +1"],
    "CartPole": ["push left", "push right"],
    "MountainCar": ["push left", "no push", "push right"],
    "MountainCarContinuous": ["force"],
    "Pendulum": ["torque"],
    "LunarLander": ["nothing", "left engine", "main engine", "right engine"],
    "BipedalWalker": ["hip 1", "knee 1", "hip 2", "knee 2"],
}


def signal_names(source: Any, inputs: int, outputs: int) -> tuple[list[str], list[str]]:
    """Of a policy's inputs and outputs. Those of any other environment are named by their positions."""
    environment = source["gym"].rpartition("-v")[0]
    seen, done = dict(enumerate(OBSERVATIONS.get(environment, []))), ACTIONS.get(environment, [])
    return (
        [seen.get(place, f"observation {place}") for place in source.get("observe") or range(inputs)],
        done if len(done) == outputs else [f"action {place}" for place in range(outputs)],
    )
