"""Playing episodes: with compiled physics, or in Gymnasium itself."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import compress
from typing import Any, Self, cast

import numpy as np

from evoensemble.members.neat.members import NeatMembers
from evoensemble.tasks.control.actors import Actor, EnsembleBatch
from evoensemble.tasks.control.choices import mask_in
from evoensemble.tasks.control.environment_spec import EnvironmentSpec
from evoensemble.tasks.control.environments import borrow, check_rewards, hand_back, survival_bonus
from evoensemble.tasks.control.faults import ActuatorFault
from evoensemble.tasks.control.rollouts import Scenario, roll_out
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
        if len(parts) == 1:
            return cls(parts[0].steps, parts[0].lengths.reshape(-1, episodes))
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
    contexts: Sequence[int] | None = None,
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
    contexts : sequence of int, optional
        For each episode, a position in the source's `vary`. By default, they take turns.
    rules : EpisodeRules, optional
    threads : int, default=1
        The result does not depend on their number.

    Yields
    ------
    PlayedEpisodes
        Those of a few ensembles at a time, in order, which bounds the memory that their steps take.
    """
    rules = rules or EpisodeRules()
    rules = replace(rules, max_steps=min(rules.max_steps, spec.step_limit))
    if contexts is None:
        contexts = [episode % len(spec.contexts) for episode in range(len(seeds))]
    scenario = _scenario(spec, seeds, contexts, rules) if compiled and spec.is_compiled else None
    episodes_at_once = EPISODES_AT_ONCE if scenario is None else COMPILED_EPISODES_AT_ONCE
    ensembles_at_once = max(1, episodes_at_once // len(seeds))

    for first in range(0, len(batch), ensembles_at_once):
        positions = np.arange(first, min(first + ensembles_at_once, len(batch)))
        if scenario is not None:
            shares = [batch.take(share) for share in _share_out(positions, threads)]
            parts = in_threads(partial(_play_compiled, spec, scenario), shares, threads)
        else:  # Gymnasium's steps hold Python's lock, so threads would only take turns
            seeds_and_contexts = np.tile(np.column_stack([seeds, contexts]), (len(positions), 1))
            episodes = np.column_stack([positions.repeat(len(seeds)), seeds_and_contexts])
            parts = in_processes(partial(_play_gymnasium, spec, batch, rules), _share_out(episodes, threads), threads)
        yield PlayedEpisodes.concatenate(parts, episodes=len(seeds))


def decisions(spec: EnvironmentSpec, members: NeatMembers) -> np.ndarray:
    """(members, cases) actions on fixed, typical observations. A continuous action counts by its signs."""
    inputs = stream(0, "observations").normal(size=(BEHAVIOUR_CASES, spec.inputs))
    outputs = members.outputs(inputs)
    if spec.choices is None:
        return (outputs > 0).reshape(len(members), -1)
    return np.hstack([outputs[:, part].argmax(axis=1) for part in spec.choices.parts])


def _share_out(work: np.ndarray, workers: int) -> list[np.ndarray]:
    return np.array_split(work, min(workers, len(work)))


def _scenario(spec: EnvironmentSpec, seeds: Sequence[int], contexts: Sequence[int], rules: EpisodeRules) -> Scenario:
    """Gymnasium draws the first states, so that a seed means the same episode with compiled physics as without."""
    states = []
    observations = []
    gravities = []
    strengths = []
    for seed, context in zip(seeds, contexts, strict=True):
        wrapped = spec.envs[context]
        env = cast(Any, wrapped.unwrapped)
        observation, _ = env.reset(seed=seed)
        observations.append(observation)
        states.append(env.state)
        gravities.append(getattr(env, "g", 0.0))
        strengths.append(wrapped.strengths.item() if isinstance(wrapped, ActuatorFault) else 1.0)
    return Scenario(
        physics=COMPILED.index(spec.source.gym),
        largest_action=0.0 if spec.bounds is None else float(spec.bounds.max()),
        first_states=np.array(states, np.float64),
        first_observations=np.array(observations, np.float32),
        gravities=np.array(gravities, np.float64),
        strengths=np.array(strengths, np.float32),
        max_steps=rules.max_steps,
        stall_steps=rules.stall_steps,
    )


def _play_compiled(spec: EnvironmentSpec, scenario: Scenario, batch: EnsembleBatch) -> PlayedEpisodes:
    trace = roll_out(batch.networks.wiring, batch.arrays(spec), scenario, is_recurrent=batch.networks.recurrent)
    steps = Steps(
        observations=trace.observations,
        actions=trace.actions[:, None] if spec.is_continuous else trace.actions.astype(np.int32),
        rewards=trace.rewards,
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


def _allowed(spec: EnvironmentSpec, infos: Sequence[Any]) -> np.ndarray | None:
    """(episodes, outputs) the choices that the environments allow, if they have masks."""
    if not spec.is_masked or spec.choices is None:
        return None
    return np.array([spec.choices.allowed(mask_in(info)) for info in infos])


def _play_gymnasium(
    spec: EnvironmentSpec, batch: EnsembleBatch, rules: EpisodeRules, episodes: np.ndarray
) -> PlayedEpisodes:
    """Play `episodes` (episodes, 3): positions in the batch, seeds and contexts. The lengths come back flat.

    All episodes move in step, so that the networks decide for all of them in one call.
    """
    players, seeds, contexts = episodes.T
    actor = Actor(spec, batch, np.ascontiguousarray(players))
    envs = [borrow(spec.contexts[context]) for context in contexts]
    starts = [env.reset(seed=seed) for env, seed in zip(envs, seeds.tolist(), strict=True)]
    first_observations, infos = zip(*starts, strict=True)
    latest = spec.stack(first_observations).astype(spec.observation_dtype)
    running = np.arange(len(envs))
    running_envs = envs
    stall_watch = _StallWatch(len(envs))
    history: list[tuple[Any, ...]] = []

    while running_envs and len(history) < rules.max_steps:
        actions = actor.act(latest, running, _allowed(spec, infos))
        env_actions = actions.tolist() if actions.ndim == 1 and not spec.is_continuous else actions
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
            goes_on = ~np.logical_or(terminated, truncated)
            running = running[goes_on]
            running_envs = [envs[episode] for episode in running]
            infos = tuple(compress(infos, goes_on))
    for context in np.unique(contexts):
        hand_back(spec.contexts[context], list(compress(envs, contexts == context)))

    # The history is in order of time, and the steps are wanted in order of episode.
    episode_of_step, observations, actions, rewards = map(np.concatenate, zip(*history, strict=True))
    order = episode_of_step.argsort(kind="stable")
    steps = Steps(
        observations=observations[order],
        actions=actions[order],
        rewards=rewards[order].astype(np.float64).ravel(),
    )
    check_rewards(spec.source.name, steps.rewards, seeds=seeds[episode_of_step[order]])
    return PlayedEpisodes(steps, lengths=np.bincount(episode_of_step))
