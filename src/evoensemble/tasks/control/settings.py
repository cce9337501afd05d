"""What a study says about a control task: the environment, and its training episodes.

Planning a study imports this module, so it does not import Gymnasium.
"""

from dataclasses import dataclass, field, replace
from typing import Annotated, Any, Self

from annotated_types import Ge, MinLen

SHAPINGS = {name: f"evoensemble.tasks.control.shaping:{name}" for name in ("plain", "height", "clipped")}
COMPILED = ("Acrobot-v1", "CartPole-v1", "MountainCar-v0", "MountainCarContinuous-v0", "Pendulum-v1")
"""The environments whose equations of motion are in `physics`."""

# Choosing an ensemble can afford more episodes where the physics is compiled, or the pool is small.
ENSEMBLE_BUDGET = 100
COMPILED_ENSEMBLE_BUDGET = 500
SMALL_POOL = 20
SELECTION_EPISODES = 10
SMALL_POOL_EPISODES = 20
COMPILED_SMALL_POOL_EPISODES = 200

CURVE_EPISODES = 20
"""Without compiled physics, the points of a curve of test scores come from only this many episodes."""


@dataclass(frozen=True, kw_only=True)
class GymSource:
    """An entry of a study's `data` that names a control task."""

    gym: str
    """A registered Gymnasium environment. `module:Name-v0` imports the module first, which may register your own."""
    kwargs: dict[str, Any] = field(default_factory=dict)
    """Keyword arguments for `gymnasium.make`."""
    observe: Annotated[list[Annotated[int, Ge(0)]], MinLen(1)] | None = None
    """Show policies only these parts of the flat observation, counted from 0. By default all."""
    test_kwargs: dict[str, Any] = field(default_factory=dict)
    """Further `kwargs` for the test episodes alone, such as another gravity. Changing them reruns no evolution."""
    selection_episodes: Annotated[int, Ge(1)] | None = None
    """The episodes on which members, weights and size are chosen.

    By default 10. A pool of up to 20 members can afford more: 20, or 200 with compiled physics.
    """
    test_episodes: Annotated[int, Ge(1)] = 50
    """The episodes that give the test score."""
    team_budget: Annotated[int, Ge(10)] | None = None
    """About how many ensembles an algorithm may try. By default 500 with compiled physics, and 100 without."""

    @property
    def is_compiled(self) -> bool:
        """Whether compiled physics can stand in for the environment. Any of the `kwargs` might change its physics."""
        return self.gym in COMPILED and not self.kwargs

    @property
    def budget(self) -> int:
        """`team_budget`, or its default."""
        return self.team_budget or (COMPILED_ENSEMBLE_BUDGET if self.is_compiled else ENSEMBLE_BUDGET)

    def episodes_to_select(self, members: int) -> int:
        """`selection_episodes`, or its default for a pool of that many members."""
        if self.selection_episodes:
            return self.selection_episodes
        if members > SMALL_POOL:
            return SELECTION_EPISODES
        return COMPILED_SMALL_POOL_EPISODES if self.is_compiled else SMALL_POOL_EPISODES

    def for_training(self) -> "GymSource":
        """Only what evolution depends on, so that a change to the rest reruns no evolution."""
        return GymSource(gym=self.gym, kwargs=self.kwargs, observe=self.observe)

    def for_test(self) -> Self:
        """The environment of the test episodes."""
        return replace(self, kwargs=self.kwargs | self.test_kwargs, test_kwargs={})

    def problems(self) -> list[str]:
        """Messages for the mistakes that the fields' types cannot catch."""
        if self.observe and len(set(self.observe)) < len(self.observe):
            return ["observe: a part occurs twice. List each once."]
        return []


@dataclass(frozen=True, kw_only=True)
class EpisodeSettings:
    """Training episodes, in control."""

    steps: Annotated[int, Ge(1)] | None = None
    """The budget of training steps, which is never exceeded. It ends the run, unless you also set `generations`."""
    episodes: Annotated[int, Ge(1)] = 3
    """Training episodes that each member or ensemble plays in a generation. They are new in every generation."""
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
