"""A GIF of a policy at play, made without a display."""

import os
import warnings

import gymnasium
from PIL import Image

from evoensemble.models.policy import Policy
from evoensemble.tasks.control.environment_spec import episode_seeds, step_limit
from evoensemble.tasks.control.environments import make
from evoensemble.utils.files import PathLike, atomic

MOST_FRAMES, WIDTH, COLOURS = 120, 320, 32


def animate(policy: Policy, seed: int, path: PathLike) -> float | None:
    """Play the first test episode of that trial seed. Its reward, or None if the environment cannot draw itself."""
    os.environ.setdefault("SDL_VIDEODRIVER", "dummy")
    os.environ.setdefault("SDL_AUDIODRIVER", "dummy")
    if "rgb_array" not in policy.arena.env.metadata.get("render_modes", ()):
        return None
    frames, stride, total = [], 1, 0.0
    with make(policy.arena.source.for_test(), render_mode="rgb_array") as env:
        observation, _ = env.reset(seed=episode_seeds(seed, "test", 1)[0])
        policy.reset()
        for step in range(step_limit(env)):
            observation, reward, terminated, truncated, _ = env.step(policy(observation))
            total += float(reward)
            if step % stride == 0 or terminated:
                if (frame := _picture(env, policy.arena.source.gym)) is None:
                    return None
                frame = frame.resize((WIDTH, WIDTH * frame.height // frame.width), Image.Resampling.BOX)
                frames.append(frame.quantize(COLOURS, Image.Quantize.FASTOCTREE))
            if terminated or truncated:
                break
            if len(frames) > MOST_FRAMES:
                frames, stride = frames[::2], stride * 2
        milliseconds = max(40, 1000 * stride // env.metadata.get("render_fps", 30))
    with atomic(path) as partial:
        frames[0].save(partial, save_all=True, append_images=frames[1:], duration=milliseconds, loop=0)
    return total


def _picture(env: gymnasium.Env, name: str) -> Image.Image | None:
    """A study goes on without its animation, so a failure to draw is only a warning."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return Image.fromarray(env.render())  # type: ignore[arg-type]
    except Exception as error:
        remedy = " Without a display, set MUJOCO_GL to egl or osmesa, and install that library."
        is_mujoco = "mujoco" in type(env.unwrapped).__module__
        warnings.warn(f"{name} failed to draw: {error}.{remedy * is_mujoco}", stacklevel=3)
        return None
