"""A GIF of a policy at play, made without a display."""

import os
import warnings
from collections.abc import Callable
from typing import Any

import gymnasium
from PIL import Image

from evoensemble.tasks.control.environments import step_limit
from evoensemble.utils.files import PathLike, atomic

MOST_FRAMES = 120
WIDTH_PIXELS = 320
COLOURS = 32
SHORTEST_FRAME_MILLISECONDS = 40
USUAL_FRAMES_PER_SECOND = 30
"""For an environment that states no rate of its own."""


def animate(act: Callable[[Any, Any], Any], env: gymnasium.Env, seed: int, path: PathLike) -> float | None:
    """Film one episode.

    Parameters
    ----------
    act : callable
        Gives the action for an observation and its `info`.
    env : gymnasium.Env
        With the render mode `rgb_array`.
    seed : int
        The episode's.
    path : path-like
        The GIF to write.

    Returns
    -------
    float or None
        The episode's total reward. None if the environment cannot draw itself, and then nothing is written.
    """
    # pygame, with which Gymnasium draws, would otherwise look for a screen and a sound card.
    os.environ.setdefault("SDL_VIDEODRIVER", "dummy")
    os.environ.setdefault("SDL_AUDIODRIVER", "dummy")
    if env.render_mode != "rgb_array":
        return None

    frames: list[Image.Image] = []
    steps_per_frame = 1
    total_reward = 0.0
    observation, info = env.reset(seed=seed)
    for step in range(step_limit(env)):
        observation, reward, terminated, truncated, info = env.step(act(observation, info))
        total_reward += float(reward)
        if step % steps_per_frame == 0 or terminated:
            picture = _render(env)
            if picture is None:
                return None
            frames.append(_shrink(picture))
        if terminated or truncated:
            break
        if len(frames) > MOST_FRAMES:  # the episode's length is not known ahead, so thin out as it goes on
            frames = frames[::2]
            steps_per_frame *= 2

    frames_per_second = env.metadata.get("render_fps", USUAL_FRAMES_PER_SECOND)
    milliseconds = max(SHORTEST_FRAME_MILLISECONDS, 1000 * steps_per_frame // frames_per_second)
    with atomic(path) as partial:
        frames[0].save(partial, save_all=True, append_images=frames[1:], duration=milliseconds, loop=0)
    return total_reward


def _render(env: gymnasium.Env) -> Image.Image | None:
    """A study goes on without its animation, so a failure to draw is only a warning."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return Image.fromarray(env.render())  # type: ignore[arg-type]
    except Exception as error:
        message = f"{type(env.unwrapped).__name__} failed to draw: {error}."
        if "mujoco" in type(env.unwrapped).__module__:
            message += " Without a display, set MUJOCO_GL to egl or osmesa, and install that library."
        warnings.warn(message, stacklevel=3)
        return None


def _shrink(picture: Image.Image) -> Image.Image:
    height = WIDTH_PIXELS * picture.height // picture.width
    resized = picture.resize((WIDTH_PIXELS, height), Image.Resampling.BOX)
    return resized.quantize(COLOURS, Image.Quantize.FASTOCTREE)
