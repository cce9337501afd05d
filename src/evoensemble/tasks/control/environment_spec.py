"""An environment as networks see it: flat, standardised observations in, and outputs that become actions.

A *reading* is one number of the flat observation. A saved policy holds the spec, and so needs no environment to act.
"""

import pickle
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from functools import cache, cached_property
from typing import Any, Self

import cloudpickle
import gymnasium
import numpy as np
from gymnasium import spaces

from evoensemble.storage.records import Content, Description
from evoensemble.tasks.control.choices import Choices
from evoensemble.tasks.control.environments import episode_seeds, is_gymnasiums_own, make, random_play, step_limit
from evoensemble.tasks.control.settings import GymSource
from evoensemble.utils.errors import UserError

SCALING_EPISODES = 5
"""The episodes of random play whose observations give the centres and spreads."""
SMALLEST_SPREAD = 0.01
"""In Gymnasium's own tasks, whose units are such that a smaller variation means little."""
SHARE_OF_RANGE = 0.01
"""The most that the spread of a constant reading may be, as a share of the range that its space declares."""
ROUNDING_ERROR = 4 * np.finfo(np.float64).eps
"""A reading that varies by no more than this share of its size is constant."""
COARSEST_ROUNDING = 1e-3
"""The share of a reading's spread that single precision may lose."""

SpaceLayout = dict[str, Any] | None
"""An observation space as plain values, which a model file can hold. None stands for one array of numbers."""


@dataclass(frozen=True, kw_only=True)
class EnvironmentSpec:
    """How an environment's observations become a network's inputs, and its outputs become actions.

    Attributes
    ----------
    source : GymSource
        The environment, and which of its readings the networks observe.
    centre, spread : ndarray of shape (inputs,)
        An input is `(reading - centre) / spread`, or 0 where that is NaN or infinite.
    outputs : int
        The number of choices, in all parts of an action, or of numbers in a continuous action.
    first_action : int
        The lowest discrete action.
    bounds : ndarray of shape (2, *action_shape), or None
        The lowest and the highest continuous action. None where actions are discrete.
    choice_bounds : ndarray of shape (2, *action_shape), or None
        The lowest and the highest action, where that is several choices: MultiDiscrete or MultiBinary.
    is_masked : bool
        Whether the environment says which actions are allowed, in `info["action_mask"]`.
    layout : dict or None
        The structure of an observation.
    hidden : int
        How many readings `source.observe` leaves out.
    observation_dtype : {"float32", "float64"}
        What readings are rounded to before they are standardised.
    """

    source: GymSource
    centre: np.ndarray
    spread: np.ndarray
    outputs: int
    first_action: int = 0
    bounds: np.ndarray | None = None
    choice_bounds: np.ndarray | None = None
    is_masked: bool = False
    layout: SpaceLayout = None
    hidden: int = 0
    observation_dtype: str = "float32"

    @classmethod
    def measure(cls, source: GymSource, seed: int) -> Self:
        """Read the environment's spaces, and scale its observations by what random play sees under a trial's seed."""
        check_spaces(source)
        seeds = episode_seeds(seed, "scaling", source.shared_evenly(SCALING_EPISODES))
        episodes = []
        for number, context in enumerate(source.contexts):
            with make(context) as env:
                episodes += [random_play(env, episode_seed) for episode_seed in seeds[number :: source.context_count]]
                observation_space = env.observation_space
                action_space = env.action_space
                has_known_units = is_gymnasiums_own(env)
        observations = [observation for episode in episodes for observation in episode.observations]

        layout = _layout_of(observation_space)
        space = _space_of(layout)
        readings = np.array([np.ravel(one) if layout is None else spaces.flatten(space, one) for one in observations])
        width = readings.shape[1]
        observed = source.observe or slice(None)
        centre, spread = _measure_scaling(
            readings.astype(np.float64)[:, observed],
            ranges=_declared_ranges(observation_space, width)[observed],
            has_known_units=has_known_units,
        )

        return cls(
            source=source,
            centre=centre,
            spread=spread,
            **_action_fields(action_space),
            is_masked=any(episode.is_masked for episode in episodes),
            layout=layout,
            hidden=width - len(centre),
            observation_dtype=_needed_dtype(readings.dtype, centre, spread),
        )

    @property
    def inputs(self) -> int:
        """The number of readings that the networks observe."""
        return len(self.centre)

    @property
    def observed(self) -> np.ndarray:
        """(inputs,) their positions in the flat observation."""
        return np.array(self.source.observe or range(self.inputs), np.int64)

    @property
    def width(self) -> int:
        """The number of readings in the whole flat observation."""
        return self.inputs + self.hidden

    @property
    def is_continuous(self) -> bool:
        """Whether an action is an array of numbers, and not one of a few choices."""
        return self.bounds is not None

    @cached_property
    def choices(self) -> Choices | None:
        """None where actions are continuous."""
        if self.is_continuous:
            return None
        if self.choice_bounds is None:
            return Choices(self.first_action + np.array([0, self.outputs - 1]))
        return Choices(self.choice_bounds)

    @cached_property
    def is_compiled(self) -> bool:
        return self.source.is_compiled

    @cached_property
    def contexts(self) -> list[GymSource]:
        return self.source.contexts

    @cached_property
    def envs(self) -> list[gymnasium.Env]:
        """An environment for each context, to ask for its physics and first states. Episodes are played in others."""
        return [make(context) for context in self.contexts]

    @cached_property
    def step_limit(self) -> int:
        """The most steps that an episode has in any context."""
        return max(map(step_limit, self.envs))

    @cached_property
    def _space(self) -> spaces.Space:
        return _space_of(self.layout)

    @cached_property
    def _pickled_source(self) -> bytes:
        return cloudpickle.dumps(self.source)  # unlike `pickle`, it takes a lambda that makes the environment

    def __getstate__(self) -> Content:
        """Leave out the cached environments: another process makes its own."""
        return self._fields() | {"source": self._pickled_source}

    def __setstate__(self, state: Content) -> None:
        vars(self).update(state, source=_unpickle(state["source"]))

    def _fields(self) -> Content:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def flatten(self, observation: Any) -> np.ndarray:
        """(width,) a copy of one observation, in the order of `gymnasium.spaces.flatten`."""
        if self.layout is None:
            return np.asarray(observation).flatten()
        return np.array(spaces.flatten(self._space, observation))

    def stack(self, observations: Sequence[Any]) -> np.ndarray:
        """(observations, width) a flat copy of each."""
        arrays = observations if self.layout is None else [self.flatten(one) for one in observations]
        return np.array(arrays).reshape(len(observations), -1)

    def standardise(self, observations: np.ndarray) -> np.ndarray:
        """(rows, inputs) as the networks see flat `observations` (rows, width)."""
        inputs = (observations[:, self.observed] - self.centre) / self.spread
        return np.where(np.isfinite(inputs), inputs, 0)

    def outputs_for(self, actions: np.ndarray) -> np.ndarray:
        """(rows, outputs) that stand for `actions` (rows, ...): a choice one-hot, and a number between −1 and 1."""
        if self.choices:
            return self.choices.one_hot(actions)
        assert self.bounds is not None
        low, high = self.bounds.reshape(2, -1) / 2  # in halves, as high − low may not fit their type
        return (actions.reshape(len(actions), -1) - (low + high)) / np.where(high > low, high - low, 1)

    def actions(self, means: np.ndarray, allowed: np.ndarray | None = None) -> np.ndarray:
        """Turn ensembles' outputs into actions.

        Parameters
        ----------
        means : ndarray of shape (ensembles, outputs)
            The weighted mean of each ensemble's outputs.
        allowed : ndarray of shape (ensembles, outputs), optional
            Which choices may be taken.

        Returns
        -------
        ndarray of shape (ensembles,) or (ensembles, *action_shape)
            The allowed choices with the largest outputs, or the outputs with −1 to 1 stretched over the bounds.
        """
        if self.choices:
            return self.choices.pick(means, allowed)

        assert self.bounds is not None
        low, high = self.bounds
        shares = (means.reshape(-1, *low.shape) + 1) / 2
        with np.errstate(over="ignore"):  # an overflow lies beyond the bounds, and is clipped below
            actions = 2 * (low / 2 + shares * (high / 2 - low / 2))  # in halves, as high − low may not fit their type
        if low.dtype.kind == "f":
            return actions.clip(low, high).astype(low.dtype)

        # No float holds the largest int64, so the ends are taken from the bounds themselves.
        is_inside = (low < actions) & (actions < high)
        rounded = np.where(is_inside, actions, 0).round().astype(low.dtype)
        nearest_bound = np.where(shares < 0.5, low, high)
        return np.where(is_inside, rounded, nearest_bound)

    def description(self) -> Description:
        """The spec as splits, pools and models store it."""
        bounds = self.choice_bounds if self.bounds is None else self.bounds
        action_dtype = None if bounds is None else bounds.dtype.name
        stored = self._fields() | {"source": dict(vars(self.source)), "dtype": action_dtype}
        return Description(task="control", arena=stored)

    @classmethod
    def from_description(cls, description: Description) -> Self:
        """The inverse of `description`. Arrays may have come back as lists, from JSON."""
        stored = dict(description["arena"])
        action_dtype = stored.pop("dtype")
        spec = cls(**stored)

        def as_actions(bounds: Any) -> np.ndarray | None:
            return None if bounds is None else np.array(bounds, action_dtype)

        return replace(
            spec,
            source=GymSource(**stored["source"]),
            centre=np.array(spec.centre, np.float64),
            spread=np.array(spec.spread, np.float64),
            bounds=as_actions(spec.bounds),
            choice_bounds=as_actions(spec.choice_bounds),
        )


@cache
def _unpickle(source: bytes) -> GymSource:
    """Once, so that a worker knows a function again, and reuses the environments that it has made."""
    return pickle.loads(source)


def _action_fields(space: spaces.Space) -> dict[str, Any]:
    """Those of an `EnvironmentSpec` that describe its actions."""
    if isinstance(space, spaces.Discrete):
        return {"outputs": int(space.n), "first_action": int(space.start)}
    if choices := Choices.of(space):
        return {"outputs": choices.outputs, "choice_bounds": choices.bounds}
    assert isinstance(space, spaces.Box)
    return {"outputs": space.low.size, "bounds": np.array([space.low, space.high])}


def check_spaces(source: GymSource) -> None:
    """Raise a `UserError` unless networks can observe the environment and act in it, in training and in the test."""
    with make(source) as env:
        observation_space = env.observation_space
        action_space = env.action_space
        _refuse_running_statistics(env)
        with make(source) as other:
            if other.unwrapped is env.unwrapped:
                raise UserError(f"gym: {source.name} gives the same environment each time. Let it make a new one.")
    _layout_of(observation_space)  # it refuses the spaces that have no layout

    is_bounded_box = isinstance(action_space, spaces.Box) and action_space.is_bounded()
    if not (is_bounded_box or Choices.of(action_space)):
        raise UserError(
            f"gym: {source.name} acts in {action_space}. Wrap it so that its actions are Discrete, MultiDiscrete, "
            "MultiBinary or a bounded Box."
        )

    width = spaces.flatdim(observation_space)
    if max(source.observe or [0]) >= width:
        raise UserError(f"observe: {source.name} has {width} numbers to observe. Choose among 0 to {width - 1}.")

    for number, context in list(enumerate(source.contexts))[1:]:
        _check_same_spaces(context, f"vary[{number}]", width, action_space)
    if source.test_kwargs or source.test_vary:
        for number, context in enumerate(source.for_test().contexts):
            _check_same_spaces(
                context, f"test_vary[{number}]" if source.test_vary else "test_kwargs", width, action_space
            )


def _refuse_running_statistics(env: gymnasium.Env) -> None:
    while isinstance(env, gymnasium.Wrapper):
        if isinstance(env, gymnasium.wrappers.NormalizeObservation) and env.update_running_mean:
            raise UserError(
                "wrappers: NormalizeObservation changes its scale from episode to episode, which a saved policy "
                "cannot follow. Remove it: policies standardise their observations themselves."
            )
        env = env.env


def _check_same_spaces(context: GymSource, setting: str, width: int, action_space: spaces.Space) -> None:
    try:
        env = make(context)
    except UserError as error:  # the environment could be made without this setting's `kwargs`, so they are to blame
        _blamed, _, message = str(error).partition(": ")
        raise UserError(f"{setting}: {message.replace('its name and `kwargs`', 'them')}") from None
    with env:
        if spaces.flatdim(env.observation_space) != width or env.action_space != action_space:
            raise UserError(f"{setting}: they change what a policy observes or can do. Change only the physics.")


def _layout_of(space: spaces.Space) -> SpaceLayout:
    if isinstance(space, spaces.Dict):
        return {"dict": [[key, _layout_of(part)] for key, part in space.items()]}
    if isinstance(space, spaces.Tuple):
        return {"tuple": [_layout_of(part) for part in space]}
    if isinstance(space, spaces.Discrete):
        return {"discrete": [int(space.n), int(space.start)]}
    if isinstance(space, spaces.MultiDiscrete):
        return {"multi_discrete": [space.nvec.tolist(), space.start.tolist()]}
    if isinstance(space, spaces.Box | spaces.MultiBinary):
        return None
    raise UserError(
        f"gym: observations in {space} are not supported. Wrap the environment to give arrays or Discrete values."
    )


def _space_of(layout: SpaceLayout) -> spaces.Space:
    """A space that flattens observations as the one that the layout came from does."""
    if layout is None:
        return spaces.Box(-np.inf, np.inf, dtype=np.float64)  # flattening reads only its type
    if "dict" in layout:
        return spaces.Dict([(key, _space_of(part)) for key, part in layout["dict"]])
    if "tuple" in layout:
        return spaces.Tuple([_space_of(part) for part in layout["tuple"]])
    if "discrete" in layout:
        count, start = layout["discrete"]
        return spaces.Discrete(count, start=start)
    counts, starts = layout["multi_discrete"]
    return spaces.MultiDiscrete(counts, start=starts)


def _declared_ranges(observation_space: spaces.Space, width: int) -> np.ndarray:
    """(width,) the distance between each reading's bounds, which may be infinite."""
    flat_space = spaces.flatten_space(observation_space)
    assert isinstance(flat_space, spaces.Box)
    if flat_space.shape != (width,):  # the environment does not keep to the space that it declares
        return np.full(width, np.inf)
    return flat_space.high.astype(np.float64) - flat_space.low


def _measure_scaling(readings: np.ndarray, ranges: np.ndarray, has_known_units: bool) -> tuple[np.ndarray, np.ndarray]:
    """Find the centre and spread of each reading, from its finite values.

    Parameters
    ----------
    readings : ndarray of shape (steps, inputs)
        What random play observed.
    ranges : ndarray of shape (inputs,)
        The distance between each reading's declared bounds, which may be infinite.
    has_known_units : bool
        Whether `SMALLEST_SPREAD` applies. Otherwise, a change of units leaves the standardised readings as they are.

    Returns
    -------
    centre, spread : ndarray of shape (inputs,)
    """
    is_finite = np.isfinite(readings)
    counts = np.maximum(is_finite.sum(axis=0), 1)
    centre = np.where(is_finite, readings, 0).sum(axis=0) / counts
    filled = np.where(is_finite, readings, centre)
    spread = np.sqrt(np.square(filled - centre).sum(axis=0) / counts)
    if has_known_units:
        return centre, np.maximum(spread, SMALLEST_SPREAD)

    lowest = readings.min(axis=0, where=is_finite, initial=np.inf)
    highest = readings.max(axis=0, where=is_finite, initial=-np.inf)
    varies = highest - lowest > ROUNDING_ERROR * np.abs(centre)
    # A reading that random play leaves constant may move under a better policy, so its spread has to be guessed.
    # The guess errs on the small side: an input that is too large is still seen, and one that is too small is not.
    typical_spread = np.median(spread[varies]) if varies.any() else SMALLEST_SPREAD
    guess = np.minimum(typical_spread, np.where(ranges > 0, SHARE_OF_RANGE * ranges, np.inf))
    return centre, np.where(varies, spread, guess)


def _needed_dtype(given_dtype: np.dtype, centre: np.ndarray, spread: np.ndarray) -> str:
    """`float32`, or `float64` if single precision would blur a reading, such as a timestamp."""
    if np.can_cast(given_dtype, np.float32):
        return "float32"
    with np.errstate(over="ignore", invalid="ignore"):  # beyond the range of float32, the spacing is NaN
        spacing = np.spacing((np.abs(centre) + spread).astype(np.float32))
    return "float32" if np.all(spacing <= COARSEST_ROUNDING * spread) else "float64"
