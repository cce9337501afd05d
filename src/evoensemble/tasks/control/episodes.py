"""Playing episodes: in Gymnasium itself, or with compiled physics."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, cast

import numpy as np

from evoensemble.members.neat.members import NeatMembers
from evoensemble.tasks.control.actors import Actor, Lineup
from evoensemble.tasks.control.environment_spec import Arena, step_limit
from evoensemble.tasks.control.environments import borrow, check_rewards, hand_back, survival_bonus
from evoensemble.tasks.control.kernels import roll_out
from evoensemble.tasks.control.shaping import Steps
from evoensemble.tasks.control.source import COMPILED
from evoensemble.tasks.control.vector_rollout import roll_out_abreast
from evoensemble.utils.parallel import in_processes, in_threads
from evoensemble.utils.seeds import stream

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
    physics, limits, squads = COMPILED.index(arena.source.gym), (rules.steps, rules.stall), lineup.squads(arena)
    if reach or lineup.networks.recurrent or lineup.gates.size:
        values, votes = np.empty(wiring.width, np.float32), np.empty(wiring.outputs)
        scratch = values, votes, starts[0][0].copy(), lineup.blank_memory()
        roll_out(physics, reach, wiring, squads, starts, limits, scratch, trace, lengths)
    else:
        roll_out_abreast(physics, wiring, squads, starts, limits, trace, lengths)
    observations, actions, rewards = (part[: lengths.sum()] for part in trace)
    return Played(Steps(observations, actions[:, None] if reach else actions.astype(np.int32), rewards), lengths)


def _play_gymnasium(arena: Arena, lineup: Lineup, rules: Rules, wanted: np.ndarray) -> Played:
    """`wanted` is (episodes, 2): a team and a seed. All move in step, so that the networks decide in one call."""
    actor, envs = Actor(arena, lineup, wanted[:, 0].copy()), borrow(arena.source, len(wanted))
    firsts = [env.reset(seed=seed)[0] for env, seed in zip(envs, wanted[:, 1].tolist(), strict=True)]
    seen, running, playing = arena.stack(firsts).astype(arena.observation_dtype), np.arange(len(envs)), envs
    trace: list[tuple[Any, ...]] = []
    totals, highs, stalls = np.zeros((3, len(envs)))
    while playing and len(trace) < rules.steps:
        actions = actor.act(seen, running)
        given = actions.tolist() if arena.bounds is None else actions
        results = [env.step(action) for env, action in zip(playing, given, strict=True)]
        observations, rewards, terminated, truncated, infos = zip(*results, strict=True)
        if not rules.survival_bonus and infos[0]:
            rewards = tuple(r - survival_bonus(env, info) for r, env, info in zip(rewards, playing, infos, strict=True))
        seen[running] = flat = arena.stack(observations)
        trace.append((running, flat, actions, rewards))
        if rules.stall < NO_LIMIT:
            totals[running] += np.ravel(rewards)
            stalls, highs = np.where(totals > highs, 0, stalls + 1), np.maximum(totals, highs)
            truncated = np.logical_or(truncated, stalls[running] >= rules.stall)
        if any(terminated) or any(truncated):
            running = running[~np.logical_or(terminated, truncated)]
            playing = [envs[episode] for episode in running]
    hand_back(arena.source, envs)
    episodes, observations, actions, rewards = map(np.concatenate, zip(*trace, strict=True))
    order = episodes.argsort(kind="stable")
    steps = Steps(observations[order], actions[order], rewards[order].astype(np.float64).ravel())
    check_rewards(arena.source.gym, steps.rewards, wanted[episodes[order], 1])
    return Played(steps, np.bincount(episodes))
