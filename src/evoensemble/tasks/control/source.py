"""How a study names a control task."""

from dataclasses import dataclass, field
from typing import Annotated, Any

from annotated_types import Ge

SHAPINGS = {name: f"evoensemble.tasks.control.shaping:{name}" for name in ("plain", "height", "clipped")}
COMPILED = ("Acrobot-v1", "CartPole-v1")


@dataclass(frozen=True, kw_only=True)
class GymSource:
    gym: str
    """A registered Gymnasium environment. `module:Name-v0` imports the module first, which may register your own."""
    kwargs: dict[str, Any] = field(default_factory=dict)
    """Keyword arguments for `gymnasium.make`."""
    selection_episodes: Annotated[int, Ge(1)] = 10
    """The episodes on which members, weights and size are chosen."""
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
