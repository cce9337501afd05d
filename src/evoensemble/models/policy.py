"""A finished ensemble for a control task."""

import reprlib
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from evoensemble.ensemble.combiners.vote import Combiner
from evoensemble.members.base import pack
from evoensemble.members.neat.members import NeatMembers
from evoensemble.models.onnx import require_onnx
from evoensemble.storage.formats import MODEL
from evoensemble.storage.records import Description
from evoensemble.tasks.control.actors import Actor, EnsembleBatch
from evoensemble.tasks.control.environment_spec import EnvironmentSpec
from evoensemble.utils.errors import UserError
from evoensemble.utils.files import PathLike

ONLY_THE_FIRST = np.zeros(1, np.int64)
"""An actor can play many episodes with many ensembles. A policy has one of each."""


@dataclass(frozen=True)
class Policy:
    """An ensemble of networks that turns an observation into an action.

    Attributes
    ----------
    members : NeatMembers
        The networks.
    combiner : Combiner
        Their weights, which a gate makes depend on the observation.
    spec : EnvironmentSpec
        How observations become the networks' inputs, and their outputs become actions.

    Examples
    --------
    >>> observation, info = env.reset()
    >>> policy.reset()
    >>> observation, reward, terminated, truncated, info = env.step(policy(observation))
    """

    members: NeatMembers
    combiner: Combiner
    spec: EnvironmentSpec

    @classmethod
    def assembled(cls, members: NeatMembers, combiner: Combiner, description: Description) -> Self:
        """Build it from the parts that a model file or a study's results hold."""
        return cls(members, combiner, EnvironmentSpec.from_description(description))

    @property
    def shape(self) -> tuple[int, int]:
        """The numbers of inputs and of outputs that each member must have."""
        return len(self.spec.spread), self.spec.outputs

    @property
    def environment(self) -> str:
        """The name of the Gymnasium environment that it was evolved in."""
        return self.spec.source.gym

    def __repr__(self) -> str:
        return f"Policy({self.environment!r}, members={len(self.members)})"

    def facts(self) -> dict[str, str]:
        """What `evoensemble inspect` shows, by heading."""
        spec = self.spec
        observations = f"{spec.width} numbers"
        if spec.source.observe:
            observations = f"parts {spec.source.observe} of {observations}"
        facts = {
            "a policy for": self.environment,
            "observations": observations,
            "actions": f"{spec.outputs} continuous" if spec.is_continuous else f"one of {spec.outputs}",
        }
        if self.members.recurrent:
            facts["memory"] = "recurrent: call reset() before each episode"
        return facts

    @cached_property
    def _actor(self) -> Actor:
        batch = EnsembleBatch.from_combiners(self.members, [self.combiner])
        return Actor(self.spec, batch, players=ONLY_THE_FIRST)

    def reset(self) -> None:
        """Forget the episode so far. Only recurrent networks remember any of it."""
        self._actor.reset()

    def __call__(self, observation: Any) -> Any:
        """Decide on an action.

        Parameters
        ----------
        observation : array-like, int, tuple or dict
            One whole observation, as the environment gives it, whatever `observe` was.
            A reading that is NaN or infinite counts as its mean under random play.

        Returns
        -------
        int or ndarray
            A discrete action, or a continuous one in the shape and type of the action space.
        """
        readings = self._readings(observation)
        (action,) = self._actor.act(readings[None], running=ONLY_THE_FIRST)
        return action if self.spec.is_continuous else int(action)

    def _readings(self, observation: Any) -> np.ndarray:
        try:
            readings = self.spec.flatten(observation).astype(self.spec.observation_dtype)
        except (TypeError, ValueError, LookupError):
            raise self._wrong_observation(observation) from None
        if observation is None or len(readings) != self.spec.width:  # NumPy would read None as one NaN
            raise self._wrong_observation(observation)
        return readings

    def _wrong_observation(self, observation: Any) -> UserError:
        return UserError(
            f"This policy takes one observation of {self.spec.width} numbers, as {self.environment} gives it, "
            f"and was given {reprlib.repr(observation)}."
        )

    def save(self, path: PathLike) -> None:
        """Write it to a file that `evoensemble.load` opens."""
        MODEL.save(
            path, {"members": pack(self.members), "combiner": self.combiner.content(), **self.spec.description()}
        )

    def to_onnx(self, path: PathLike) -> None:
        """Write it, from the flat observation to the action, to run without this package."""
        require_onnx()
        from evoensemble.models.onnx.policy import policy_graph  # it needs an optional package

        policy_graph(self.members, self.combiner, self.spec).save(path)
