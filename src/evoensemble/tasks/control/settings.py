"""The settings that only control tasks read."""

from dataclasses import dataclass
from typing import Annotated, Any

from annotated_types import Ge


@dataclass(frozen=True, kw_only=True)
class EpisodeSettings:
    """Training episodes, in control."""

    steps: Annotated[int, Ge(1)] | None = None
    """The budget of training steps, which is never exceeded. It ends the run, unless you also set `generations`."""
    episodes: Annotated[int, Ge(1)] = 3
    """Training episodes that each member or team plays in a generation. They are new in every generation."""
    episode_steps: Annotated[int, Ge(1)] | None = None
    """End a training episode after this many steps. By default, at the environment's own limit."""
    stall_steps: Annotated[int, Ge(1)] | None = None
    """End a training episode once its total reward has reached no new high for this many steps.

    It suits tasks that pay for progress, such as BipedalWalker, and not those that charge for every step.
    """
    survival_bonus: bool = True
    """Whether training keeps MuJoCo's reward for staying alive, in tasks that also pay for moving forward.

    With it, standing still is a trap.
    """
    shaping: str | dict[str, Any] = "auto"
    """What a training step is worth. `plain` (the reward), `height`, `clipped` or `module:function`.

    A mapping gives the `name` and options. `auto` is `height` on Acrobot and `plain` elsewhere.
    """
