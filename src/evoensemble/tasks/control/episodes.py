"""Playing episodes: in Gymnasium itself, or with compiled physics."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any, cast

import numpy as np

from evoensemble.compute.seeds import stream
from evoensemble.members.neat.members import NeatMembers
from evoensemble.tasks.control.arena import Arena, make, step_limit
from evoensemble.tasks.control.kernels import mean_outputs, roll_out
from evoensemble.tasks.control.shaping import Steps
from evoensemble.tasks.control.source import COMPILED

NO_LIMIT = 1 << 40
BEHAVIOUR_CASES = 256
EPISODES_AT_ONCE, COMPILED_EPISODES_AT_ONCE = 50, 400


@dataclass(frozen=True)
class Lineup:
    """Teams of networks."""

    networks: NeatMembers
    members: np.ndarray
    """(teams, size) positions in `networks`."""
    weights: np.ndarray

    @classmethod
    def of_teams(cls, networks: NeatMembers, teams: np.ndarray) -> "Lineup":
        return cls(networks, np.ascontiguousarray(teams, np.int64), np.full(teams.shape, 1 / teams.shape[1]))

    @classmethod
    def of_weights(cls, networks: NeatMembers, weights: np.ndarray) -> "Lineup":
        weights = np.atleast_2d(weights).astype(np.float64)
        members = np.tile(np.arange(len(networks)), (len(weights), 1))
        return cls(networks, members, weights / weights.sum(axis=1, keepdims=True))

    def act(self, arena: Arena, teams: np.ndarray, observations: np.ndarray) -> np.ndarray:
        """The actions of `teams`, each on its own row of flat `observations`."""
        lineup = self.networks.wiring, self.members[teams], self.weights[teams]
        return arena.actions(mean_outputs(*lineup, observations.astype(np.float32), _scaling(arena)))


@dataclass(frozen=True)
class Played:
    """Some teams' episodes."""

    steps: Steps
    lengths: np.ndarray
    """(teams, episodes)"""

    def by_episode(self, values: np.ndarray, combine: np.ufunc = np.add) -> np.ndarray:
        """(teams, episodes) from `values` (steps,)."""
        starts = self.lengths.cumsum() - self.lengths.ravel()
        return combine.reduceat(values, starts, dtype=np.float64).reshape(self.lengths.shape)


def play(
    arena: Arena,
    lineup: Lineup,
    seeds: Sequence[int],
    *,
    compiled: bool,
    steps: int | None = None,
    stall: int | None = None,
) -> Iterator[Played]:
    """Every team plays the same episodes. They come a few teams at a time, which bounds the memory."""
    limits = min(steps or NO_LIMIT, step_limit(arena.env)), stall or NO_LIMIT
    compiled = compiled and arena.source.is_compiled
    at_once = max(1, (COMPILED_EPISODES_AT_ONCE if compiled else EPISODES_AT_ONCE) // len(seeds))
    for first in range(0, len(lineup.members), at_once):
        teams = np.arange(first, min(first + at_once, len(lineup.members)))
        yield (_play_compiled if compiled else _play_gymnasium)(arena, lineup, teams, seeds, limits)


def mean_rewards(arena: Arena, lineup: Lineup, seeds: Sequence[int], *, compiled: bool) -> np.ndarray:
    """(teams,) the environment's own total reward, averaged over the episodes."""
    batches = play(arena, lineup, seeds, compiled=compiled)
    return np.concatenate([played.by_episode(played.steps.rewards).mean(axis=1) for played in batches])


def decisions(arena: Arena, members: NeatMembers) -> np.ndarray:
    """(members, cases) actions on fixed, typical observations. A continuous action counts by its signs."""
    outputs = members.outputs(stream(0, "observations").normal(size=(BEHAVIOUR_CASES, len(arena.centre))))
    return outputs.argmax(axis=1) if arena.bounds is None else (outputs > 0).reshape(len(members), -1)


def _scaling(arena: Arena) -> np.ndarray:
    return np.array([arena.centre, 1 / arena.spread])


def _play_compiled(
    arena: Arena, lineup: Lineup, teams: np.ndarray, seeds: Sequence[int], limits: tuple[int, int]
) -> Played:
    env, wiring = cast(Any, arena.env.unwrapped), lineup.networks.wiring
    observations, states = zip(*[(env.reset(seed=seed)[0], env.state) for seed in seeds], strict=True)
    starts = np.array(states, np.float64), np.array(observations, np.float32)
    lengths = np.empty((len(teams), len(seeds)), np.int64)
    room = lengths.size * limits[0]
    trace = np.empty((room, wiring.inputs), np.float32), np.empty(room, np.int32), np.empty(room, np.float32)
    scratch = np.empty(wiring.width, np.float32), np.empty(wiring.outputs), np.empty(4)
    playing = wiring, lineup.members[teams], lineup.weights[teams], _scaling(arena)
    roll_out(COMPILED.index(arena.source.gym), *playing, starts, limits, scratch, trace, lengths)
    return Played(Steps(*(part[: lengths.sum()] for part in trace)), lengths)


class _Episode:
    """In an environment of its own, since Box2D's results depend on the episodes that it has run before."""

    def __init__(self, arena: Arena, team: int, seed: int, limits: tuple[int, int]) -> None:
        self.arena, self.team, self.limits, self.env = arena, team, limits, make(arena.source)
        self.observation = arena.flatten(self.env.reset(seed=seed)[0])
        self.trace: list[tuple[np.ndarray, Any, float]] = []
        self.total, self.high, self.stalled = 0.0, 0.0, 0

    def step(self, action: Any) -> bool:
        """Whether the episode goes on."""
        observation, reward, terminated, truncated, _ = self.env.step(action)
        self.observation = self.arena.flatten(observation)
        self.trace.append((self.observation, action, float(reward)))
        self.total += float(reward)
        self.high, self.stalled = (self.total, 0) if self.total > self.high else (self.high, self.stalled + 1)
        if terminated or truncated or len(self.trace) >= self.limits[0] or self.stalled >= self.limits[1]:
            self.env.close()
            return False
        return True


def _play_gymnasium(
    arena: Arena, lineup: Lineup, teams: np.ndarray, seeds: Sequence[int], limits: tuple[int, int]
) -> Played:
    episodes = running = [_Episode(arena, team, seed, limits) for team, seed in product(teams, seeds)]
    while running:
        playing = np.array([episode.team for episode in running])
        observations = np.array([episode.observation for episode in running])
        actions = lineup.act(arena, playing, observations)
        given = actions.tolist() if arena.bounds is None else actions
        running = [episode for episode, action in zip(running, given, strict=True) if episode.step(action)]
    steps = Steps(*map(np.array, zip(*(step for episode in episodes for step in episode.trace), strict=True)))
    return Played(steps, np.array([len(episode.trace) for episode in episodes]).reshape(len(teams), -1))
