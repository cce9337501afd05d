"""Playing episodes: in Gymnasium itself, or with compiled physics."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, cast

import gymnasium
import numpy as np

from evoensemble.compute.processes import in_processes
from evoensemble.compute.seeds import stream
from evoensemble.compute.threads import in_threads
from evoensemble.members.neat.members import NeatMembers
from evoensemble.tasks.control.arena import Arena, step_limit
from evoensemble.tasks.control.environments import borrow, hand_back
from evoensemble.tasks.control.kernels import roll_out
from evoensemble.tasks.control.lineup import Actor, Lineup
from evoensemble.tasks.control.shaping import Steps
from evoensemble.tasks.control.source import COMPILED

NO_LIMIT = 1 << 40
BEHAVIOUR_CASES = 256
EPISODES_AT_ONCE, COMPILED_EPISODES_AT_ONCE = 128, 400


class Rules(NamedTuple):
    """How training episodes differ from the environment's own."""

    steps: int = NO_LIMIT
    stall: int = NO_LIMIT
    survival_bonus: bool = True


@dataclass(frozen=True)
class Played:
    """Some teams' episodes."""

    steps: Steps
    lengths: np.ndarray
    """(teams, episodes)"""

    @classmethod
    def joined(cls, parts: list["Played"], episodes: int) -> "Played":
        steps = Steps(*map(np.concatenate, zip(*(part.steps for part in parts), strict=True)))
        return cls(steps, np.concatenate([part.lengths.ravel() for part in parts]).reshape(-1, episodes))

    def by_episode(self, values: np.ndarray, combine: np.ufunc = np.add) -> np.ndarray:
        """(teams, episodes) from `values` (steps,)."""
        starts = self.lengths.cumsum() - self.lengths.ravel()
        return combine.reduceat(values, starts, dtype=np.float64).reshape(self.lengths.shape)


def play(
    arena: Arena, lineup: Lineup, seeds: Sequence[int], *, compiled: bool, rules: Rules | None = None, threads: int = 1
) -> Iterator[Played]:
    """Every team plays the same episodes. They come a few teams at a time, which bounds the memory."""
    rules = rules or Rules()
    rules = rules._replace(steps=min(rules.steps, step_limit(arena.env)))
    compiled = compiled and arena.source.is_compiled
    at_once = max(1, (COMPILED_EPISODES_AT_ONCE if compiled else EPISODES_AT_ONCE) // len(seeds))
    starts = _first_states(arena, seeds) if compiled else None
    for first in range(0, len(lineup), at_once):
        teams = np.arange(first, min(first + at_once, len(lineup)))
        if starts:
            shares = map(lineup.take, np.array_split(teams, min(threads, len(teams))))
            parts = in_threads(partial(_play_compiled, arena, starts, rules), list(shares), threads)
        else:  # Gymnasium's steps hold Python's lock
            episodes = np.column_stack([teams.repeat(len(seeds)), np.tile(seeds, len(teams))])
            pieces = np.array_split(episodes, min(threads, len(episodes)))
            parts = in_processes(partial(_play_gymnasium, arena, lineup, rules), pieces, threads)
        yield Played.joined(parts, len(seeds))


def decisions(arena: Arena, members: NeatMembers) -> np.ndarray:
    """(members, cases) actions on fixed, typical observations. A continuous action counts by its signs."""
    outputs = members.outputs(stream(0, "observations").normal(size=(BEHAVIOUR_CASES, len(arena.centre))))
    return outputs.argmax(axis=1) if arena.bounds is None else (outputs > 0).reshape(len(members), -1)


def _first_states(arena: Arena, seeds: Sequence[int]) -> tuple[np.ndarray, np.ndarray]:
    env = cast(Any, arena.env.unwrapped)
    observations, states = zip(*[(env.reset(seed=seed)[0], env.state) for seed in seeds], strict=True)
    return np.array(states, np.float64), np.array(observations, np.float32)


def _play_compiled(arena: Arena, starts: tuple[np.ndarray, np.ndarray], rules: Rules, lineup: Lineup) -> Played:
    wiring, lengths = lineup.networks.wiring, np.empty((len(lineup), len(starts[0])), np.int64)
    room, reach = lengths.size * rules.steps, 0.0 if arena.bounds is None else float(arena.bounds.max())
    trace = np.empty((room, starts[1].shape[1]), np.float32), np.empty(room, np.float32), np.empty(room, np.float32)
    scratch = np.empty(wiring.width, np.float32), np.empty(wiring.outputs), starts[0][0].copy(), lineup.blank_memory()
    physics, limits = COMPILED.index(arena.source.gym), (rules.steps, rules.stall)
    roll_out(physics, reach, wiring, lineup.squads(arena), starts, limits, scratch, trace, lengths)
    observations, actions, rewards = (part[: lengths.sum()] for part in trace)
    return Played(Steps(observations, actions[:, None] if reach else actions.astype(np.int32), rewards), lengths)


class _Episode:
    def __init__(self, arena: Arena, env: gymnasium.Env, seed: int, rules: Rules, seen: np.ndarray) -> None:
        """`seen` is the row in which the actor looks for its observation."""
        self.flatten, self.env, self.rules, self.seen = arena.flatten, env, rules, seen
        seen[:] = self.flatten(env.reset(seed=seed)[0])
        self.trace: list[tuple[np.ndarray, Any, float]] = []
        self.total, self.high, self.stalled = 0.0, 0.0, 0

    def step(self, action: Any) -> bool:
        """Whether the episode goes on."""
        observation, given, terminated, truncated, info = self.env.step(action)
        self.seen[:] = observation = self.flatten(observation)
        reward, (steps, stall, survival_bonus) = float(given), self.rules
        if not survival_bonus and "reward_forward" in info:
            reward -= info.get("reward_survive", 0)
        self.trace.append((observation, action, reward))
        self.total += reward
        self.high, self.stalled = (self.total, 0) if self.total > self.high else (self.high, self.stalled + 1)
        return not (terminated or truncated or len(self.trace) >= steps or self.stalled >= stall)


def _play_gymnasium(arena: Arena, lineup: Lineup, rules: Rules, wanted: np.ndarray) -> Played:
    """`wanted` is (episodes, 2): a team and a seed."""
    actor, envs = Actor(arena, lineup, wanted[:, 0].copy()), borrow(arena.source, len(wanted))
    seen = np.empty((len(wanted), arena.width), np.float32)
    episodes = [
        _Episode(arena, env, seed, rules, row) for env, seed, row in zip(envs, wanted[:, 1].tolist(), seen, strict=True)
    ]
    running = list(range(len(episodes)))
    while running:
        actions = actor.act(seen, np.array(running))
        given = actions.tolist() if arena.bounds is None else actions
        running = [place for place, action in zip(running, given, strict=True) if episodes[place].step(action)]
    hand_back(arena.source, envs)
    steps = Steps(*map(np.array, zip(*(step for episode in episodes for step in episode.trace), strict=True)))
    return Played(steps, np.array([len(episode.trace) for episode in episodes]))
