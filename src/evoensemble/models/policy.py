"""A finished ensemble for a control task."""

import reprlib
import warnings
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import gymnasium
import numpy as np

from evoensemble.ensemble.combiners.trial import Trial
from evoensemble.ensemble.combiners.vote import Combiner
from evoensemble.members.base import pack
from evoensemble.members.neat.members import NeatMembers
from evoensemble.models.onnx import require_onnx
from evoensemble.storage.formats import MODEL
from evoensemble.storage.records import Description
from evoensemble.tasks.control.actors import Actor, EnsembleBatch
from evoensemble.tasks.control.choices import mask_in
from evoensemble.tasks.control.environment_spec import EnvironmentSpec
from evoensemble.tasks.control.environments import (
    check_rewards,
    episode_seeds,
    make,
    make_for_filming,
    step_limit,
    trial_seeds,
)
from evoensemble.tasks.control.settings import GymSource
from evoensemble.tasks.control.stored_source import check_remakeable, storable
from evoensemble.utils.errors import UserError, listed
from evoensemble.utils.files import PathLike

ONLY_THE_FIRST = np.zeros(1, np.int64)
"""An actor can play many episodes with many ensembles. A policy has one of each."""


class MeanReward(NamedTuple):
    """A mean over test episodes. Its 95% confidence interval covers their sampling error, and not that of training."""

    mean: float
    low: float
    high: float
    episodes: int

    def __str__(self) -> str:
        if self.episodes == 1:
            return f"{self.mean:.5g}, in one episode"
        return f"{self.mean:.5g} (95% confidence interval {self.low:.5g} to {self.high:.5g}, {self.episodes} episodes)"


@dataclass(eq=False)
class Policy:
    """An ensemble of networks that turns an observation into an action.

    Attributes
    ----------
    members : NeatMembers
        The networks.
    combiner : Combiner
        Their weights, which a gate makes depend on the observation. Or the one that trial episodes chose.
    spec : EnvironmentSpec
        How observations become the networks' inputs, and their outputs become actions.
    test_reward : MeanReward or None
        From `evolve_policy`: the `mean`, `low` and `high`, over so many `episodes`.
    history : dict
        From `evolve_policy`: columns with a value for each generation, such as `steps`. A file does not keep them.
    trial_rewards : ndarray of shape (members,), or None
        What each member got in the last `adapt`.

    Examples
    --------
    >>> observation, info = env.reset()
    >>> policy.reset()
    >>> observation, reward, terminated, truncated, info = env.step(policy(observation, info))
    """

    members: NeatMembers
    combiner: Combiner
    spec: EnvironmentSpec
    test_reward: MeanReward | None = None
    history: dict[str, list[float]] = field(default_factory=dict)
    trial_rewards: np.ndarray | None = None

    @classmethod
    def assembled(cls, members: NeatMembers, combiner: Combiner, description: Description) -> Self:
        """Build it from the parts that a model file or a study's results hold."""
        tested = description.get("test_reward")
        spec = EnvironmentSpec.from_description(description)
        return cls(members, combiner, spec, test_reward=MeanReward(**tested) if tested else None)

    @property
    def shape(self) -> tuple[int, int]:
        """The numbers of inputs and of outputs that each member must have."""
        return len(self.spec.spread), self.spec.outputs

    @property
    def environment(self) -> str:
        """The name of the Gymnasium environment that it was evolved in."""
        return self.spec.source.name

    @property
    def is_adaptive(self) -> bool:
        """Whether one member acts at a time, as trial episodes decide."""
        return isinstance(self.combiner, Trial)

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
            "actions": _describe_actions(spec),
        }
        if spec.source.wrappers:
            facts["wrappers"] = ", ".join(spec.source.wrapper_names)
        if spec.source.vary:
            facts["trained under"] = listed([str(change) for change in spec.source.vary])
        if self.test_reward:
            facts["test reward"] = str(self.test_reward)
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

    def __call__(self, observation: Any, info: Any = None, *, action_mask: Any = None) -> Any:
        """Decide on an action.

        Parameters
        ----------
        observation : array-like, int, tuple or dict
            One whole observation, as the environment gives it, whatever `observe` was.
            A reading that is NaN or infinite counts as its mean under random play.
        info : dict, optional
            What came with the observation. Only its `action_mask` is read.
        action_mask : array-like, optional
            Or the mask itself: a 1 for each choice that is allowed.

        Returns
        -------
        int or ndarray
            A discrete action, or else an array in the shape and type of the action space.
        """
        readings = self._readings(observation)
        allowed = self._allowed(mask_in(info) if action_mask is None else action_mask, has_info=info is not None)
        (action,) = self._actor.act(readings[None], running=ONLY_THE_FIRST, allowed=allowed)
        return action if self.spec.is_continuous or np.ndim(action) else int(action)

    def _allowed(self, mask: Any, has_info: bool) -> np.ndarray | None:
        if mask is None and self.spec.is_masked and not has_info:
            warnings.warn(
                "This policy was evolved with an action mask. Call it as `policy(observation, info)`.", stacklevel=3
            )
        if mask is None or self.spec.choices is None:
            return None
        return self.spec.choices.allowed(mask)[None]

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

    def adapt(self, env: gymnasium.Env, episodes: int | None = None, random_state: int = 0) -> Self:
        """Let each member play trial episodes alone, and keep to the best until the next `adapt`.

        No member is changed or dropped. `save` and `to_onnx` keep the choice.

        Parameters
        ----------
        env : gymnasium.Env
            The world as it now is, in the wrappers of training.
        episodes : int, optional
            For each member. By default 1, or the option `episodes` of the algorithm `trial`.
        random_state : int, default=0
            Picks the episodes, which are the same for all members.

        Returns
        -------
        Policy
            This one.
        """
        if not isinstance(env, gymnasium.Env):
            raise UserError(f"`adapt` takes an environment, and was given {reprlib.repr(env)}. Make one first.")
        trial = self.combiner
        if not isinstance(trial, Trial):
            trial = Trial(np.ones(len(self.members)), chosen=int(trial.weights.argmax()))
        episodes = trial.episodes if episodes is None else episodes
        if episodes < 1:
            raise UserError(f"episodes: {episodes} is too few. Each member must play at least one.")

        seeds = trial_seeds(random_state, episodes)
        rewards = []
        for member in trial.candidates:
            alone = Policy(self.members, replace(trial, chosen=int(member)), self.spec)
            rewards.append(np.mean([alone._play(env, seed) for seed in seeds]))
        self.trial_rewards = np.array(rewards)
        self.combiner = trial.after_trials(self.trial_rewards)
        vars(self).pop("_actor", None)
        return self

    def _play(self, env: gymnasium.Env, seed: int) -> float:
        observation, info = env.reset(seed=seed)
        self.reset()
        total = 0.0
        for _ in range(step_limit(env)):
            observation, reward, terminated, truncated, info = env.step(self(observation, info))
            total += float(reward)
            if terminated or truncated:
                break
        check_rewards(self.environment, np.array([total]), seeds=np.array([seed]))
        return total

    def make_env(self, env: str | Callable[..., Any] | None = None, **kwargs: Any) -> gymnasium.Env:
        """Make the environment of its first test episode, in its wrappers.

        Parameters
        ----------
        env : str or callable, optional
            A name or a function, in place of the one that it was evolved in.
        **kwargs
            In place of the first entry of `test_vary` or `vary`.
        """
        return make(self._source(env, kwargs))

    def _source(self, env: Any, kwargs: dict[str, Any]) -> GymSource:
        source = self.spec.source.for_test()
        check_remakeable(source, is_env_given=env is not None)
        return replace(source, gym=env or source.gym, vary=[kwargs] if kwargs else source.vary)

    def film(self, path: PathLike, env: Any = None, *, random_state: int = 0, **kwargs: Any) -> float:
        """Play one episode, and write it as a GIF. No display is needed.

        Parameters
        ----------
        path : str or Path
        env : gymnasium.Env, str or callable, optional
            An environment with the render mode `rgb_array`, or as for `make_env`.
        random_state : int, default=0
            The episode is the first test episode of that seed.
        **kwargs
            As for `make_env`.

        Returns
        -------
        float
            The episode's total reward.
        """
        if isinstance(env, gymnasium.Env):
            reward = self._film(path, env, random_state)
        else:
            with make_for_filming(self._source(env, kwargs)) as made:
                reward = self._film(path, made, random_state)
        if reward is None:
            raise UserError(
                f"{self.environment} gives no pictures, so nothing was written. Its render mode rgb_array must work."
            )
        return reward

    def film_test_episode(self, path: PathLike, seed: int) -> float | None:
        """A study's animation, after the trial episodes that its test had. None if there are no pictures."""
        source = self.spec.source.for_test()
        if self.is_adaptive:
            with closing(make(source)) as env:
                self.adapt(env, random_state=seed)
        with closing(make_for_filming(source)) as env:
            return self._film(path, env, seed)

    def _film(self, path: PathLike, env: gymnasium.Env, seed: int) -> float | None:
        from evoensemble.models.animation import animate  # acting needs no library for pictures

        self.reset()
        return animate(self, env, seed=episode_seeds(seed, "test", count=1)[0], path=path)

    def save(self, path: PathLike) -> None:
        """Write it to a file that `evoensemble.load` opens. It holds the environment's name, and none of its code."""
        description = replace(self.spec, source=storable(self.spec.source)).description()
        if self.test_reward:
            description["test_reward"] = self.test_reward._asdict()
        MODEL.save(path, {"members": pack(self.members), "combiner": self.combiner.content(), **description})

    def to_onnx(self, path: PathLike) -> None:
        """Write it, from the flat observation to the action, to run without this package.

        An adaptive policy acts as its chosen member. One that was evolved with an action mask takes that too.
        """
        require_onnx()
        from evoensemble.models.onnx.policy import policy_graph  # it needs an optional package

        policy_graph(self.members, self.combiner, self.spec).save(path)


def _describe_actions(spec: EnvironmentSpec) -> str:
    if spec.choices is None:
        return f"{spec.outputs} continuous"
    counts = [f"one of {part.stop - part.start}" for part in spec.choices.parts]
    return listed(counts) + (", under an action mask" if spec.is_masked else "")
