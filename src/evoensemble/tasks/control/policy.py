"""An ensemble that plays."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from evoensemble.core.errors import UserError
from evoensemble.core.members import pack
from evoensemble.core.records import Description
from evoensemble.ensembling.voting import Combiner
from evoensemble.members.neat.members import NeatMembers
from evoensemble.storage.files import PathLike
from evoensemble.storage.formats import MODEL
from evoensemble.tasks.control.arena import Arena
from evoensemble.tasks.control.episodes import Lineup


@dataclass(frozen=True)
class Policy:
    """Call it with an observation to get an action: `env.step(policy(observation))`."""

    members: NeatMembers
    combiner: Combiner
    arena: Arena

    @classmethod
    def assembled(cls, members: NeatMembers, combiner: Combiner, description: Description) -> Self:
        return cls(members, combiner, Arena.from_content(description["arena"]))

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.arena.spread), self.arena.outputs

    def facts(self) -> dict[str, str]:
        actions = f"one of {self.arena.outputs}" if self.arena.bounds is None else f"{self.arena.outputs} continuous"
        return {"a policy for": self.arena.source.gym, "observations": f"{self.shape[0]} numbers", "actions": actions}

    @cached_property
    def _lineup(self) -> Lineup:
        return Lineup.of_weights(self.members, self.combiner.weights)

    def __call__(self, observation: Any) -> Any:
        flat = self.arena.flatten(observation)
        if len(flat) != self.members.shape[0]:
            raise UserError(f"This policy observes {self.members.shape[0]} numbers, as in {self.arena.source.gym}.")
        action = self._lineup.act(self.arena, np.zeros(1, int), flat[None])[0]
        return int(action) if self.arena.bounds is None else action

    def save(self, path: PathLike) -> None:
        MODEL.save(
            path, {"members": pack(self.members), "combiner": self.combiner.content(), "arena": self.arena.content()}
        )
