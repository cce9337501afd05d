"""An ensemble that plays."""

import reprlib
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from evoensemble.ensemble.combiners.vote import Combiner
from evoensemble.members.base import pack
from evoensemble.members.neat.members import NeatMembers
from evoensemble.storage.formats import MODEL
from evoensemble.storage.records import Description
from evoensemble.tasks.control.actors import Actor, Lineup
from evoensemble.tasks.control.environment_spec import Arena
from evoensemble.utils.errors import UserError
from evoensemble.utils.files import PathLike
from evoensemble.utils.plugins import find

ONLY = np.zeros(1, np.int64)


@dataclass(frozen=True)
class Policy:
    """Call it with an observation to get an action: `env.step(policy(observation))`. `reset` it with `env`."""

    members: NeatMembers
    combiner: Combiner
    arena: Arena

    @classmethod
    def assembled(cls, members: NeatMembers, combiner: Combiner, description: Description) -> Self:
        return cls(members, combiner, Arena.from_content(description["arena"]))

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.arena.spread), self.arena.outputs

    @property
    def environment(self) -> str:
        return self.arena.source.gym

    def facts(self) -> dict[str, str]:
        actions = f"one of {self.arena.outputs}" if self.arena.bounds is None else f"{self.arena.outputs} continuous"
        seen = (
            f"parts {self.arena.source.observe} of " * bool(self.arena.source.observe) + f"{self.arena.width} numbers"
        )
        facts = {"a policy for": self.environment, "observations": seen, "actions": actions}
        return facts | ({"memory": "recurrent: call reset() before each episode"} if self.members.recurrent else {})

    def __repr__(self) -> str:
        return f"Policy({self.environment!r}, members={len(self.members)})"

    @cached_property
    def _actor(self) -> Actor:
        return Actor(self.arena, Lineup.of_combiners(self.members, [self.combiner]), ONLY)

    def reset(self) -> None:
        """Forget the episode so far. Only recurrent networks remember any of it."""
        self._actor.reset()

    def __call__(self, observation: Any) -> Any:
        """The action. Give the environment's whole observation, whatever `observe` was."""
        wanted = f"This policy takes one observation of {self.arena.width} numbers, as {self.environment} gives it"
        try:
            flat = self.arena.flatten(observation).astype(self.arena.observation_dtype)
        except (TypeError, ValueError, LookupError):
            flat = None
        if flat is None or observation is None or len(flat) != self.arena.width:
            raise UserError(f"{wanted}, and was given {reprlib.repr(observation)}.")
        action = self._actor.act(flat[None], ONLY)[0]
        return int(action) if self.arena.bounds is None else action

    def to_onnx(self, path: PathLike) -> None:
        """Write it, from the flat observation to the action, to run without this package."""
        find("evoensemble.models.onnx:to_onnx")(self, path)  # by name, to keep exporting out of the trials' digests

    def save(self, path: PathLike) -> None:
        MODEL.save(
            path, {"members": pack(self.members), "combiner": self.combiner.content(), "arena": self.arena.content()}
        )
