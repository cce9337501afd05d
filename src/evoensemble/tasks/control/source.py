"""How a study names a control task."""

from dataclasses import dataclass, field, replace
from typing import Annotated, Any, Self

from annotated_types import Ge, MinLen

SHAPINGS = {name: f"evoensemble.tasks.control.shaping:{name}" for name in ("plain", "height", "clipped")}
COMPILED = ("Acrobot-v1", "CartPole-v1", "MountainCar-v0", "MountainCarContinuous-v0", "Pendulum-v1")


@dataclass(frozen=True, kw_only=True)
class GymSource:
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
    """About how many teams an algorithm may try. By default 500 with compiled physics, and 100 without."""

    @property
    def is_compiled(self) -> bool:
        return self.gym in COMPILED and not self.kwargs

    @property
    def budget(self) -> int:
        return self.team_budget or (500 if self.is_compiled else 100)

    def episodes_to_select(self, members: int) -> int:
        return self.selection_episodes or (10 if members > 20 else 200 if self.is_compiled else 20)

    def for_training(self) -> "GymSource":
        """Without what no evolution depends on."""
        return GymSource(gym=self.gym, kwargs=self.kwargs, observe=self.observe)

    def for_test(self) -> Self:
        return replace(self, kwargs=self.kwargs | self.test_kwargs, test_kwargs={})

    def problems(self) -> list[str]:
        is_repeated = len(set(self.observe or [])) < len(self.observe or [])
        return ["observe: a part occurs twice. List each once."] * is_repeated
