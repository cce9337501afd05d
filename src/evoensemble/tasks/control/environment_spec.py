"""A Gymnasium task as networks see it: flat, standardised observations in, and outputs that become actions."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any, Literal, Self

import gymnasium
import numpy as np
from gymnasium import spaces

from evoensemble.storage.records import Content
from evoensemble.tasks.control.environments import check_rewards, is_gymnasiums_own, make
from evoensemble.tasks.control.observations import layout_of, measure_scaling, needed_dtype, space_of
from evoensemble.tasks.control.source import GymSource
from evoensemble.utils.errors import UserError
from evoensemble.utils.seeds import stream

Part = Literal["scaling", "training", "selection", "test"]
PARTS: tuple[Part, ...] = ("scaling", "training", "selection", "test")
SEEDS_PER_PART = 2**31 // len(PARTS)
"""Environments may keep their seed in an int32, or give it to a RandomState."""
SCALING_EPISODES = 5
FALLBACK_STEPS = 10_000
"""Where an environment states no limit, episodes end here."""


def episode_seeds(seed: int, part: Part, count: int, first: int = 0) -> list[int]:
    """Each part has a range of its own, so no two share an episode. The trial's seed picks a place to start in it."""
    start = int(stream(seed, "episodes", part).integers(SEEDS_PER_PART)) + first
    return [PARTS.index(part) * SEEDS_PER_PART + place % SEEDS_PER_PART for place in range(start, start + count)]


def check_spaces(source: GymSource) -> None:
    with make(source) as env:
        observations, actions = env.observation_space, env.action_space
    layout_of(observations)
    if not isinstance(actions, spaces.Discrete) and not (isinstance(actions, spaces.Box) and actions.is_bounded()):
        raise UserError(
            f"gym: {source.gym} acts in {actions}. Wrap it so that its actions are Discrete, or a bounded Box."
        )
    if max(source.observe or [0]) >= (width := spaces.flatdim(observations)):
        raise UserError(f"observe: {source.gym} has {width} numbers to observe. Choose among 0 to {width - 1}.")
    if source.test_kwargs:
        try:
            with make(source.for_test()) as env:
                shapes = spaces.flatdim(env.observation_space), env.action_space
        except UserError as error:
            raise UserError(
                str(error).replace("gym:", "test_kwargs:").replace("its name and `kwargs`", "them")
            ) from None
        if shapes != (width, actions):
            raise UserError("test_kwargs: they change what a policy observes or can do. Change only the physics.")


@dataclass(frozen=True)
class Arena:
    source: GymSource
    centre: np.ndarray
    spread: np.ndarray
    """Both are of the observed parts."""
    outputs: int
    first_action: int
    bounds: np.ndarray | None
    """(2, ...) the lowest and highest action, or None where actions are discrete."""
    layout: Any
    """The observation space as plain values, or None if it is one array of numbers."""
    hidden: int = 0
    """How many parts of the flat observation `observe` leaves out."""
    observation_dtype: str = "float32"
    """What observations are rounded to before they are standardised."""

    @classmethod
    def survey(cls, source: GymSource, seed: int) -> Self:
        """Observations are standardised by what random play sees."""
        check_spaces(source)
        seen = []
        with make(source) as env:
            for episode in episode_seeds(seed, "scaling", SCALING_EPISODES):
                seen += [step[0] for step in random_play(env, episode)]
            actions, layout = env.action_space, layout_of(env.observation_space)
            flat_space = spaces.flatten_space(env.observation_space)
            has_known_units = is_gymnasiums_own(env)
        assert isinstance(flat_space, spaces.Box)
        space = space_of(layout)
        flat = np.array([np.ravel(one) if layout is None else spaces.flatten(space, one) for one in seen])
        observed = source.observe or slice(None)
        ranges = flat_space.high.astype(np.float64) - flat_space.low
        if len(ranges) != flat.shape[1]:  # the environment does not keep to the space that it declares
            ranges = np.full(flat.shape[1], np.inf)
        scaling = measure_scaling(flat.astype(np.float64)[:, observed], ranges[observed], has_known_units)
        rest = layout, flat.shape[1] - len(scaling[0]), needed_dtype(flat, *scaling)
        if isinstance(actions, spaces.Discrete):
            return cls(source, *scaling, int(actions.n), int(actions.start), None, *rest)
        assert isinstance(actions, spaces.Box)
        return cls(source, *scaling, actions.low.size, 0, np.array([actions.low, actions.high]), *rest)

    @property
    def observed(self) -> np.ndarray:
        return np.array(self.source.observe or range(len(self.centre)), np.int64)

    @property
    def width(self) -> int:
        """Of the whole flat observation."""
        return len(self.centre) + self.hidden

    @cached_property
    def env(self) -> gymnasium.Env:
        """For its spaces and first states. Episodes are played in others."""
        return make(self.source)

    def __getstate__(self) -> Content:
        """Another process makes its own environment."""
        return vars(replace(self))

    def flatten(self, observation: Any) -> np.ndarray:
        """A copy, flat as Gymnasium makes it, but without the environment, which a saved policy must not import."""
        if self.layout is None:
            return np.asarray(observation).flatten()
        return np.array(spaces.flatten(self._space, observation))

    def stack(self, observations: Sequence[Any]) -> np.ndarray:
        """(observations, width): the same for several."""
        flat = observations if self.layout is None else list(map(self.flatten, observations))
        return np.array(flat).reshape(len(observations), -1)

    @cached_property
    def _space(self) -> spaces.Space:
        return space_of(self.layout)

    def actions(self, means: np.ndarray) -> np.ndarray:
        """From teams' mean outputs (teams, outputs): the largest, or −1 to 1 stretched over the bounds."""
        if self.bounds is None:
            return means.argmax(axis=1) + self.first_action
        low, high = self.bounds
        shares = (means.reshape(-1, *low.shape) + 1) / 2
        with np.errstate(over="ignore"):  # only beyond the bounds
            actions = 2 * (low / 2 + shares * (high / 2 - low / 2))  # in halves, as high − low may not fit their type
        if low.dtype.kind == "f":
            return actions.clip(low, high).astype(low.dtype)
        # No float holds the largest int64, so the ends are taken from the bounds themselves.
        inside = (low < actions) & (actions < high)
        ends = np.where(shares < 0.5, low, high)
        return np.where(inside, np.where(inside, actions, 0).round().astype(low.dtype), ends)

    def content(self) -> Content:
        return asdict(self) | {"dtype": None if self.bounds is None else self.bounds.dtype.name}

    @classmethod
    def from_content(cls, content: Content) -> Self:
        bounds = None if content["bounds"] is None else np.array(content["bounds"], content["dtype"])
        scaling = np.array(content["centre"], np.float64), np.array(content["spread"], np.float64)
        source = GymSource(**content["source"])
        return cls(
            source,
            *scaling,
            content["outputs"],
            content["first_action"],
            bounds,
            content["layout"],
            content.get("hidden", 0),
            content.get("observation_dtype", "float32"),
        )


def step_limit(env: gymnasium.Env) -> int:
    return (env.spec and env.spec.max_episode_steps) or FALLBACK_STEPS


def random_play(env: gymnasium.Env, seed: int) -> list[tuple[Any, float]]:
    """The observations and rewards of one episode, from its first observation on.

    Observations are copied, as an environment may update one in place.
    """
    steps = [(deepcopy(env.reset(seed=seed)[0]), 0.0)]
    env.action_space.seed(seed)
    for _ in range(step_limit(env)):
        observation, reward, terminated, truncated, _ = env.step(env.action_space.sample())
        steps.append((deepcopy(observation), float(reward)))
        if terminated or truncated:
            break
    rewards = np.array([reward for _, reward in steps])
    check_rewards(env.spec.id if env.spec else str(env), rewards, np.full(len(rewards), seed))
    return steps
