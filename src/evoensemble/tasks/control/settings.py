"""What a study says about a control task: the environment, and its training episodes.

Planning a study imports this module, so it does not import Gymnasium.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Annotated, Any, Literal, Self

from annotated_types import Ge, MinLen

from evoensemble.utils.plugins import Reference, name_of

SHAPINGS = {name: f"evoensemble.tasks.control.shaping:{name}" for name in ("plain", "height", "clipped")}
COMPILED = ("Acrobot-v1", "CartPole-v1", "MountainCar-v0", "MountainCarContinuous-v0", "Pendulum-v1")
"""The environments whose equations of motion are in `physics`."""
COMPILED_KWARGS = {"Pendulum-v1": {"g"}}
"""The `kwargs` that those equations follow."""
ACTUATOR_FAULT = ("evoensemble.ActuatorFault", "evoensemble.tasks.control.faults.ActuatorFault")
FAULT_KWARGS = {"dead", "strength"}
"""The one wrapper that they follow, and its `kwargs`."""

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

    gym: Any
    """A registered Gymnasium environment, or `module:function` that makes one.

    `module:Name-v0` imports the module first, which may register your own.
    """
    kwargs: dict[str, Any] = field(default_factory=dict)
    """Keyword arguments for making it. One that a wrapper takes goes to that wrapper."""
    wrappers: list[Any] = field(default_factory=list)
    """Import paths of Gymnasium wrappers, innermost first. A mapping gives the `name` and options."""
    vary: list[dict[str, Any]] = field(default_factory=list)
    """Further `kwargs`, which the episodes take in turn. The policy is never told which."""
    observe: Annotated[list[Annotated[int, Ge(0)]], MinLen(1)] | None = None
    """Show policies only these parts of the flat observation, counted from 0. By default all."""
    test_kwargs: dict[str, Any] = field(default_factory=dict)
    """Further `kwargs` for the test episodes alone, such as another gravity. Changing them reruns no evolution."""
    test_vary: list[dict[str, Any]] = field(default_factory=list)
    """Takes the place of `vary` in the test episodes. Changing it reruns no evolution."""
    selection_episodes: Annotated[int, Ge(1)] | None = None
    """The episodes on which members, weights and size are chosen.

    By default 10. A pool of up to 20 members can afford more: 20, or 200 with compiled physics.
    """
    test_episodes: Annotated[int, Ge(1)] = 50
    """The episodes that give the test score, rounded up to as many for each entry of `vary` or `test_vary`."""
    team_budget: Annotated[int, Ge(10)] | None = None
    """About how many ensembles an algorithm may try. By default 500 with compiled physics, and 100 without."""

    @property
    def name(self) -> str:
        """For messages. In Python, `gym` may be the function itself."""
        return name_of(self.gym)

    @property
    def contexts(self) -> list[Self]:
        """The environment under each entry of `vary`, or just as it is."""
        return [replace(self, kwargs=self.kwargs | change, vary=[]) for change in self.vary] or [self]

    @property
    def context_count(self) -> int:
        return len(self.vary) or 1

    @property
    def opened_wrappers(self) -> list[tuple[Reference, dict[str, Any]]]:
        """Each one's class or import path, and its options."""
        entries = [dict(entry) if isinstance(entry, Mapping) else {"name": entry} for entry in self.wrappers]
        return [(entry.pop("name", None), entry) for entry in entries]

    @property
    def wrapper_names(self) -> list[str]:
        return [name_of(wrapper).replace(":", ".") for wrapper, _options in self.opened_wrappers]

    @property
    def is_compiled(self) -> bool:
        """Whether compiled physics can stand in for the environment, in every context."""
        wrappers = self.wrapper_names
        if self.gym not in COMPILED or len(wrappers) > 1 or not set(wrappers) <= set(ACTUATOR_FAULT):
            return False
        followed = COMPILED_KWARGS.get(self.gym, set()) | (FAULT_KWARGS if wrappers else set())
        return set(self.kwargs).union(*self.vary) <= followed

    @property
    def budget(self) -> int:
        """`team_budget`, or its default."""
        return self.team_budget or (COMPILED_ENSEMBLE_BUDGET if self.is_compiled else ENSEMBLE_BUDGET)

    def episodes_to_select(self, members: int) -> int:
        """`selection_episodes`, or its default for a pool of that many members."""
        small_pool_episodes = COMPILED_SMALL_POOL_EPISODES if self.is_compiled else SMALL_POOL_EPISODES
        default = SELECTION_EPISODES if members > SMALL_POOL else small_pool_episodes
        return self.shared_evenly(self.selection_episodes or default)

    def shared_evenly(self, episodes: int) -> int:
        """That many episodes, or a few more, so that each context has the same number."""
        return math.ceil(episodes / self.context_count) * self.context_count

    def for_training(self) -> "GymSource":
        """Only what evolution depends on, so that a change to the rest reruns no evolution."""
        return GymSource(gym=self.gym, kwargs=self.kwargs, wrappers=self.wrappers, vary=self.vary, observe=self.observe)

    def for_test(self) -> Self:
        """The environment of the test episodes."""
        vary = self.test_vary or [change | self.test_kwargs for change in self.vary]
        return replace(self, kwargs=self.kwargs | self.test_kwargs, vary=vary, test_kwargs={}, test_vary=[])

    def problems(self) -> list[str]:
        """Messages for the mistakes that the fields' types cannot catch."""
        problems = []
        if not _is_reference(self.gym):
            problems.append(f"gym: {self.gym!r} should be an environment's name, or a function that makes one.")
        if not all(_is_reference(wrapper) for wrapper, _options in self.opened_wrappers):
            problems.append("wrappers: each should be an import path, or a mapping with that as `name` and options.")
        if self.observe and len(set(self.observe)) < len(self.observe):
            problems.append("observe: a part occurs twice. List each once.")
        return problems


def _is_reference(given: Any) -> bool:
    return isinstance(given, str) or callable(given)


@dataclass(frozen=True, kw_only=True)
class EpisodeSettings:
    """Training episodes, in control."""

    steps: Annotated[int, Ge(1)] | Literal["auto"] | None = None
    """The budget of training steps, which is never exceeded. It ends the run, unless you also set `generations`.

    `auto` follows the usual cost of a step: 100 million with compiled physics, and else 2 to 10 million.
    """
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
