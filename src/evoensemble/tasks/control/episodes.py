"""Playing episodes: with compiled physics, or in Gymnasium itself."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self, cast

import numpy as np

from evoensemble.members.neat.members import NeatMembers
from evoensemble.tasks.control.actors import Actor, EnsembleBatch
from evoensemble.tasks.control.environment_spec import EnvironmentSpec
from evoensemble.tasks.control.environments import borrow, check_rewards, hand_back, step_limit, survival_bonus
from evoensemble.tasks.control.rollouts import Scenario, Trace, Workspace, roll_out, roll_out_vectorised
from evoensemble.tasks.control.settings import COMPILED
from evoensemble.tasks.control.shaping import Steps
from evoensemble.utils.parallel import in_processes, in_threads
from evoensemble.utils.seeds import stream

NO_LIMIT = 1 << 40
"""A number of steps that no episode reaches. Unlike infinity, it is an integer for compiled code."""
EPISODES_AT_ONCE = 128
"""In Gymnasium, where each needs an environment of its own."""
COMPILED_EPISODES_AT_ONCE = 400
BEHAVIOUR_CASES = 256
"""The number of observations on which members' decisions are compared."""


@dataclass(frozen=True, kw_only=True)
class EpisodeRules:
    """How episodes differ from the environment's own. By default they do not."""

    max_steps: int = NO_LIMIT
    stall_steps: int = NO_LIMIT
    """An episode ends once its total reward has reached no new high for this many steps."""
    survival_bonus: bool = True


@dataclass(frozen=True)
class PlayedEpisodes:
    """The episodes of some ensembles.

    Attributes
    ----------
    steps : Steps
        Those of the first ensemble's episodes, then those of the second's, and so on.
    lengths : ndarray of shape (ensembles, episodes)
    """

    steps: Steps
    lengths: np.ndarray

    @classmethod
    def concatenate(cls, parts: Sequence[Self], episodes: int) -> Self:
        """Join what several workers played. One ensemble's `episodes` may be spread over several parts."""
        steps = Steps(
            observations=np.concatenate([part.steps.observations for part in parts]),
            actions=np.concatenate([part.steps.actions for part in parts]),
            rewards=np.concatenate([part.steps.rewards for part in parts]),
        )
        lengths = np.concatenate([part.lengths.ravel() for part in parts])
        return cls(steps, lengths.reshape(-1, episodes))

    def by_episode(self, values: np.ndarray, combine: np.ufunc = np.add) -> np.ndarray:
        """(ensembles, episodes) the sum of `values` (steps,) over each episode, or another reduction."""
        starts = self.lengths.cumsum() - self.lengths.ravel()
        return combine.reduceat(values, starts, dtype=np.float64).reshape(self.lengths.shape)


def play(
    spec: EnvironmentSpec,
    batch: EnsembleBatch,
    seeds: Sequence[int],
    *,
    compiled: bool,
    rules: EpisodeRules | None = None,
    threads: int = 1,
) -> Iterator[PlayedEpisodes]:
    """Let every ensemble play the same episodes.

    Parameters
    ----------
    spec : EnvironmentSpec
    batch : EnsembleBatch
    seeds : sequence of int
        One for each episode.
    compiled : bool
        Whether to use compiled physics, if the environment has any.
    rules : EpisodeRules, optional
    threads : int, default=1
        The result does not depend on their number.

    Yields
    ------
    PlayedEpisodes
        Those of a few ensembles at a time, in order, which bounds the memory that their steps take.
    """
    rules = rules or EpisodeRules()
    rules = replace(rules, max_steps=min(rules.max_steps, step_limit(spec.env)))
    scenario = _scenario(spec, seeds, rules) if compiled and spec.source.is_compiled else None
    episodes_at_once = EPISODES_AT_ONCE if scenario is None else COMPILED_EPISODES_AT_ONCE
    ensembles_at_once = max(1, episodes_at_once // len(seeds))

    for first in range(0, len(batch), ensembles_at_once):
        positions = np.arange(first, min(first + ensembles_at_once, len(batch)))
        if scenario is not None:
            shares = [batch.take(share) for share in _share_out(positions, threads)]
            parts = in_threads(partial(_play_compiled, spec, scenario), shares, threads)
        else:  # Gymnasium's steps hold Python's lock, so threads would only take turns
            episodes = np.column_stack([positions.repeat(len(seeds)), np.tile(seeds, len(positions))])
            parts = in_processes(partial(_play_gymnasium, spec, batch, rules), _share_out(episodes, threads), threads)
        yield PlayedEpisodes.concatenate(parts, episodes=len(seeds))


def decisions(spec: EnvironmentSpec, members: NeatMembers) -> np.ndarray:
    """(members, cases) actions on fixed, typical observations. A continuous action counts by its signs."""
    inputs = stream(0, "observations").normal(size=(BEHAVIOUR_CASES, spec.inputs))
    outputs = members.outputs(inputs)
    if spec.is_continuous:
        return (outputs > 0).reshape(len(members), -1)
    return outputs.argmax(axis=1)


def _share_out(work: np.ndarray, workers: int) -> list[np.ndarray]:
    return np.array_split(work, min(workers, len(work)))


def _scenario(spec: EnvironmentSpec, seeds: Sequence[int], rules: EpisodeRules) -> Scenario:
    """Gymnasium draws the first states, so that a seed means the same episode with compiled physics as without."""
    env = cast(Any, spec.env.unwrapped)
    states = []
    observations = []
    for seed in seeds:
        observation, _ = env.reset(seed=seed)
        observations.append(observation)
        states.append(env.state)
    return Scenario(
        physics=COMPILED.index(spec.source.gym),
        largest_action=0.0 if spec.bounds is None else float(spec.bounds.max()),
        first_states=np.array(states, np.float64),
        first_observations=np.array(observations, np.float32),
        max_steps=rules.max_steps,
        stall_steps=rules.stall_steps,
    )


def _play_compiled(spec: EnvironmentSpec, scenario: Scenario, batch: EnsembleBatch) -> PlayedEpisodes:
    wiring = batch.networks.wiring
    episode_count, width = scenario.first_observations.shape
    room = len(batch) * episode_count * scenario.max_steps
    trace = Trace(
        observations=np.empty((room, width), np.float32),
        actions=np.empty(room, np.float32),
        rewards=np.empty(room, np.float32),
        lengths=np.empty((len(batch), episode_count), np.int64),
    )

    if spec.is_continuous or batch.networks.recurrent or batch.gates.size:
        workspace = Workspace(
            values=np.empty(wiring.width, np.float32),
            means=np.empty(wiring.outputs),
            state=np.empty(scenario.first_states.shape[1]),
            memory=batch.blank_memory(episodes=1)[0],
        )
        roll_out(wiring, batch.arrays(spec), scenario, workspace, trace)
    else:
        roll_out_vectorised(wiring, batch.arrays(spec), scenario, trace)

    used = trace.lengths.sum()
    actions = trace.actions[:used]
    steps = Steps(
        observations=trace.observations[:used],
        actions=actions[:, None] if spec.is_continuous else actions.astype(np.int32),
        rewards=trace.rewards[:used],
    )
    return PlayedEpisodes(steps, trace.lengths)


class _StallWatch:
    """Counts, for each episode, the steps since its total reward last reached a new high."""

    def __init__(self, episodes: int) -> None:
        self._totals = np.zeros(episodes)
        self._best_totals = np.zeros(episodes)
        self._stalled_steps = np.zeros(episodes, np.int64)

    def update(self, running: np.ndarray, rewards: Sequence[float]) -> np.ndarray:
        """(running,) the counts, after a step with those rewards."""
        self._totals[running] += np.ravel(rewards)
        self._stalled_steps = np.where(self._totals > self._best_totals, 0, self._stalled_steps + 1)
        self._best_totals = np.maximum(self._totals, self._best_totals)
        return self._stalled_steps[running]


def _play_gymnasium(
    spec: EnvironmentSpec, batch: EnsembleBatch, rules: EpisodeRules, episodes: np.ndarray
) -> PlayedEpisodes:
    """Play `episodes` (episodes, 2), each a position in the batch and a seed. The lengths come back flat.

    All episodes move in step, so that the networks decide for all of them in one call.
    """
    players, seeds = episodes.T
    actor = Actor(spec, batch, np.ascontiguousarray(players))
    envs = borrow(spec.source, len(episodes))
    first_observations = [env.reset(seed=seed)[0] for env, seed in zip(envs, seeds.tolist(), strict=True)]
    latest = spec.stack(first_observations).astype(spec.observation_dtype)
    running = np.arange(len(envs))
    running_envs = envs
    stall_watch = _StallWatch(len(envs))
    history: list[tuple[Any, ...]] = []

    while running_envs and len(history) < rules.max_steps:
        actions = actor.act(latest, running)
        env_actions = actions if spec.is_continuous else actions.tolist()
        results = [env.step(action) for env, action in zip(running_envs, env_actions, strict=True)]
        observations, rewards, terminated, truncated, infos = zip(*results, strict=True)
        if not rules.survival_bonus and infos[0]:
            bonuses = map(survival_bonus, running_envs, infos)
            rewards = tuple(reward - bonus for reward, bonus in zip(rewards, bonuses, strict=True))

        flat_observations = spec.stack(observations)
        latest[running] = flat_observations
        history.append((running, flat_observations, actions, rewards))

        if rules.stall_steps < NO_LIMIT:
            truncated = np.logical_or(truncated, stall_watch.update(running, rewards) >= rules.stall_steps)
        if any(terminated) or any(truncated):
            running = running[~np.logical_or(terminated, truncated)]
            running_envs = [envs[episode] for episode in running]
    hand_back(spec.source, envs)

    # The history is in order of time, and the steps are wanted in order of episode.
    episode_of_step, observations, actions, rewards = map(np.concatenate, zip(*history, strict=True))
    order = episode_of_step.argsort(kind="stable")
    steps = Steps(
        observations=observations[order],
        actions=actions[order],
        rewards=rewards[order].astype(np.float64).ravel(),
    )
    check_rewards(spec.source.gym, steps.rewards, seeds=seeds[episode_of_step[order]])
    return PlayedEpisodes(steps, lengths=np.bincount(episode_of_step))
