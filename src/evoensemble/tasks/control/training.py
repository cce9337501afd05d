"""Fitness from training episodes."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Self, cast

import numpy as np

from evoensemble.members.base import Members
from evoensemble.members.neat.members import NeatMembers
from evoensemble.metrics.votes import Vote
from evoensemble.search.base import Budget, Search
from evoensemble.storage.records import Description
from evoensemble.tasks.control.actors import Lineup
from evoensemble.tasks.control.environment_spec import Arena, episode_seeds
from evoensemble.tasks.control.episodes import NO_LIMIT, Played, Rules, decisions, play
from evoensemble.tasks.control.settings import EpisodeSettings
from evoensemble.tasks.control.shaping import tip_height
from evoensemble.utils.plugins import Plugin
from evoensemble.utils.settings import Settings

MOST_TIMES = 1000
"""A generation that plays more episodes than usual takes them from a range this many times as wide."""
SAMPLED_STEPS = 8
"""Neighbouring observations are alike, so their statistics come from one in this many."""


@dataclass(frozen=True)
class ControlTask:
    arena: Arena
    settings: EpisodeSettings
    shaping: Plugin
    seed: int
    threads: int = 1
    effort: float = 1.0
    vote: Vote = "sum"

    @classmethod
    def for_search(
        cls,
        search: type[Search],
        *,
        description: Description,
        train: None,
        settings: Settings,
        has_validation: bool,
        seed: int,
        threads: int,
        shaping: Plugin,
    ) -> Self:
        """Episodes are new each time, so there are no rows to hold out."""
        arena = Arena.from_content(description["arena"])
        return cls(arena, settings.of(EpisodeSettings), shaping, seed, threads, settings.effort)

    @cached_property
    def budget(self) -> Budget:
        return Budget(self.settings.steps * self.effort) if self.settings.steps else Budget()

    @property
    def inputs(self) -> int:
        return len(self.arena.centre)

    @property
    def outputs(self) -> int:
        return self.arena.outputs

    @property
    def is_continuous(self) -> bool:
        return self.arena.bounds is not None

    def judge(self, members: Members, generation: int, steps: int | None = None, times: int = 1) -> "EpisodeJudge":
        settings, count = self.settings, self.settings.episodes
        first = generation * count * (1 if steps is None else MOST_TIMES)
        longest = min(settings.episode_steps or NO_LIMIT, steps or NO_LIMIT)
        rules = Rules(longest, settings.stall_steps or NO_LIMIT, settings.survival_bonus)
        seeds = episode_seeds(self.seed, "training", count * min(times, MOST_TIMES), first)
        return EpisodeJudge(self, cast(NeatMembers, members), seeds, rules)


@dataclass
class EpisodeJudge:
    task: ControlTask
    members: NeatMembers
    seeds: list[int]
    rules: Rules
    _best: dict[str, float] = field(default_factory=dict)
    _lengths: list[np.ndarray] = field(default_factory=list)
    _rewards: list[np.ndarray] = field(default_factory=list)
    _seen: list[np.ndarray] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.members)

    @cached_property
    def _own(self) -> np.ndarray:
        return self.teams(np.arange(len(self))[:, None])

    def own(self) -> np.ndarray:
        return self._own.copy()

    def teams(self, teams: np.ndarray) -> np.ndarray:
        """The last episodes that the budget allows are cut short."""
        task, lineup = self.task, Lineup.of_teams(self.members, teams)
        steps = int(min(self.rules.steps, task.budget.left / (len(teams) * len(self.seeds))))
        if not steps:
            return np.zeros(len(teams))
        rules = self.rules._replace(steps=steps)
        batches = play(task.arena, lineup, self.seeds, compiled=True, rules=rules, threads=task.threads)
        return np.concatenate([self._worth(played) for played in batches])

    def _worth(self, played: Played) -> np.ndarray:
        self._note(played)
        shaping = self.task.shaping
        values = np.asarray(shaping(played.steps))
        if values.shape != played.steps.rewards.shape or values.dtype.kind not in "biuf":
            raise shaping.fault(
                f"returned shape {values.shape}, not one number for each of {played.lengths.sum()} steps"
            )
        worth = played.by_episode(values).mean(axis=1)
        if not np.isfinite(worth).all():
            raise shaping.fault("returned NaN or an infinity")
        return worth

    def _note(self, played: Played) -> None:
        """Count the steps, and keep the best figures of any member or team that plays in this generation."""
        found = {"best_reward": played.by_episode(played.steps.rewards)}
        self.task.budget.used += int(played.lengths.sum())
        self._lengths.append(played.lengths)
        self._rewards.append(found["best_reward"])
        self._seen.append(played.steps.observations[::SAMPLED_STEPS, self.task.arena.observed])
        if "Acrobot" in self.task.arena.source.gym:
            heights = tip_height(played.steps.observations)
            found["best_height_sum"] = played.by_episode(heights)
            found["best_height"] = played.by_episode(heights, np.maximum)
            found["fewest_steps"] = -played.lengths
        for name, values in found.items():
            self._best[name] = max(self._best.get(name, -np.inf), values.mean(axis=1).max())

    def fitness(self, values: np.ndarray) -> np.ndarray:
        return values

    def behaviour(self) -> np.ndarray:
        return decisions(self.task.arena, self.members)

    def moments(self) -> np.ndarray:
        seen = np.concatenate([np.empty((0, self.task.inputs)), *self._seen])
        standardised = (seen - self.task.arena.centre) / self.task.arena.spread
        inputs = np.column_stack([np.ones(len(seen)), np.where(np.isfinite(standardised), standardised, 0)])
        return np.einsum("si,sj->ij", inputs, inputs)  # unlike a matrix product, the same on any number of threads

    def lengths(self) -> np.ndarray:
        return np.concatenate([np.empty(0, np.int64), *self._lengths], axis=None)

    def record(self) -> dict[str, float]:
        best = {name: -value if name == "fewest_steps" else value for name, value in self._best.items()}
        return best | ({"mean_reward": np.concatenate(self._rewards).mean()} if self._rewards else {})
